"""Where files are, on this machine or behind a URL, and how an input is opened.

What cannot be reached raises OSError, wherever it is. fsspec is imported only for a URL.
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

_READ_AT_ONCE = 1 << 16


def _remote(url: str) -> Remote:
    from fixdata.core.remote import Remote

    return Remote(url)


def file_type(path: str) -> str | None:
    """FILE, FOLDER or OTHER; None if nothing has this name."""
    if is_remote(path):
        return _remote(path).file_type()
    try:
        mode = os.lstat(local_path(path)).st_mode
    except (OSError, ValueError):
        return None
    if stat.S_ISLNK(mode):
        return _type_of_target(local_path(path))
    return FILE if stat.S_ISREG(mode) else FOLDER if stat.S_ISDIR(mode) else OTHER


def _type_of_target(link: str) -> str:
    return FILE if os.path.isfile(link) else FOLDER if os.path.isdir(link) else OTHER


def is_file(path: str) -> bool:
    """For a companion, which need not be there."""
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
    """The name and kind of each thing in a folder, in any order."""
    if is_remote(folder):
        yield from _remote(folder).listing()
        return
    with os.scandir(local_path(folder) or ".") as entries:
        for entry in entries:
            is_regular = entry.is_file(follow_symlinks=False)
            yield entry.name, FILE if is_regular else _type_of_target(entry.path)


def modified(path: str) -> float:
    return _remote(path).modified() if is_remote(path) else os.stat(local_path(path)).st_mtime


def identity(path: str) -> str | None:
    """The same for every name of one file; None if there can be no such file."""
    try:
        if is_remote(path):
            return _remote(path).identity()
        status = os.stat(local_path(path))
    except OSError:
        return None
    return f"{status.st_dev} {status.st_ino}"


@contextmanager
def open_source(path: str, head_only: bool = False) -> Iterator[Source]:
    """The only way in which an input is opened: for reading.

    A remote file is fetched once, whole; or, with `head_only`, as far as `glance` looks.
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
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        what = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise InputError(f"This is {what}, not a regular file.")
    if status.st_size <= _READ_AT_ONCE:
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            data = os.read(descriptor, status.st_size + 1)
        finally:
            os.close(descriptor)
        if len(data) == status.st_size:
            return Memory(data)
    return open(path, "rb")
