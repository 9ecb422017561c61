"""Finds where two values differ, in type or in content. Every output is checked this way."""

import types
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable
from decimal import Decimal
from itertools import count
from typing import Any

import numpy as np

from fixdata.formats.pickles.traversal import Visitor
from fixdata.formats.pickles.values import PersistentId, Placeholder
from fixdata.migrate.columns import tables
from fixdata.migrate.columns.batches import Batch, Loose, Members, Numbers, Sequences, Strings
from fixdata.migrate.columns.parts import MASKED_KEYS, MISSING, key_text, masked_parts
from fixdata.migrate.rebuild.mapped import is_fortran, pieces

Path = list[Any]  # the innermost key first
Pairs = Iterable[tuple[Any, Any, Any]]  # a key, and the part that each of two values has under it
_NO_KEY = object()  # for a part that paths do not name, such as an object's dict of attributes
_SMALL_ARRAY = 4096
_EXACT = frozenset((type(None), bool, int, str, bytes))
_SEQUENCES = (list, tuple, deque)
_PLACEHOLDER_KEYS = (
    "factory",
    "is_new",
    "args",
    "kwargs",
    _NO_KEY,
    "items",
    "entries",
    "follow_ups",
)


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


class _Comparison(Visitor):
    """Visits two values side by side. A pair's result is the Path of a difference, or None."""

    def of(self, one: Any, other: Any) -> Path | None:
        kind = type(one)
        if kind is not type(other):
            return []
        if kind in _EXACT:
            return None if one == other else []
        if kind in (float, complex, Decimal):  # NaN is the same as NaN, but 0.0 is not -0.0
            return None if repr(one) == repr(other) else []
        if isinstance(one, np.generic) or (kind is np.ndarray and not one.dtype.hasobject):
            return None if _same_arrays(np.asarray(one), np.asarray(other)) else []
        path: Path | None = self.visit((one, other), None, (id(one), id(other)))
        return path

    def enter(self, value: tuple[Any, Any], place: None) -> Path | None:
        pairs = self._paired_parts(*value)
        if pairs is None:
            return []
        for key, one, other in pairs:
            if (path := self.of(one, other)) is not None:
                return path if key is _NO_KEY else [*path, key]
        return None

    def in_cycle(self, value: Any) -> None:
        """This pair is already being compared, further up."""

    def _paired_parts(self, one: Any, other: Any) -> Pairs | None:
        """The parts that are left to compare; None if the two values differ as a whole."""
        if isinstance(one, _SEQUENCES):
            is_like = len(one) == len(other) and (
                type(one) is not deque or one.maxlen == other.maxlen
            )
            return zip(count(), one, other) if is_like else None
        if isinstance(one, dict) and not tables.is_sparse(one):
            return self._paired_entries(one, other)
        if isinstance(one, np.ma.MaskedArray):
            return zip(MASKED_KEYS, masked_parts(one), masked_parts(other), strict=True)
        if isinstance(one, np.ndarray):
            one, other = np.asarray(one), np.asarray(other)
            if not one.dtype.hasobject:
                return () if _same_arrays(one, other) else None
            is_like = one.shape == other.shape and one.dtype == other.dtype
            return zip(count(), one.ravel().tolist(), other.ravel().tolist()) if is_like else None
        if isinstance(one, Placeholder):
            return zip(_PLACEHOLDER_KEYS, *map(parts_of_placeholder, (one, other)), strict=True)
        if isinstance(one, types.SimpleNamespace):
            return [(_NO_KEY, vars(one), vars(other))]
        if isinstance(one, PersistentId):
            return [(_NO_KEY, one.key, other.key)]
        if isinstance(one, slice):
            return zip(count(), *((each.start, each.stop, each.step) for each in (one, other)))
        return () if _same_without_parts(one, other) else None

    def _paired_entries(self, one: dict[Any, Any], other: Any) -> Pairs | None:
        is_ordered = isinstance(one, OrderedDict)
        if isinstance(one, defaultdict) and one.default_factory != other.default_factory:
            return None
        if is_ordered and self.of(vars(one), vars(other)) is not None:
            return None
        if not is_ordered and one.keys() == other.keys():
            return zip(one, one.values(), map(other.get, one), strict=True)
        # Order matters here, or keys such as NaN and objects do not equal their copies.
        if self.of(list(one), list(other)) is None:
            return zip(one, one.values(), other.values(), strict=True)
        return [(key, one[key], MISSING) for key in one if key not in other] or None


def parts_of_placeholder(value: Placeholder) -> list[Any]:
    """An empty dict of attributes counts as no state."""
    state = None if type(value.state) is dict and not value.state else value.state
    return [
        value.factory,
        value.is_new,
        value.args,
        value.kwargs,
        state,
        value.items,
        value.entries,
        value.follow_ups,
    ]


def _same_without_parts(one: Any, other: Any) -> bool:
    """For values in which a path names no part: sets, pandas values, dates and so on."""
    if isinstance(one, set | frozenset):
        return one == other or sorted(map(repr, one)) == sorted(map(repr, other))
    if (traits := tables.traits(one)) is not None:
        return first_difference(traits, tables.traits(other)) is None
    return bool(one == other)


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
