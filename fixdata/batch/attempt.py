"""Runs a job and turns any exception into a report, so that one bad file never stops the rest."""

import gc
from collections.abc import Callable, Generator
from dataclasses import replace

from fixdata.core.errors import Error
from fixdata.core.report import Report
from fixdata.jobs.job import NOT_DATA, Task
from fixdata.jobs.settings import Settings

Job = Callable[[Task, Settings], Report]
_LARGE_FILE = 1 << 20


def attempt(job: Job, task: Task, settings: Settings) -> Report:
    if task.failure:
        return _failed(task, task.failure)
    try:
        report = job(task, settings)
    except Exception as error:
        report = (isinstance(error, Error) and error.report) or _failed(task, error)
    # The garbage collector counts objects, and would not notice that a few are huge.
    gc.collect(2 if (report.size or 0) > _LARGE_FILE else 1)
    return _with_warning(task, report)


def attempt_merge(tasks: list[Task], settings: Settings) -> Generator[Report]:
    from fixdata.jobs.migrate_job import merge

    try:
        reports = merge(tasks, settings) if tasks else []
    except Exception as error:
        reports = [_failed(task, error) for task in tasks]
    yield from map(_with_warning, tasks, reports)


def _with_warning(task: Task, report: Report) -> Report:
    if not task.warning or report.skipped == NOT_DATA:
        return report
    return replace(report, warnings=[*report.warnings, task.warning])


def _failed(task: Task, error: Exception) -> Report:
    if not isinstance(error, Error):
        cause = f"{type(error).__name__}: {error}"
        error = Error(f"fixdata has a bug ({cause}). The input is unchanged.")
    return Report(path=task.path).failed(error)
