"""Recipes for pandas' indexes."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from fixdata.formats.limits import check_key
from fixdata.formats.pickles.values import Placeholder
from fixdata.migrate.rebuild import columns
from fixdata.migrate.rebuild.arrays import array_of
from fixdata.migrate.rebuild.columns import column_of, index_of, index_over, plain_array
from fixdata.migrate.rebuild.extras import (
    UnsupportedError,
    class_of,
    from_call,
    from_state,
    original_of,
    pandas,
    spellings,
    unsupported,
)
from fixdata.migrate.rebuild.offsets import offset_of, period_dtype
from fixdata.migrate.rebuild.workshop import Workshop, expect
from fixdata.migrate.rebuild.zones import zone_of

_PLAIN = "Index Int64Index UInt64Index Float64Index NumericIndex CategoricalIndex"
_MAKERS = [
    *spellings("pandas.core.index pandas.indexes.base pandas.core.indexes.base", "_new_Index"),
    *spellings("pandas.tseries.index pandas.core.indexes.datetimes", "_new_DatetimeIndex"),
    "pandas.core.indexes.timedeltas._new_TimedeltaIndex",
    "pandas.core.indexes.interval._new_IntervalIndex",
]
# What followed the array's own state, while an index was an ndarray.
_ARRAY_STATES = {
    **dict.fromkeys(spellings("pandas.core.index", "Index Int64Index Float64Index"), "name"),
    "pandas.core.index.MultiIndex": "levels labels sortorder names",
    "pandas.tseries.index.DatetimeIndex": "name freq tz",
    "pandas.tseries.period.PeriodIndex": "name freq",
}


@from_call(_MAKERS)
def _index(shop: Workshop, kind: Any, state: Any) -> Any:
    pd, fields = pandas(), shop.fields(state)
    name = fields.get("name")
    check_key(name)
    match class_of(kind):
        case "RangeIndex":
            steps = range(*(operator.index(fields[part]) for part in ("start", "stop", "step")))
            return pd.RangeIndex.from_range(steps, name=name)
        case "MultiIndex":
            return _multi(shop, fields)
        case "DatetimeIndex" | "TimedeltaIndex" as which:
            return _times(shop, fields, "M8[ns]" if which == "DatetimeIndex" else "m8[ns]")
        case "PeriodIndex":
            values = column_of(shop, fields["data"])
            if isinstance(values, np.ndarray):
                values = columns.periods(values, period_dtype(shop, fields["freq"]))
            return pd.PeriodIndex(values, name=name)
        case "IntervalIndex":
            left, right = column_of(shop, fields["left"]), column_of(shop, fields["right"])
            return pd.IntervalIndex.from_arrays(left, right, shop.text(fields["closed"]), name=name)
        case which if which in _PLAIN.split():
            return index_over(column_of(shop, fields["data"]), name)
    raise unsupported(kind)


@from_state(_ARRAY_STATES, was_array=True)
def _array_index(shop: Workshop, index: Placeholder) -> Any:
    kind, (array, own) = index.args[0], index.state
    fields = dict(zip(_ARRAY_STATES[kind.canonical].split(), own, strict=False))
    return _index(shop, kind, fields | {"data": array_of(shop, *array[-4:])})


def _multi(shop: Workshop, fields: dict[str, Any]) -> Any:
    levels = [index_of(shop, level) for level in fields["levels"]]
    stored = fields["codes"] if "codes" in fields else fields["labels"]
    expect(len(stored) == len(levels), "it has another number of codes than of levels")
    codes = [
        columns.codes_into(plain_array(shop, each), len(level))
        for each, level in zip(stored, levels, strict=True)
    ]
    names = list(fields["names"])
    check_key(tuple(names))
    shop.spend(1024 * len(levels))
    return pandas().MultiIndex(levels, codes, sortorder=fields.get("sortorder"), names=names)


def _times(shop: Workshop, fields: dict[str, Any], usual_dtype: str) -> Any:
    values, freq = column_of(shop, fields["data"]), fields.get("freq")
    if isinstance(values, np.ndarray):
        moments = values.view(usual_dtype) if values.dtype == np.int64 else values
        values = columns.times(moments, zone_of(shop, fields.get("tz")))
    elif freq is None and (array := original_of(shop, values)):  # pandas 1.2 to 3.0 keep it there
        freq = columns.attributes_of(shop, array).get("freq")
    expect(values.dtype.kind == usual_dtype[0], "its values are not times")
    index = index_over(values, fields.get("name"))
    try:
        return type(index)(index, freq=freq and offset_of(shop, freq))
    except UnsupportedError as error:
        shop.warn(f"An index lost its freq, because fixdata does not rebuild {error}.")
    except (ValueError, OverflowError):
        shop.warn("An index lost its freq, because pandas finds that its times do not follow it.")
    return index
