"""An array that stays in its file, and is read only as far as it is looked at."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fixdata.core.errors import DamagedError
from fixdata.core.source import Source
from fixdata.formats.dtypes import StoredArray
from fixdata.migrate.options import Reading
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.migrate.rebuild.numpy.arrays import SMALL_FLOATS, Array, array_of, dtype_named


def checked_dtype(name: str, stored: StoredArray) -> np.dtype[Any]:
    """The array's dtype, once it is sure that numpy can lay the array over its data."""
    try:
        is_small = stored.dtype in SMALL_FLOATS
        dtype = (
            dtype_named(stored.dtype) if is_small else np.lib.format.descr_to_dtype(stored.dtype)
        )
        if np.broadcast_to(np.empty((), dtype), stored.shape).nbytes == stored.data.size:
            return dtype
    except (TypeError, ValueError):
        pass
    raise DamagedError(f"The data of {name} does not fit its shape and dtype.")


def lazily(stored: StoredArray | dict[str, StoredArray], name: str = "the array") -> Any:
    if isinstance(stored, dict):
        return {name: lazily(one, name) for name, one in stored.items()}
    shape = stored.shape
    steps = [shape[:axis] if stored.fortran else shape[axis + 1 :] for axis in range(len(shape))]
    return LazyArray(
        stored.data, 0, checked_dtype(name, stored), shape, tuple(map(math.prod, steps))
    )


@dataclass(frozen=True)
class LazyArray:
    data: Source
    start: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    steps: tuple[int, ...]  # numpy's strides, counted in items

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, row: int) -> Any:
        start = self.start + row * self.steps[0] * self.dtype.itemsize
        part = replace(self, start=start, shape=self.shape[1:], steps=self.steps[1:])
        return part if part.shape else part.loaded()[()]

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
        return self.data.slice(start, start + count * self.dtype.itemsize).contents()

    def _items(self, data: bytearray, count: int) -> Array:
        try:
            return array_of(
                RebuildContext(Reading(), len(data), None), (count,), self.dtype, False, data
            )
        except (TypeError, ValueError) as error:
            raise DamagedError(f"The array cannot be read: {error}.") from error
