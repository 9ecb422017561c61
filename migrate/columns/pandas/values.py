"""Takes a pandas value apart into a header and plain columns, and puts it together again."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.columns.loss import Names
from fixdata.migrate.columns.pandas import dtypes
from fixdata.migrate.columns.pandas.dtypes import literal, values_of
from fixdata.migrate.columns.pandas.traits import traits_of as traits_of
from fixdata.migrate.columns.parts import Parts, from_literal
from fixdata.migrate.rebuild.context import expect
from fixdata.migrate.rebuild.optional import pandas, unsupported
from fixdata.migrate.rebuild.pandas.columns import index_over
from fixdata.migrate.rebuild.pandas.frames import frame_over, series_over
from fixdata.migrate.rebuild.pandas.scalars import timestamp
from fixdata.migrate.rebuild.pandas.zones import name_of_zone, zone_named

_TABLES = ("DataFrame", "Series", "Index", "ExtensionArray")
_SCALARS = ("Timestamp", "Timedelta", "Period", "Interval", "NaT", "NA")


def split(value: Any) -> Parts:
    pd = pandas()
    with_columns = pd.DataFrame, pd.Series, pd.Index, pd.api.extensions.ExtensionArray
    if not isinstance(value, with_columns):
        header, held = _split_scalar(value)
        return Parts(header, list(held), list(held.values()))
    header, keys, arrays = layout_of(value)
    notes = [dtypes.note_of(array) for array in arrays]
    if by_position := {str(at): note for at, note in enumerate(notes) if note}:
        header["dtypes"] = by_position
    return Parts(header, keys, list(map(dtypes.plain, notes, arrays)))


def join(header: Header, keys: Sequence[Any], children: Sequence[Any]) -> Any:
    if header["type"] in _SCALARS:
        return _join_scalar(header, children)
    expect(header["type"] in _TABLES, f"unknown type {header['type']}")
    notes = header.get("dtypes", {})
    arrays = [dtypes.restored(notes.get(str(at), {}), child) for at, child in enumerate(children)]
    return assembled(header, keys, arrays)


def layout_of(value: Any) -> tuple[Header, list[Any], list[Any]]:
    """The header without its dtypes, and a key and an array for each index level and column."""
    pd = pandas()
    if isinstance(value, pd.api.extensions.ExtensionArray):
        if value.ndim != 1:
            raise unsupported(value)
        return {"type": "ExtensionArray"}, ["values"], [value]
    if isinstance(value, pd.Index):
        return {"type": "Index", "index": _note_of_index(value)}, _level_keys(value), _levels(value)
    header: Header
    if isinstance(value, pd.Series):
        header = {"type": "Series"} | ({} if value.name is None else {"name": literal(value.name)})
        keys, arrays = [value.name if type(value.name) is str else "values"], [values_of(value)]
    else:
        labels, keys = _note_of_labels(value.columns)
        header = {"type": "DataFrame"} | labels
        arrays = [values_of(column) for _, column in value.items()]
    if not (arrays and _is_default_index(value.index)):
        header["index"] = _note_of_index(value.index)
        keys, arrays = _level_keys(value.index, keys) + keys, _levels(value.index) + arrays
    if value.attrs:
        header["attrs"] = literal(value.attrs)
    if not value.flags.allows_duplicate_labels:
        header["allows_duplicate_labels"] = False
    return header, keys, arrays


def assembled(header: Header, keys: Sequence[Any], arrays: Sequence[Any], index: Any = None) -> Any:
    """The reverse of `layout_of`. With an `index`, `arrays` has no levels."""
    if header["type"] == "ExtensionArray":
        return pandas().array(arrays[0], arrays[0].dtype)
    if index is None and "index" in header:
        count = len(header["index"]["names"])
        index, arrays = _index_from(header["index"], arrays[:count]), arrays[count:]
    elif index is None:
        index = pandas().RangeIndex(len(arrays[0]))
    if header["type"] == "Index":
        return index
    if header["type"] == "Series":
        (values,) = arrays
        made = series_over(values, index, from_literal(header.get("name")))
    else:
        made = frame_over(arrays, index, _labels_from(header, keys[len(keys) - len(arrays) :]))
    made.attrs = from_literal(header["attrs"]) if "attrs" in header else {}
    made.flags.allows_duplicate_labels = header.get("allows_duplicate_labels", True)
    return made


def _is_default_index(index: Any) -> bool:
    is_range = isinstance(index, pandas().RangeIndex)
    return is_range and index.name is None and (index.start, index.step) == (0, 1)


def _levels(index: Any) -> list[Any]:
    return [values_of(index.get_level_values(at)) for at in range(index.nlevels)]


def _level_keys(index: Any, taken: Sequence[Any] = ()) -> list[Any]:
    names = Names(*map(str, taken))
    usual = ["index"] if index.nlevels == 1 else [f"level_{at}" for at in range(index.nlevels)]
    named = zip(index.names, usual, strict=True)
    return [names.unique(name if type(name) is str else other) for name, other in named]


def _note_of_index(index: Any) -> Header:
    pd = pandas()
    note: Header = {"names": [None if name is None else literal(name) for name in index.names]}
    if isinstance(index, pd.MultiIndex):
        note["multi"] = True
    elif isinstance(index, pd.RangeIndex):
        note["step"] = index.step
    elif isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq is not None:
        note["freq"] = dtypes.note_of_offset(index.freq)
    return note


def _index_from(note: Header, arrays: Sequence[Any]) -> Any:
    """A step or a freq is kept only if it still fits: rows may have been taken out."""
    pd = pandas()
    names = [from_literal(name) for name in note["names"]]
    levels = [index_over(array, name) for array, name in zip(arrays, names, strict=True)]
    if note.get("multi"):
        codes, distinct = zip(*map(_factorized, levels), strict=True)
        return pd.MultiIndex(distinct, codes, names=names)
    (index,) = levels
    if "step" in note:
        start = int(index[0]) if len(index) else 0
        steps = pd.RangeIndex(start, start + note["step"] * len(index), note["step"], name=names[0])
        return steps if steps.equals(index) else index
    if "freq" in note:
        freq = dtypes.offset_from(note["freq"])
        with suppress(ValueError):
            return type(index)(index, freq=freq)
    return index


def _factorized(level: Any) -> tuple[Any, Any]:
    try:
        codes, distinct = level.factorize(sort=True)
    except TypeError:  # labels without an order
        codes, distinct = level.factorize()
    return codes, distinct.astype(level.dtype)


def _note_of_labels(labels: Any) -> tuple[Header, list[Any]]:
    """Labels that can serve as keys are not repeated in the header."""
    keys = labels.tolist()
    if labels.is_unique and {*map(type, keys)} <= {str, int} and labels.nlevels == 1:
        values = values_of(labels)
        note = dtypes.note_of(values)
        if note.get("dtype") in ("object", "str", "string") or values.dtype == np.int64:
            return {"columns": _note_of_index(labels) | note}, keys
    names = Names()
    texts = ("_".join(map(str, key)) if type(key) is tuple else str(key) for key in keys)
    return {"labels": literal(labels)}, [names.unique(text) for text in texts]


def _labels_from(header: Header, keys: Sequence[Any]) -> Any:
    if "labels" in header:
        return from_literal(header["labels"])
    note = header["columns"]
    values = dtypes.restored(note, list(keys)) if "dtype" in note else np.array(keys, np.int64)
    return _index_from(note, [values])


def _split_scalar(value: Any) -> tuple[Header, dict[str, Any]]:
    pd = pandas()
    if value is pd.NA or value is pd.NaT:
        return {"type": "NA" if value is pd.NA else "NaT"}, {}
    header: Header = {"type": type(value).__name__}
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        zone = getattr(value, "tz", None)
        return header | ({"zone": name_of_zone(zone)} if zone else {}), {"value": value.to_numpy()}
    if isinstance(value, pd.Period):
        return header | {"freq": dtypes.note_of_offset(value.freq)}, {"ordinal": value.ordinal}
    if isinstance(value, pd.Interval):
        return header | {"closed": value.closed}, {"left": value.left, "right": value.right}
    raise unsupported(value)


def _join_scalar(header: Header, children: Sequence[Any]) -> Any:
    pd = pandas()
    match header["type"]:
        case "Timestamp":
            expect(isinstance(children[0], np.datetime64), "a Timestamp that is not a time")
            return timestamp(children[0], zone_named(header["zone"]) if "zone" in header else None)
        case "Timedelta":
            return pd.Timedelta(children[0])
        case "Period":
            return pd.Period(ordinal=children[0], freq=dtypes.offset_from(header["freq"]))
        case "Interval":
            return pd.Interval(*children, closed=header["closed"])
    return pd.NA if header["type"] == "NA" else pd.NaT
