"""Finds the numbers in a value that can be drawn."""

import math
import types
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from fixdata.core.words import child_path
from fixdata.formats.pickles.values import Placeholder
from fixdata.migrate.columns import tables
from fixdata.migrate.readers.lazy_array import LazyArray
from fixdata.migrate.rebuild.numpy.arrays import SMALL_FLOATS, Array
from fixdata.show.read import FirstRecords
from fixdata.show.values import is_column, is_sparse, key_label

MOST_RECORDS = 10_000
MOST_IMAGES = 64
_MOST_PANELS = 6
_MOST_NUMBERS = 1 << 22
_MOST_FIELDS = 100
_MOST_VISITS = 2000
_SPARSE_SIDE = 2000
_NUMBERS = (int, float, np.number, np.bool_)
_LISTS = (list, tuple, deque)


@dataclass(frozen=True)
class Panel:
    """One chart of the picture."""

    path: str
    numbers: Array
    shape: str  # of the whole value
    part: str = ""  # set if `numbers` is only some of it, such as "the first 100 rows"


def panels_of(value: Any, path: str) -> list[Panel]:
    """One panel if the value is numeric, or else one for each of its first numeric parts."""
    panels: list[Panel] = []
    waiting = deque([(path, value)])
    seen: dict[int, Any] = {}  # holds each value, so that its id is not reused
    for _ in range(_MOST_VISITS):
        if not waiting or len(panels) == _MOST_PANELS:
            break
        place, part = waiting.popleft()
        if id(part) in seen:
            continue
        seen[id(part)] = part
        if panel := _panel(part, place):
            panels.append(panel)
        elif len(waiting) < _MOST_VISITS:
            named = islice(_parts(part), _MOST_FIELDS)
            waiting.extend((child_path(place, key_label(key)), one) for key, one in named)
    return panels


def _is_numeric(dtype: Any) -> bool:
    return dtype.kind in "biufc" or dtype.name in SMALL_FLOATS


def _panel(value: Any, path: str) -> Panel | None:
    if is_sparse(value):
        return _sparse_panel(value, path)
    if is_column(value) and value.dtype.kind in "biuf":
        value = value.to_numpy(float, na_value=np.nan)
    if isinstance(value, _LISTS):
        value = FirstRecords(list(islice(value, _MOST_NUMBERS)), len(value))
    if isinstance(value, FirstRecords):
        numbers = _stacked(value.records)
        if numbers is None or numbers.size < 2:
            return None
        return _rows_panel(path, numbers, value.total)
    if not isinstance(value, np.ndarray | LazyArray) or not _is_numeric(value.dtype):
        return None
    if value.size < 2:
        return None
    total = value.shape[0]
    rows = max(1, _MOST_NUMBERS // (value.size // total))
    numbers = value.loaded(rows) if isinstance(value, LazyArray) else value[:rows]
    return _rows_panel(path, numbers, total)


def _rows_panel(path: str, numbers: Array, total: int | None) -> Panel:
    if total == len(numbers):
        return Panel(path, numbers, str(numbers.shape))
    shape = f"({', '.join(map(str, ['?' if total is None else total, *numbers.shape[1:]]))})"
    return Panel(path, numbers, shape, f"the first {len(numbers):,} rows")


def _sparse_panel(matrix: Any, path: str) -> Panel | None:
    if matrix.ndim != 2 or 0 in matrix.shape:
        return None
    cells = matrix.tocoo()
    corner = np.zeros([min(size, _SPARSE_SIDE) for size in matrix.shape], matrix.dtype)
    inside = (cells.row < _SPARSE_SIDE) & (cells.col < _SPARSE_SIDE)
    np.add.at(corner, (cells.row[inside], cells.col[inside]), cells.data[inside])
    part = "" if corner.shape == matrix.shape else f"the top left {corner.shape}"
    return Panel(path, corner, str(tuple(map(int, matrix.shape))), part)


def _shape_of(item: Any) -> tuple[int, ...] | None:
    """The shape of a number, an array of numbers or a flat list of them. Otherwise None."""
    if isinstance(item, np.ndarray | np.generic):
        return item.shape if _is_numeric(item.dtype) else None
    if isinstance(item, _LISTS):
        return (len(item),) if all(isinstance(one, _NUMBERS) for one in item) else None
    return () if isinstance(item, _NUMBERS) else None


def _stacked(items: list[Any]) -> Array | None:
    shape = _shape_of(items[0]) if items else None
    if shape is None or 0 in shape:
        return None
    items = items[: max(1, _MOST_NUMBERS // math.prod(shape))]
    if any(_shape_of(item) != shape for item in items):
        return None
    numbers = np.array(items)
    return numbers if _is_numeric(numbers.dtype) else None


def _fields(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, Placeholder):
        return value.state if type(value.state) is dict else dict(enumerate(value.args))
    if isinstance(value, types.SimpleNamespace):
        return vars(value)
    return value if isinstance(value, dict) else None


def _parts(value: Any) -> Iterator[tuple[Any, Any]]:
    """The keys and values inside a value. A list of records gives a column for each field."""
    if isinstance(value, LazyArray) and value.dtype.names:
        value = value.loaded(MOST_RECORDS)
    if isinstance(value, np.ndarray):
        if value.dtype.kind != "O":
            yield from ((name, value[name]) for name in value.dtype.names or ())
            return
        value = value.ravel()[:MOST_RECORDS].tolist()
    if isinstance(value, _LISTS):
        value = FirstRecords(list(islice(value, MOST_RECORDS)), len(value))
    if tables.is_frame(value):
        yield from ((name, value.iloc[:, at]) for at, name in enumerate(value.columns))
    elif not isinstance(value, FirstRecords):
        yield from (_fields(value) or {}).items()
    elif value.records and (first := _fields(value.records[0])):
        rows = [_fields(record) or {} for record in value.records]
        for key in first:
            yield key, FirstRecords([row.get(key, math.nan) for row in rows], value.total)
    else:
        yield from enumerate(value.records)
