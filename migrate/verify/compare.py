"""Finds where two values differ, in type or in content. Every output goes through this."""

from __future__ import annotations

import types
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable
from decimal import Decimal
from itertools import count
from typing import Any

import numpy as np

from fixdata.formats.pickles.values import PersistentId, Placeholder
from fixdata.migrate.columns import tables
from fixdata.migrate.columns.batches import Batch, Loose, Members, Numbers, Sequences, Strings
from fixdata.migrate.columns.parts import key_text
from fixdata.migrate.rebuild.numpy.mapped import is_fortran, pieces

Path = list[Any]  # the innermost key first
_SMALL_ARRAY = 4096
_EXACT = frozenset((type(None), bool, int, str, bytes))
_PLACEHOLDER_PARTS = ("factory", "is_new", "args", "kwargs", "state", "items", "entries")


def first_difference(one: Any, other: Any) -> str | None:
    """The path of the first difference, empty for the values themselves; None if there is none."""
    path = _Comparison().of(one, other)
    return None if path is None else "/".join(map(key_text, reversed(path)))


def are_same_batches(one: Batch, other: Batch) -> bool:
    """True only if `first_difference` would find none between their values."""
    if isinstance(one, Loose) or type(one) is not type(other) or isinstance(other, Loose):
        return first_difference(list(one.values()), list(other.values())) is None
    if one.header != other.header or len(one) != len(other):
        return False
    match one, other:
        case Numbers(array=ours), Numbers(array=theirs):
            is_like = ours.dtype == theirs.dtype and ours.shape == theirs.shape
            bits = f"u{ours.itemsize}"
            return is_like and np.array_equal(ours.view(bits), theirs.view(bits))
        case Members(columns=our_columns), Members(columns=their_columns):
            return our_columns.keys() == their_columns.keys() and all(
                are_same_batches(column, their_columns[key]) for key, column in our_columns.items()
            )
        case Strings(), Strings() if np.array_equal(np.diff(one.offsets), np.diff(other.offsets)):
            return bytes(one.joined) == bytes(other.joined)
        case Sequences(), Sequences() if np.array_equal(one.offsets, other.offsets):
            return are_same_batches(one.items, other.items)
    return False


class _Comparison:
    def __init__(self) -> None:
        # Pairs met before are equal, or are being compared further up: shared parts and cycles.
        self._met: dict[tuple[int, int], tuple[Any, Any]] = {}

    def of(self, one: Any, other: Any) -> Path | None:
        kind = type(one)
        if kind is not type(other):
            return []
        if kind in _EXACT:
            return None if one == other else []
        if kind in (float, complex, Decimal):
            return None if repr(one) == repr(other) else []
        if isinstance(one, np.generic) or (kind is np.ndarray and not one.dtype.hasobject):
            return None if _same_arrays(np.asarray(one), np.asarray(other)) else []
        if (id(one), id(other)) in self._met:
            return None
        self._met[id(one), id(other)] = one, other
        return self._of_containers(one, other)

    def _of_containers(self, one: Any, other: Any) -> Path | None:
        if isinstance(one, list | tuple | deque):
            is_like = len(one) == len(other) and _maxlen(one) == _maxlen(other)
            return self._in_turn(count(), one, other) if is_like else []
        if isinstance(one, dict) and not tables.is_sparse(one):
            return self._of_dicts(one, other)
        if isinstance(one, np.ndarray):
            return self._of_arrays(one, other)
        if isinstance(one, set | frozenset):
            return (
                None if one == other or sorted(map(repr, one)) == sorted(map(repr, other)) else []
            )
        if isinstance(one, Placeholder):
            ours, theirs = parts_of_placeholder(one), parts_of_placeholder(other)
            path = self._in_turn(_PLACEHOLDER_PARTS, ours, theirs)
            return path[:-1] if path and path[-1] == "state" else path
        if isinstance(one, types.SimpleNamespace):
            return self.of(vars(one), vars(other))
        if isinstance(one, PersistentId):
            return self.of(one.key, other.key)
        if isinstance(one, slice):
            return self.of(*((each.start, each.stop, each.step) for each in (one, other)))
        traits = tables.traits(one)
        if traits is None:
            return None if one == other else []
        return None if first_difference(traits, tables.traits(other)) is None else []

    def _in_turn(
        self, keys: Iterable[Any], ours: Iterable[Any], theirs: Iterable[Any]
    ) -> Path | None:
        for key, one, other in zip(keys, ours, theirs, strict=False):
            path = self.of(one, other)
            if path is not None:
                return [*path, key]
        return None

    def _of_dicts(self, one: dict[Any, Any], other: dict[Any, Any]) -> Path | None:
        if isinstance(one, defaultdict) and one.default_factory != other.default_factory:  # type: ignore[attr-defined]
            return []
        if isinstance(one, OrderedDict) and self.of(vars(one), vars(other)) is not None:
            return []
        if one.keys() == other.keys() and not isinstance(one, OrderedDict):
            return self._in_turn(one, one.values(), (other[key] for key in one))
        # Order matters here, or keys such as NaN and objects do not equal their copies.
        if len(one) != len(other) or self._in_turn(one, one, other) is not None:
            return [key for key in one if key not in other][:1]
        return self._in_turn(one, one.values(), other.values())

    def _of_arrays(self, one: Any, other: Any) -> Path | None:
        if isinstance(one, np.ma.MaskedArray):
            ours, theirs = (
                (np.asarray(each.data), np.ma.getmaskarray(each), each.fill_value)
                for each in (one, other)
            )
            return self._in_turn(("data", "mask", "fill_value"), ours, theirs)
        if not one.dtype.hasobject:
            return None if _same_arrays(np.asarray(one), np.asarray(other)) else []
        if one.shape != other.shape or one.dtype != other.dtype:
            return []
        return self._in_turn(count(), *(np.asarray(each).ravel().tolist() for each in (one, other)))


def _maxlen(sequence: Any) -> int | None:
    return sequence.maxlen if isinstance(sequence, deque) else None


def parts_of_placeholder(value: Placeholder) -> list[Any]:
    return [_part(value, name) for name in _PLACEHOLDER_PARTS]


def _part(value: Placeholder, name: str) -> Any:
    part = getattr(value, name)
    return None if name == "state" and type(part) is dict and not part else part


def _same_arrays(one: Any, other: Any) -> bool:
    if one.dtype != other.dtype or one.shape != other.shape:
        return False
    if one.dtype.names:  # the padding between fields is not data
        return all(_same_arrays(one[name], other[name]) for name in one.dtype.names)
    if one.dtype.hasobject:
        return first_difference(one, other) is None
    if one.nbytes <= _SMALL_ARRAY and one.tobytes() == other.tobytes():
        return True
    if is_fortran(one) and is_fortran(other):
        one, other = one.T, other.T
    return all(
        ours.tobytes() == theirs.tobytes() or _same_but_for_nans(ours, theirs)
        for ours, theirs in zip(pieces(one), pieces(other), strict=True)
    )


def _same_but_for_nans(one: Any, other: Any) -> bool:
    """Text and casts keep that a value is NaN, but not which of the many NaNs it is."""
    if one.dtype.kind not in "fc" and "float" not in one.dtype.name:
        return False
    return bool(((one == other) | ((one != one) & (other != other))).all())
