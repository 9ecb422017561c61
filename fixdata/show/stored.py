"""Stand-ins for data that stays in its file, and is read only as far as it is looked at."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fixdata.core import compression
from fixdata.core.errors import DamagedError
from fixdata.core.source import WINDOW, Source
from fixdata.formats import npy, safetensors
from fixdata.migrate.options import Reading
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.migrate.rebuild.numpy.arrays import Array, array_of, dtype_named

# Given an offset, a Source that reaches at least that far, unless the data ends before it.
Reach = Callable[[int], Source]


def reach_into(packed: Source, codec: compression.Codec | None) -> Reach:
    if codec is None:
        return lambda end: packed
    unpacked, asked = packed, 0

    def reach(end: int) -> Source:
        nonlocal unpacked, asked
        if end > asked:
            asked = max(end, WINDOW, 4 * asked)
            unpacked = compression.unpack(packed, codec, most=asked).source
        return unpacked

    return reach


@dataclass(frozen=True)
class FirstRecords:
    records: list[Any]
    total: int | None  # None where the rest was not counted


@dataclass(frozen=True)
class StoredArray:
    reach: Reach
    start: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    steps: tuple[int, ...]  # in items

    @classmethod
    def of_npy(cls, reach: Reach, header: npy.Header) -> StoredArray:
        try:
            dtype = np.lib.format.descr_to_dtype(header.descr)
        except (TypeError, ValueError) as error:
            raise DamagedError(f"The array cannot be read: {error}.") from error
        shape = header.layout.shape
        return cls(reach, header.data_start, dtype, shape, _steps(shape, header.layout.fortran))

    @classmethod
    def of_safetensors(cls, name: str, stored: safetensors.Stored) -> StoredArray:
        dtype = dtype_named(stored.dtype)
        if math.prod(stored.shape) * dtype.itemsize != stored.data.size:
            raise DamagedError(f"The data of {name} does not fit its shape and dtype.")
        return cls(reach_into(stored.data, None), 0, dtype, stored.shape, _steps(stored.shape))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, row: int) -> StoredArray:
        start = self.start + row * self.steps[0] * self.dtype.itemsize
        return replace(self, start=start, shape=self.shape[1:], steps=self.steps[1:])

    def first_values(self, count: int) -> Array:
        """In the order of `ndarray.flat`, whatever the order in the file."""
        places = []
        for number in range(min(count, self.size)):
            place = 0
            for size, step in zip(self.shape[::-1], self.steps[::-1], strict=True):
                number, index = divmod(number, size)
                place += index * step
            places.append(place)
        return self._items(bytearray().join(self._read(at, 1) for at in places), len(places))

    def loaded(self, rows: int | None = None) -> Array:
        """The first `rows` rows, or all of them."""
        shape = self.shape
        if rows is not None and shape:
            shape = (min(rows, shape[0]), *shape[1:])
        if not self.size:
            return self._items(bytearray(), 0)
        span = 1 + sum((size - 1) * step for size, step in zip(shape, self.steps, strict=True))
        strides = [step * self.dtype.itemsize for step in self.steps]
        return np.ndarray(shape, self.dtype, self._items(self._read(0, span), span), 0, strides)

    def _read(self, place: int, count: int) -> bytearray:
        start = self.start + place * self.dtype.itemsize
        end = start + count * self.dtype.itemsize
        return self.reach(end).slice(start, end).contents()

    def _items(self, data: bytearray, count: int) -> Array:
        try:
            return array_of(
                RebuildContext(Reading(), len(data), None), (count,), self.dtype, False, data
            )
        except (TypeError, ValueError) as error:
            raise DamagedError(f"The array cannot be read: {error}.") from error


def _steps(shape: tuple[int, ...], fortran: bool = False) -> tuple[int, ...]:
    return tuple(
        math.prod(shape[:axis] if fortran else shape[axis + 1 :]) for axis in range(len(shape))
    )
