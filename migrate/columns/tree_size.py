"""Checks that a value can be written out as a tree, in which nothing is shared.

A value with a cycle cannot. And a few bytes of pickle can share parts so often that the tree would
have terabytes.

This file is compiled by Cython, and also runs as it is.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

import cython
import numpy as np

from fixdata.core.errors import LimitError
from fixdata.core.limits import FREE_GROWTH, check_depth, check_expansion, limits
from fixdata.core.words import child_path
from fixdata.formats.pickles.traversal import Visitor
from fixdata.migrate.columns.loss import Losses
from fixdata.migrate.columns.parts import key_text, split

_ARRAY = cython.declare(object, np.ndarray)
_TINY = 4096
_SHALLOW = 32
_NODE_BYTES = 64  # what one more value costs, beside its data
_WRITTEN_ITEM_BYTES = 16  # roughly what a writer needs for one number, however narrow


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_atom(value: object) -> cython.bint:
    return value is None or type(value) is float or type(value) is int or type(value) is bool


@cython.final
@cython.cclass
class _Estimator:
    """Counts `overhead` bytes for each value, and no less than `narrowest` for an array's item."""

    overhead = cython.declare(cython.longlong, visibility="readonly")
    _narrowest: cython.longlong

    def __init__(self, overhead: int, narrowest: int = 0) -> None:
        self.overhead, self._narrowest = overhead, narrowest

    @cython.ccall
    @cython.exceptval(-2, check=False)
    def of_leaf(self, value: Any) -> cython.longlong:
        """The size of text, bytes or an array of numbers; -1 for a value that may have parts."""
        if type(value) is dict or type(value) is list or type(value) is tuple:
            return -1
        if not isinstance(value, _ARRAY):
            return self.overhead + len(value) if isinstance(value, (str, bytes)) else -1
        dtype = value.dtype
        width: cython.longlong = max(self._narrowest, cython.cast(cython.longlong, dtype.itemsize))
        count: cython.longlong = value.size
        return -1 if dtype.hasobject else self.overhead + width * count

    @cython.ccall
    @cython.exceptval(-1, check=False)
    def up_to(self, value: Any, most: cython.longlong, levels: cython.int) -> cython.longlong:
        """The size, counting shared parts each time. It gives up beyond `most` or `levels`."""
        size: cython.longlong = self.of_leaf(value)
        if size >= 0:
            return size
        if levels < 0:
            return most + 1
        if type(value) is dict:
            value = value.values()
        elif type(value) is not list and type(value) is not tuple:
            parts = split(value)
            value = parts.children if parts else ()
        size = self.overhead + 8 * len(value)
        for child in value:
            if size > most:
                break
            if not _is_atom(child):
                size += self.up_to(child, most - size, levels - 1)
        return size


class _SizeVisitor(Visitor):
    """Finds a value's size with each shared part written out, and in `distinct` its size without.

    Values of up to `tiny` bytes are not worth remembering, and add nothing to `distinct`.
    """

    def __init__(self, estimator: _Estimator, tiny: int, losses: Losses, path: str) -> None:
        super().__init__()
        self._estimator, self._tiny, self._deepest = estimator, tiny, limits().max_depth
        self._losses, self._path, self.distinct = losses, path, 0
        self._keys: list[Any] = []  # those that lead to the value being visited

    def checked_size(self, value: Any) -> int:
        size: int = self._size(value)
        check_expansion(self.distinct, size, "Writing out its shared references")
        return size

    def _size(self, value: Any) -> Any:
        if self._tiny and id(value) not in self.visited:
            size = self._estimator.up_to(value, self._tiny, self._deepest - len(self._keys))
            if size <= self._tiny:
                return size
        return self.visit(value)

    def enter(self, value: Any, place: None) -> int:
        size: int = self._estimator.of_leaf(value)  # Python's: sharing can take it beyond 64 bits
        if size >= 0:
            self.distinct += size
            return size
        check_depth(len(self._keys))
        _, keys, children = split(value) or (None, None, ())
        size = self._estimator.overhead + 8 * len(children)
        self.distinct += size
        for index, child in enumerate(children):
            if not _is_atom(child):
                self._keys.append(keys[index] if keys else index)
                size += self._size(child)
                self._keys.pop()
        return size

    def in_cycle(self, value: Any) -> Any:
        path = reduce(child_path, map(key_text, self._keys), self._path)
        raise self._losses.refuse(path, "refers back to a container that it is in")


def check_is_tree(value: Any, losses: Losses, path: str = "", overhead: int = _NODE_BYTES) -> int:
    """Refuses cycles, and shared references that multiply. Gives the tree's rough size in bytes."""
    estimator: _Estimator = _Estimator(overhead)
    size = estimator.up_to(value, FREE_GROWTH, min(_SHALLOW, limits().max_depth))
    if size <= FREE_GROWTH:
        return size
    try:
        return _SizeVisitor(estimator, _TINY, losses, path).checked_size(value)
    except LimitError:  # its tiny parts may make up the difference
        return _SizeVisitor(estimator, 0, losses, path).checked_size(value)


def in_runs(records: Iterable[Any], most: cython.longlong, losses: Losses) -> Iterator[list[Any]]:
    """Checks each record, and gives them in lists of about `most` bytes."""
    estimator: _Estimator = _Estimator(_NODE_BYTES, _WRITTEN_ITEM_BYTES)
    levels: cython.int = min(_SHALLOW, limits().max_depth)
    index: cython.longlong = 0
    size: cython.longlong = 0
    own: cython.longlong
    run: list[Any] = []
    for record in records:
        own = 0 if _is_atom(record) else estimator.up_to(record, most, levels)
        if own > most:
            check_is_tree(record, losses, str(index))
        index, size = index + 1, size + own + 32
        run.append(record)
        if size >= most:
            yield run
            run, size = [], 0
    if run:
        yield run
