"""Where files are, and how an input is opened."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager

from fixdata.formats.errors import InputError
from fixdata.formats.source import File, Source


def is_file(path: str) -> bool:
    return os.path.isfile(path)


@contextmanager
def open_source(path: str) -> Iterator[Source]:
    """The only way in which an input is opened: for reading."""
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "a pipe or a device"
            raise InputError(f"This is {kind}, not a regular file.")
        file = open(path, "rb")  # noqa: SIM115 - errors of the caller's block are not ours
    except OSError as error:
        raise InputError(f"Cannot open the file: {error.strerror}.") from error
    with file:
        yield File(file)
