"""Hands out tasks a few at a time, and puts the reports back in order, in bounded memory."""

from __future__ import annotations

import heapq
import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Protocol

from fixdata.batch.attempt import Job
from fixdata.batch.worker import TURN_SECONDS, Order
from fixdata.core.output import Guard, cannot_write
from fixdata.core.report import Report
from fixdata.jobs.job import Settings, Task
from fixdata.jobs.output_files import replaceable_paths

_LARGEST_SHARE = 128
_MOST_WAITING = 4096  # reports behind a slow file


class Crew(Protocol):
    def room(self) -> int:
        """How many shares may be out at once."""

    def start(self, first: int, tasks: list[Task]) -> None:
        """`first` is the place of the first task in the batch."""

    def next_done(self) -> tuple[int, list[Report], list[list[Task]]]:
        """Waits for a share: its `first`, reports for its first tasks, and the rest as shares."""


def order_for(job: Job | None, settings: Settings, folder: str | None = None) -> Order:
    """The identities of all inputs stay here; `_briefed` gives each task its own answer."""
    return Order(job, replace(settings, guard=Guard(settings.guard.force)), folder)


def in_order(crew: Crew, order: Order, tasks: Iterable[Task], guard: Guard) -> Generator[Report]:
    fresh = _briefed(tasks, guard, order.is_sharded) if order.job else iter(tasks)
    handed_back: list[tuple[int, list[Task]]] = []
    done: dict[int, Report] = {}
    started: dict[int, float] = {}
    taken = given = 0
    size = 1
    while True:
        while len(started) < crew.room():
            if handed_back:
                first, share = heapq.heappop(handed_back)
                if order.job and len(share) > size:
                    heapq.heappush(handed_back, (first + size, share[size:]))
                    share = share[:size]
            elif len(done) < _MOST_WAITING and (
                share := list(islice(fresh, size if order.job else None))
            ):
                first, taken = taken, taken + len(share)
            else:
                break
            started[first] = time.monotonic()
            crew.start(first, share)
        has_given = given in done
        while given in done:
            yield done.pop(given)
            given += 1
        if has_given:
            continue
        if not started:
            return
        first, reports, rest = crew.next_done()
        is_quick = time.monotonic() - started.pop(first) < TURN_SECONDS
        # Tiny files go many at a time, to spread the cost of sending; large ones go singly.
        size = max(1, min(len(reports) * 2 if is_quick else len(reports), _LARGEST_SHARE))
        done.update(enumerate(reports, first))
        first += len(reports)
        for share in filter(None, rest):
            heapq.heappush(handed_back, (first, share))
            first += len(share)


def _briefed(tasks: Iterable[Task], guard: Guard, is_sharded: bool) -> Iterator[Task]:
    """By name, since another machine numbers the same files differently."""
    for task in tasks:
        if (output := task.output) is not None and not task.failure:
            try:
                if names := tuple(filter(guard.is_input, replaceable_paths(output, is_sharded))):
                    task = replace(task, protected=names)
            except OSError as error:
                task = replace(task, failure=cannot_write(output, error))
        yield task
