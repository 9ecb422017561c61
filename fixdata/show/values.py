"""What to say about one value, and what its parts are. Never `repr`: a value may be a bomb."""

from __future__ import annotations

import datetime
import decimal
import fractions
import pathlib
import types
import uuid
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from fixdata.core.words import counted, shortened
from fixdata.formats.pickles.values import Global, PersistentId, Placeholder
from fixdata.migrate.columns import tables
from fixdata.migrate.rebuild.numpy.arrays import SMALL_FLOATS
from fixdata.migrate.rebuild.tensors import Tensor
from fixdata.show.stored import FirstRecords, StoredArray

SEQUENCES = (list, tuple, deque, set, frozenset)
_LONGEST_TEXT = 48
_MOST_BITS = 128
_PRINTABLE = (
    type(None),
    bool,
    datetime.date,
    datetime.time,
    datetime.timedelta,
    datetime.tzinfo,
    decimal.Decimal,
    pathlib.PurePath,
    uuid.UUID,
    np.bool_,
    np.integer,
    np.datetime64,
)


@dataclass(frozen=True)
class Look:
    kind: str  # with its shape or length
    values: str = ""  # the first few, on the same line
    parts: Iterable[tuple[Any, Any]] = ()  # keys and values; lazy, since only a few are shown
    count: int | None = 0  # of the parts; None if unknown
    is_named: bool = False  # its parts have names, not positions


def is_sparse(value: Any) -> bool:
    return type(value).__module__.startswith("scipy.sparse") and hasattr(value, "nnz")


def is_column(value: Any) -> bool:
    """A pandas Series, Index or array."""
    is_pandas = type(value).__module__.startswith("pandas")
    return is_pandas and getattr(value, "ndim", 0) == 1 and hasattr(value, "dtype")


def scalar_text(value: Any) -> str | None:
    """None for a value that has parts."""
    if isinstance(value, str | bytes | bytearray):
        start = value[:_LONGEST_TEXT]
        text = repr(str(start)) if isinstance(start, str) else repr(bytes(start[:24]))
        is_whole = len(value) <= (_LONGEST_TEXT if isinstance(value, str) else 24)
        noun = "character" if isinstance(value, str) else "byte"
        return text if is_whole else f"{text}... ({counted(len(value), noun)})"
    if isinstance(value, _PRINTABLE):
        return shortened(str(value))
    if isinstance(value, int):
        bits = value.bit_length()
        return str(value) if bits <= _MOST_BITS else f"an int of {bits:,} bits"
    if isinstance(value, float | complex | np.inexact):
        text = f"{value:.6g}"
        return f"{text}.0" if text.lstrip("-").isdecimal() else text
    if isinstance(value, np.generic) and not value.dtype.names:
        return scalar_text(float(value) if value.dtype.name in SMALL_FLOATS else value.item())
    if isinstance(value, fractions.Fraction):
        return f"{scalar_text(value.numerator)}/{scalar_text(value.denominator)}"
    if isinstance(value, range | slice):
        ends = (scalar_text(end) if type(end) is not slice else None for end in _ends(value))
        return f"{type(value).__name__}({', '.join(end or '...' for end in ends)})"
    if isinstance(value, Global):
        return f"class or function {shortened(value.name)}"
    if type(value).__name__ in ("NAType", "MaskedConstant"):
        return str(value)
    return None


def _ends(value: range | slice) -> tuple[Any, Any, Any]:
    return value.start, value.stop, value.step


def key_label(key: Any) -> str:
    """As --select spells it, where it can."""
    if isinstance(key, bytes):
        key = key[:400].decode("utf-8", "backslashreplace")
    if isinstance(key, str):
        return shortened(key, 100) or "''"
    if isinstance(key, tuple):
        return f"({_in_a_line(key[:4], len(key))})"
    return scalar_text(key) or type(key).__name__


def _in_a_line(first: Iterable[Any], total: int) -> str:
    texts = [scalar_text(value) or f"<{type(value).__name__}>" for value in first]
    return ", ".join([*texts, "..."] if total > len(texts) else texts)


