"""`--scheduler`: a batch on a Dask cluster. Only names and reports travel."""

from __future__ import annotations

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
from fixdata.batch.cluster_worker import as_run_again
from fixdata.batch.dispatch import in_order, order_for
from fixdata.batch.worker import Order
from fixdata.core.errors import Error
from fixdata.core.report import Report
from fixdata.core.words import listed
from fixdata.jobs.job import Settings, Task

_SHARES_PER_THREAD = 2  # one to work on, and one on its way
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
        raise Error(f"Cannot reach a Dask scheduler at {address}: {_cause(error)}.") from error
    order = order_for(job, settings, os.getcwd())
    cluster = _Cluster(client, order, address)
    try:
        cluster.check_workers()
        yield from in_order(cluster, order, tasks, settings.guard)
    except Error:
        raise
    except Exception as error:  # Dask has many ways to say that a connection is gone
        raise Error(
            f"The cluster at {address} failed: {_cause(error)}. "
            "Files without a report may not be done."
        ) from error
    finally:
        cluster.leave()


def _patience() -> float:
    """Workers may come late or restart, so they get as long as Dask gives a connection."""
    import dask.config
    from dask.utils import parse_timedelta

    return float(parse_timedelta(dask.config.get("distributed.comm.timeouts.connect")))


def _cause(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__


def _entry() -> Callable[[bytes | None], Any]:
    """A local function is sent whole, so that the scheduler needs no fixdata to pass it on."""

    def fixdata_share(message: bytes | None) -> Any:
        try:
            from fixdata.batch.cluster_worker import work
        except ImportError:
            return None
        return work(message) if message else True

    return fixdata_share


def _without_fixdata(workers: str) -> Error:
    return Error(f"This version of fixdata is not installed on {workers}. Install it there.")


class _Cluster:
    def __init__(self, client: Any, order: Order, address: str) -> None:
        self._client, self._order, self._address = client, order, address
        self._name = f"fixdata-{uuid.uuid4().hex}"
        self._out: dict[str, tuple[Any, int, list[Task]]] = {}
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._submitted = self._threads = 0
        self._counted = self._last_staffed = time.monotonic()

    def check_workers(self) -> None:
        answers = self._client.run(_entry(), None, on_error="ignore")
        if lacking := sorted(worker for worker, answer in answers.items() if not answer):
            raise _without_fixdata(f"the workers at {listed(lacking, 3)}")
        self._count_threads()

    def _count_threads(self) -> None:
        self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        if self._threads:
            self._last_staffed = self._counted
        elif self._counted - self._last_staffed > _patience():
            raise Error(
                f"The scheduler at {self._address} has no workers. To start one, run: "
                + shlex.join(["dask", "worker", self._address])
            )

    def room(self) -> int:
        return max(1, self._threads) * _SHARES_PER_THREAD

    def start(self, first: int, tasks: list[Task]) -> None:
        self._submitted += 1
        key = f"{self._name}-{self._submitted}"
        message = pickle.dumps((self._order, tasks, [self._name, key]))
        future = self._client.submit(_entry(), message, key=key)
        self._out[key] = future, first, tasks
        future.add_done_callback(self._done.put)

    def next_done(self) -> tuple[int, list[Report], list[list[Task]]]:
        from distributed import KilledWorker

        while True:
            if time.monotonic() - self._counted > _POLL_SECONDS:
                self._count_threads()
            try:
                key = self._done.get(timeout=_POLL_SECONDS).key
                future, first, tasks = self._out[key]
                # A result dies with its worker. Dask then makes it again, if a worker is left.
                answer = future.result(timeout=_FETCH_SECONDS)
            except queue.Empty:
                continue
            except TimeoutError:
                self._done.put(future)
                continue
            except KilledWorker:
                del self._out[key]
                return self._after_deaths(key, first, tasks)
            del self._out[key]
            if answer is None:
                raise _without_fixdata("a worker that joined later")
            reports, rest = pickle.loads(answer)
            if self._order.leaves_notes:
                self._client.set_metadata([self._name, key], None)
            return first, reports, [rest]

    def _after_deaths(
        self, key: str, first: int, tasks: list[Task]
    ) -> tuple[int, list[Report], list[list[Task]]]:
        """Dask has given up on a share. Tried singly, only the file at fault is lost."""
        if len(tasks) == 1 or self._order.job is None:
            return first, self._order.lost(tasks, "each time that Dask tried it"), []
        note = self._client.get_metadata([self._name, key], None)
        return first, [], [[task] for task in as_run_again(tasks, note)]

    def leave(self) -> None:
        with suppress(Exception):  # the cluster may be gone
            if self._client.status == "running":
                self._client.set_metadata([self._name], None)
        with suppress(Exception):
            self._client.close()
