"""Turns values that have one type and structure ("like" values) into columns.

`packed` makes a whole batch at once. tree.py takes the same steps one column at a time, since its
values may fill most of the memory.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from fixdata.formats.pickles.values import Placeholder
from fixdata.migrate.columns import batches, leaves, parts
from fixdata.migrate.columns.batches import Batch, Loose, Members, Numbers, Sequences, Strings
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.rebuild.numpy.arrays import Array
from fixdata.migrate.rebuild.tensors import Tensor

_DEEPEST = 16


class Containers(NamedTuple):
    """Containers that have one header, with the keys and the children of each."""

    header: Header
    keys: Sequence[Any] | None  # None for sequences
    children: Sequence[Any]  # a plain dict stands for both its keys and its children

    def shared_names(self) -> tuple[str, ...]:
        """The keys, if they are text and every container has the same, in the same order."""
        each = self.keys or [()]
        names = tuple(each[0])
        are_text = set(map(type, chain.from_iterable(each))) == {str}
        is_shared = are_text and all(map(names.__eq__, map(tuple, each)))
        return names if is_shared and len(set(names)) == len(names) else ()

    def shared_length(self) -> int | None:
        lengths = set(map(len, self.children))
        return lengths.pop() if len(lengths) == 1 else None

    def column(self, position: int, key: Any) -> list[Any]:
        """The child that each has at this position, under this key."""
        return list(map(itemgetter(key if self.header is parts.DICT else position), self.children))

    def entries(self) -> Iterator[Iterable[tuple[Any, Any]]]:
        """For each mapping, its keys paired with its children."""
        if self.header is parts.DICT:
            return map(dict.items, self.children)
        return map(zip, self.keys or (), self.children)

    def items(self) -> Sequence[Any]:
        """The children of all the sequences, end to end."""
        each = self.children
        return each[0] if len(each) == 1 else list(chain.from_iterable(each))


def like_containers(values: Sequence[Any], kinds: set[type]) -> Containers | None:
    """The values taken apart, if all are containers with one header. `kinds` are their types."""
    if kinds in ({dict}, {list}, {tuple}):
        header = parts.PLAIN_HEADERS[type(values[0])]
        return Containers(header, values if header is parts.DICT else None, values)
    each: list[parts.Parts] = []
    for one in map(parts.split, values):
        if one is None or (each and one.header != each[0].header):
            return None
        each.append(one)
    headers, keys, children = zip(*each, strict=True)
    return Containers(headers[0], None if keys[0] is None else keys, children)


def like_leaves(values: Sequence[Any], kinds: set[type]) -> Header | None:
    """The header, if all the values are leaves that have it. Arrays may still differ in shape."""
    header = leaves.header_of(values[0])
    if header is None or "dtype" not in header:
        return header if len(kinds) == 1 else None
    if len(kinds) == 1 and Tensor not in kinds:  # the quick ways, for the usual cases
        dtype = values[0].dtype
        if header["type"] == "scalar" and dtype.kind in "biuf":
            return header
        if list(map(attrgetter("dtype"), values)).count(dtype) == len(values):
            return header
    return header if all(leaves.header_of(value) == header for value in values) else None


def packed(values: Sequence[Any], depth: int = 0) -> Batch:
    """The values as a batch. They must have passed `check_is_tree`."""
    kinds, batch = set(map(type, values)), None
    if len(kinds) == 1 and depth <= _DEEPEST:
        if header := like_leaves(values, kinds):
            # An integer beyond 64 bits, a lone surrogate, or arrays of several shapes.
            with suppress(OverflowError, ValueError):
                batch = _packed_leaves(header, values)
        elif kinds <= {dict, list, tuple, Placeholder} and (like := like_containers(values, kinds)):
            batch = _packed_containers(like, depth + 1)
    return Loose(values) if batch is None else batch


def _packed_leaves(header: Header, values: Sequence[Any]) -> Batch | None:
    first, kind = values[0], type(values[0])
    if kind in (bool, int, float):
        return Numbers(header, np.array(values, leaves.NUMBER_DTYPES[header["type"]]))
    if kind in (str, bytes):
        encoded = list(map(str.encode, values)) if kind is str else values
        return Strings(header, _offsets(encoded), b"".join(encoded))
    is_plain = header["type"] == "scalar" or (kind is np.ndarray and first.ndim and first.size)
    if is_plain and batches.is_plain_number(first.dtype):
        return Numbers(header, np.array(values, first.dtype))
    return None


def _packed_containers(like: Containers, depth: int) -> Batch | None:
    keys: Sequence[Any]
    if like.keys is not None:
        keys = like.shared_names()
    elif parts.is_record(like.header, like.children[0]):
        keys = range(like.shared_length() or 0)
    else:
        return Sequences(like.header, _offsets(like.children), packed(like.items(), depth))
    columns = {key: packed(like.column(at, key), depth) for at, key in enumerate(keys)}
    return Members(like.header, columns, by_position=like.keys is None) if columns else None


def _offsets(values: Sequence[Any]) -> Array:
    return batches.offsets_of(np.fromiter(map(len, values), np.int64, len(values)))
