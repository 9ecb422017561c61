"""The `show` command: a file's verdict, its contents as a tree, and a picture if asked."""

import os
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from rich.console import Console
from rich.tree import Tree

from fixdata.batch import attempt
from fixdata.cli import progress_bars
from fixdata.cli.render import Renderer
from fixdata.cli.terminal import as_json
from fixdata.core.errors import Error, InputError, OutputError, UsageError
from fixdata.core.output import Guard, Outputs
from fixdata.core.report import Report
from fixdata.formats import registry
from fixdata.jobs import job
from fixdata.jobs.settings import Settings
from fixdata.show import plot, tree
from fixdata.show.panels import MOST_RECORDS, panels_of
from fixdata.show.read import look


@dataclass
class _Showing:
    limit: int | None
    tree: Tree | None = None

    def __call__(self, task: job.Task, settings: Settings) -> Report:
        known, select = job.ReportDraft(task.path), (settings.reading.select or "").strip("/")
        records = max(self.limit or tree.ITEMS, MOST_RECORDS if task.output else 0)
        with job.reporting(known, settings), ExitStack() as stack:
            if task.output:
                plot.require_matplotlib()
                _check(settings.guard.protecting(task.path), task.output)
            value, side_files = look(stack, known, select, records)
            self.tree = tree.tree_of(value, select, self.limit)
            if task.output:
                guard = settings.guard.protecting(task.path, *side_files)
                _check(guard, task.output)
                _plot(value, select, known.report, task.output, guard, settings.dry_run)
                known.update(output=task.output)
        return known.report


def _check(guard: Guard, picture: str) -> None:
    try:
        guard.check(picture)
    except Error as error:
        raise OutputError(str(error).removesuffix("-o.") + "--plot.") from None


def _plot(
    value: Any, select: str, report: Report, picture: str, guard: Guard, dry_run: bool
) -> None:
    panels = panels_of(value, select)
    if not panels:
        raise InputError(
            f"{select or 'The file'} has no array, list or column of numbers to draw. "
            "--select takes a part."
        )
    if dry_run:
        return
    title = os.path.basename(report.path) + (" (the complete part)" if report.damage else "")
    with Outputs(guard) as outputs:
        draft = outputs.draft(picture)
        plot.draw(panels, title, draft.file)
        draft.finish()
        outputs.publish()


def show(task: job.Task, settings: Settings, limit: int | None, json_lines: bool) -> int:
    """Gives the exit status. The task's output is the picture."""
    if task.output is not None and not task.output.lower().endswith(".png"):
        raise UsageError(f"--plot writes a PNG, so its name must end in .png, unlike {task.output}")
    showing = _Showing(limit)
    with progress_bars.shown(1):
        report = attempt.attempt(showing, task, settings)
    if json_lines:
        print(as_json(report), flush=True)
    else:
        _print(report, showing.tree, settings.dry_run)
    return int(report.error is not None)


def _print(report: Report, tree: Tree | None, dry_run: bool) -> None:
    renderer = Renderer("sniff")
    # How to load an intact file, or text, is sniff's subject.
    is_sound = report.state == "intact" or not registry.named(report.format).is_readable
    advice = [] if is_sound else report.advice
    verdict = replace(report, summary=None, load_with=None, output=None, advice=advice)
    if report.error or tree is None:
        renderer.detail(replace(verdict, advice=[], damage=[], partial=[]))
        return
    renderer.detail(verdict)
    renderer.out.print()
    Console(highlight=False, emoji=False, markup=False).print(tree)
    if report.output:
        done = "\nThe picture would be written to " if dry_run else "\nThe picture is in "
        renderer.out.print(done + renderer.out.styled(report.output, bold=True))
