# cython: boundscheck=False, wraparound=False
r"""Recognises the opcodes of a numpy array, so that the walk and the decoder take them in one step.

They are nine tenths of the opcodes in a file of small arrays. At protocol 4, an array that is not
the first of its dtype looks like this, where `h` refers to a memo slot and `\x94` fills the next:

    h\x05                                   the function _reconstruct
    h\x08 K\x00\x85\x94 h\x0a \x87\x94      its arguments: (ndarray, (0,), b"b")
    R\x94                                   the call, which makes an empty array
    ( K\x01 K\x02K\x03\x86\x94 h\x0f \x89   its state: version 1, shape (2, 3), dtype, C order,
    C\x18 ...\x94 t\x94                     and 24 bytes of data
    b                                       BUILD, which gives the array that state

This file is compiled by Cython, with the C types in array_opcodes.pxd, and also runs as it is.
"""

from __future__ import annotations

import cython

from fixdata.formats.pickles.arguments import ArgumentReader


class ArrayOpcodes:
    """After a match, it has the slots that the array refers to, and where the array's parts lie."""

    def match(self, reader: ArgumentReader, start: cython.longlong) -> bool:
        """Whether an array lies wholly in the window. `start` is just after its function."""
        if not reader.start <= start <= reader.end - 64:  # room for the opcodes before the data
            return False
        self._data, self._window_start, self._at = reader.data, reader.start, start
        self.class_slot = self._number(ord("h"), ord("j"), 4)
        self.zero_start = self._at
        if self.class_slot < 0 or not self._skip(b"K\x00\x85\x94", 4):
            return False
        self.code_slot = self._number(ord("h"), ord("j"), 4)
        self.state_start = self._at + 4
        if self.code_slot < 0 or not self._skip(b"\x87\x94R\x94(K\x01", 7):
            return False
        if not self._match_shape():
            return False
        self.shape_end = self._at
        self.dtype_slot = self._number(ord("h"), ord("j"), 4)
        self.fortran = self._skip(b"\x88", 1)
        if self.dtype_slot < 0 or not (self.fortran or self._skip(b"\x89", 1)):
            return False
        self.bytes_start = self._at
        size: cython.longlong = self._number(ord("C"), ord("B"), 4)
        self.data_start, self.data_end, self.end = self._at, self._at + size, self._at + size + 4
        self._at = self.data_end
        return size >= 0 and self.end <= reader.end and self._skip(b"\x94t\x94b", 4)

    def shape(self) -> tuple[int, ...]:
        self._at = self.state_start + 3 + (self.dimensions > 3)
        if self.dimensions == 1:  # the commonest case, without the cost of a list
            return (self._number(ord("K"), ord("M"), 2),)
        return tuple([self._number(ord("K"), ord("M"), 2) for _ in range(self.dimensions)])

    def _match_shape(self) -> bool:
        """A tuple of over three sizes begins with a MARK. The empty one fills no memo slot."""
        is_marked: cython.bint = self._skip(b"(", 1)
        self.dimensions = 0
        while self.dimensions < 8 and self._number(ord("K"), ord("M"), 2) >= 0:
            self.dimensions += 1
        if is_marked or self.dimensions > 3:
            return is_marked and self.dimensions > 3 and self._skip(b"t\x94", 2)
        if not self.dimensions:
            return self._skip(b")", 1)
        self._at += 1  # over TUPLE1, TUPLE2 or TUPLE3
        code: cython.int = self._data[self._at - 1 - self._window_start]
        return code == 0x84 + self.dimensions and self._skip(b"\x94", 1)

    def _skip(self, expected: cython.p_const_uchar, count: cython.int) -> bool:
        """Moves past these bytes, if they come next."""
        index: cython.int
        for index in range(count):
            if self._data[self._at - self._window_start + index] != expected[index]:
                return False
        self._at += count
        return True

    def _number(self, short_code: cython.int, long_code: cython.int, width: cython.int) -> int:
        """Reads an opcode that has a one-byte and a `width`-byte form: its argument, or -1."""
        at: cython.Py_ssize_t = self._at - self._window_start
        if self._data[at] == short_code:
            width = 1
        elif self._data[at] != long_code:
            return -1
        number: cython.longlong = 0
        index: cython.int
        for index in range(width):
            number = number << 8 | self._data[at + width - index]
        self._at += 1 + width
        return number
