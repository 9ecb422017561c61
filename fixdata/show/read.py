"""Asks the readers for what `show` will show. Of a large file, that is as little as possible."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from fixdata.core import filesystem
from fixdata.core.commands import command
from fixdata.core.errors import DamagedError
from fixdata.core.paths import local_path
from fixdata.formats.layout import LARGE_FILE
from fixdata.jobs.job import ReportDraft
from fixdata.migrate.columns.grouping import STREAM
from fixdata.migrate.columns.parts import LIST
from fixdata.migrate.options import Reading
from fixdata.migrate.readers.opening import open_contents
from fixdata.sniff.describe import describe
from fixdata.sniff.examine import examine
from fixdata.sniff.finding import Finding
from fixdata.sniff.skim import skim

_Seen = tuple[Any, list[str]]  # a value, and the side files that it was read from


@dataclass(frozen=True)
class FirstRecords:
    """Stands for a list of records, of which only the first were read."""

    records: list[Any]
    total: int | None  # None where the rest was not counted


def look(stack: ExitStack, known: ReportDraft, select: str, records: int) -> _Seen:
    """The selected value, with up to `records` of its records. Fills in the report."""
    path = known.path
    source = stack.enter_context(filesystem.open_source(path))
    known.update(size=source.size)
    step = select.partition("/")[0]
    index = int(step) if step.isdecimal() and len(step) < 20 else None
    wanted = records if not select else None if index is None else index + 1
    with suppress(DamagedError):  # the whole survey says where, and keeps what is complete
        if source.size > LARGE_FILE and (head := skim(source, wanted, must_have_all=bool(select))):
            known.report = describe(head, path, source.size)
            check = f"To check it all, run: {command('sniff', path)}"
            known.update(advice=[f"Only part of the file was read. {check}"])
            return _read(head, known, select, records, is_partial=True)
    found = examine(source)
    known.report = describe(found, path, source.size)
    return _read(found, known, select, records, is_partial=False)


def _read(found: Finding, known: ReportDraft, select: str, records: int, is_partial: bool) -> _Seen:
    is_large = is_partial or found.layout.source.size > LARGE_FILE
    reading = Reading(salvage=True, select=select, peek=is_large)
    opened = open_contents(found, local_path(known.path), reading)
    contents, total = opened.contents, opened.contents.count or known.report.records
    if repaired := opened.repaired:
        known.add_repair(repaired)
        total = repaired.kept
    # Records that gather into an array or a table are shown as that, if they are few.
    if contents.is_lazy and (is_large or contents.grouping() in (LIST, STREAM)):
        first = list(islice(contents.records(), records + 1))
        has_ended = len(first) <= records and not is_partial
        value: Any = FirstRecords(first[:records], len(first) if has_ended else total)
    else:
        value = contents.value()
    known.warn(*contents.warnings())
    return value, opened.side_files
