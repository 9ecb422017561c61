"""Checks that a value can be written out as a tree, in which nothing is shared."""

from __future__ import annotations

from typing import Any

import numpy as np

from fixdata.formats.limits import check_depth, check_expansion
from fixdata.formats.words import child_path
from fixdata.migrate.forms.loss import Losses
from fixdata.migrate.forms.parts import key_text, split

_ATOMS = frozenset((type(None), bool, int, float))
_NODE_BYTES = 64  # what one more value costs, beside its data


class _CycleError(Exception):
    def __init__(self) -> None:
        self.keys: list[Any] = []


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
        if isinstance(value, str | bytes):
            size = own = self._overhead + len(value)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            size = own = self._overhead + value.nbytes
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
            if type(child) not in _ATOMS:
                try:
                    size += self.size(child, depth + 1)
                except _CycleError as error:
                    error.keys.append(parts.keys[index] if parts and parts.keys else index)
                    raise
        return size, own


def check_is_tree(value: Any, losses: Losses, path: str = "", overhead: int = _NODE_BYTES) -> int:
    """Refuses cycles, and shared references that multiply. Gives the tree's rough size in bytes."""
    measure = _Measure(overhead)
    try:
        size = measure.size(value, 0)
    except _CycleError as error:
        for key in reversed(error.keys):
            path = child_path(path, key_text(key))
        raise losses.refuse(path, "refers back to a container that it is in") from None
    check_expansion(measure.distinct, size, "Writing out its shared references")
    return size
