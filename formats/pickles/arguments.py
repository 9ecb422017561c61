# cython: boundscheck=False, wraparound=False
r"""Reads and checks the argument that follows an opcode's byte. It has one of three layouts.

    fixed     K \x07         BININT1, and one byte
    counted   \x8c \x02 hi   SHORT_BINUNICODE, a length, and that many bytes
    lines     I 42\n         INT, and text up to a line feed

This file is compiled by Cython, with the C types in arguments.pxd, and also runs as it is.
"""

from __future__ import annotations

import re

import cython

from fixdata.core.source import CHUNK, WINDOW, Source
from fixdata.formats.pickles import opcodes
from fixdata.formats.pickles.fault import FaultError

ARGUMENTS = cython.declare(cython.uchar[256], opcodes.column("argument"))
WIDTHS = cython.declare(cython.uchar[256], opcodes.column("width"))
COUNTED = cython.declare(cython.int, opcodes.Argument.COUNTED)
LINES = cython.declare(cython.int, opcodes.Argument.LINES)
SECTOR = cython.declare(cython.int, 512)
LONGEST_NAME = 4096
_INTEGER = re.compile(rb"-?[0-9]+L?")
_FLOAT = re.compile(rb"[-+]?([0-9.]+(e[-+]?[0-9]+)?|inf|nan)")


class ArgumentReader:
    """Keeps a window of the source in memory: the bytes from `start` to `end`."""

    def __init__(self, source: Source) -> None:
        self.source, self.window, self.start, self.end = source, b"", 0, 0
        self.data = self.window  # compiled, a pointer: the window without a check at each byte

    def load(self, start: cython.longlong, size: cython.Py_ssize_t) -> None:
        self.window = self.source.read(start, size)
        self.data, self.start, self.end = self.window, start, start + len(self.window)

    def move_to(self, at: cython.longlong) -> None:
        """Moves the window, unless it holds the opcode at `at` and the longest fixed argument."""
        if self.start <= at < self.end and (at + 9 <= self.end or self.end == self.source.size):
            return
        # A jump over a large value suggests that another follows, so read little.
        is_near: cython.bint = self.start <= at <= self.end + 4096
        self.load(at, min(max(len(self.window) * 4, 1 << 16), CHUNK) if is_near else 1 << 14)

    def read(self, start: cython.longlong, end: cython.longlong) -> bytes:
        if self.start <= start and end <= self.end:
            return self.window[start - self.start : end - self.start]
        return self.source.read(start, end - start)

    def line_end(self, start: cython.longlong) -> int:
        """Where the next line feed is, or -1."""
        while self.start <= start < self.end:
            if self.data[start - self.start] == 10:
                return start
            start += 1
        return self.source.find(b"\n", start)

    def span(self, at: cython.longlong) -> tuple[int, int, int]:
        """The opcode at `at`, and the range of its argument without length or line end."""
        head: bytes = self.read(at, at + 9)
        code: cython.int = ord(head[:1])
        start = at + 1 + WIDTHS[code]
        if ARGUMENTS[code] == LINES:
            return code, at + 1, self.line_end(at + 1)
        if ARGUMENTS[code] != COUNTED:
            return code, at + 1, start
        return code, start, start + int.from_bytes(head[1 : 1 + WIDTHS[code]], "little")

    def check_lines(self, code: cython.int, start: cython.longlong, limit: cython.longlong) -> int:
        """Checks an argument of one or two lines, and returns its end."""
        first_end: cython.longlong = self.line_end(start)
        end: cython.longlong = first_end
        if WIDTHS[code] == 2 and first_end >= 0:
            end = self.line_end(first_end + 1)
        if end < 0 or end >= limit:
            raise FaultError("a line is cut short", True)
        if end - start > SECTOR:
            line = self.read(start, min(end, start + 16 * WINDOW))
            # Only older picklers leave a NUL in text unescaped, and none does in a quoted string.
            if bytes(SECTOR) in line and (code == ord("S") or b"\\u0000" in line):
                raise FaultError("a run of zeros inside a line")
        if code == ord("V") or code == ord("P"):  # UNICODE and PERSID take any text
            return end + 1
        last = self.read(first_end - 1, first_end)
        if last == b"\r":
            raise FaultError("a line that ends in CR LF")
        if code == ord("S"):  # STRING
            sound = last in b"'\"" and end - start > 1 and self.read(start, start + 1) == last
        elif code == ord("I") or code == ord("L") or code == ord("F"):  # INT, LONG, FLOAT
            pattern = _FLOAT if code == ord("F") else _INTEGER
            sound = pattern.fullmatch(self.read(start, min(end, start + 400))) is not None
        else:
            sound = end - start <= LONGEST_NAME
        if not sound:
            raise FaultError(f"a malformed {opcodes.BY_CODE[code].name} line")
        return end + 1

    def slot_number(self, start: cython.longlong, end: cython.longlong) -> int:
        """The memo slot that protocol 0 writes in decimal after PUT and GET."""
        digits = self.read(start, end)
        if not digits.isdigit() or len(digits) > 12:
            raise FaultError("a malformed memo index")
        return int(digits)

    def check_text(self, start: cython.longlong, end: cython.longlong) -> None:
        """Checks that text is UTF-8, unless it is very long."""
        at: cython.longlong = start
        if self.start <= start and end <= self.end:
            while at < end and self.data[at - self.start] < 128:
                at += 1
        if at < end and end - start <= WINDOW:
            try:
                self.read(at, end).decode("utf-8", "surrogatepass")
            except UnicodeDecodeError:
                raise FaultError("text that is not UTF-8") from None
