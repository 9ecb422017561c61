"""The frequencies of pandas values: date offsets, and the dtypes of periods."""

import datetime
import re
from typing import Any

import numpy as np

from fixdata.formats.pickles.values import Placeholder
from fixdata.migrate.rebuild.context import RebuildContext, UnsupportedError, expect
from fixdata.migrate.rebuild.optional import class_of, pandas, unsupported

_CALENDAR = "weekmask holidays calendar"
_RELATIVE = "year month week day hour minute second microsecond nanosecond"
# What each class takes after `n` and `normalize`, in the order in which pandas pickles it.
PARAMETERS = {
    name: parameters.split()
    for classes, parameters in {
        "Nano Micro Milli Second Minute Hour Day": "",
        "MonthBegin MonthEnd BusinessMonthBegin BusinessMonthEnd": "",
        "SemiMonthBegin SemiMonthEnd": "day_of_month",
        "Week LastWeekOfMonth": "weekday",
        "WeekOfMonth": "week weekday",
        "QuarterBegin QuarterEnd BQuarterBegin BQuarterEnd": "startingMonth",
        "HalfYearBegin HalfYearEnd BHalfYearBegin BHalfYearEnd": "startingMonth",
        "YearBegin YearEnd BYearBegin BYearEnd": "month",
        "FY5253": "weekday startingMonth variation",
        "FY5253Quarter": "weekday startingMonth qtr_with_extra_month variation",
        "BusinessDay": "offset",
        "BusinessHour": "start end offset",
        "CustomBusinessDay CustomBusinessMonthBegin CustomBusinessMonthEnd": f"{_CALENDAR} offset",
        "CustomBusinessHour": f"{_CALENDAR} start end offset",
        "DateOffset": " ".join(f"{unit} {unit}s" for unit in _RELATIVE.split()) + " weekday",
    }.items()
    for name in classes.split()
}
_PLAIN = (int, float, str, datetime.time, datetime.timedelta, datetime.date, np.generic)
_RENAMED_CODES = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}


def offset_named(name: str, given: dict[str, Any]) -> Any:
    """Builds the offset class `name`, with only those `given` options that it is known to take."""
    if name not in PARAMETERS or not hasattr(pandas().offsets, name):
        raise UnsupportedError(f"the frequency {name[:60]}")
    wanted = ("n", "normalize", *PARAMETERS[name])
    options = {key: given[key] for key in wanted if given.get(key) is not None}
    options.pop("calendar", None)  # it is made again from the weekmask and the holidays
    for option in options.values():
        for part in option if type(option) in (list, tuple) else [option]:
            if not isinstance(part, _PLAIN):
                raise unsupported(part)
    expect(abs(options.get("n", 1)) < 1 << 63, "its frequency is too large")
    return getattr(pandas().offsets, name)(**options)


def offset_of(context: RebuildContext, offset: Any) -> Any:
    name = class_of(offset)
    if name is None or not isinstance(offset, Placeholder):
        raise unsupported(offset)
    given = dict(zip(("n", "normalize", *PARAMETERS.get(name, ())), offset.args, strict=False))
    if offset.state is not None:
        fields = context.fields(offset.state)
        given |= context.fields(fields.get("kwds", {})) | {"offset": fields.get("_offset")} | fields
    texts = {key: context.text(value) for key, value in given.items() if isinstance(value, bytes)}
    return offset_named(name, given | texts)


def period_dtype(context: RebuildContext, freq: Any) -> Any:
    """The PeriodDtype for an offset, or for a code such as `Q-DEC` or `period[2H]`."""
    if isinstance(freq, Placeholder):
        return pandas().PeriodDtype(offset_of(context, freq))
    code = context.text(freq).removeprefix("period[").removesuffix("]")
    found = re.fullmatch(r"(\d{0,18})([A-Za-z]{1,3})(-[A-Z]{3})?", code)
    if found is None:
        raise ValueError(f"there is no period {code[:20]}")
    count, unit, anchor = found.groups("")
    return pandas().PeriodDtype(count + _RENAMED_CODES.get(unit, unit) + anchor)
