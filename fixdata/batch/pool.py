"""`-j`: a batch on worker processes of this machine."""

from __future__ import annotations

import queue
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from fixdata.batch.attempt import Job
from fixdata.batch.dispatch import in_order, order_for
from fixdata.batch.worker import Order, Worker
from fixdata.core.report import Report
from fixdata.jobs.job import Settings, Task


def run(job: Job, tasks: Iterable[Task], settings: Settings, count: int) -> Generator[Report]:
    if count < 0:
        import joblib

        count = joblib.effective_n_jobs(count)
    order = order_for(job, settings)
    pool = _Pool(order, count)
    try:
        yield from in_order(pool, order, tasks, settings.guard)
    finally:
        pool.stop()


class _Pool:
    """A thread waits on each busy worker."""

    def __init__(self, order: Order, count: int) -> None:
        self._order, self._count = order, count
        self._threads = ThreadPoolExecutor(count)
        self._idle: list[Worker] = []
        self._busy: dict[Future[list[Report]], tuple[Worker, int, list[Task]]] = {}
        self._done: queue.SimpleQueue[Future[list[Report]]] = queue.SimpleQueue()

    def room(self) -> int:
        return self._count

    def start(self, first: int, tasks: list[Task]) -> None:
        while self._idle and not self._idle[-1].is_alive:
            self._idle.pop().stop()
        worker = self._idle.pop() if self._idle else Worker()
        future = self._threads.submit(worker.work, self._order, tasks)
        self._busy[future] = worker, first, tasks
        future.add_done_callback(self._done.put)

    def next_done(self) -> tuple[int, list[Report], list[list[Task]]]:
        future = self._done.get()
        worker, first, tasks = self._busy.pop(future)
        self._idle.append(worker)
        reports = future.result()
        return first, reports, [tasks[len(reports) :]]

    def stop(self) -> None:
        workers = [*self._idle, *(worker for worker, _, _ in self._busy.values())]
        for worker in workers:
            worker.interrupt()
        self._threads.shutdown()
        for worker in workers:
            worker.stop()
