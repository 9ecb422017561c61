"""Restores a DataFrame exactly from the table that Arrow made of it.

Arrow's own pandas metadata is for other readers: it forgets too much, and is not read here.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from fixdata.migrate.columns import leaves
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.columns.pandas import dtypes
from fixdata.migrate.columns.pandas.values import assembled, layout_of
from fixdata.migrate.columns.parts import from_literal
from fixdata.migrate.rebuild.context import UnsupportedError, expect
from fixdata.migrate.rebuild.optional import pandas


def notes_for_parquet(frame: Any) -> Header:
    """The JSON that `from_parquet` needs. It is empty for a frame that it cannot describe."""
    try:
        header, keys, arrays = layout_of(frame)
        notes = header | {"keys": keys}
        if isinstance(frame.index, pandas().RangeIndex):  # Arrow writes no column for it
            notes["range"] = [frame.index.start, frame.index.stop, frame.index.step]
            arrays = arrays[len(arrays) - frame.shape[1] :]
        return notes | {"stored": [_note(array) for array in arrays]}
    except UnsupportedError:
        return {}


def _note(values: Any) -> Header:
    pd = pandas()
    if isinstance(values.dtype, pd.ArrowDtype):
        return {"dtype": "arrow"}
    note = dtypes.note_of(values)
    if note.get("dtype") in (None, "datetimetz", "period", "interval"):
        return note | {"numpy": dtypes.plain(note, values).dtype.str}
    if note["dtype"] == "object":
        cells = {cell.dtype.str for cell in values.tolist() if type(cell) is np.ndarray}
        return note | ({"cells": cells.pop()} if len(cells) == 1 else {})
    return note


def from_parquet(read_column: Callable[[int], Any], count: int, notes: Header) -> Any:
    """Builds the frame from the file's `count` columns, reading one of them at a time."""
    expect(notes["type"] == "DataFrame", "it is not a DataFrame")
    order, index = list(range(count)), None
    name, *others = notes.get("index", {"names": [None]})["names"]
    if "range" in notes:
        index = pandas().RangeIndex(*notes["range"], name=from_literal(name))
    else:  # Arrow puts the levels last
        first = len(order) - 1 - len(others)
        order = order[first:] + order[:first]
    arrays = [
        _restored(note, read_column(at)) for note, at in zip(notes["stored"], order, strict=True)
    ]
    return assembled(notes, notes["keys"], arrays, index)


def _restored(note: Header, column: Any) -> Any:
    if note.get("dtype") == "arrow":
        return pandas().arrays.ArrowExtensionArray(column)
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array([one.storage for one in column.chunks], column.type.storage_type)
    if note.get("dtype") == "category":
        return dtypes.categorical(note, column.to_pylist(), may_be_codes=False)
    if note.get("dtype") in ("str", "string"):
        return dtypes.restored(note, []).dtype.__from_arrow__(column)
    if "numpy" in note:
        return dtypes.restored(note, _numbers(note, column))
    values = column.to_pylist()
    if "cells" in note:
        dtype = leaves.dtype_of({"dtype": note["cells"]})
        values = [np.array(value, dtype) if type(value) is list else value for value in values]
    return dtypes.restored(note, values)


def _numbers(note: Header, column: Any) -> Any:
    dtype = leaves.dtype_of({"dtype": note["numpy"]})
    expect(dtype.kind in "biufmM", "a column is not of numbers or times")
    if note.get("dtype") == "interval":
        return np.stack([end.to_numpy() for end in column.flatten()], axis=1).astype(dtype)
    if note.get("dtype") == "period":
        column = column.fill_null(np.iinfo(np.int64).min)  # NaT
    return np.array(column.to_numpy(), dtype)
