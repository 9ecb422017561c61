"""Converts one pandas column to plain values and a note, and back.

The note is JSON that describes a dtype which numpy lacks. An Int32 column becomes a list such as
[1, None, 3], with the note {"dtype": "Int32"}.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from fixdata.core.limits import check_expansion
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.columns.parts import from_literal, to_literal
from fixdata.migrate.rebuild.context import UnsupportedError, expect
from fixdata.migrate.rebuild.numpy.arrays import Array, object_array
from fixdata.migrate.rebuild.optional import pandas, unsupported
from fixdata.migrate.rebuild.pandas import arrow, columns
from fixdata.migrate.rebuild.pandas.offsets import PARAMETERS, offset_named
from fixdata.migrate.rebuild.pandas.zones import name_of_zone, zone_named

_NULLABLE = {"boolean": "bool", "Float32": "float32", "Float64": "float64"} | {
    f"{kind}{bits}": f"{kind.lower()}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)
}


def literal(value: Any) -> Any:
    """As `to_literal`, but raises for a value that JSON cannot hold."""
    found = to_literal(value)
    if found is None:
        raise unsupported(value)
    return found


def note_of_offset(offset: Any) -> Header:
    """By class, because the codes such as `M` and `ME` change between versions of pandas."""
    name = type(offset).__name__
    if name not in PARAMETERS:
        raise unsupported(offset)
    given = {"n": offset.n, "normalize": offset.normalize or None} | offset.kwds
    used = {key: part for key, part in given.items() if part is not None and key != "calendar"}
    return {"class": name} | {key: literal(part) for key, part in used.items()}


def offset_from(note: Header) -> Any:
    return offset_named(note["class"], {key: from_literal(part) for key, part in note.items()})


def values_of(holder: Any) -> Any:
    """The numpy or extension array of a Series or a flat index."""
    if isinstance(holder, pandas().RangeIndex):
        check_expansion(0, 8 * len(holder), "Writing out a RangeIndex")
    return columns.array_in(holder)


def note_of(values: Any) -> Header:
    """The note for a column. It is empty for an array that numpy describes fully."""
    pd, dtype = pandas(), values.dtype
    if isinstance(dtype, np.dtype):
        return _note_of_objects(values) if dtype.kind == "O" else {}
    if dtype.name in _NULLABLE:
        return {"dtype": dtype.name}
    if isinstance(dtype, pd.StringDtype):
        name = "string" if dtype.na_value is pd.NA else "str"
        return {"dtype": name, "storage": dtype.storage.removesuffix("_numpy")}
    if isinstance(dtype, pd.CategoricalDtype):
        categories = literal(dtype.categories)
        return {"dtype": "category", "categories": categories, "ordered": bool(dtype.ordered)}
    if isinstance(dtype, pd.DatetimeTZDtype):
        return {"dtype": "datetimetz", "zone": name_of_zone(dtype.tz)}
    if isinstance(dtype, pd.PeriodDtype):
        return {"dtype": "period", "freq": note_of_offset(dtype.freq)}
    if isinstance(dtype, pd.IntervalDtype) and isinstance(dtype.subtype, np.dtype):
        return {"dtype": "interval", "closed": dtype.closed}
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind in "biufUS":
        return {"dtype": "arrow", "alias": str(arrow.type_named(str(dtype.pyarrow_dtype)))}
    raise UnsupportedError(f"the dtype {dtype}")


def _note_of_objects(values: Array) -> Header:
    """pandas marks a gap among text with NaN, where every target wants a null."""
    items = values.tolist()
    kinds = set(map(type, items))
    has_nan_gaps = (
        float in kinds
        and len(kinds) > 1
        and type(None) not in kinds
        and all(item != item for item in items if type(item) is float)
    )
    return {"dtype": "object"} | ({"missing": "nan"} if has_nan_gaps else {})


def _are_stored_by_value(categories: Any) -> bool:
    """Whether rows hold the categories themselves. Others, such as intervals, go by position."""
    return categories.inferred_type in ("string", "integer", "floating", "boolean", "bytes")


def plain(note: Header, values: Any) -> Any:
    """A numpy array, or a list with None for what is missing."""
    match note.get("dtype"):
        case None:
            return np.asarray(values)
        case "object" if "missing" in note:
            return [None if type(item) is float else item for item in values.tolist()]
        case "object":
            return values.tolist()
        case "category" if _are_stored_by_value(values.categories):
            return object_array([*values.categories.tolist(), None])[values.codes].tolist()
        case "category":
            return np.asarray(values.codes)
        case "datetimetz":
            return np.asarray(values.tz_convert(None))
        case "period":
            return np.asarray(values.view("i8"))
        case "interval":
            return np.stack([values.left, values.right], axis=1)
    return values.to_numpy(object, na_value=None).tolist()


def categorical(note: Header, values: Any, may_be_codes: bool = True) -> Any:
    pd, categories = pandas(), from_literal(note["categories"])
    expect(isinstance(categories, pd.Index), "categories that are not an index")
    if may_be_codes and not _are_stored_by_value(categories):
        codes = columns.codes_into(np.asarray(values), len(categories))
    else:
        codes = categories.astype(object).get_indexer(columns.index_over(object_array(values)))
        is_known = (code >= 0 or value is None for code, value in zip(codes, values, strict=True))
        expect(all(is_known), "a value that is not one of its column's categories")
    return pd.Categorical.from_codes(codes, categories, bool(note["ordered"]))


def restored(note: Header, values: Any) -> Any:
    """The reverse of `plain`."""
    pd, name = pandas(), note.get("dtype")
    if name in _NULLABLE:
        data = np.array([0 if value is None else value for value in values], _NULLABLE[name])
        return columns.masked(data, np.array([value is None for value in values], bool))
    match name:
        case None:
            expect(isinstance(values, np.ndarray) and values.ndim == 1, "a column is not an array")
            return values
        case "object" if "missing" in note:
            return object_array([np.nan if value is None else value for value in values])
        case "object":
            return object_array(values)
        case "str" | "string":
            return pd.array(
                object_array(values), columns.string_dtype(note["storage"], name == "str")
            )
        case "category":
            return categorical(note, values)
        case "datetimetz":
            return columns.times(values, zone_named(note["zone"]))
        case "period":
            return columns.periods(values, pd.PeriodDtype(offset_from(note["freq"])))
        case "interval":
            return pd.arrays.IntervalArray.from_arrays(values[:, 0], values[:, 1], note["closed"])
        case "arrow":
            return pd.arrays.ArrowExtensionArray(pa.array(values, arrow.type_named(note["alias"])))
    raise ValueError(f"unknown dtype {name}")
