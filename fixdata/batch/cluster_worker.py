"""What runs on a Dask worker.

Each thread passes its files to a process of its own. That process can take the caller's working
folder, shares no GIL or recursion limit, and can run out of memory without the worker's dying.
"""

import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from fixdata.batch.worker import Worker
from fixdata.jobs.job import Task

_IDLE_SECONDS = 5
_idle: list[tuple[Worker, threading.Timer]] = []  # each with the timer that will stop it


def work(message: bytes) -> bytes:
    """Runs a pickled chunk. Returns the reports for its first tasks, and the tasks left over."""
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
    try:
        worker, timer = _idle.pop()
    except IndexError:
        worker = Worker()
    else:
        timer.cancel()
        timer.join()  # it may be stopping the worker right now
        worker = worker.revived()
    try:
        yield worker
    except BaseException:
        worker.stop()
        raise
    timer = threading.Timer(_IDLE_SECONDS, worker.stop)
    timer.daemon = True
    timer.start()
    _idle.append((worker, timer))
