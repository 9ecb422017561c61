"""What the work on one file starts from, in the library and on the command line alike."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fixdata.core import filesystem
from fixdata.core.errors import Error, InputError
from fixdata.core.paths import local_path
from fixdata.core.report import Report
from fixdata.core.words import counted
from fixdata.jobs.bystanders import is_bystander, is_no_source
from fixdata.jobs.settings import Settings
from fixdata.repair.result import Repaired
from fixdata.sniff import advice
from fixdata.sniff.describe import describe
from fixdata.sniff.examine import examine, glance
from fixdata.sniff.finding import Finding

if TYPE_CHECKING:
    from fixdata.migrate.contents import Contents
    from fixdata.migrate.readers.opening import Opened

NOT_DATA, UP_TO_DATE, INTACT = "not a data file", "up to date", "intact"


@dataclass(frozen=True)
class Task:
    """One input of a batch, and where its output goes."""

    path: str
    output: str | None = None
    in_folder: bool = False  # found by walking, not named
    failure: Error | None = None  # known from planning
    is_beside: bool = False  # a folder is being repaired without -o
    warning: str = ""  # known from listing its folder
    # For another process, which has not seen the whole batch:
    protected: tuple[str, ...] = ()  # names that the task might write, and that are inputs
    existing: tuple[str, ...] | None = None  # of a task run again: those there before its first run


class ReportDraft:
    """The report so far, which an error takes with it."""

    def __init__(self, path: str) -> None:
        self.path = path

    @cached_property
    def report(self) -> Report:
        """Made only if it is asked for, since examining the file nearly always replaces it."""
        return Report(path=self.path)

    def update(self, **facts: Any) -> None:
        self.report = replace(self.report, **facts)

    def warn(self, *warnings: str) -> None:
        self.update(warnings=list(dict.fromkeys([*self.report.warnings, *warnings])))

    def add_repair(self, repaired: Repaired) -> None:
        self.update(
            kept=repaired.kept, partial=repaired.partial, damage=repaired.damage, lost=repaired.lost
        )
        self.warn(*repaired.warnings)


@contextmanager
def reporting(known: ReportDraft, settings: Settings) -> Iterator[None]:
    """Applies the limits, and gives any error the report so far."""
    try:
        try:
            with settings.limits.applied():
                yield
        except MemoryError:
            raise InputError("There is not enough memory for this file.") from None
    except Error as error:
        error.report = error.report or known.report.failed(error)
        raise


def examined(
    stack: ExitStack, known: ReportDraft, quick: bool = False, explains: bool = True
) -> Finding:
    source = stack.enter_context(filesystem.open_source(known.path, head_only=quick))
    try:
        found = glance(source) if quick else examine(source)
        known.report = describe(found, known.path, source.size, explains)
    except Exception:
        known.update(size=source.size)
        raise
    return found


def sniff(task: Task, settings: Settings) -> Report:
    known = ReportDraft(task.path)
    with reporting(known, settings), ExitStack() as stack:
        found = examined(stack, known, settings.quick, settings.explains)
        if task.in_folder and is_bystander(task.path, found):
            known.update(skipped=NOT_DATA)
    return known.report


def note_repair(known: ReportDraft, found: Finding, repaired: Repaired) -> None:
    if found.layout.has_checksums:
        kept = f"Kept {counted(repaired.kept, repaired.noun)}."
    else:
        kept = (
            f"Kept {counted(repaired.kept, f'complete {repaired.noun}')}. "
            "This kind of file has no checksum, so their values cannot be checked."
        )
    known.add_repair(repaired)
    known.update(advice=[*filter(None, [repaired.unfit]), advice.damage_sentence(found), kept])


def opened(stack: ExitStack, known: ReportDraft, task: Task, settings: Settings) -> Opened | None:
    """None for a file to be skipped."""
    from fixdata.migrate.readers.opening import open_contents

    found = examined(stack, known, explains=False)
    if task.in_folder and is_no_source(task.path, found):
        known.update(skipped=NOT_DATA)
        return None
    known.update(advice=[])
    result = open_contents(found, local_path(task.path), settings.reading, settings.choices)
    if result.repaired:
        note_repair(known, found, result.repaired)
    return result


def contents(stack: ExitStack, known: ReportDraft, settings: Settings) -> Contents:
    """Of a file that was asked for by name."""
    result = opened(stack, known, Task(known.report.path), settings)
    assert result is not None
    return result.contents
