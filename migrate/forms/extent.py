"""Checks that a value can be written out as a tree, in which nothing is shared.

This file is compiled by Cython, and also runs as it is.
"""

from __future__ import annotations

from typing import Any

import cython
import numpy as np

from fixdata.formats.limits import FREE_GROWTH, check_depth, check_expansion, limits
from fixdata.formats.words import child_path
from fixdata.migrate.forms.loss import Losses
from fixdata.migrate.forms.parts import key_text, split

_ARRAY = cython.declare(object, np.ndarray)
_SMALL = cython.declare(cython.longlong, FREE_GROWTH)
_SHALLOW = 32
_NODE_BYTES = 64  # what one more value costs, beside its data


class _CycleError(Exception):
    def __init__(self) -> None:
        self.keys: list[Any] = []


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_atom(value: object) -> cython.bint:
    return value is None or type(value) is float or type(value) is int or type(value) is bool


@cython.cfunc
@cython.exceptval(-2, check=False)
def _leaf_bytes(value: Any) -> cython.longlong:
    """-1 for a value that may have parts."""
    if type(value) is dict or type(value) is list or type(value) is tuple:
        return -1
    if isinstance(value, _ARRAY):
        return -1 if value.dtype.hasobject else value.nbytes  # type: ignore[no-any-return]
    return len(value) if isinstance(value, (str, bytes)) else -1


@cython.cfunc
@cython.exceptval(-1, check=False)
def _small_size(value: Any, overhead: cython.longlong, levels: cython.int) -> cython.longlong:
    """More than _SMALL for a value that is large or deep. Any other needs no record of sharing."""
    size: cython.longlong = _leaf_bytes(value)
    if size >= 0:
        return overhead + size
    if levels < 0:
        return _SMALL + 1
    if type(value) is dict:
        value = list(value.values())
    elif type(value) is not list and type(value) is not tuple:
        parts = split(value)
        value = parts.children if parts else ()
    size = overhead + 8 * len(value)
    for child in value:
        if size > _SMALL:
            break
        if not _is_atom(child):
            size += _small_size(child, overhead, levels - 1)
    return size


class _Measure:
    def __init__(self, overhead: int) -> None:
        self._overhead = overhead
        self._sizes: dict[int, int] = {}
        self._alive: list[Any] = []
        self.distinct = 0

    def size(self, value: Any, depth: int) -> int:
        if id(value) in self._sizes:
            if self._sizes[id(value)] < 0:
                raise _CycleError
            return self._sizes[id(value)]
        self._alive.append(value)
        if (data := _leaf_bytes(value)) >= 0:
            size = own = self._overhead + data
        else:
            check_depth(depth)
            self._sizes[id(value)] = -1
            size, own = self._of_parts(value, depth)
        self._sizes[id(value)] = size
        self.distinct += own
        return size

    def _of_parts(self, value: Any, depth: int) -> tuple[int, int]:
        parts = split(value)
        children = parts.children if parts else ()
        size = own = self._overhead + 8 * len(children)
        for index, child in enumerate(children):
            if not _is_atom(child):
                try:
                    size += self.size(child, depth + 1)
                except _CycleError as error:
                    error.keys.append(parts.keys[index] if parts and parts.keys else index)
                    raise
        return size, own


def check_is_tree(value: Any, losses: Losses, path: str = "", overhead: int = _NODE_BYTES) -> int:
    """Refuses cycles, and shared references that multiply. Gives the tree's rough size in bytes."""
    size = _small_size(value, overhead, min(_SHALLOW, limits().max_depth))
    if size <= _SMALL:
        return size
    measure = _Measure(overhead)
    try:
        large = measure.size(value, 0)
    except _CycleError as error:
        for key in reversed(error.keys):
            path = child_path(path, key_text(key))
        raise losses.refuse(path, "refers back to a container that it is in") from None
    check_expansion(measure.distinct, large, "Writing out its shared references")
    return large
