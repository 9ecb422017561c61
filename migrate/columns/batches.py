"""Many records as columns, so that the work is done once for each column and not for each value.

A batch holds the values at one place in a run of records. [{"n": 1, "s": "a"}, {"n": 2, "s": "bc"}]
is Members with two columns: Numbers [1, 2], and Strings b"abc" with the offsets [0, 1, 3].
Nothing is lost: `values` gives them again, with their types, and `part` gives a slice of them.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from fixdata.migrate.columns import parts
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.rebuild.numpy.arrays import Array

BATCH_BYTES = 1 << 24
_UNPACKED_AT_ONCE = 1024
_ARRAY_OVERHEAD = 256  # a copy of an array this small costs about as much as its Python object


@dataclass
class Loose:
    """Values that are not all alike. They stay Python objects, and are handled one by one."""

    items: Sequence[Any]

    def __len__(self) -> int:
        return len(self.items)

    def part(self, start: int, end: int) -> Batch:
        return Loose(self.items[start:end])

    def values(self) -> Sequence[Any]:
        return self.items


@dataclass
class Numbers:
    """Python's or numpy's numbers, or arrays of one shape. Each is a row of `array`."""

    header: Header
    array: Array

    def __len__(self) -> int:
        return len(self.array)

    def part(self, start: int, end: int) -> Batch:
        return Numbers(self.header, self.array[start:end])

    def values(self) -> Sequence[Any]:
        is_numpy = "dtype" in self.header
        return list(self.array.copy()) if is_numpy else self.array.tolist()


@dataclass
class Strings:
    """bytes, or str as UTF-8. Each lies in `data` between two neighbouring `offsets`."""

    header: Header
    offsets: Array
    data: Any

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def part(self, start: int, end: int) -> Batch:
        return replace(self, offsets=self.offsets[start : end + 1])

    @property
    def joined(self) -> memoryview:
        return memoryview(self.data)[self.offsets[0] : self.offsets[-1]]

    def values(self) -> Sequence[Any]:
        data, spans = bytes(self.joined), pairwise((self.offsets - self.offsets[0]).tolist())
        held = [data[start:end] for start, end in spans]
        return list(map(bytes.decode, held)) if self.header["type"] == "str" else held


@dataclass
class Members:
    """Dicts or objects with the same keys, or tuples of one length. Each key has a column."""

    header: Header
    columns: dict[Any, Batch]  # never empty
    by_position: bool = False

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def part(self, start: int, end: int) -> Batch:
        return replace(self, columns={k: one.part(start, end) for k, one in self.columns.items()})

    def values(self) -> Sequence[Any]:
        keys = None if self.by_position else list(self.columns)
        rows = zip(*(column.values() for column in self.columns.values()), strict=True)
        if keys and self.header == parts.DICT:
            return list(map(dict, map(zip, repeat(keys), rows)))
        return [parts.join(self.header, keys, row) for row in rows]


@dataclass
class Sequences:
    """Lists or the like. Each holds the `items` between two neighbouring `offsets`."""

    header: Header
    offsets: Array
    items: Batch

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def part(self, start: int, end: int) -> Batch:
        offsets = self.offsets[start : end + 1]
        items = self.items.part(int(offsets[0]), int(offsets[-1]))
        return Sequences(self.header, offsets - offsets[0], items)

    def values(self) -> Sequence[Any]:
        items, spans = self.items.values(), pairwise(self.offsets.tolist())
        return [parts.join(self.header, None, items[start:end]) for start, end in spans]


Batch = Loose | Numbers | Strings | Members | Sequences


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def is_plain_number(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.isnative and dtype.itemsize <= 8 and not dtype.metadata


def cost_of_keeping(batch: Batch, has_values: bool) -> float:
    """The bytes that keeping a batch adds. With `has_values`, its values are in memory anyway."""
    match batch:
        case Numbers(array=array):
            are_small_arrays = array.ndim > 1 and array.nbytes <= _ARRAY_OVERHEAD * len(array)
            return 0 if has_values and are_small_arrays else array.nbytes
        case Strings():
            return batch.offsets.nbytes + len(batch.data)
        case Members():
            return sum(cost_of_keeping(column, has_values) for column in batch.columns.values())
        case Sequences():
            return batch.offsets.nbytes + cost_of_keeping(batch.items, has_values)
    return 8 * len(batch) if has_values else math.inf


def unpacked(batches: Iterable[Batch]) -> Iterator[Any]:
    for batch in batches:
        for start in range(0, len(batch), _UNPACKED_AT_ONCE):
            yield from batch.part(start, start + _UNPACKED_AT_ONCE).values()


def in_step(ours: Iterator[Batch], theirs: Iterator[Batch]) -> Iterator[tuple[Batch, Batch]]:
    """Cuts two streams into pairs of batches of one length, but for an uneven end."""
    one: Batch = Loose(())
    other: Batch = Loose(())
    while True:
        one = one or next(filter(len, ours), one)
        other = other or next(filter(len, theirs), other)
        count = min(len(one), len(other))
        if not count:
            if one or other:
                yield one, other
            return
        yield one.part(0, count), other.part(0, count)
        one, other = one.part(count, len(one)), other.part(count, len(other))
