"""Writes every output: under a temporary name, which is renamed once synced and verified."""

from __future__ import annotations

import os
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO, TYPE_CHECKING

from fixdata.core import filesystem
from fixdata.core.errors import OutputError
from fixdata.core.paths import FILE, TEMPORARY_SUFFIX, is_remote, is_web, local_path
from fixdata.core.source import File, Source

if TYPE_CHECKING:
    from concurrent.futures import Future

if sys.platform != "win32":
    import fcntl

_SYNC_IN_THREAD = 1 << 23  # from this size, a file goes to the disk while it is verified


def _never(path: str) -> bool:  # a lambda could not be pickled for a worker
    return False


def cannot_write(path: str, error: OSError) -> OutputError:
    return OutputError(f"Cannot write {path}: {error.strerror or error}.")


def output_file_type(path: str) -> str | None:
    if is_web(path):
        raise OutputError(f"Cannot write {path}: A web address can only be read.")
    try:
        return filesystem.file_type(path)
    except OSError as error:
        raise cannot_write(path, error) from error


def temporary_name(path: str) -> str:
    """`a.npy` gives `.a.npy.663227a9.fixdata-tmp`, always, so a rerun clears what a crash left."""
    folder, name = os.path.split(local_path(path))
    tag = zlib.crc32(os.fsencode(name))
    return os.path.join(folder, f".{name[:40]}.{tag:08x}{TEMPORARY_SUFFIX}")


@dataclass(frozen=True)
class Guard:
    """Decides what may be replaced: an existing file only with `force`, and an input never."""

    force: bool = False
    is_input: Callable[[str], bool] = _never
    # Whether a worker wrote the path for this same task, and then died.
    is_from_lost_attempt: Callable[[str], bool] = _never

    def check(self, path: str) -> None:
        kind = output_file_type(path)
        if kind is None:
            return
        if self.is_input(path):
            raise OutputError(
                f"{path} is an input, and inputs are never changed. Name another output with -o."
            )
        if kind != FILE and filesystem.identity(path):  # a broken link has none
            raise OutputError(f"{path} exists and is not a regular file. Choose another -o.")
        if not self.force and not self.is_from_lost_attempt(path):
            raise OutputError(f"{path} exists. Add --force to replace it, or choose another -o.")

    def protecting(self, *paths: str) -> Guard:
        """A guard that also counts these paths as inputs."""
        known = {filesystem.identity(path) for path in paths} - {None}
        return replace(
            self, is_input=lambda path: filesystem.identity(path) in known or self.is_input(path)
        )


class Draft:
    """An output that is being written to a local temporary file, until `Outputs.publish`."""

    def __init__(self, path: str, guard: Guard) -> None:
        self.path = path
        self.temporary: str | None = None
        self.file: IO[bytes]
        self._syncing: Future[None] | None = None
        if is_remote(path):
            import tempfile

            # It has no name, so not even `kill -9` leaves it behind.
            self.file = tempfile.TemporaryFile()  # noqa: SIM115 - closed by Outputs
            return
        self.temporary = temporary_name(path)
        os.makedirs(os.path.dirname(self.temporary) or ".", exist_ok=True)
        while guard.is_input(self.temporary):  # someone is rescuing what a killed run left
            self.temporary += TEMPORARY_SUFFIX
        _clear_abandoned(self.temporary, path, wait=guard.is_from_lost_attempt(path))
        self.file = open(self.temporary, "x+b")  # noqa: SIM115 - closed by Outputs
        _lock(self.file)

    def finish(self) -> Source:
        """Syncs the file to the disk, and returns its bytes for the caller to verify."""
        self.file.flush()
        written = File(self.file)
        if written.size < _SYNC_IN_THREAD:
            os.fsync(self.file.fileno())
        elif self._syncing is None:
            from concurrent.futures import ThreadPoolExecutor

            thread = ThreadPoolExecutor(1)
            self._syncing = thread.submit(os.fsync, self.file.fileno())
            thread.shutdown(wait=False)
        return written

    def wait_for_disk(self) -> None:
        if self._syncing:
            self._syncing.result()

    def discard(self) -> None:
        """Removes the file before closing it, since closing lets another writer take its name."""
        with suppress(OSError):
            self.wait_for_disk()
        if sys.platform == "win32":  # an open file cannot be removed there
            with suppress(OSError):
                self.file.close()
        if self.temporary:
            with suppress(OSError):
                os.unlink(self.temporary)
        with suppress(OSError):
            self.file.close()


class Outputs:
    """A group of outputs that appear together, each whole, or not at all."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._drafts: list[Draft] = []
        self._retired: list[str] = []
        self._current_path = ""  # the output that an OSError is blamed on

    def __enter__(self) -> Outputs:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        for draft in self._drafts:
            draft.discard()
        if isinstance(error, OSError):
            raise cannot_write(self._current_path, error) from error

    def draft(self, path: str) -> Draft:
        self._current_path = path
        self._guard.check(path)
        self._drafts.append(Draft(path, self._guard))
        return self._drafts[-1]

    def retire(self, path: str) -> None:
        """Has `publish` remove a stale file, such as the schema of the output being replaced."""
        self._guard.check(path)
        self._retired.append(path)

    def publish(self) -> None:
        """Gives the drafts their final names, last first, so a schema appears before its file."""
        for draft in self._drafts:
            self._current_path = draft.path
            draft.wait_for_disk()
            self._guard.check(draft.path)
        if self._drafts and is_remote(self._drafts[0].path):
            from fixdata.core import upload

            self._current_path = self._drafts[0].path
            upload.publish([(one.path, one.file) for one in self._drafts[::-1]], self._retired)
        else:
            self._rename()

    def _rename(self) -> None:
        folders = {os.path.dirname(local_path(draft.path)) or "." for draft in self._drafts}
        for path in self._retired:
            os.unlink(local_path(path))
        while self._drafts:
            draft = self._drafts[-1]
            self._current_path = draft.path
            if sys.platform == "win32":  # an open file cannot be renamed there
                draft.file.close()
            assert draft.temporary
            os.replace(draft.temporary, local_path(draft.path))
            self._drafts.pop().file.close()
        for folder in folders:
            with suppress(OSError):  # not every system can sync a folder
                descriptor = os.open(folder, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)


def _lock(file: IO[bytes], wait: bool = False) -> bool:
    """Locks a draft until it is closed. Returns False if another process holds the lock."""
    if sys.platform != "win32":
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        except OSError:  # a file system without locks
            pass
    return True


def _clear_abandoned(temporary: str, path: str, wait: bool) -> None:
    with suppress(FileNotFoundError):
        with open(temporary, "rb") as old:
            if not _lock(old, wait):
                raise OutputError(f"Another fixdata is writing {path}.")
        os.unlink(temporary)
