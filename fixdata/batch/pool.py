"""Runs a batch in worker processes on this machine, for `-j`."""

from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing

from fixdata.batch.attempt import Job
from fixdata.batch.dispatch import ChunkResult, dispatch, spec_for
from fixdata.batch.worker import JobSpec, Worker
from fixdata.core.report import Report
from fixdata.jobs.job import Task
from fixdata.jobs.settings import Settings


def run(job: Job, tasks: Iterable[Task], settings: Settings, count: int) -> Generator[Report]:
    if count < 0:
        import joblib

        count = joblib.effective_n_jobs(count)
    spec = spec_for(job, settings)
    with closing(_Pool(spec, count)) as pool:
        yield from dispatch(pool, spec, tasks, settings.guard)


class _Pool:
    """An `Executor` of worker processes. A thread waits on each one that is busy."""

    def __init__(self, spec: JobSpec, count: int) -> None:
        self._spec, self._count = spec, count
        self._threads = ThreadPoolExecutor(count)
        self._idle: list[Worker] = []
        self._busy: dict[Future[list[Report]], tuple[Worker, int, list[Task]]] = {}

    def capacity(self) -> int:
        return self._count

    def submit(self, first: int, tasks: list[Task]) -> None:
        worker = self._idle.pop().revived() if self._idle else Worker()
        future = self._threads.submit(worker.work, self._spec, tasks)
        self._busy[future] = worker, first, tasks

    def wait(self) -> ChunkResult:
        future = wait(self._busy, return_when=FIRST_COMPLETED).done.pop()
        worker, first, tasks = self._busy.pop(future)
        self._idle.append(worker)
        reports = future.result()
        return first, reports, [tasks[len(reports) :]]

    def close(self) -> None:
        workers = [*self._idle, *(worker for worker, _, _ in self._busy.values())]
        for worker in workers:
            worker.interrupt()
        self._threads.shutdown()
        for worker in workers:
            worker.stop()
