"""Seekable, read-only views of bytes. Format code never asks where its bytes come from."""

from __future__ import annotations

import io
import os
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import IO, Any

from fixdata.core import progress
from fixdata.core.errors import InputError

WINDOW = 1 << 20  # how much is held in memory at a time
CHUNK = 1 << 18  # for passes over a whole file: it stays in the processor's cache
_SPOOL_IN_MEMORY = 4 << 20


class Source(ABC):
    size: int

    @abstractmethod
    def read(self, start: int, count: int) -> bytes:
        """Up to `count` bytes from `start`; fewer only at the end."""

    def slice(self, start: int, end: int) -> Source:
        return _Slice(self, start, end)

    def place(self, start: int, end: int) -> tuple[File, int] | None:
        """For mmap: the file that holds this range in one piece, and the range's offset in it."""
        return None

    def chunks(self) -> Iterator[bytes]:
        for start in range(0, self.size, CHUNK):
            yield self.read(start, CHUNK)

    def contents(self) -> bytearray:
        """All the bytes, in a buffer that an array can own and write to."""
        buffer = bytearray(self.size)
        for start in range(0, self.size, WINDOW):
            buffer[start : start + WINDOW] = self.read(start, WINDOW)
        return buffer

    def find(self, needle: bytes, start: int) -> int:
        """Where `needle` next occurs, or -1. Reads little when it is near."""
        step = 4096
        while start < self.size:
            at = self.read(start, step + len(needle) - 1).find(needle)
            if at >= 0:
                return start + at
            start += step
            step = min(step * 4, WINDOW)
        return -1

    def zeros_start(self) -> int:
        """Where the trailing zeros begin: 2 for `41 42 00 00`, and `size` if there are none."""
        end, step = self.size, 64
        while end:
            start = max(0, end - step)
            rest = self.read(start, end - start).rstrip(b"\0")
            if rest:
                return start + len(rest)
            end, step = start, min(step * 16, WINDOW)
        return 0

    def as_file(self) -> IO[bytes]:
        """A file object, for libraries that want one."""
        return io.BufferedReader(_RawFile(self))


class Memory(Source):
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.size = len(data)

    def read(self, start: int, count: int) -> bytes:
        return self._data[start : start + count]


class File(Source):
    """The bytes that an open file held when the view was made."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.size = file.seek(0, os.SEEK_END)

    def read(self, start: int, count: int) -> bytes:
        count = min(count, self.size - start)
        if count <= 0:
            return b""
        try:
            self._file.seek(start)
            data = self._file.read(count)
        except OSError as error:
            raise InputError(f"Cannot read byte {start:,}: {error.strerror}.") from error
        if len(data) < count:
            raise InputError("The file shrank while it was being read. Is it still being written?")
        progress.reached(start + count, self.size)
        return data

    def place(self, start: int, end: int) -> tuple[File, int]:
        return self, start

    def descriptor(self) -> int:
        self._file.flush()
        return self._file.fileno()


class _Spooled(File):
    def __del__(self) -> None:
        self._file.close()


class _Slice(Source):
    def __init__(self, whole: Source, start: int, end: int) -> None:
        self._whole, self._start = whole, start
        self.size = max(0, min(end, whole.size) - start)

    def read(self, start: int, count: int) -> bytes:
        count = min(count, self.size - start)
        return self._whole.read(self._start + start, count) if count > 0 else b""

    def place(self, start: int, end: int) -> tuple[File, int] | None:
        return self._whole.place(self._start + start, self._start + end)


class Joined(Source):
    """Pieces end to end. A repair is one of these: slices of the input and a few new bytes."""

    def __init__(self, pieces: Iterable[Source | bytes]) -> None:
        self._pieces = [Memory(piece) if isinstance(piece, bytes) else piece for piece in pieces]
        self._starts = [0, *accumulate(piece.size for piece in self._pieces)]
        self.size = self._starts[-1]

    def read(self, start: int, count: int) -> bytes:
        end = min(start + count, self.size)
        parts = []
        while start < end:
            index = bisect_right(self._starts, start) - 1
            parts.append(self._pieces[index].read(start - self._starts[index], end - start))
            start += len(parts[-1])
        return b"".join(parts)

    def place(self, start: int, end: int) -> tuple[File, int] | None:
        index = bisect_right(self._starts, start) - 1
        if start >= self.size or end > self._starts[index + 1]:
            return None
        return self._pieces[index].place(start - self._starts[index], end - self._starts[index])


class _RawFile(io.RawIOBase):
    def __init__(self, source: Source) -> None:
        self._source, self._position = source, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = (0, self._position, self._source.size)[whence] + offset
        if position < 0:
            raise OSError("seek before the start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._source.read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def spool(chunks: Iterable[bytes]) -> Source:
    """Makes a stream seekable: in memory while it is small, then in an unnamed temporary file."""
    import tempfile

    file = tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY)  # noqa: SIM115 - the Source owns it
    try:
        for chunk in chunks:
            file.write(chunk)
        return _Spooled(file)
    except BaseException as error:
        file.close()
        if isinstance(error, OSError):
            raise no_room(error) from error
        raise


def no_room(error: OSError) -> InputError:
    import tempfile

    return InputError(
        f"Cannot unpack into {tempfile.gettempdir()}: {error.strerror}. "
        "Set TMPDIR to a folder with room for the unpacked data."
    )
