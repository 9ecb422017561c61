"""The one writer of files: temporary name, fsync, verify, rename."""

from __future__ import annotations

import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import TracebackType
from typing import IO

from fixdata.formats.errors import OutputError
from fixdata.formats.source import File, Source

if sys.platform != "win32":
    import fcntl

TEMPORARY_SUFFIX = ".fixdata-tmp"


def identity(path: str) -> int | None:
    """The same number for every name of one file; None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev << 128 | status.st_ino


@dataclass(frozen=True)
class Guard:
    """What may be replaced: an existing file only with `force`, and an input never."""

    force: bool = False
    is_input: Callable[[str], bool] = field(default=lambda path: False)

    def check(self, path: str) -> None:
        if not os.path.lexists(path):
            return
        if self.is_input(path):
            raise OutputError(
                f"{path} is an input, and inputs are never changed. Name another output with -o."
            )
        if os.path.exists(path) and not os.path.isfile(path):
            raise OutputError(f"{path} exists and is not a regular file. Choose another -o.")
        if not self.force:
            raise OutputError(f"{path} exists. Add --force to replace it, or choose another -o.")

    def protecting(self, *paths: str) -> Guard:
        known = {identity(path) for path in paths} - {None}
        return Guard(self.force, lambda path: identity(path) in known or self.is_input(path))


class Draft:
    """A file being written. It has no final name until `Outputs.publish`."""

    def __init__(self, path: str, guard: Guard) -> None:
        self.path = path
        folder, name = os.path.split(path)
        # The same name in every run, so that the next run clears what a killed one left.
        tag = zlib.crc32(os.fsencode(name))
        self.temporary = os.path.join(folder, f".{name[:40]}.{tag:08x}{TEMPORARY_SUFFIX}")
        while guard.is_input(self.temporary):  # someone is rescuing what a killed run left
            self.temporary += TEMPORARY_SUFFIX
        _clear_abandoned(self.temporary, path)
        self.file: IO[bytes] = open(self.temporary, "x+b")  # noqa: SIM115 - closed by Outputs
        _hold(self.file)

    def finish(self) -> Source:
        """Puts the bytes on disk, and gives them back for verification."""
        self.file.flush()
        os.fsync(self.file.fileno())
        return File(self.file)


class Outputs:
    """Files that appear together, each whole, or not at all."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._drafts: list[Draft] = []
        self._retired: list[str] = []
        self._current = ""

    def __enter__(self) -> Outputs:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        for draft in self._drafts:
            with suppress(OSError):
                draft.file.close()
            with suppress(OSError):
                os.unlink(draft.temporary)
        if isinstance(error, OSError):
            cause = error.strerror or error
            raise OutputError(f"Cannot write {self._current}: {cause}.") from error

    def draft(self, path: str) -> Draft:
        self._current = path
        self._guard.check(path)
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        self._drafts.append(Draft(path, self._guard))
        return self._drafts[-1]

    def retire(self, path: str) -> None:
        """Removes, on publishing, a companion that describes the file being replaced."""
        self._guard.check(path)
        self._retired.append(path)

    def publish(self) -> None:
        """Names the drafts, last first: a file's companions are there before it is."""
        for draft in self._drafts:
            self._guard.check(draft.path)
        folders = {os.path.dirname(draft.path) or "." for draft in self._drafts}
        for path in self._retired:
            os.unlink(path)
        while self._drafts:
            draft = self._drafts[-1]
            self._current = draft.path
            if sys.platform == "win32":  # an open file cannot be renamed there
                draft.file.close()
            os.replace(draft.temporary, draft.path)
            self._drafts.pop().file.close()
        for folder in folders:
            with suppress(OSError), _opened(folder) as descriptor:  # not every system can
                os.fsync(descriptor)


@contextmanager
def _opened(folder: str) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _hold(file: IO[bytes]) -> bool:
    """Locks a draft until it is closed. False if a living process has it."""
    if sys.platform != "win32":
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError:  # a file system without locks
            pass
    return True


def _clear_abandoned(temporary: str, path: str) -> None:
    with suppress(FileNotFoundError):
        with open(temporary, "rb") as old:
            if not _hold(old):
                raise OutputError(f"Another fixdata is writing {path}.")
        os.unlink(temporary)
