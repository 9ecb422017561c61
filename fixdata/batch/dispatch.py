"""Sends tasks to workers in chunks, and puts the reports back in order, in bounded memory."""

import heapq
import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Protocol

from fixdata.batch.attempt import Job
from fixdata.batch.worker import TIME_SLICE, JobSpec
from fixdata.core.output import Guard, cannot_write
from fixdata.core.report import Report
from fixdata.jobs.job import Task
from fixdata.jobs.output_files import replaceable_paths
from fixdata.jobs.settings import Settings

_LARGEST_CHUNK = 128
_MOST_WAITING = 4096  # finished reports that may wait for an earlier, slow file
# The index of the chunk's first task, reports for its leading tasks, and the rest in new chunks.
ChunkResult = tuple[int, list[Report], list[list[Task]]]


class Executor(Protocol):
    """Runs chunks of tasks elsewhere: in a pool of processes, or on a cluster."""

    def capacity(self) -> int:
        """How many chunks may be running at once."""

    def submit(self, first: int, tasks: list[Task]) -> None:
        """Starts a chunk. `first` is the index of its first task in the batch."""

    def wait(self) -> ChunkResult:
        """Blocks until any one chunk comes back."""


def spec_for(job: Job | None, settings: Settings, folder: str | None = None) -> JobSpec:
    """What to send to workers. The guard goes without its set of all inputs, which may be huge."""
    return JobSpec(job, replace(settings, guard=Guard(settings.guard.force)), folder)


def dispatch(
    executor: Executor, spec: JobSpec, tasks: Iterable[Task], guard: Guard
) -> Generator[Report]:
    """Yields one report for each task, in the tasks' order. A merge is sent as one chunk."""
    unsent = _with_protected_inputs(tasks, guard, spec.is_sharded) if spec.job else iter(tasks)
    returned: list[tuple[int, list[Task]]] = []  # a heap of the chunks that workers left undone
    done: dict[int, Report] = {}
    started: dict[int, float] = {}  # when each running chunk began, by its first task's index
    submitted = reported = 0
    size = 1
    while True:
        while len(started) < executor.capacity():
            if returned:
                first, chunk = heapq.heappop(returned)
                if spec.job and len(chunk) > size:
                    heapq.heappush(returned, (first + size, chunk[size:]))
                    chunk = chunk[:size]
            elif len(done) < _MOST_WAITING and (
                chunk := list(islice(unsent, size if spec.job else None))
            ):
                first, submitted = submitted, submitted + len(chunk)
            else:
                break
            started[first] = time.monotonic()
            executor.submit(first, chunk)
        if reported in done:
            yield done.pop(reported)
            reported += 1
            continue
        if not started:
            return
        first, reports, rest = executor.wait()
        is_quick = time.monotonic() - started.pop(first) < TIME_SLICE
        # Tiny files go many at a time, to spread the cost of sending; large ones go singly.
        size = max(1, min(len(reports) * 2 if is_quick else len(reports), _LARGEST_CHUNK))
        done.update(enumerate(reports, first))
        first += len(reports)
        for chunk in filter(None, rest):
            heapq.heappush(returned, (first, chunk))
            first += len(chunk)


def _with_protected_inputs(tasks: Iterable[Task], guard: Guard, is_sharded: bool) -> Iterator[Task]:
    """Tells each task which of the names that it might write are inputs of the batch.

    Names are sent, because inode numbers mean nothing on another machine.
    """
    for task in tasks:
        if (output := task.output) is not None and not task.failure:
            try:
                if names := tuple(filter(guard.is_input, replaceable_paths(output, is_sharded))):
                    task = replace(task, protected=names)
            except OSError as error:
                task = replace(task, failure=cannot_write(output, error))
        yield task
