# cython: boundscheck=False, wraparound=False
"""The frame walk. A record is a u64 length, that length's CRC, the payload, and its CRC.

This file is compiled by Cython, and also runs as it is.
"""

import struct
from collections.abc import Iterator
from typing import Any

import cython
import google_crc32c

from fixdata.formats.source import WINDOW, Source

HEADER = 12
OVERHEAD = 16
BAD_HEADER = -1

_crc32c = google_crc32c.value


@cython.cfunc
def _masked(crc: cython.ulonglong) -> cython.ulonglong:
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


@cython.cfunc
@cython.inline
def _number(data: bytes, at: cython.Py_ssize_t, width: cython.int) -> cython.ulonglong:
    number: cython.ulonglong = 0
    while width:
        width -= 1
        number = number << 8 | data[at + width]
    return number


def frame(payload: bytes) -> bytes:
    length = struct.pack("<Q", len(payload))
    checks = _masked(_crc32c(length)), _masked(_crc32c(payload))
    return struct.pack(f"<8sI{len(payload)}sI", length, checks[0], payload, checks[1])


@cython.final
@cython.cclass
class Frames:
    """Checks and finds the records of one source."""

    _source: Source
    _size: cython.longlong
    _window: bytes
    _start: cython.longlong
    _end: cython.longlong
    # Records tend to share a few lengths, which saves half of the CRC calls.
    _length_checks: dict[Any, Any]

    def __init__(self, source: Source) -> None:
        self._source, self._size = source, source.size
        self._window, self._start, self._end = b"", 0, 0
        self._length_checks = {}

    @cython.cfunc
    def _cover(self, start: cython.longlong, count: cython.longlong) -> cython.Py_ssize_t:
        """Loads a range that lies in the file, and gives its index in the window."""
        if start < self._start or start + count > self._end:
            follows: cython.bint = self._start < start <= self._end
            self._window = self._source.read(start, max(count, WINDOW if follows else 1 << 14))
            self._start, self._end = start, start + len(self._window)
        return start - self._start

    @cython.ccall
    def declared_length(self, start: cython.longlong) -> cython.longlong:
        """The payload length that a sound header gives, or BAD_HEADER."""
        if start + 12 > self._size:
            return -1
        at: cython.Py_ssize_t = self._cover(start, 12)
        length: cython.ulonglong = _number(self._window, at, 8)
        if length >> 62:
            return -1
        check = self._length_checks.get(length)
        if check is None:
            check = _masked(_crc32c(self._window[at : at + 8]))
            if len(self._length_checks) < 4096:
                self._length_checks[length] = check
        if cython.cast(cython.ulonglong, check) != _number(self._window, at + 8, 4):
            return -1
        return length

    @cython.cfunc
    def _payload_is_sound(self, start: cython.longlong, length: cython.longlong) -> cython.bint:
        at: cython.Py_ssize_t
        if length <= 1 << 20:
            at = self._cover(start, length + 4)
            crc = _crc32c(self._window[at : at + length])
        else:
            crc = 0
            for chunk in self._source.slice(start, start + length).chunks():
                crc = google_crc32c.extend(crc, chunk)
        at = self._cover(start + length, 4)
        return _masked(crc) == _number(self._window, at, 4)

    def run(self, start: cython.longlong, until: cython.longlong) -> tuple[int, int]:
        """Checks records from `start` until one is bad or `until` is passed: the end and count."""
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
        length: cython.ulonglong
        until = min(until, self._size - 15)
        while start < until:
            at = self._cover(start, 12)
            # In noise the length is too large; in zeros the check is zero too.
            if self._window[at + 7] == 0 and self._window[at + 6] == 0:
                length = _number(self._window, at, 8)
                if (
                    length <= cython.cast(cython.ulonglong, self._size - start - 16)
                    and (length or _number(self._window, at + 8, 4))
                    and self.declared_length(start) >= 0
                ):
                    return start
            start += 1
        return -1

    def payloads(self, start: cython.longlong, end: cython.longlong) -> Iterator[bytes]:
        """The payloads of a run that was checked."""
        at: cython.Py_ssize_t
        length: cython.longlong
        while start < end:
            at = self._cover(start, 12)
            length = _number(self._window, at, 8)
            at = self._cover(start + 12, length)
            yield self._window[at : at + length]
            start += length + 16
