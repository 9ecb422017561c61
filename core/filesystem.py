"""Where files are, on this machine or behind a URL, and how an input is opened.

What cannot be reached raises OSError, wherever it is. fsspec is imported only for a URL.
"""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from fixdata.core.errors import InputError
from fixdata.core.source import File, Memory, Source

if TYPE_CHECKING:
    from fixdata.core.remote import Remote

FILE, FOLDER, OTHER = "file", "folder", "other"
_READ_AT_ONCE = 1 << 16


def _prefix(path: str) -> str:
    """`s3://` of a URL. A folder here that is named `s3:` makes that a local name."""
    found = re.match(r"([A-Za-z][\w+.:-]+:)//", path) if "://" in path else None
    return found[0] if found and not os.path.isdir(found[1]) else ""


def is_remote(path: str) -> bool:
    return _prefix(path) not in ("", "file://", "local://")


def is_web(path: str) -> bool:
    """Such an address can only be read, and is never a folder or a glob."""
    return _prefix(path) in ("http://", "https://")


def plain(path: str) -> str:
    """Without `file://`, so that the system can open it."""
    return path if "://" not in path or is_remote(path) else path.removeprefix(_prefix(path))


def remote(url: str) -> Remote:
    from fixdata.core.remote import Remote

    return Remote(url)


def split(path: str) -> tuple[str, str]:
    """The folder and the name. Unlike `os.path.split`, it leaves a URL's `//` whole."""
    prefix = _prefix(path)
    folder, name = os.path.split(path.removeprefix(prefix))
    return prefix + folder, name


def home_of(path: str) -> tuple[str, str]:
    """The folder for what is made from a file, and the file's name."""
    if is_web(path):
        return "", split(re.split("[?#]", path)[0])[1]
    return split(path)


def kind(path: str) -> str | None:
    """FILE, FOLDER or OTHER; None if nothing has this name."""
    if is_remote(path):
        return remote(path).kind()
    try:
        mode = os.lstat(plain(path)).st_mode
    except (OSError, ValueError):
        return None
    if stat.S_ISLNK(mode):
        return _kind_behind(plain(path))
    return FILE if stat.S_ISREG(mode) else FOLDER if stat.S_ISDIR(mode) else OTHER


def _kind_behind(link: str) -> str:
    return FILE if os.path.isfile(link) else FOLDER if os.path.isdir(link) else OTHER


def is_file(path: str) -> bool:
    """For a companion, which need not be there."""
    if not is_remote(path):
        return os.path.isfile(plain(path))
    if is_web(path) and "?" in path:  # a suffix would only change the query
        return False
    try:
        return kind(path) == FILE
    except PermissionError:  # how a store that may not be listed says "no such file"
        return False
    except OSError as error:
        raise InputError(f"Cannot look for {path}: {error.strerror}.") from error


def listing(folder: str) -> Iterator[tuple[str, str]]:
    """The name and kind of each thing in a folder, in any order."""
    if is_remote(folder):
        yield from remote(folder).listing()
        return
    with os.scandir(plain(folder) or ".") as entries:
        for entry in entries:
            is_regular = entry.is_file(follow_symlinks=False)
            yield entry.name, FILE if is_regular else _kind_behind(entry.path)


def modified(path: str) -> float:
    return remote(path).modified() if is_remote(path) else os.stat(plain(path)).st_mtime


def identity(path: str) -> str | None:
    """The same for every name of one file; None if there can be no such file."""
    try:
        if is_remote(path):
            return remote(path).identity()
        status = os.stat(plain(path))
    except OSError:
        return None
    return f"{status.st_dev} {status.st_ino}"


@contextmanager
def open_source(path: str, head_only: bool = False) -> Iterator[Source]:
    """The only way in which an input is opened: for reading.

    A remote file is fetched once, whole; or, with `head_only`, as far as `glance` looks.
    """
    try:
        file = remote(path).fetch(head_only) if is_remote(path) else _open(plain(path))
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
