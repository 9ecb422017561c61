"""The traits of a pandas value are plain values that say all about it, for comparing two of them.

They are not made by `split`, so that comparing finds whatever splitting loses.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fixdata.migrate.columns.pandas.dtypes import values_of
from fixdata.migrate.rebuild.optional import pandas
from fixdata.migrate.rebuild.pandas.zones import name_of_zone

_WIDE = 256  # with more columns, a copy of all costs less than a look at each


class _Equal:
    """Wraps a part so that it is compared by its own `==`, whatever its type."""

    def __init__(self, part: Any) -> None:
        self._part = part

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Equal) and bool(self._part == other._part)


def traits_of(value: Any) -> Any:
    """None for a value whose own `==` is strict enough."""
    pd = pandas()
    if isinstance(value, pd.DataFrame | pd.Series):
        shared = value.index, value.attrs, value.flags.allows_duplicate_labels
        if isinstance(value, pd.Series):
            return shared, value.name, values_of(value)
        kinds = set(value.dtypes)
        if value.shape[1] > _WIDE and len(kinds) == 1 and isinstance(kinds.pop(), np.dtype):
            return shared, value.columns, value.to_numpy()
        return shared, value.columns, [values_of(column) for _, column in value.items()]
    if isinstance(value, pd.Index):
        return list(value.names), _of_index(value)
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _of_array(value)
    if isinstance(value, pd.Timestamp):
        return value.to_numpy(), value.tz and name_of_zone(value.tz)
    if isinstance(value, pd.Timedelta):
        return (value.to_numpy(),)
    if isinstance(value, pd.Interval):
        return value.left, value.right, value.closed
    return () if value is pd.NA or value is pd.NaT else None


def _of_index(index: Any) -> Any:
    pd = pandas()
    if isinstance(index, pd.RangeIndex):
        return range(index.start, index.stop, index.step)
    if isinstance(index, pd.MultiIndex):  # the order of a level, and its unused labels, do not show
        levels = enumerate(index.levels)
        return [(str(level.dtype), values_of(index.get_level_values(at))) for at, level in levels]
    return values_of(index), _Equal(getattr(index, "freq", None))


def _of_array(array: Any) -> Any:
    pd, dtype = pandas(), array.dtype
    if isinstance(array, pd.Categorical):
        return array.categories, bool(array.ordered), np.asarray(array.codes)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return name_of_zone(dtype.tz), np.asarray(array.tz_convert(None))
    if isinstance(dtype, pd.PeriodDtype):
        return dtype.name, np.asarray(array.view("i8"))
    if isinstance(dtype, pd.IntervalDtype):
        return dtype.closed, array.left, array.right
    if isinstance(dtype, np.dtype):
        return (np.asarray(array),)
    missing = np.asarray(array.isna())
    if isinstance(dtype, pd.StringDtype) or dtype.kind not in "biuf":
        return _Equal(dtype), missing, _Equal(array[~missing].tolist())
    return _Equal(dtype), missing, np.asarray(array[~missing])
