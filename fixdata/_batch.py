"""Runs a job over many files, with reports in order. One bad file never stops the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from fixdata._jobs import Settings, Task
from fixdata.formats.errors import Error
from fixdata.formats.extensions import SCHEMA_SUFFIX
from fixdata.formats.output import Guard
from fixdata.formats.report import Report

Job = Callable[[Task, Settings], Report]


def bug_report(path: str, error: Exception) -> Report:
    cause = f"{type(error).__name__}: {error}"
    return Report(path=path).failed(Error(f"fixdata has a bug ({cause}). The input is unchanged."))


def attempt(job: Job, task: Task, settings: Settings) -> Report:
    try:
        return job(task, settings)
    except Error as error:
        return error.report or Report(path=task.path).failed(error)
    except Exception as error:
        return bug_report(task.path, error)


def run(job: Job, tasks: Iterable[Task], settings: Settings, workers: int) -> Iterator[Report]:
    if workers == 1:
        return (attempt(job, task, settings) for task in tasks)
    from joblib import Parallel, delayed

    calls = (delayed(attempt)(job, task, _for_worker(task, settings)) for task in tasks)
    reports: Iterator[Report] = Parallel(workers, return_as="generator")(calls)
    return reports


def _for_worker(task: Task, settings: Settings) -> Settings:
    """Sends along only the answer for this task, not the identity of every input."""
    is_sharded = settings.writing is not None and settings.writing.shard_size
    if task.output is None or is_sharded:
        return settings
    guard = Guard(settings.guard.force)
    names = [task.output, task.output + SCHEMA_SUFFIX]
    return replace(settings, guard=guard.protecting(*filter(settings.guard.is_input, names)))
