"""The work of each command on one file. The library and the command line both come here."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from fixdata.formats import extensions, progress
from fixdata.formats.errors import DamagedError, Error, InputError, OutputError, UsageError
from fixdata.formats.limits import Limits
from fixdata.formats.output import Guard, Outputs
from fixdata.formats.report import Report
from fixdata.formats.source import open_source
from fixdata.formats.words import counted, listed
from fixdata.migrate.options import PICKLE_TARGETS, Reading, Writing
from fixdata.repair.mended import Choices, Mended
from fixdata.sniff import advice
from fixdata.sniff.describe import describe, lines_that_load
from fixdata.sniff.examine import examine, glance
from fixdata.sniff.finding import DATA_FORMATS, Finding
from fixdata.sniff.needs import needs_of

if TYPE_CHECKING:
    from fixdata.migrate.contents import Contents
    from fixdata.migrate.read import Opened
    from fixdata.migrate.write import Written

NOT_DATA, UP_TO_DATE, INTACT = "not a data file", "up to date", "intact"
_READABLE = (*DATA_FORMATS, "parquet", "safetensors", "jsonl")
_WORTH_A_HINT = 1 << 16


class NotMergedError(InputError):
    """This input is sound, and another one stopped the merge."""


@dataclass(frozen=True)
class Task:
    path: str
    output: str | None = None
    in_folder: bool = False  # found by walking, not named


@dataclass(frozen=True)
class Settings:
    limits: Limits = field(default_factory=Limits)
    quick: bool = False
    choices: Choices = field(default_factory=Choices)
    reading: Reading = field(default_factory=Reading)
    writing: Writing | None = None
    guard: Guard = field(default_factory=Guard)
    dry_run: bool = False
    resume: bool = False

    def __post_init__(self) -> None:
        if self.reading.decode and self.writing and self.writing.to == "tfrecord":
            raise UsageError(
                "--decode has no use with --to tfrecord, which copies payloads unchanged."
            )


class Progress:
    """The report so far, which an error takes with it."""

    def __init__(self, path: str) -> None:
        self.report = Report(path=path)

    def update(self, **facts: Any) -> None:
        self.report = replace(self.report, **facts)

    def warn(self, *warnings: str) -> None:
        self.update(warnings=list(dict.fromkeys([*self.report.warnings, *warnings])))


@contextmanager
def reporting(known: Progress, settings: Settings) -> Iterator[None]:
    try:
        try:
            with settings.limits.applied():
                yield
        except MemoryError:
            raise InputError("There is not enough memory for this file.") from None
    except Error as error:
        error.report = error.report or known.report.failed(error)
        raise


def examined(stack: ExitStack, known: Progress, quick: bool = False) -> Finding:
    source = stack.enter_context(open_source(known.report.path))
    known.update(size=source.size)
    found = glance(source) if quick else examine(source)
    known.report = describe(found, known.report.path, source.size)
    return found


def _is_bystander(task: Task, found: Finding) -> bool:
    is_data = found.format in _READABLE or found.is_damaged
    return (
        task.in_folder and not is_data and extensions.suggested_format(task.path) not in _READABLE
    )


def sniff(task: Task, settings: Settings) -> Report:
    known = Progress(task.path)
    with reporting(known, settings), ExitStack() as stack:
        if _is_bystander(task, examined(stack, known, settings.quick)):
            known.update(skipped=NOT_DATA)
    return known.report


def repair(task: Task, settings: Settings) -> Report:
    from fixdata.repair.mend import mend, partial_bytes, write_mended

    if settings.writing is not None:
        return migrate(task, replace(settings, reading=replace(settings.reading, salvage=True)))
    known = Progress(task.path)
    with reporting(known, settings), ExitStack() as stack:
        found = examined(stack, known)
        if _is_bystander(task, found):
            return replace(known.report, skipped=NOT_DATA)
        if found.layout is None:
            raise InputError(found.advice or f"fixdata does not repair {found.format} files.")
        if not found.is_damaged:
            return replace(known.report, skipped=INTACT)
        output, guard = task.output or "", settings.guard.protecting(task.path)
        known.update(advice=known.report.advice[:1], load_with=None)
        guard.check(output)
        mended = mend(found, settings.choices)
        _note_repair(known, found, mended)
        if (more := partial_bytes(found, mended, settings.choices)) >= _WORTH_A_HINT:
            hint = f"--keep-partial would also keep {counted(more, 'byte')} of an unfinished item."
            known.update(advice=[*known.report.advice, hint])
        if settings.dry_run:
            return replace(known.report, output=output)
        with Outputs(guard) as outputs:
            draft = outputs.draft(output)
            with progress.stage("writing"):
                write_mended(found, mended, draft.file)
            with progress.stage("verifying"):
                written = examine(draft.finish())
            if written.state != "intact":
                raise DamagedError("What is complete in the file does not make a valid file.")
            lines = lines_that_load(written, output)
            _copy_schema(task.path, output, mended, outputs)
            outputs.publish()
        known.update(output=output, load_with=lines)
    return known.report


def _copy_schema(path: str, output: str, mended: Mended, outputs: Outputs) -> None:
    beside = path + extensions.SCHEMA_SUFFIX
    if os.path.isfile(beside) and mended.noun == "record":
        with open_source(beside) as source:
            draft = outputs.draft(output + extensions.SCHEMA_SUFFIX)
            draft.file.writelines(source.chunks())
            draft.finish()


def _note_repair(known: Progress, found: Finding, mended: Mended) -> None:
    from fixdata.repair.mend import has_checksums

    kept = f"Kept {counted(mended.kept, f'complete {mended.noun}')}."
    if not has_checksums(found):
        kept += " The format has no checksum, so their values cannot be checked."
    known.update(kept=mended.kept, partial=mended.partial, damage=mended.damage)
    known.update(advice=[advice.damage_sentence(found), kept])
    known.warn(*mended.warnings)


def is_up_to_date(paths: list[str], output: str, writing: Writing) -> list[str]:
    """The files of an earlier run, if they are all there and no older than any input."""
    files = [output]
    if writing.shard_size:
        import glob

        from fixdata.migrate.write import shard_path

        first = sorted(glob.glob(shard_path(glob.escape(output), 0, "[0-9]" * 5)))
        total = int(first[0].rpartition("-of-")[2][:5]) if first else 1
        files = [shard_path(output, index, total) for index in range(total)]
    try:
        newest = max(os.stat(path).st_mtime_ns for path in paths)
        return files if all(os.stat(file).st_mtime_ns >= newest for file in files) else []
    except OSError:
        return []


def opened(stack: ExitStack, known: Progress, task: Task, settings: Settings) -> Opened | None:
    """None for a file to be skipped."""
    from fixdata.migrate.read import open_contents

    found = examined(stack, known)
    if _is_bystander(task, found):
        known.update(skipped=NOT_DATA)
        return None
    known.update(advice=[], load_with=None)
    result = open_contents(found, task.path, settings.reading, settings.choices)
    if result.mended:
        _note_repair(known, found, result.mended)
    return result


def contents(stack: ExitStack, known: Progress, settings: Settings) -> Contents:
    """Of a file that was asked for by name."""
    result = opened(stack, known, Task(known.report.path), settings)
    assert result is not None
    return result.contents


def migrate(task: Task, settings: Settings) -> Report:
    (report,) = migrate_together([task], settings, merge=False)
    return report


def migrate_together(tasks: list[Task], settings: Settings, merge: bool) -> list[Report]:
    """Writes one output. When merging, an error is in the reports and is not raised."""
    output, writing = tasks[0].output or "", settings.writing
    assert writing is not None
    knowns = [Progress(task.path) for task in tasks]
    guard = settings.guard.protecting(*(task.path for task in tasks))
    if settings.resume and (done := is_up_to_date([task.path for task in tasks], output, writing)):
        if not any(map(guard.is_input, done)):
            places = {"shards": done} if writing.shard_size else {"output": output}
            reports = (sniff(task, replace(settings, quick=True)) for task in tasks)
            return [
                r
                if r.skipped
                else replace(r, skipped=UP_TO_DATE, advice=[], load_with=None, **places)
                for r in reports
            ]
    with ExitStack() as stack:
        inputs: list[tuple[Progress, Opened]] = []
        for task, known in zip(tasks, knowns, strict=True):
            try:
                with reporting(known, settings):
                    if one := opened(stack, known, task, settings):
                        inputs.append((known, one))
            except Error as error:
                if not merge:
                    raise
                known.report = known.report.failed(error)
        failed = [known.report.path for known in knowns if known.report.error]
        try:
            if failed:
                raise NotMergedError(f"Not merged, because of {listed(failed, 3)}.")
            if inputs:
                with reporting(inputs[0][0], settings):
                    _write(inputs, output, replace(settings, guard=guard), writing, merge)
        except Error as error:
            if not merge:
                raise
            for known, _ in inputs:
                known.report = known.report.failed(error)
    return [known.report for known in knowns]


def _write(
    inputs: list[tuple[Progress, Opened]],
    output: str,
    settings: Settings,
    writing: Writing,
    merge: bool,
) -> None:
    from fixdata.migrate.merge import merged
    from fixdata.migrate.write import write

    if not writing.shard_size:
        settings.guard.check(output)
    if settings.dry_run:
        for known, _ in inputs:
            known.update(output=output)
        return
    sources = [one for _, one in inputs]
    contents = merged(sources, settings.reading, writing) if merge else sources[0].contents
    side_files = Guard(settings.guard.force, _SideFiles(sources, settings.guard))
    with Outputs(side_files) as outputs:
        written = write(contents, output, writing, outputs)
        lines = _lines_for(written, writing)
        outputs.publish()
    for known, one in inputs:
        places = {"shards": written.paths} if writing.shard_size else {"output": output}
        known.update(kept=written.count, load_with=lines, **places)
        known.warn(*one.contents.warnings())
    first = inputs[0][0]
    first.warn(*contents.warnings(), *written.warnings)
    if writing.to in PICKLE_TARGETS and written.first and needs_of(written.first.globals).run_code:
        first.warn("The output keeps those calls: loading it with a stock loader runs them too.")
    if written.has_schema:
        hint = "Keep the .schema.json file beside the output: it lets fixdata restore the first values."
        first.update(advice=[*first.report.advice, hint])


@dataclass(frozen=True)
class _SideFiles:
    """Side files are inputs too, and are known only once they have been read."""

    sources: list[Opened]
    guard: Guard

    def __call__(self, path: str) -> bool:
        read = [file for one in self.sources for file in one.side_files]
        return self.guard.protecting(*read).is_input(path)


def _lines_for(written: Written, writing: Writing) -> str | None:
    if written.first is None:
        raise OutputError("Nothing was written.")
    if len(written.paths) > 1:
        return f"import fixdata\ndata = [fixdata.load(path) for path in {written.paths!r}]"
    if writing.to == "jsonl":
        return f"import fixdata\ndata = fixdata.load({written.paths[0]!r})"
    return lines_that_load(written.first, written.paths[0])
