"""The `show` command: a file's verdict, its contents as a tree, and a picture if asked."""

from __future__ import annotations

import os
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from rich.console import Console
from rich.tree import Tree

from fixdata import _batch, _jobs, _progress
from fixdata._render import Renderer
from fixdata._show import plot, tree
from fixdata._show.panels import MOST_RECORDS, panels_of
from fixdata._show.read import look
from fixdata._terminal import as_json
from fixdata.formats.errors import Error, InputError, OutputError, UsageError
from fixdata.formats.output import Guard, Outputs
from fixdata.formats.report import Report


@dataclass
class _Showing:
    limit: int | None
    tree: Tree | None = None

    def __call__(self, task: _jobs.Task, settings: _jobs.Settings) -> Report:
        known, select = _jobs.Progress(task.path), (settings.reading.select or "").strip("/")
        records = max(self.limit or tree.ITEMS, MOST_RECORDS if task.output else 0)
        with _jobs.reporting(known, settings), ExitStack() as stack:
            if task.output:
                plot.require_matplotlib()
                _check(settings.guard.protecting(task.path), task.output)
            seen = look(stack, known, select, records)
            self.tree = tree.tree_of(seen.value, select, self.limit)
            if task.output:
                guard = settings.guard.protecting(task.path, *seen.side_files)
                _check(guard, task.output)
                _plot(seen.value, select, known.report, task.output, guard, settings.dry_run)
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


def show(task: _jobs.Task, settings: _jobs.Settings, limit: int | None, json_lines: bool) -> int:
    """Gives the exit status. The task's output is the picture."""
    if task.output is not None and not task.output.lower().endswith(".png"):
        raise UsageError(f"--plot writes a PNG, so its name must end in .png, unlike {task.output}")
    showing = _Showing(limit)
    with _progress.shown(1):
        report = _batch.attempt(showing, task, settings)
    if json_lines:
        print(as_json(report), flush=True)
    else:
        _print(report, showing.tree, settings.dry_run)
    return int(report.error is not None)


def _print(report: Report, tree: Tree | None, dry_run: bool) -> None:
    renderer = Renderer("sniff")
    # How to load an intact file is sniff's subject.
    advice = [] if report.state == "intact" or report.format == "json" else report.advice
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
