"""Runs a command over its inputs, prints each report as it comes, and sets the exit status."""

import sys
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import click

from fixdata.batch.arguments import Argument
from fixdata.batch.attempt import Job, attempt, attempt_merge
from fixdata.cli import options, progress_bars
from fixdata.cli.terminal import as_json, is_failure, needs_attention
from fixdata.core.errors import OutputError, UsageError
from fixdata.core.report import Report
from fixdata.jobs.job import NOT_DATA, Task
from fixdata.jobs.settings import Settings


class _Ending(Protocol):
    """Something that sees every report of a batch, and is printed after the last."""

    def add(self, report: Report) -> None: ...

    def print(self) -> None: ...


class Invocation:
    """One run of `sniff`, `repair` or `migrate`, made from the options that they share."""

    def __init__(
        self, verb: str, paths: Sequence[str], jobs: int, scheduler: str | None, **rest: Any
    ) -> None:
        if jobs == 0:
            raise UsageError("-j cannot be 0.")
        if scheduler == "":
            raise UsageError("--scheduler takes an address, such as tcp://127.0.0.1:8786.")
        self._verb, self._jobs, self._scheduler = verb, jobs, scheduler
        self._arguments, self._include = [Argument(path) for path in paths], rest.pop("include")
        self.is_one_file = len(paths) == 1 and self._arguments[0].is_file
        self.is_json: bool = rest.pop("is_json")
        self._only_problems: bool = rest.pop("problems", False)
        self.settings = partial(options.settings_from, **rest)  # a command adds its own

    def read(self, job: Job, settings: Settings) -> None:
        """Runs a job that writes nothing. It starts before all the inputs are found."""
        if self.is_one_file:
            self._run(job, [self._only_task()], 1, settings)
        else:
            from fixdata.batch.find import find

            self._run(job, find(self._arguments, self._include), None, settings)

    def write(self, job: Job, output: str | None, settings: Settings) -> None:
        """Runs a job that writes an output for each input."""
        if self.is_one_file:
            self._run(job, [_with_output(self._only_task(), output, settings)], 1, settings)
        else:
            from fixdata.batch.plan import OutputPlan

            plan = OutputPlan(self._arguments, self._include, output, settings)
            guard = replace(settings.guard, is_input=plan.is_input)
            self._run(job, plan.tasks(), plan.count, replace(settings, guard=guard))

    def merge(self, output: str, settings: Settings) -> None:
        from fixdata.batch.find import find_once

        whole = _with_output(Task("merged"), output, settings)
        tasks = [
            replace(task, output=whole.output, failure=task.failure or whole.failure)
            for task in find_once(self._arguments, self._include)
        ]
        self._run(None, tasks, 1, settings)

    def _only_task(self) -> Task:
        [only] = self._arguments
        return Task(only.path, failure=only.failure)

    def _run(
        self, job: Job | None, tasks: Iterable[Task], total: int | None, settings: Settings
    ) -> None:
        """Without a job, the tasks are merged."""
        if self._scheduler:
            from fixdata.batch import cluster

            reports = cluster.run(job, tasks, settings, self._scheduler)
        elif job is None:
            reports = attempt_merge(list(tasks), settings)
        elif self._jobs != 1:
            from fixdata.batch import pool

            reports = pool.run(job, tasks, settings, self._jobs)
        else:
            reports = (attempt(job, task, settings) for task in tasks)
        self._print_and_exit(reports, total, settings, is_merge=job is None)

    def _print_and_exit(
        self, reports: Generator[Report], total: int | None, settings: Settings, is_merge: bool
    ) -> None:
        failed = seen = has_data = False
        print_report, endings = self._printer(settings), self._endings(settings)
        with closing(reports), progress_bars.shown(total) as file_done:
            for report in reports:
                failed, seen = failed or is_failure(report, self._verb), True
                has_data = has_data or report.skipped != NOT_DATA
                for ending in endings:
                    ending.add(report)
                with file_done():
                    if not self._only_problems or needs_attention(report):
                        print_report(report)
        if seen:
            for ending in endings:
                ending.print()
        else:
            click.echo("No files found.", err=True)
        if is_merge and seen and (failed or not has_data):
            cause = "" if has_data else " None of these is a data file."
            click.echo(f"Nothing was written.{cause}", err=True)
        sys.exit(int(failed or not seen or (is_merge and not has_data)))

    def _printer(self, settings: Settings) -> Callable[[Report], None]:
        if self.is_json:
            return self._print_json
        from fixdata.cli.render import Renderer

        renderer = Renderer(self._verb, settings.dry_run)
        return renderer.detail if self.is_one_file else renderer.line

    def _print_json(self, report: Report) -> None:
        if self._verb == "sniff" or report.skipped != NOT_DATA:
            print(as_json(report), flush=True)

    def _endings(self, settings: Settings) -> list[_Ending]:
        if self.is_json or self.is_one_file:
            return []
        from fixdata.cli.attention import Attention
        from fixdata.cli.result_table import ResultTable

        table = ResultTable(self._verb, settings.dry_run)
        if self._verb != "sniff":
            return [table]
        filters = [f"--include={glob}" for glob in self._include]
        limits = options.limit_flags(settings.limits)
        attention = Attention(self._arguments, filters, limits, not self._only_problems)
        return [attention] if self._only_problems else [table, attention]


def _with_output(task: Task, output: str | None, settings: Settings) -> Task:
    from fixdata.batch.naming import output_for

    if task.failure:
        return task
    try:
        return replace(task, output=output_for(task.path, output, settings.extension))
    except OutputError as error:
        return replace(task, failure=error)
