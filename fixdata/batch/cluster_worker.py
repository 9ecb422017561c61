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
    spec, tasks, metadata_key = pickle.loads(message)
    if spec.writes_files:
        # If this worker dies, Dask runs the chunk again, and some outputs are then already there.
        # A list of the files that were there first, kept on the scheduler, tells the two apart.
        from distributed import get_client

        client = get_client()
        if (saved := client.get_metadata(metadata_key, None)) is not None:
            tasks = for_retry(tasks, saved)
        else:
            with _borrowed_worker() as worker:
                client.set_metadata(metadata_key, pickle.dumps(worker.existing(spec, tasks)))
    with _borrowed_worker() as worker:
        reports = worker.work(spec, tasks)
    return pickle.dumps((reports, tasks[len(reports) :]))


def for_retry(tasks: list[Task], saved: bytes | None) -> list[Task]:
    """Gives each task the saved list of the files that were there before its first attempt."""
    if saved is None:  # they were never begun
        return tasks
    return [
        replace(task, existing=existing) if task.existing is None else task
        for task, existing in zip(tasks, pickle.loads(saved), strict=True)
    ]


@contextmanager
def _borrowed_worker() -> Iterator[Worker]:
    """Lends a process, and keeps it for a few seconds afterwards for the next chunk."""
    worker = _living_idle_worker() or Worker()
    try:
        yield worker
    except BaseException:
        worker.stop()
        raise
    timer = threading.Timer(_IDLE_SECONDS, _stop_if_idle, [worker])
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


def _stop_if_idle(worker: Worker) -> None:
    with _lock:
        is_idle = _idle.pop(worker, None) is not None
    if is_idle:
        worker.stop()