def look_at(value: Any, most: int, is_root: bool = False) -> Look:
    """`most` is the number of first values. The root gives a line to each row or item."""
    if isinstance(value, Look):
        return value
    if isinstance(value, np.ndarray | StoredArray):
        return _of_array(value, most, is_root)
    if isinstance(value, FirstRecords):
        kind = "records" if value.total is None else counted(value.total, "record")
        return Look(kind, "", enumerate(value.records), value.total)
    if tables.is_frame(value):
        columns = ((name, value.iloc[:, at]) for at, name in enumerate(value.columns))
        return Look(f"DataFrame {value.shape}", "", columns, value.shape[1], True)
    if is_column(value):
        kind = f"{shortened(str(value.dtype), 40)} {type(value).__name__} {value.shape}"
        return Look(kind, _in_a_line(value.take(range(min(most, len(value)))), len(value)))
    if is_sparse(value):
        kind = f"{value.dtype.name} {type(value).__name__} {tuple(map(int, value.shape))}"
        return Look(f"{kind}, {counted(value.nnz, 'stored value')}")
    if isinstance(value, dict):
        return _of_fields(f"{type(value).__name__} of {len(value):,}", value)
    if isinstance(value, SEQUENCES):
        kind, first = f"{type(value).__name__} of {len(value):,}", list(islice(value, most))
        if not is_root and all(map(_is_short, first)):
            return Look(kind, _in_a_line(first, len(value)))
        return Look(kind, "", enumerate(value), len(value))
    if isinstance(value, Placeholder):
        return _of_object(value)
    if isinstance(value, types.SimpleNamespace):
        return _of_fields("SimpleNamespace", vars(value))
    if isinstance(value, np.void) and value.dtype.names:
        return _of_fields("row", {name: value[name] for name in value.dtype.names})
    if isinstance(value, PersistentId):
        return _of_fields("reference to data outside the file", {"key": value.key})
    return Look(type(value).__name__)


def _is_short(value: Any) -> bool:
    return len(scalar_text(value) or " " * 99) < 30


def _of_fields(kind: str, fields: dict[Any, Any]) -> Look:
    return Look(kind, "", fields.items(), len(fields), True)


def _of_object(value: Placeholder) -> Look:
    has_attributes = type(value.state) is dict
    attributes = value.state if has_attributes else {}
    # Protocols 0 and 1 pass the class itself to a helper.
    is_old_style = value.made_from is not None and value.made_from is not value.factory
    args = tuple(arg for arg in value.args[2:] if arg is not None) if is_old_style else value.args
    held = {"(arguments)": args, "(keywords)": value.kwargs, "(items)": value.items}
    others: dict[str, Any] = {name: part for name, part in held.items() if part}
    if value.state is not None and not has_attributes:
        others["(state)"] = value.state
    count = len(attributes) + len(value.entries) + len(others)
    parts = chain(attributes.items(), value.entries, others.items())
    return Look(f"{shortened(value.name)} (not loaded)", "", parts, count, True)


def _of_array(array: Any, most: int, is_root: bool) -> Look:
    dtype, shape = array.dtype, array.shape
    name = "structured" if dtype.names else {"U": "str", "T": "str", "S": "bytes"}.get(dtype.kind)
    noun = "tensor" if isinstance(array, Tensor) else "array"
    noun = "masked array" if np.ma.isMaskedArray(array) else noun
    kind = f"{name or dtype.name} {noun} {shape}"
    array = np.asarray(array) if isinstance(array, np.matrix) else array
    if is_root and len(shape) > 1 and array.size:
        return Look(kind, "", ((row, array[row]) for row in range(shape[0])), shape[0])
    if isinstance(array, StoredArray):
        first = array.first_values(most)
    else:
        first = array.flat[:most] if len(shape) <= 32 else array.ravel()[:most]
    if dtype.names:
        fields = ((name, _field(array, first, name)) for name in dtype.names)
        return Look(kind, "", fields, len(dtype.names), True)
    if dtype.kind == "O" and not all(map(_is_short, first)):
        return Look(kind, "", enumerate(array.ravel()), array.size)
    return Look(kind, _in_a_line(first, array.size))


def _field(array: Any, first: Any, name: str) -> Any:
    if not isinstance(array, StoredArray):
        return array[name]
    column = first[name]
    kind = f"{column.dtype.name} array {(*array.shape, *column.shape[1:])}"
    return Look(kind, _in_a_line(column.flat[: len(first)], array.size))
