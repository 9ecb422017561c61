"""Finds where two values differ, in type or in content. Every output is checked this way."""

import types
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, time
from decimal import Decimal
from itertools import chain, count
from typing import Any

import numpy as np

from fixdata.formats.pickles.traversal import Visitor
from fixdata.formats.pickles.values import PersistentId, Placeholder
from fixdata.migrate.columns import tables
from fixdata.migrate.columns.batches import Batch, Loose, Members, Numbers, Sequences, Strings
from fixdata.migrate.columns.parts import MASKED_KEYS, MISSING, key_text, masked_parts
from fixdata.migrate.rebuild import times
from fixdata.migrate.rebuild.mapped import is_fortran, pieces

Place = tuple[Any, Any] | None  # the place of a value's container, and its key there
# Is given the keys that lead to a difference and the second value's part. True ends the comparison.
OnDifference = Callable[[list[str], Any], bool | None]
Pairs = Iterable[tuple[Any, Any, Any]]  # a key, and the part that each of two values has under it
_NO_KEY = object()  # for a part that paths do not name, such as an object's dict of attributes
_SMALL_ARRAY = 4096
_EXACT = frozenset((type(None), bool, int, str, bytes))
_TEXT, _INTEGERS = frozenset([str, np.str_]), frozenset([int])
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
    paths = []

    def stop(keys: list[str], part: Any) -> bool:
        paths.append("/".join(keys))
        return True

    compare(one, other, stop)
    return paths[0] if paths else None


def compare(one: Any, other: Any, on_difference: OnDifference) -> None:
    _Comparison(on_difference).of(one, other, None, _NO_KEY)


def have_same_columns(one: Members, other: Members) -> bool:
    ours, theirs = ({(type(_as_key(key)), key) for key in batch.columns} for batch in (one, other))
    return ours == theirs and one.header == other.header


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
            return have_same_columns(one, other) and all(
                are_same_batches(column, their_columns[key]) for key, column in our_columns.items()
            )
        case Strings(), Strings() if np.array_equal(np.diff(one.offsets), np.diff(other.offsets)):
            return bytes(one.joined) == bytes(other.joined)
        case Sequences(), Sequences() if np.array_equal(one.offsets, other.offsets):
            return are_same_batches(one.items, other.items)
    return False


class _Comparison(Visitor):
    """Visits two values side by side. A pair's result is True if the comparison is to end."""

    def __init__(self, on_difference: OnDifference) -> None:
        super().__init__()
        self._on_difference = on_difference

    def of(self, one: Any, other: Any, outer: Place, key: Any) -> Any:
        kind = type(one)
        if kind is not type(other):
            is_same = False
        elif kind in _EXACT:
            is_same = one == other
        elif kind in (float, complex, Decimal):  # NaN is the same as NaN, but 0.0 is not -0.0
            is_same = repr(one) == repr(other)
        elif isinstance(one, np.generic) or (kind is np.ndarray and not one.dtype.hasobject):
            is_same = _same_arrays(np.asarray(one), np.asarray(other))
        elif kind is datetime or kind is time:  # `==` overlooks the fold and the zone
            is_same = _same_times(one, other)
        else:
            return self.visit((one, other), (outer, key), (id(one), id(other)))
        return not is_same and self._differs((outer, key), other)

    def enter(self, value: tuple[Any, Any], place: Place) -> Any:
        pairs = self._paired_parts(*value)
        if pairs is None:
            return self._differs(place, value[1])
        for key, one, other in pairs:  # noqa: SIM110 - a generator would be slower, and deeper
            if self.of(one, other, place, key):
                return True
        return False

    def _differs(self, place: Place, other: Any) -> bool | None:
        keys = []
        while place:
            place, key = place
            if key is not _NO_KEY:
                keys.append(key_text(key))
        return self._on_difference(keys[::-1], other)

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
        if isinstance(one, defaultdict) and one.default_factory != other.default_factory:
            return None
        pairs: Pairs
        if one.keys() == other.keys() and _have_plain_keys(one, other):
            pairs = zip(one, one.values(), map(other.get, one), strict=True)
        else:
            pairs = _paired_by_key(one, other)
        if not isinstance(one, OrderedDict):
            return pairs
        order = ([key for key in each if key in one and key in other] for each in (one, other))
        has_one_order = next(order) == next(order)
        return chain([(_NO_KEY, True, has_one_order), (_NO_KEY, vars(one), vars(other))], pairs)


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
        return _same_sets(one, other)
    if (traits := tables.traits(one)) is not None:
        return first_difference(traits, tables.traits(other)) is None
    return bool(one == other)


def _same_times(one: Any, other: Any) -> bool:
    if one.tzinfo is other.tzinfo:
        return bool(one == other and one.fold == other.fold)
    return times.to_text(one) == times.to_text(other)


def _as_key(key: Any) -> Any:
    """As a key, or as a member of a set, numpy's text or number counts as Python's own."""
    if type(key) is tuple:
        return tuple(map(_as_key, key))
    return key.item() if isinstance(key, np.generic) and key.dtype.kind in "USbiuf" else key


def _have_plain_keys(one: Iterable[Any], other: Iterable[Any]) -> bool:
    """Whether keys that are equal are the same too, which 1, 1.0 and True are not."""
    kinds = {*map(type, one), *map(type, other)}
    return kinds <= _TEXT or kinds == _INTEGERS


def _same_sets(one: Any, other: Any) -> bool:
    if _have_plain_keys(one, other):
        return bool(one == other)
    twins = {member: member for member in other}
    shared = [member for member in one if member in twins]
    ours, theirs = map(_as_key, shared), (_as_key(twins[member]) for member in shared)
    if first_difference(list(ours), list(theirs)) is not None:
        return False
    # Members such as NaN and objects do not equal their copies.
    return sorted(map(repr, one - other)) == sorted(map(repr, other - one))


def _paired_by_key(one: dict[Any, Any], other: dict[Any, Any]) -> Iterator[tuple[Any, Any, Any]]:
    """Pairs the keys as well as the values. Keys such as NaN and objects go by their order."""
    twins = {key: key for key in other}
    spare = [key for key in reversed(other) if key not in one]
    may_pair = len(one) == len(other)
    for key, child in one.items():
        twin = twins[key] if key in twins else spare.pop() if may_pair else MISSING
        if twin is MISSING:
            yield key, child, MISSING
        else:
            yield key, _as_key(key), _as_key(twin)
            yield key, child, other[twin]
    if spare:
        yield _NO_KEY, MISSING, spare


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
