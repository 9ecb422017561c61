"""Many records as columns, so that the work is done once for each column and not for each value.

A batch holds the values at one place in a run of records. Packing loses nothing: `values` gives
them again, with their types. What is not all alike stays Loose, and takes the slow way.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, repeat
from operator import attrgetter
from typing import Any

import numpy as np

from fixdata.formats.pickles.values import Placeholder
from fixdata.migrate.columns import leaves, parts
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.rebuild.numpy.arrays import Array

BATCH_BYTES = 1 << 24
_UNPACKED_AT_ONCE = 1024
_DEEPEST = 16
_ARRAY_OVERHEAD = 256  # a copy of less data adds little to what an array costs in any case


@dataclass
class Loose:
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
    """bytes, or str as UTF-8, between neighbouring `offsets` of `data`."""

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
    """Containers with the same keys, or of one length and with a meaning for each position."""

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
    """Each holds the `items` between two neighbouring `offsets`."""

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


def _offsets(values: Sequence[Any]) -> Array:
    return offsets_of(np.fromiter(map(len, values), np.int64, len(values)))


def is_plain_number(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.isnative and dtype.itemsize <= 8 and not dtype.metadata


def packed(values: Sequence[Any], depth: int = 0) -> Batch:
    """For values that `check_is_tree` has passed."""
    kinds = set(map(type, values))
    if len(kinds) != 1 or depth > _DEEPEST:
        return Loose(values)
    kind, header = kinds.pop(), leaves.header_of(values[0])
    try:
        if header is not None:
            batch = _leaves(values, kind, header)
        else:
            batch = _containers(values, kind, depth + 1)
    except (OverflowError, UnicodeError):  # integers beyond 64 bits, lone surrogates
        batch = None
    return Loose(values) if batch is None else batch


def _leaves(values: Sequence[Any], kind: type, header: Header) -> Batch | None:
    first = values[0]
    if kind in (bool, int, float):
        return Numbers(header, np.array(values, leaves.NUMBER_DTYPES[header["type"]]))
    if kind in (str, bytes):
        encoded = list(map(str.encode, values)) if kind is str else values
        return Strings(header, _offsets(encoded), b"".join(encoded))
    if "dtype" not in header or not is_plain_number(first.dtype):
        return None
    if header["type"] == "scalar":
        return Numbers(header, np.array(values, first.dtype))
    if kind is not np.ndarray or not (first.ndim and first.size):
        return None
    if list(map(attrgetter("dtype"), values)).count(first.dtype) < len(values):
        return None
    try:
        return Numbers(header, np.array(values, first.dtype))
    except ValueError:  # their shapes differ
        return None


def _containers(values: Sequence[Any], kind: type, depth: int) -> Batch | None:
    first = parts.split(values[0]) if kind in (dict, list, tuple, Placeholder) else None
    if first is None:
        return None
    keys: Iterable[Any] = map(tuple, values)
    if kind is Placeholder:
        split = parts.split_alike(values)
        if split is None:
            return None
        keys, values = (tuple(one.keys or ()) for one in split), [one.children for one in split]
    if first.keys is not None:
        names = tuple(first.keys)
        are_names = set(map(type, names)) == {str} and len(set(names)) == len(names)
        if not are_names or len(set(keys)) > 1:
            return None
        rows = map(dict.values, values) if kind is dict else values
        return Members(first.header, _columns(names, rows, depth))
    if not parts.is_record(first):
        items = packed(list(chain.from_iterable(values)), depth)
        return Sequences(first.header, _offsets(values), items)
    if len(set(map(len, values))) > 1:
        return None
    return Members(first.header, _columns(range(len(first.children)), values, depth), True)


def _columns(keys: Sequence[Any], rows: Iterable[Iterable[Any]], depth: int) -> dict[Any, Batch]:
    flat = list(chain.from_iterable(rows))
    return {key: packed(flat[at :: len(keys)], depth) for at, key in enumerate(keys)}


def cost_of_keeping(batch: Batch, has_values: bool) -> float:
    """In bytes. `has_values` says that the values are in memory anyway."""
    match batch:
        case Numbers(array=array):
            is_minor = (
                has_values and array.ndim > 1 and array.nbytes <= _ARRAY_OVERHEAD * len(array)
            )
            return 0 if is_minor else array.nbytes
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
    """Pairs of one length. Where one side has more records, the last pair's lengths differ."""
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
