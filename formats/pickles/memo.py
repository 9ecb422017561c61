# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""The walk's memo: the numbered slots in which a pickle stores values, to refer to them later.

This file is compiled by Cython, with the C types in memo.pxd, and also runs as it is.
"""

from __future__ import annotations

from array import array
from typing import Any

import cython


class Memo:
    """Records where in the file each stored value lies, in place of the value.

    A slot is one 64-bit cell, or 0 if it is empty. From the high bits down, a cell holds the
    value's place (40 bits), the length of its opcodes (18 bits; 0 if they are longer) and its
    Kind (5 bits). The place is where the opcodes start, or a global's index in `Context.names`.
    """

    def __init__(self, most_in_memory: int = 1 << 22) -> None:
        """Slots beyond `most_in_memory`, a power of two from 512 up, go to a temporary file."""
        self._array = self._cells = array("q", bytes(8 * 128))
        self._capacity, self._most_in_memory, self.size = 128, most_in_memory, 0
        self._spill: Any = None
        self._sparse: dict[int, int] = {}
        # Set once MEMOIZE opcodes are lost, since the slots of later ones cannot be known.
        self.frozen = False

    def kind(self, slot: cython.longlong) -> int:
        """The Kind of the stored value, or 0 if there is none."""
        return self._get(slot) & 31

    def place(self, slot: cython.longlong) -> int:
        return self._get(slot) >> 23

    def span(self, slot: int) -> tuple[int, int]:
        """The range of the stored value's opcodes. It is empty if the value is large."""
        return self.place(slot), self.place(slot) + (self._get(slot) >> 5 & 0x3FFFF)

    def store(
        self,
        slot: cython.longlong,
        kind: cython.int,
        place: cython.longlong,
        length: cython.longlong,
    ) -> None:
        self._put(slot, place << 23 | (length if length <= 0x3FFFF else 0) << 5 | kind)

    def copy(self, slot: cython.longlong, new_slot: cython.longlong) -> None:
        self._put(new_slot, self._get(slot))

    def forget_from(self, slot: int) -> None:
        while self.size > slot:
            self.size -= 1
            self._cells[self._index(self.size)] = 0

    def _get(self, slot: cython.longlong) -> int:
        cell: cython.longlong = self._cells[self._index(slot)] if 0 <= slot < self.size else 0
        if cell:
            return cell
        return self._sparse.get(slot, 0)

    def _put(self, slot: cython.longlong, cell: cython.longlong) -> None:
        if slot > self.size + 1:  # picklers count up from 0 or 1; a wild slot costs no memory
            self._sparse[slot] = cell
        else:
            if slot >= self._capacity:
                self._grow()
            self._cells[self._index(slot)] = cell
            self.size = max(self.size, slot + 1)

    def _index(self, slot: cython.longlong) -> int:
        """Where the slot is in `_cells`."""
        return slot if self._spill is None else self._fetch(slot)

    def _fetch(self, slot: cython.longlong) -> int:
        """As `_index`, once slots are on disk. They are read from there 512 at a time."""
        index: cython.Py_ssize_t = slot & (self._most_in_memory - 1)
        if self._pages[index >> 9] != slot >> 9:
            self._spill.swap(index >> 9, self._pages[index >> 9], slot >> 9)
            self._pages[index >> 9] = slot >> 9
        return index

    def _grow(self) -> None:
        if self._capacity < self._most_in_memory:
            self._cells = array("q", [0])  # an array cannot grow while a view holds it
            more = min(7 * self._capacity, self._most_in_memory - self._capacity, 1 << 18)
            self._array.frombytes(bytes(8 * more))
            self._cells, self._capacity = self._array, len(self._array)
        else:
            from fixdata.formats.pickles.spill import Spill

            self._spill, self._capacity = Spill(self._array, 512), 1 << 62
            self._pages: array[int] = array("q", range(self._most_in_memory >> 9))
