"""Divides a value into records, and gathers records into that value again.

A grouping is the JSON that says how. The records of a list are its items, and those of an array are
its rows. A table such as {"x": [1, 2], "y": [3, 4]} has the records {"x": 1, "y": 3} and so on.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fixdata.migrate.columns import leaves, parts, tables
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.rebuild.mapped import rows_of

STREAM: Header = {"type": "stream"}  # pickles that follow one another in a file
SINGLE: Header = {"type": "single"}  # a value without records, written as one


def grouping_of(value: Any) -> Header:
    if table := _as_table(value):
        keys = [parts.to_literal(key) for key in table.keys or ()]
        of_columns = [grouping_of(column) for column in table.children]
        return {"type": "columns", "of": table.header, "keys": keys, "columns": of_columns}
    if _has_rows(value):
        header = leaves.header_of(value)
        if header is None and value.ndim == 1:
            return {"type": "objects" if value.dtype.kind == "O" else "strings"}
        return {"type": "rows", "of": header, "dims": list(value.shape[1:])} if header else SINGLE
    if isinstance(value, list | deque | tuple | set | frozenset) and (split := parts.split(value)):
        return split.header
    return SINGLE


def records_of(value: Any) -> Iterator[Any]:
    if table := _as_table(value):
        rows = zip(*map(records_of, table.children), strict=True)
        return (dict(zip(table.keys or (), row, strict=True)) for row in rows)
    kind = grouping_of(value)["type"]
    if kind == "rows":
        return rows_of(np.asarray(value))
    return iter([value] if kind == "single" else value)


def gathered(grouping: Header, records: Iterable[Any], plain_tensors: bool) -> Any:
    """The value that has this grouping and these records."""
    rows, kind = list(records), grouping["type"]
    if kind == "single":
        (only,) = rows
        return only
    if kind == "rows" and any(row is None for row in rows):
        return rows  # --allow-lossy left them out, and in an array they would become NaN
    if kind == "rows":
        dtype = leaves.dtype_of(grouping["of"])
        array = np.array(rows, dtype).reshape(len(rows), *grouping["dims"])
        return leaves.in_class(grouping["of"], array, plain_tensors)
    if kind != "columns":
        return rows if kind == "stream" else parts.join(grouping, None, rows)
    keys = [parts.from_literal(key) for key in grouping["keys"]]
    columns = [
        gathered(column, (row[key] for row in rows), plain_tensors)
        for key, column in zip(keys, grouping["columns"], strict=True)
    ]
    if grouping["of"]["type"] != "array":
        return parts.join(grouping["of"], keys, columns)
    if any(type(column) is list for column in columns):
        return dict(zip(keys, columns, strict=True))
    array = np.zeros(len(rows), leaves.dtype_of(grouping["of"]))
    for key, column in zip(keys, columns, strict=True):
        array[key] = column
    return leaves.in_class(grouping["of"], array, plain_tensors)


def is_plain_table(value: Any) -> bool:
    """An array of numbers, or a dict or tuple of them: equal rows always gather into it again."""
    columns = value.values() if type(value) is dict else value if type(value) is tuple else [value]
    return all(type(one) is np.ndarray and one.dtype.kind in "biuf" for one in columns)


def _has_rows(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0 and not np.ma.isMaskedArray(value)


def _as_table(value: Any) -> parts.Parts | None:
    """The columns of a structured array, (x, y) tuple, dict or DataFrame, if of one length."""
    table = None
    if _has_rows(value) and value.ndim == 1 and (header := leaves.header_of(value)):
        names = value.dtype.names or ()
        table = parts.Parts(header, names, [np.asarray(value[name]) for name in names])
    elif type(value) is tuple and len(value) > 1 and any(map(_has_rows, value)):
        table = parts.Parts(parts.PLAIN_HEADERS[tuple], range(len(value)), value)
    elif isinstance(value, dict) or tables.is_frame(value):
        table = parts.split(value)
    if table is None or any(parts.to_literal(key) is None for key in table.keys or ()):
        return None
    are_columns = all(
        isinstance(column, list | deque)
        or (_has_rows(column) and grouping_of(column) is not SINGLE)
        for column in table.children
    )
    return table if are_columns and len(set(map(len, table.children))) == 1 else None
