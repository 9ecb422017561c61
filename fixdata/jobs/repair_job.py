"""Repairs one file."""

import os
from contextlib import ExitStack
from dataclasses import replace

from fixdata.core import extensions, filesystem, progress
from fixdata.core.commands import command
from fixdata.core.errors import InputError, OutputError
from fixdata.core.output import Outputs
from fixdata.core.report import Report
from fixdata.core.words import counted
from fixdata.formats import registry
from fixdata.jobs.bystanders import is_bystander
from fixdata.jobs.job import (
    INTACT,
    NOT_DATA,
    UP_TO_DATE,
    ReportDraft,
    Task,
    examined,
    note_repair,
    reporting,
    sniff,
)
from fixdata.jobs.output_files import is_up_to_date
from fixdata.jobs.settings import Settings
from fixdata.repair.result import Repaired
from fixdata.repair.table import (
    can_repair,
    checked_repair,
    partial_bytes,
    repair_file,
    write_repaired,
)
from fixdata.sniff import advice
from fixdata.sniff.finding import Finding
from fixdata.sniff.snippets import lines_that_load

NO_DAMAGE_FOUND = "no damage found"  # in a format that fixdata does not repair
_WORTH_A_HINT = 1 << 16


def repair(task: Task, settings: Settings) -> Report:
    if task.is_beside and (skipped := _done_before(task, settings)):
        return skipped
    if settings.writing is not None:
        from fixdata.jobs.migrate_job import migrate

        return migrate(task, replace(settings, reading=replace(settings.reading, salvage=True)))
    known = ReportDraft(task.path)
    with reporting(known, settings), ExitStack() as stack:
        found = examined(stack, known)
        if task.in_folder and is_bystander(task.path, found):
            return replace(known.report, skipped=NOT_DATA)
        if not can_repair(found):
            layout = found.layout
            is_known = found.state != "no-data" and layout.format not in registry.UNRECOGNISED
            if task.in_folder and is_known and not found.is_damaged:
                return replace(known.report, skipped=NO_DAMAGE_FOUND)
            raise InputError(
                layout.explanation or f"fixdata does not repair {layout.format} files."
            )
        if not found.is_damaged:
            return replace(known.report, skipped=INTACT)
        output, guard = task.output or "", settings.guard.protecting(task.path)
        known.update(advice=known.report.advice[:1], load_with=None)
        guard.check(output)
        repaired = repair_file(found, settings.choices)
        note_repair(known, found, repaired)
        _add_hints(known, found, repaired, output, settings)
        if settings.dry_run:
            return replace(known.report, output=output)
        with Outputs(guard) as outputs:
            draft = outputs.draft(output)
            with progress.stage("writing"):
                write_repaired(found, repaired, draft.file)
            with progress.stage("verifying"):
                written = checked_repair(draft.finish())
            lines = lines_that_load(written, output)
            _copy_schema(task.path, output, repaired, outputs)
            outputs.publish()
        known.update(output=output, load_with=lines)
    return known.report


def _add_hints(
    known: ReportDraft, found: Finding, repaired: Repaired, output: str, settings: Settings
) -> None:
    more = partial_bytes(found, repaired, settings.choices, _WORTH_A_HINT)
    if more >= _WORTH_A_HINT:
        hint = f"--keep-partial would also keep {counted(more, 'byte')} of an unfinished item."
        known.update(advice=[*known.report.advice, hint])
    is_misnamed = advice.extension_matches(found, output) is False
    if is_misnamed and known.report.extension_matches is not False:
        known.warn(f"The output is {found.format.noun}, whatever its name. --to converts.")
    has_side_files = any(name.endswith("NDArrayWrapper") for name in known.report.needs)
    if has_side_files and os.path.dirname(output) != os.path.dirname(known.path):
        known.warn("Its arrays are in side files beside the input. Copy them beside the output.")


def _done_before(task: Task, settings: Settings) -> Report | None:
    """A folder that was repaired before holds the outputs, which are now among the inputs."""
    output = task.output or ""
    stem = extensions.split_name(os.path.basename(task.path))[0]
    is_earlier_output = settings.writing is not None and stem.endswith(".repaired")
    if not is_earlier_output and not settings.guard.is_input(output):
        return None
    report = sniff(task, settings)
    if report.skipped:
        return report
    if is_earlier_output and report.state in ("intact", "unchecked"):
        return replace(report, skipped=INTACT)
    if is_earlier_output or (settings.writing is None and not report.damage):
        return None
    report = replace(report, advice=[], load_with=None)
    is_current = not settings.guard.force and is_up_to_date([output], [task.path])
    if is_current and sniff(Task(output), settings).state in ("intact", "unchecked"):
        return replace(report, skipped=UP_TO_DATE, output=output)
    to = ("--to", settings.writing.to) if settings.writing else ()
    return report.failed(
        OutputError(
            f"{output} is an input here, and inputs are never changed. To replace it, run: "
            + command("repair", task.path, *to, "--force")
        )
    )


def _copy_schema(path: str, output: str, repaired: Repaired, outputs: Outputs) -> None:
    beside = path + extensions.SCHEMA_SUFFIX
    if filesystem.is_file(beside) and repaired.fits_schema:
        with filesystem.open_source(beside) as source:
            draft = outputs.draft(output + extensions.SCHEMA_SUFFIX)
            draft.file.writelines(source.chunks())
            draft.finish()
