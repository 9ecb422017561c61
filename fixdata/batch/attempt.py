"""Turns whatever becomes of a job into a report, so that one bad file never stops the rest."""

from __future__ import annotations

import gc
from collections.abc import Callable, Generator

from fixdata.core.errors import Error
from fixdata.core.report import Report
from fixdata.jobs.job import Settings, Task

Job = Callable[[Task, Settings], Report]
_LARGE = 1 << 20


def bug_report(path: str, error: Exception) -> Report:
    cause = f"{type(error).__name__}: {error}"
    return Report(path=path).failed(Error(f"fixdata has a bug ({cause}). The input is unchanged."))


def attempt(job: Job, task: Task, settings: Settings) -> Report:
    if task.failure:
        return Report(path=task.path).failed(task.failure)
    report = _outcome(job, task, settings)
    # The collector goes by counts of objects, and would not notice that a few are huge.
    gc.collect(2 if (report.size or 0) > _LARGE else 1)
    return report


def _outcome(job: Job, task: Task, settings: Settings) -> Report:
    try:
        return job(task, settings)
    except Error as error:
        return error.report or Report(path=task.path).failed(error)
    except Exception as error:
        return bug_report(task.path, error)


def attempt_merge(tasks: list[Task], settings: Settings) -> Generator[Report]:
    from fixdata.jobs.migrate_job import merge

    try:
        reports = merge(tasks, settings) if tasks else []
    except Error as error:
        reports = [Report(path=task.path).failed(error) for task in tasks]
    except Exception as error:
        reports = [bug_report(task.path, error) for task in tasks]
    yield from reports
