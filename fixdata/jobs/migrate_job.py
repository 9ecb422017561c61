"""Migrates one file, or merges several."""

import re
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from fixdata.core import filesystem
from fixdata.core.errors import DamagedError, Error, InputError
from fixdata.core.output import Outputs
from fixdata.core.paths import local_path
from fixdata.core.report import Report
from fixdata.core.words import listed
from fixdata.jobs.job import (
    UP_TO_DATE,
    ReportDraft,
    Task,
    opened,
    reporting,
    sniff,
)
from fixdata.jobs.output_files import is_up_to_date, shard_files
from fixdata.jobs.settings import Settings
from fixdata.migrate.merge import merged
from fixdata.migrate.readers.opening import Opened
from fixdata.migrate.shards import shard_path
from fixdata.migrate.write import Written, write
from fixdata.migrate.writers.table import Writing
from fixdata.sniff.needs import needs_of
from fixdata.sniff.snippets import lines_that_load, lines_with_fixdata

NOTHING_COMPLETE = "nothing in it is complete"


class NotMergedError(InputError):
    """This input is sound, and another one stopped the merge."""


def migrate(task: Task, settings: Settings) -> Report:
    if skipped := _resumed([task], settings):
        return skipped[0]
    known = ReportDraft(task.path)
    with reporting(known, settings), ExitStack() as stack:
        if one := opened(stack, known, task, settings):
            _write([(known, one)], task.output or "", settings, is_merge=False)
    return known.report


def merge(tasks: list[Task], settings: Settings) -> list[Report]:
    """Writes one output, or none if any input fails. Errors are in the reports."""
    if skipped := _resumed(tasks, settings):
        return skipped
    knowns = [ReportDraft(task.path) for task in tasks]
    inputs: list[tuple[ReportDraft, Opened]] = []
    with ExitStack() as stack:
        for task, known in zip(tasks, knowns, strict=True):
            try:
                with reporting(known, settings):
                    if task.failure:
                        raise task.failure
                    if one := opened(stack, known, task, settings):
                        inputs.append((known, one))
            except Error as error:
                if settings.reading.salvage and _is_lost(task, known.report, error):
                    known.update(skipped=NOTHING_COMPLETE)
                    known.warn(f"Nothing of this input is in the output. {error}")
                else:
                    known.report = known.report.failed(error)
        if not inputs:
            for known in knowns:
                if known.report.skipped == NOTHING_COMPLETE:
                    known.report = known.report.failed(
                        DamagedError("No input has a complete item.")
                    )
        try:
            if failed := [known.report.path for known in knowns if known.report.error]:
                raise NotMergedError(f"Not merged, because of {listed(failed, 3)}.")
            if inputs:
                with reporting(inputs[0][0], settings):
                    _write(inputs, tasks[0].output or "", settings, is_merge=True)
        except Error as error:
            for known, _ in inputs:
                known.report = known.report.failed(error)
    return [known.report for known in knowns]


def _is_lost(task: Task, report: Report, error: Error) -> bool:
    """Whether the input failed because its data is gone, which --salvage accepts."""
    if isinstance(error, DamagedError) or report.state == "no-data":
        return True
    try:  # a name that was typed and leads nowhere is more likely a slip
        return task.in_folder and filesystem.file_type(task.path) in (None, filesystem.BROKEN_LINK)
    except OSError:
        return False


def _places(files: list[str], writing: Writing) -> dict[str, Any]:
    return {"shards": files} if writing.shard_size else {"output": files[0]}


def _resumed(tasks: list[Task], settings: Settings) -> list[Report]:
    """The reports, if --resume finds nothing to do."""
    paths, writing = [task.path for task in tasks], settings.writing
    assert writing is not None
    done = _up_to_date(paths, tasks[0].output or "", writing) if settings.resume else []
    guard = settings.guard
    if (
        not done
        or any(map(guard.is_from_lost_attempt, done))
        or any(map(guard.protecting(*paths).is_input, done))
    ):
        return []
    facts = {"skipped": UP_TO_DATE, "advice": [], "load_with": None, **_places(done, writing)}
    reports = (sniff(task, replace(settings, quick=True)) for task in tasks)
    return [report if report.skipped else replace(report, **facts) for report in reports]


def _first_shards(output: str) -> list[str]:
    """The first file of each set of shards for this output."""
    first = shard_path(output, 0, "#####").rpartition("#####")
    pattern = re.compile(f"{re.escape(first[0])}[0-9]{{5}}{re.escape(first[2])}")
    try:
        return list(filter(pattern.fullmatch, shard_files(output)))
    except OSError:
        return []


def _up_to_date(paths: list[str], output: str, writing: Writing) -> list[str]:
    """The files of an earlier run, if they are all there and no older than any input."""
    files = [output]
    if writing.shard_size:
        try:
            newest = max(_first_shards(output), key=filesystem.modified)
        except (OSError, ValueError):  # there is none
            return []
        total = int(newest.rpartition("-of-")[2][:5])
        files = [shard_path(output, index, total) for index in range(total)]
    return files if is_up_to_date(files, paths) else []


def _write(
    inputs: list[tuple[ReportDraft, Opened]], output: str, settings: Settings, is_merge: bool
) -> None:
    writing, sources = settings.writing, [one for _, one in inputs]
    assert writing is not None
    guard = settings.guard.protecting(*(known.report.path for known, _ in inputs))
    if not writing.shard_size:
        guard.check(output)
    if settings.dry_run:
        for known, _ in inputs:
            known.update(output=output)
        return

    def is_input(path: str) -> bool:
        """Side files are inputs too, and are known only once they have been read."""
        return guard.protecting(*(file for one in sources for file in one.side_files)).is_input(
            path
        )

    parts = [one.contents for one in sources]
    contents = merged(parts, settings.reading, writing) if is_merge else parts[0]
    with Outputs(replace(guard, is_input=is_input)) as outputs:
        written = write(contents, output, writing, outputs)
        lines = _lines_for(written)
        outputs.publish()
    for known, one in inputs:
        known.update(kept=written.count, load_with=lines, **_places(written.paths, writing))
        known.warn(*one.contents.warnings())
    first = inputs[0][0]
    first.warn(*contents.warnings(), *written.warnings)
    if needs_of(written.first.layout.globals).run_code:
        first.warn("The output keeps those calls: loading it with a stock loader runs them too.")
    if writing.shard_size and len(_first_shards(output)) > 1:
        first.warn("Shards of an earlier run, with another count, lie beside these. Remove them.")
    if written.has_schema:
        hint = "Keep the .schema.json file with the output: it gives fixdata the first values back."
        first.update(advice=[*first.report.advice, hint])


def _lines_for(written: Written) -> str | None:
    names = [local_path(path) for path in written.paths]
    if len(names) > 1:
        return f"import fixdata\ndata = [fixdata.load(path) for path in {names!r}]"
    if not written.first.format.is_readable:  # text, which is read by its name or its schema
        return lines_with_fixdata(written.paths[0])
    return lines_that_load(written.first, written.paths[0])
