"""What sniff and repair need to know of an array, without importing numpy."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from fixdata.core.source import Source

_PLAIN = re.compile(r"[<>|=]?([biufcmMOSUVa])([0-9]{0,10})(\[[0-9]*[a-zA-Z]+\])?")
_NUMBERS = {"i": "int", "u": "uint", "f": "float", "c": "complex"}
_OTHERS = {"b": "bool", "m": "timedelta64", "M": "datetime64", "O": "object", "U": "str"}
MOST_DIMENSIONS = 64


class Dtype(NamedTuple):
    name: str
    itemsize: int
    has_objects: bool = False


class StoredArray(NamedTuple):
    """An array of plain numbers, as it lies in its file."""

    dtype: Any  # a name such as `bfloat16`, or the `descr` of an npy header
    shape: tuple[int, ...]
    data: Source
    fortran: bool = False


def plain_dtype(code: str) -> Dtype | None:
    """From a code such as `<f4`, `U12` or `<M8[ns]`."""
    found = _PLAIN.fullmatch(code)
    if found is None:
        return None
    kind, size, unit = found[1], int(found[2] or 0), found[3] or ""
    if kind in _NUMBERS:
        return Dtype(f"{_NUMBERS[kind]}{size * 8}", size) if size else None
    name = _OTHERS.get(kind, "void" if kind == "V" else "bytes")
    return Dtype(name + unit, size * 4 if kind == "U" else size, kind == "O")


def is_shape(value: object) -> bool:
    if type(value) is not tuple or len(value) > MOST_DIMENSIONS:
        return False
    for size in value:  # noqa: SIM110 - a generator costs more than the check, once for each array
        if type(size) is not int or not 0 <= size < 1 << 63:
            return False
    return True


@dataclass(frozen=True)
class ArrayLayout:
    """How an array's items are arranged in its bytes."""

    dtype: Dtype
    shape: tuple[int, ...]
    fortran: bool

    def __str__(self) -> str:
        return f"{self.dtype.name} array {self.shape}"

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def outer_axis(self) -> int:
        """The axis that a cut shortens: rows, or columns in Fortran order."""
        return len(self.shape) - 1 if self.fortran else 0

    @property
    def row_noun(self) -> str:
        return "column" if self.outer_axis else "row"

    @property
    def rows(self) -> int:
        return self.shape[self.outer_axis] if self.shape else 1

    @property
    def row_items(self) -> int:
        return math.prod(size for axis, size in enumerate(self.shape) if axis != self.outer_axis)

    def rows_in(self, nbytes: int) -> int:
        row_bytes = self.row_items * self.dtype.itemsize
        return max(0, nbytes) // row_bytes if self.shape and row_bytes else 0

    def with_rows(self, rows: int) -> ArrayLayout:
        axis = self.outer_axis
        shape = (*self.shape[:axis], rows, *self.shape[axis + 1 :])
        return ArrayLayout(self.dtype, shape, self.fortran)
