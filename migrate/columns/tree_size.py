"""Checks that a value can be written out as a tree, in which nothing is shared.

A cycle cannot be, and a few bytes of pickle can share parts so that the tree has terabytes.
This file is compiled by Cython, and also runs as it is.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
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


class _CycleError(Exception):
    def __init__(self) -> None:
        self.keys: list[Any] = []


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_atom(value: object) -> cython.bint:
    return value is None or type(value) is float or type(value) is int or type(value) is bool


@cython.final
@cython.cclass
class _Scale:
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
        """The quick way to a size, blind to sharing. It stops above `most`, or below `levels`."""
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


class _Measure(Visitor):
    """Finds a value's size with each shared part written out, and in `distinct` its size without.

    Values of up to `tiny` bytes are not worth remembering, and add nothing to `distinct`.
    """

    def __init__(self, scale: _Scale, tiny: int) -> None:
        super().__init__()
        self._scale, self._tiny, self._deepest = scale, tiny, limits().max_depth
        self.distinct = 0

    def size(self, value: Any, depth: int) -> Any:
        if self._tiny and id(value) not in self.visited:
            size = self._scale.up_to(value, self._tiny, self._deepest - depth)
            if size <= self._tiny:
                return size
        return self.visit(value, depth)

    def enter(self, value: Any, depth: int) -> int:
        size: int = self._scale.of_leaf(value)  # Python's: sharing can take it beyond 64 bits
        if size >= 0:
            self.distinct += size
            return size
        check_depth(depth)
        parts = split(value)
        children = parts.children if parts else ()
        size = self._scale.overhead + 8 * len(children)
        self.distinct += size
        for index, child in enumerate(children):
            if not _is_atom(child):
                try:
                    size += self.size(child, depth + 1)
                except _CycleError as error:
                    error.keys.append(parts.keys[index] if parts and parts.keys else index)
                    raise
        return size

    def in_cycle(self, value: Any) -> Any:
        raise _CycleError


def check_is_tree(value: Any, losses: Losses, path: str = "", overhead: int = _NODE_BYTES) -> int:
    """Refuses cycles, and shared references that multiply. Gives the tree's rough size in bytes."""
    scale: _Scale = _Scale(overhead)
    size = scale.up_to(value, FREE_GROWTH, min(_SHALLOW, limits().max_depth))
    if size <= FREE_GROWTH:
        return size
    try:
        return _checked_size(_Measure(scale, _TINY), value, losses, path)
    except LimitError:  # its tiny parts may make up the difference
        return _checked_size(_Measure(scale, 0), value, losses, path)


def in_runs(records: Iterable[Any], most: cython.longlong, losses: Losses) -> Iterator[list[Any]]:
    """Checks each record, and gives them in lists of about `most` bytes."""
    scale: _Scale = _Scale(_NODE_BYTES, _WRITTEN_ITEM_BYTES)
    levels: cython.int = min(_SHALLOW, limits().max_depth)
    index: cython.longlong = 0
    size: cython.longlong = 0
    own: cython.longlong
    run: list[Any] = []
    for record in records:
        own = 0 if _is_atom(record) else scale.up_to(record, most, levels)
        if own > most:
            check_is_tree(record, losses, str(index))
        index, size = index + 1, size + own + 32
        run.append(record)
        if size >= most:
            yield run
            run, size = [], 0
    if run:
        yield run


def _checked_size(measure: _Measure, value: Any, losses: Losses, path: str) -> int:
    try:
        size: int = measure.size(value, 0)
    except _CycleError as error:
        for key in reversed(error.keys):
            path = child_path(path, key_text(key))
        raise losses.refuse(path, "refers back to a container that it is in") from None
    check_expansion(measure.distinct, size, "Writing out its shared references")
    return size
