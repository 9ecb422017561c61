"""Recipes for pandas' indexes."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from fixdata.core.limits import check_key
from fixdata.formats.pickles.values import Placeholder
from fixdata.migrate.rebuild import optional
from fixdata.migrate.rebuild.context import RebuildContext, UnsupportedError, expect
from fixdata.migrate.rebuild.numpy.arrays import array_of
from fixdata.migrate.rebuild.optional import class_of, from_call, from_state, pandas, spellings
from fixdata.migrate.rebuild.pandas import columns
from fixdata.migrate.rebuild.pandas.columns import column_of, index_of, index_over, plain_array
from fixdata.migrate.rebuild.pandas.offsets import offset_of, period_dtype
from fixdata.migrate.rebuild.pandas.zones import zone_of

_PLAIN = "Index Int64Index UInt64Index Float64Index NumericIndex CategoricalIndex"
_MAKERS = [
    *spellings("pandas.core.index pandas.indexes.base pandas.core.indexes.base", "_new_Index"),
    *spellings("pandas.tseries.index pandas.core.indexes.datetimes", "_new_DatetimeIndex"),
    "pandas.core.indexes.timedeltas._new_TimedeltaIndex",
    "pandas.core.indexes.interval._new_IntervalIndex",
]
# Before pandas 0.15 an index was an ndarray, and these attributes followed the array's state.
_ARRAY_STATES = {
    **dict.fromkeys(spellings("pandas.core.index", "Index Int64Index Float64Index"), "name"),
    "pandas.core.index.MultiIndex": "levels labels sortorder names",
    "pandas.tseries.index.DatetimeIndex": "name freq tz",
    "pandas.tseries.period.PeriodIndex": "name freq",
}


@from_call(_MAKERS)
def _index(context: RebuildContext, kind: Any, state: Any) -> Any:
    pd, fields = pandas(), context.fields(state)
    name = fields.get("name")
    check_key(name)
    match class_of(kind):
        case "RangeIndex":
            steps = range(*(operator.index(fields[part]) for part in ("start", "stop", "step")))
            return pd.RangeIndex.from_range(steps, name=name)
        case "MultiIndex":
            return _multi(context, fields)
        case "DatetimeIndex" | "TimedeltaIndex" as which:
            return _times(context, fields, "M8[ns]" if which == "DatetimeIndex" else "m8[ns]")
        case "PeriodIndex":
            values = column_of(context, fields["data"])
            if isinstance(values, np.ndarray):
                values = columns.periods(values, period_dtype(context, fields["freq"]))
            return pd.PeriodIndex(values, name=name)
        case "IntervalIndex":
            return pd.IntervalIndex(columns.intervals(context, fields), name=name)
        case which if which in _PLAIN.split():
            return index_over(column_of(context, fields["data"]), name)
    raise optional.unsupported(kind)


@from_state(_ARRAY_STATES, was_array=True)
def _array_index(context: RebuildContext, index: Placeholder) -> Any:
    kind, (array, own) = index.args[0], index.state
    fields = dict(zip(_ARRAY_STATES[kind.canonical].split(), own, strict=False))
    return _index(context, kind, fields | {"data": array_of(context, *array[-4:])})


def _multi(context: RebuildContext, fields: dict[str, Any]) -> Any:
    levels = [index_of(context, level) for level in fields["levels"]]
    stored = fields["codes"] if "codes" in fields else fields["labels"]
    expect(len(stored) == len(levels), "it has another number of codes than of levels")
    codes = [
        columns.codes_into(plain_array(context, each), len(level))
        for each, level in zip(stored, levels, strict=True)
    ]
    names = list(fields["names"])
    check_key(tuple(names))
    context.spend(1024 * len(levels))
    return pandas().MultiIndex(levels, codes, sortorder=fields.get("sortorder"), names=names)


def _times(context: RebuildContext, fields: dict[str, Any], usual_dtype: str) -> Any:
    values, freq = column_of(context, fields["data"]), fields.get("freq")
    if isinstance(values, np.ndarray):
        moments = values.view(usual_dtype) if values.dtype == np.int64 else values
        values = columns.times(moments, zone_of(context, fields.get("tz")))
    elif freq is None and (array := optional.original_of(context, values)):
        freq = columns.attributes_of(context, array).get("freq")  # pandas 1.2 to 3.0 keep it there
    expect(values.dtype.kind == usual_dtype[0], "its values are not times")
    index = index_over(values, fields.get("name"))
    try:
        return type(index)(index, freq=freq and offset_of(context, freq))
    except UnsupportedError as error:
        reason = f"fixdata does not rebuild {error}"
    except (ValueError, OverflowError):
        reason = "pandas finds that its times do not follow it"
    context.warn(f"An index lost its freq, because {reason}.")
    return index
