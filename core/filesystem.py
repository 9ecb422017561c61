"""Looks at files and opens inputs, on this machine or behind a URL alike.

A file that cannot be reached raises OSError. fsspec is imported only for a URL.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from fixdata.core.errors import InputError
from fixdata.core.paths import FILE, FOLDER, OTHER, is_remote, is_web, local_path
from fixdata.core.source import File, Memory, Source

if TYPE_CHECKING:
    from fixdata.core.remote import Remote

BROKEN_LINK = "broken link"  # a file type
_READ_AT_ONCE = 1 << 16  # a file up to this size is read into memory


def _remote(url: str) -> Remote:
    from fixdata.core.remote import Remote

    return Remote(url)


def file_type(path: str) -> str | None:
    """FILE, FOLDER, BROKEN_LINK or OTHER (a pipe, a device); None if nothing has this name."""
    if is_remote(path):
        return _remote(path).file_type()
    return _local_type(local_path(path)) if os.path.lexists(local_path(path)) else None


def _local_type(path: str) -> str:
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return BROKEN_LINK if os.path.islink(path) else OTHER
    return FILE if stat.S_ISREG(mode) else FOLDER if stat.S_ISDIR(mode) else OTHER


def is_file(path: str) -> bool:
    """Looks for an optional file beside an input, such as its schema."""
    if not is_remote(path):
        return os.path.isfile(local_path(path))
    if is_web(path) and "?" in path:  # a suffix would only change the query
        return False
    try:
        return file_type(path) == FILE
    except PermissionError:  # how a store that may not be listed says "no such file"
        return False
    except OSError as error:
        raise InputError(f"Cannot look for {path}: {error.strerror}.") from error


def listing(folder: str) -> Iterator[tuple[str, str]]:
    """The name and file type of each entry in a folder, in any order."""
    if is_remote(folder):
        yield from _remote(folder).listing()
        return
    with os.scandir(local_path(folder) or ".") as entries:
        for entry in entries:
            is_regular = entry.is_file(follow_symlinks=False)
            yield entry.name, FILE if is_regular else _local_type(entry.path)


def modified(path: str) -> float:
    return _remote(path).modified() if is_remote(path) else os.stat(local_path(path)).st_mtime


def identity(path: str) -> str | None:
    """A key that all names and links of one file share. None if the path leads nowhere."""
    try:
        if is_remote(path):
            return _remote(path).identity()
        status = os.stat(local_path(path))
    except OSError:
        return None
    return f"{status.st_dev} {status.st_ino}"


@contextmanager
def open_source(path: str, head_only: bool = False) -> Iterator[Source]:
    """Opens an input, read-only. Every input is opened here.

    A remote file is downloaded once: whole, or with `head_only` just its first megabyte.
    """
    try:
        file = _remote(path).fetch(head_only) if is_remote(path) else _open(local_path(path))
    except OSError as error:
        raise InputError(f"Cannot open the file: {error.strerror}.") from error
    if isinstance(file, Source):
        yield file
        return
    with file:
        yield File(file)


def _open(path: str) -> IO[bytes] | Source:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        if not os.path.islink(path):
            raise
        raise InputError(
            f"This is a link to {os.readlink(path)}, which does not exist. "
            "Put that file back, or remove the link."
        ) from None
    if not stat.S_ISREG(status.st_mode):
        what = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise InputError(f"This is {what}, not a regular file.")
    if status.st_size <= _READ_AT_ONCE:
        with open(path, "rb", buffering=0) as file:
            data = file.read(status.st_size + 1)
        if len(data) == status.st_size:  # or else it is growing
            return Memory(data)
    return open(path, "rb")
