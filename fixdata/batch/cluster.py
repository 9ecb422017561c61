"""Runs a batch on a Dask cluster, for `--scheduler`. Only names and reports are sent."""

import logging
import os
import pickle
import queue
import shlex
import time
import uuid
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import Any

from fixdata.batch.attempt import Job
from fixdata.batch.cluster_worker import for_retry
from fixdata.batch.dispatch import ChunkResult, dispatch, spec_for
from fixdata.batch.worker import JobSpec
from fixdata.core.errors import Error
from fixdata.core.report import Report
from fixdata.core.words import listed, one_line
from fixdata.jobs.job import Task
from fixdata.jobs.settings import Settings

_CHUNKS_PER_THREAD = 2  # one to work on, and one on its way
_POLL_SECONDS = 0.5
_FETCH_SECONDS = 30


def run(
    job: Job | None, tasks: Iterable[Task], settings: Settings, address: str
) -> Generator[Report]:
    """Without a job, the tasks are merged."""
    try:
        import distributed
    except ImportError as error:
        raise Error(
            "--scheduler needs Dask, which is fixdata's extra `cluster`. "
            "To install it: pip install distributed"
        ) from error
    logging.disable()  # Dask logs tracebacks of the failures that are explained here
    try:
        client = distributed.Client(address, set_as_default=False)
    except Exception as error:  # a wrong address fails in many ways
        raise Error(f"Cannot reach a Dask scheduler at {address}: {one_line(error)}.") from error
    spec = spec_for(job, settings, os.getcwd())
    cluster = _Cluster(client, spec, address)
    try:
        cluster.check_workers()
        yield from dispatch(cluster, spec, tasks, settings.guard)
    except Error:
        raise
    except Exception as error:  # Dask has many ways to say that a connection is gone
        raise Error(
            f"The cluster at {address} failed: {one_line(error)}. "
            "Files without a report may not be done."
        ) from error
    finally:
        cluster.close()


def _worker_timeout() -> float:
    """Workers may come late or restart, so they get as long as Dask gives a connection."""
    import dask.config
    from dask.utils import parse_timedelta

    return float(parse_timedelta(dask.config.get("distributed.comm.timeouts.connect")))


def _remote_function() -> Callable[[bytes | None], Any]:
    """What Dask calls on a worker. It returns None where fixdata is not installed.

    A nested function is pickled by value, so the scheduler needs no fixdata to pass it on.
    """

    def fixdata_chunk(message: bytes | None) -> Any:
        try:
            from fixdata.batch.cluster_worker import work
        except ImportError:
            return None
        return work(message) if message else True

    return fixdata_chunk


def _without_fixdata(workers: str) -> Error:
    return Error(f"This version of fixdata is not installed on {workers}. Install it there.")


class _Cluster:
    """An `Executor` that makes a Dask task of each chunk."""

    def __init__(self, client: Any, spec: JobSpec, address: str) -> None:
        self._client, self._spec, self._address = client, spec, address
        self._name = f"fixdata-{uuid.uuid4().hex}"
        self._done: queue.SimpleQueue[tuple[Any, int, list[Task]]] = queue.SimpleQueue()
        self._submitted = self._threads = 0
        self._last_counted = self._last_had_workers = time.monotonic()

    def check_workers(self) -> None:
        answers = self._client.run(_remote_function(), None, on_error="ignore")
        if lacking := sorted(worker for worker, answer in answers.items() if not answer):
            raise _without_fixdata(f"the workers at {listed(lacking, 3)}")
        self._count_threads()

    def _count_threads(self) -> None:
        self._threads, self._last_counted = sum(self._client.nthreads().values()), time.monotonic()
        if self._threads:
            self._last_had_workers = self._last_counted
        elif self._last_counted - self._last_had_workers > _worker_timeout():
            raise Error(
                f"The scheduler at {self._address} has no workers. To start one, run: "
                + shlex.join(["dask", "worker", self._address])
            )

    def capacity(self) -> int:
        return max(1, self._threads) * _CHUNKS_PER_THREAD

    def submit(self, first: int, tasks: list[Task]) -> None:
        self._submitted += 1
        key = f"{self._name}-{self._submitted}"
        message = pickle.dumps((self._spec, tasks, [self._name, key]))
        future = self._client.submit(_remote_function(), message, key=key)
        future.add_done_callback(lambda done: self._done.put((done, first, tasks)))

    def wait(self) -> ChunkResult:
        from distributed import KilledWorker

        while True:
            if time.monotonic() - self._last_counted > _POLL_SECONDS:
                self._count_threads()
            try:
                future, first, tasks = self._done.get(timeout=_POLL_SECONDS)
                # A result dies with its worker. Dask then makes it again, if a worker is left.
                answer = future.result(timeout=_FETCH_SECONDS)
            except queue.Empty:
                continue
            except TimeoutError:
                self._done.put((future, first, tasks))
                continue
            except KilledWorker:
                return self._after_deaths(future.key, first, tasks)
            if answer is None:
                raise _without_fixdata("a worker that joined later")
            reports, rest = pickle.loads(answer)
            if self._spec.writes_files:
                self._client.set_metadata([self._name, future.key], None)
            return first, reports, [rest]

    def _after_deaths(self, key: str, first: int, tasks: list[Task]) -> ChunkResult:
        """Splits a chunk that kept killing workers, so that only the file at fault fails."""
        if len(tasks) == 1 or self._spec.job is None:
            return first, self._spec.death_reports(tasks, "each time that Dask tried it"), []
        saved = self._client.get_metadata([self._name, key], None)
        return first, [], [[task] for task in for_retry(tasks, saved)]

    def close(self) -> None:
        with suppress(Exception):  # the cluster may be gone
            if self._client.status == "running":
                self._client.set_metadata([self._name], None)
        with suppress(Exception):
            self._client.close()
