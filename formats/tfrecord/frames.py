# cython: boundscheck=False, wraparound=False
"""Checks, finds and writes the frames around the payloads of a TFRecord file.

    02 00 00 00 00 00 00 00   the payload's length
    78 27 0b 34               the masked CRC-32C of those 8 bytes
    68 69                     the payload, b"hi"
    13 d6 08 56               its masked CRC-32C

This file is compiled by Cython, and also runs as it is.
"""

from __future__ import annotations

import struct
from array import array
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any

import cython

from fixdata.core.errors import DamagedError
from fixdata.core.source import CHUNK, Source

if cython.compiled:
    from cython.cimports.crc_instruction import crc_by_instruction, has_crc_instruction

HEADER = 12
OVERHEAD = 16
BAD_HEADER = -1

# As literals, numbers this large would be Python objects.
_MASK_DELTA = cython.declare(cython.longlong, 0xA282EAD8)
_LOW_32 = cython.declare(cython.longlong, 0xFFFFFFFF)
_USE_INSTRUCTION = cython.declare(cython.bint, cython.compiled and has_crc_instruction())
# On longer data the library is faster, since it runs three sums at once.
_LONGEST_BY_INSTRUCTION = cython.declare(cython.int, 4096)


@cache
def _library() -> Any:
    return import_module("google_crc32c")


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _masked(crc: cython.longlong) -> cython.longlong:
    """TFRecord rotates and shifts a CRC, since the data may hold CRCs itself."""
    return ((crc >> 15 | crc << 17) + _MASK_DELTA) & _LOW_32


@cython.cfunc
@cython.inline
def _masked_crc(
    data: cython.p_const_uchar, at: cython.Py_ssize_t, count: cython.Py_ssize_t
) -> cython.longlong:
    if _USE_INSTRUCTION and count <= _LONGEST_BY_INSTRUCTION:
        return _masked(crc_by_instruction(data + at, count))
    return _masked(_library().value(data[at : at + count]))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _u32(data: cython.p_const_uchar, at: cython.Py_ssize_t) -> cython.longlong:
    low: cython.longlong = data[at] | data[at + 1] << 8 | data[at + 2] << 16
    return low | cython.cast(cython.longlong, data[at + 3]) << 24


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _length(data: cython.p_const_uchar, at: cython.Py_ssize_t) -> cython.longlong:
    """The length in the header at `at`, or BAD_HEADER if no file can be that long."""
    return -1 if data[at + 7] >> 6 else _u32(data, at) | _u32(data, at + 4) << 32


def frame(payload: bytes) -> bytes:
    length = struct.pack("<Q", len(payload))
    crcs = _masked_crc(length, 0, 8), _masked_crc(payload, 0, len(payload))
    return struct.pack(f"<8sI{len(payload)}sI", length, crcs[0], payload, crcs[1])


@cython.final
@cython.cclass
class Frames:
    """Checks and finds the records of one source."""

    _source: Source
    _size: cython.longlong
    _window: bytes
    _data: cython.p_const_uchar  # the window, without a check at each byte
    _start: cython.longlong
    _end: cython.longlong

    def __init__(self, source: Source) -> None:
        self._source, self._size = source, source.size
        self._window, self._start, self._end = b"", 0, 0
        self._data = self._window

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _cover(self, start: cython.longlong, count: cython.longlong) -> cython.Py_ssize_t:
        """Loads a range that lies in the file, and gives its index in the window."""
        if start < self._start or start + count > self._end:
            self._load(start, count)
        return start - self._start

    def _load(self, start: int, count: int) -> None:
        follows = self._start < start <= self._end
        self._window = self._source.read(start, max(count, CHUNK if follows else 1 << 14))
        self._data, self._start, self._end = self._window, start, start + len(self._window)
        if self._end < start + count:
            raise DamagedError("The file changed while it was being read.")

    @cython.ccall
    @cython.exceptval(-2, check=False)
    def declared_length(self, start: cython.longlong) -> cython.longlong:
        """The payload length that a sound header gives, or BAD_HEADER."""
        if start + 12 > self._size:
            return -1
        at: cython.Py_ssize_t = self._cover(start, 12)
        if _masked_crc(self._data, at, 8) != _u32(self._data, at + 8):
            return -1
        return _length(self._data, at)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _payload_is_sound(self, start: cython.longlong, length: cython.longlong) -> cython.bint:
        at: cython.Py_ssize_t
        if length <= 1 << 20:
            at = self._cover(start, length + 4)
            return _masked_crc(self._data, at, length) == _u32(self._data, at + length)
        crc = 0
        for chunk in self._source.slice(start, start + length).chunks():
            crc = _library().extend(crc, chunk)
        at = self._cover(start + length, 4)
        return _masked(crc) == _u32(self._data, at)

    def run(self, start: cython.longlong, until: cython.longlong) -> tuple[int, int]:
        """Checks records until one is bad or `until` is passed. Returns their end and count."""
        count: cython.longlong = 0
        length: cython.longlong
        while start < until:
            length = self.declared_length(start)
            if length < 0 or start + length + 16 > self._size:
                break
            if not self._payload_is_sound(start + 12, length):
                break
            start += length + 16
            count += 1
        return start, count

    def next_header(self, start: cython.longlong, until: cython.longlong) -> int:
        """The next sound header before `until` whose record fits in the file, or -1."""
        at: cython.Py_ssize_t
        length: cython.longlong
        until = min(until, self._size - 15)
        while start < until:
            at = self._cover(start, 12)
            # In noise the length is too large; in zeros the CRC is zero too.
            if self._data[at + 7] == 0 and self._data[at + 6] == 0:
                length = _length(self._data, at)
                if (
                    length <= self._size - start - 16
                    and (length or _u32(self._data, at + 8))
                    and self.declared_length(start) >= 0
                ):
                    return start
            start += 1
        return -1

    def blocks(
        self, start: cython.longlong, end: cython.longlong, size: cython.longlong
    ) -> Iterator[tuple[bytes, array[int]]]:
        """Reads records that `run` has checked, in blocks of `size` bytes or of one record.

        With each block come the starts and ends of its payloads, in turn.
        """
        at: cython.Py_ssize_t
        stop: cython.Py_ssize_t
        count: cython.Py_ssize_t
        length: cython.longlong
        spans: Any = cython.declare(cython.longlong[::1])  # type: ignore[misc]
        spans = store = array("q", bytes(16 * (min(size, end - start) // 16 + 1)))
        while start < end:
            at = self._cover(start, 12)
            length = max(0, _length(self._data, at))
            stop = max(length + 16, min(size, end - start))
            at, count = self._cover(start, stop), 0
            stop += at
            while at + 16 <= stop:
                length = _length(self._data, at)
                if not 0 <= length <= stop - at - 16:
                    break
                spans[count], spans[count + 1] = at + 12, at + 12 + length
                at, count = at + length + 16, count + 2
            if not count:
                raise DamagedError("The file changed while it was being read.")
            start = self._start + at
            yield self._window, store[:count]
