"""Recipes for pandas' Timestamp, Timedelta, Period, Interval and missing values."""

from typing import Any

import numpy as np

from fixdata.formats.pickles.values import Global, Placeholder
from fixdata.migrate.rebuild.context import RebuildContext, expect
from fixdata.migrate.rebuild.optional import from_call, from_state, pandas, spellings, unsupported
from fixdata.migrate.rebuild.pandas.offsets import period_dtype
from fixdata.migrate.rebuild.pandas.zones import zone_of

_NA_NAMES = frozenset(spellings("pandas pandas._libs.missing", "NA"))
_OLD = "pandas pandas.tslib pandas._libs.tslib pandas.lib"
_UNITS = {7: "s", 8: "ms", 9: "us", 10: "ns"}  # by numpy's number for the unit
_PERIODS = "pandas pandas.tseries.period pandas._period pandas._libs.period"


def with_na(value: Any) -> Any:
    """Replaces the name pandas.NA with the value. No recipe sees it, since it is never called."""
    return pandas().NA if type(value) is Global and value.canonical in _NA_NAMES else value


def _count(value: Any) -> int:
    expect(isinstance(value, int | np.integer), "its value is not an integer")
    return int(value)


def _unit(number: Any) -> Any:
    expect(type(number) is int and number in _UNITS, "its unit is unknown")
    return _UNITS[number]


def timestamp(moment: np.datetime64, zone: Any) -> Any:
    made = pandas().Timestamp(moment)
    return made if zone is None else made.tz_localize("UTC").tz_convert(zone)


@from_call(spellings(f"{_OLD} pandas._libs.tslibs.timestamps", "Timestamp _unpickle_timestamp"))
def _timestamp(
    context: RebuildContext, value: Any, freq: Any = None, zone: Any = None, unit: Any = 10
) -> Any:
    if freq is not None:
        context.warn("A Timestamp lost its freq, which pandas 2 and later have no place for.")
    return timestamp(np.datetime64(_count(value), _unit(unit)), zone_of(context, zone))


@from_call(spellings(f"{_OLD} pandas._libs.tslibs.timedeltas", "Timedelta _timedelta_unpickle"))
def _timedelta(context: RebuildContext, value: Any, unit: Any = 10) -> Any:
    return pandas().Timedelta(np.timedelta64(_count(value), _unit(unit)))


@from_call(spellings(f"{_OLD} pandas._libs.tslibs.nattype", "__nat_unpickle _nat_unpickle"))
def _not_a_time(context: RebuildContext, *unused: Any) -> Any:
    return pandas().NaT


@from_call(spellings(f"{_PERIODS} pandas._libs.tslibs.period", "Period"))
def _period(context: RebuildContext, value: Any, freq: Any, ordinal: Any) -> Any:
    return pandas().Period(ordinal=_count(ordinal), freq=period_dtype(context, freq).freq)


@from_state(spellings(_PERIODS, "Period"))
def _period_from_attributes(context: RebuildContext, period: Placeholder) -> Any:
    fields = context.fields(period.state)
    return _period(context, None, fields["freq"], fields["ordinal"])


@from_call(spellings("pandas pandas._libs.interval", "Interval"))
def _interval(context: RebuildContext, left: Any, right: Any, closed: Any) -> Any:
    for end in (left, right):
        if isinstance(end, Placeholder):
            raise unsupported(end)
    return pandas().Interval(left, right, context.text(closed))
