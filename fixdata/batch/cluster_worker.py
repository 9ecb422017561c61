"""What runs on a Dask worker.

Each thread passes its files to a process of its own. That process can take the caller's working
folder, shares no GIL or recursion limit, and can run out of memory without the worker's dying.
"""

from __future__ import annotations

import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from fixdata.batch.worker import Worker
from fixdata.jobs.job import Task

_IDLE_SECONDS = 5
_idle: dict[Worker, threading.Timer] = {}
_lock = threading.Lock()


def work(message: bytes) -> bytes:
    """Gives the reports for the first tasks, and the tasks that are left."""
    order, tasks, note_key = pickle.loads(message)
    if order.leaves_notes:
        # If this worker dies, Dask runs the share again, and some outputs are then already there.
        # A note on the scheduler tells those from the files that were there before.
        from distributed import get_client

        client = get_client()
        if (note := client.get_metadata(note_key, None)) is not None:
            tasks = as_run_again(tasks, note)
        else:
            with _borrowed() as worker:
                client.set_metadata(note_key, pickle.dumps(worker.existing(order, tasks)))
    with _borrowed() as worker:
        reports = worker.work(order, tasks)
    return pickle.dumps((reports, tasks[len(reports) :]))


def as_run_again(tasks: list[Task], note: bytes | None) -> list[Task]:
    if note is None:  # they were never begun
        return tasks
    return [
        replace(task, existing=existing) if task.existing is None else task
        for task, existing in zip(tasks, pickle.loads(note), strict=True)
    ]


@contextmanager
def _borrowed() -> Iterator[Worker]:
    worker = _living_idle_worker() or Worker()
    try:
        yield worker
    except BaseException:
        worker.stop()
        raise
    timer = threading.Timer(_IDLE_SECONDS, _dismiss, [worker])
    timer.daemon = True
    with _lock:
        _idle[worker] = timer
    timer.start()


def _living_idle_worker() -> Worker | None:
    with _lock:
        while _idle:
            worker, timer = _idle.popitem()
            timer.cancel()
            if worker.is_alive:
                return worker
            worker.stop()
    return None


def _dismiss(worker: Worker) -> None:
    with _lock:
        is_idle = _idle.pop(worker, None) is not None
    if is_idle:
        worker.stop()
