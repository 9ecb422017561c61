"""A child process that runs jobs, so that a crash costs only the file that it was working on.

`Worker` is the parent's handle, and `serve` is the child's loop. They talk in pickles, over pipes.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from _thread import interrupt_main
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import IO, Any, TypeVar

from fixdata.batch import attempt
from fixdata.core import filesystem
from fixdata.core.errors import InputError
from fixdata.core.output import Guard
from fixdata.core.paths import is_remote, local_path
from fixdata.core.report import Report
from fixdata.jobs.job import Task, sniff
from fixdata.jobs.output_files import replaceable_paths
from fixdata.jobs.settings import Settings

# After this many seconds a worker hands back the rest of its tasks, for others to take.
TIME_SLICE = 0.25
_MAIN = "import sys; sys.path[:] = sys.argv[1:]; from fixdata.batch.worker import serve; serve()"
_Item = TypeVar("_Item")
_Names = tuple[str, ...] | None


@dataclass(frozen=True)
class JobSpec:
    """What a worker needs besides the tasks."""

    job: attempt.Job | None  # None merges the tasks
    settings: Settings
    folder: str | None = None  # the caller's working folder, if the worker has another

    @property
    def is_sharded(self) -> bool:
        return bool(self.settings.writing and self.settings.writing.shard_size)

    @property
    def writes_files(self) -> bool:
        return self.job is not sniff and not self.settings.dry_run

    def death_reports(self, tasks: Sequence[Task], how: str) -> list[Report]:
        """Fails the first task, which the worker died on. In a merge, fails them all."""
        error = InputError(
            f"The worker died while it had this file ({how}). The usual cause is too little "
            "memory. The input is unchanged."
        )
        return [Report(path=task.path).failed(error) for task in tasks[: 1 if self.job else None]]


class _Died(Exception):
    """The worker's process ended before it had answered."""


class Worker:
    def __init__(self) -> None:
        # In a session of its own, Ctrl-C reaches it only once, through `stop`.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _MAIN, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    def revived(self) -> Worker:
        """This worker if its process is still running, or else a new one."""
        if self._process.poll() is None:
            return self
        self.stop()
        return Worker()

    def work(self, spec: JobSpec, tasks: list[Task]) -> list[Report]:
        """Runs tasks for about one TIME_SLICE, and at least one task. Returns their reports."""
        reports: list[Report] = []
        try:
            for report in self._ask(_work, spec, tasks):
                reports.append(report)
        except _Died as death:
            reports += spec.death_reports(tasks[len(reports) :], str(death))
        return reports

    def existing(self, spec: JobSpec, tasks: list[Task]) -> list[_Names]:
        """For each task, the files there now that it might replace; None if that is unknown."""
        try:
            [names] = self._ask(_existing, spec, tasks)
        except _Died:
            return [None] * len(tasks)
        return names

    def _ask(
        self, function: Callable[[JobSpec, list[Task]], Iterator[_Item]], *arguments: Any
    ) -> Iterator[_Item]:
        try:
            _send((function, arguments), self._requests)
            while (reply := pickle.load(self._replies)) is not None:
                yield reply
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            status = self.stop()
            raise _Died(f"signal {-status}" if status < 0 else f"exit status {status}") from None

    def interrupt(self) -> None:
        with suppress(OSError):
            self._requests.close()

    def stop(self) -> int:
        """Interrupts the process, waits while it removes its drafts, and returns its status."""
        self.interrupt()
        status = self._process.wait()
        self._replies.close()
        return status


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def serve() -> None:
    """Answers requests until stdin closes, which also happens if the parent is killed."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the replies
    signal.signal(signal.SIGINT, signal.default_int_handler)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        try:
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    requests.put(pickle.load(sys.stdin.buffer))
        finally:
            interrupt_main()
            requests.put(None)

    try:
        threading.Thread(target=listen, daemon=True).start()
        while request := requests.get():
            function, arguments = request
            for reply in function(*arguments):
                _send(reply, replies)
            _send(None, replies)
    finally:
        os._exit(1)  # a normal exit would wait for the listener's hold on stdin


def _work(spec: JobSpec, tasks: list[Task]) -> Iterator[Report]:
    tasks = _enter_working_folder(spec, tasks)
    if spec.job is None:
        yield from attempt.attempt_merge(tasks, _settings_for(tasks[0], spec.settings))
        return
    deadline = time.monotonic() + TIME_SLICE
    for task in tasks:
        yield attempt.attempt(spec.job, task, _settings_for(task, spec.settings))
        if time.monotonic() > deadline:
            return


def _enter_working_folder(spec: JobSpec, tasks: list[Task]) -> list[Task]:
    """If this machine lacks the caller's folder, tasks with relative paths come back failed."""
    try:
        if spec.folder:
            os.chdir(spec.folder)
    except OSError as error:
        failure = InputError(
            f"The worker cannot enter {spec.folder}: {error.strerror}. "
            "Workers need the same files as the caller, or URLs."
        )
        return [replace(task, failure=failure) if _is_relative(task) else task for task in tasks]
    return tasks


def _is_relative(task: Task) -> bool:
    paths = filter(None, (task.path, task.output))
    return not all(is_remote(path) or os.path.isabs(local_path(path)) for path in paths)


def _settings_for(task: Task, settings: Settings) -> Settings:
    existing = task.existing
    if not task.protected and existing is None:
        return settings
    guard = Guard(settings.guard.force).protecting(*task.protected)
    if existing is not None:
        guard = replace(guard, is_from_lost_attempt=lambda path: path not in existing)
    return replace(settings, guard=guard)


def _existing(spec: JobSpec, tasks: list[Task]) -> Iterator[list[_Names]]:
    @cache  # the tasks of a merge all have the same output
    def present(output: str) -> _Names:
        try:
            return tuple(filter(filesystem.file_type, replaceable_paths(output, spec.is_sharded)))
        except OSError:
            return None

    tasks = _enter_working_folder(spec, tasks)
    yield [None if task.failure or task.output is None else present(task.output) for task in tasks]
