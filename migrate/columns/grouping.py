"""A value's records, and how to gather them into that value again."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fixdata.migrate.columns import leaves, parts, tables
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.rebuild.numpy.mapped import rows_of

STREAM: Header = {"type": "stream"}
SINGLE: Header = {"type": "single"}  # a value without records, written as one


def grouping_of(value: Any) -> Header:
    if _is_table(value):
        split = _columns(value)
        keys = [parts.to_literal(key) for key in split.keys or ()]
        of_columns = [grouping_of(column) for column in split.children]
        return {"type": "columns", "of": split.header, "keys": keys, "columns": of_columns}
    if _has_rows(value):
        header = leaves.header_of(value)
        if header is None and value.ndim == 1:
            return {"type": "objects" if value.dtype.kind == "O" else "strings"}
        return {"type": "rows", "of": header, "dims": list(value.shape[1:])} if header else SINGLE
    if isinstance(value, list | deque | tuple | set | frozenset) and (split := parts.split(value)):
        return split.header
    return SINGLE


def records_of(value: Any) -> Iterator[Any]:
    kind = grouping_of(value)["type"]
    if kind == "columns":
        split = _columns(value)
        rows = zip(*map(records_of, split.children), strict=True)
        return (dict(zip(split.keys or (), row, strict=True)) for row in rows)
    if kind == "rows":
        return rows_of(np.asarray(value))
    return iter([value] if kind == "single" else value)


def gathered(grouping: Header, records: Iterable[Any], plain_tensors: bool) -> Any:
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


def _is_structured(value: Any) -> bool:
    return (
        _has_rows(value)
        and value.ndim == 1
        and bool(value.dtype.names)
        and not value.dtype.hasobject
    )


def _is_table(value: Any) -> bool:
    is_x_and_y = type(value) is tuple and len(value) > 1 and any(map(_has_rows, value))
    if not (
        isinstance(value, dict) or tables.is_frame(value) or _is_structured(value) or is_x_and_y
    ):
        return False
    split = _columns(value)
    if split is None or any(parts.to_literal(key) is None for key in split.keys or ()):
        return False
    are_columns = all(
        isinstance(column, list | deque)
        or (_has_rows(column) and grouping_of(column) is not SINGLE)
        for column in split.children
    )
    return are_columns and len({len(column) for column in split.children}) == 1


def _columns(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        names = list(value.dtype.names or ())
        header = leaves.header_of(value) or {}
        return parts.Parts(header, names, [np.asarray(value[name]) for name in names])
    split = parts.split(value)
    return split._replace(keys=range(len(value))) if split and type(value) is tuple else split
