"""Describes one value and lists its parts. It avoids `repr`, whose text can be of any size."""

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
from fixdata.migrate.readers.lazy_array import LazyArray
from fixdata.migrate.rebuild.numpy.arrays import SMALL_FLOATS
from fixdata.migrate.rebuild.tensors import Tensor
from fixdata.show.read import FirstRecords

_SEQUENCES = (list, tuple, deque, set, frozenset)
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
class Description:
    kind: str  # the type with its shape or length, such as `float32 array (3, 16)`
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
    """A short text for a single value, such as `1.5` or `'abc'`. None for a value with parts."""
    if isinstance(value, str | bytes | bytearray):
        most, noun = (_LONGEST_TEXT, "character") if isinstance(value, str) else (24, "byte")
        text = repr(str(value[:most]) if isinstance(value, str) else bytes(value[:most]))
        return text if len(value) <= most else f"{text}... ({counted(len(value), noun)})"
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
        bounds = value.start, value.stop, value.step
        ends = (scalar_text(end) if type(end) is not slice else None for end in bounds)
        return f"{type(value).__name__}({', '.join(end or '...' for end in ends)})"
    if isinstance(value, Global):
        return f"class or function {shortened(value.name)}"
    if type(value).__name__ in ("NAType", "MaskedConstant"):
        return str(value)
    return None


def key_label(key: Any) -> str:
    """The text for a key or an index, spelt as --select takes it where that is possible."""
    if isinstance(key, bytes):
        key = key[:400].decode("utf-8", "backslashreplace")
    if isinstance(key, str):
        return shortened(key, 100) or "''"
    if isinstance(key, tuple):
        return f"({_joined(key[:4], len(key))})"
    return scalar_text(key) or type(key).__name__


def _joined(first: Iterable[Any], total: int) -> str:
    texts = [scalar_text(value) or f"<{type(value).__name__}>" for value in first]
    return ", ".join([*texts, "..."] if total > len(texts) else texts)


def describe(value: Any, most: int, is_root: bool = False) -> Description:
    """Quotes at most `most` values. The root's rows or items become parts, with a line each."""
    if isinstance(value, Description):
        return value
    if isinstance(value, np.ndarray | LazyArray):
        return _describe_array(value, most, is_root)
    if isinstance(value, FirstRecords):
        kind = "records" if value.total is None else counted(value.total, "record")
        return Description(kind, "", enumerate(value.records), value.total)
    if tables.is_frame(value):
        columns = ((name, value.iloc[:, at]) for at, name in enumerate(value.columns))
        return Description(f"DataFrame {value.shape}", "", columns, value.shape[1], True)
    if is_column(value):
        kind = f"{shortened(str(value.dtype), 40)} {type(value).__name__} {value.shape}"
        return Description(kind, _joined(value.take(range(min(most, len(value)))), len(value)))
    if is_sparse(value):
        kind = f"{value.dtype.name} {type(value).__name__} {tuple(map(int, value.shape))}"
        return Description(f"{kind}, {counted(value.nnz, 'stored value')}")
    if isinstance(value, dict):
        return _describe_fields(f"{type(value).__name__} of {len(value):,}", value)
    if isinstance(value, _SEQUENCES):
        kind, first = f"{type(value).__name__} of {len(value):,}", list(islice(value, most))
        if not is_root and all(map(_is_short, first)):
            return Description(kind, _joined(first, len(value)))
        return Description(kind, "", enumerate(value), len(value))
    if isinstance(value, Placeholder):
        return _describe_object(value)
    if isinstance(value, types.SimpleNamespace):
        return _describe_fields("SimpleNamespace", vars(value))
    if isinstance(value, np.void) and value.dtype.names:
        return _describe_fields("row", {name: value[name] for name in value.dtype.names})
    if isinstance(value, PersistentId):
        return _describe_fields("reference to data outside the file", {"key": value.key})
    return Description(type(value).__name__)


def _is_short(value: Any) -> bool:
    return len(scalar_text(value) or " " * 99) < 30


def _describe_fields(kind: str, fields: dict[Any, Any]) -> Description:
    return Description(kind, "", fields.items(), len(fields), True)


def _describe_object(value: Placeholder) -> Description:
    has_attributes = type(value.state) is dict
    attributes = value.state if has_attributes else {}
    # Protocols 0 and 1 pass the class itself to a helper.
    is_old_style = value.made_from is not None and value.made_from is not value.factory
    args = tuple(arg for arg in value.args[2:] if arg is not None) if is_old_style else value.args
    held: dict[str, Any] = {"(arguments)": args, "(keywords)": value.kwargs, "(items)": value.items}
    held["(then)"] = value.follow_ups
    others: dict[str, Any] = {name: part for name, part in held.items() if part}
    if value.state is not None and not has_attributes:
        others["(state)"] = value.state
    count = len(attributes) + len(value.entries) + len(others)
    parts = chain(attributes.items(), value.entries, others.items())
    return Description(f"{shortened(value.name)} (not loaded)", "", parts, count, True)


def _describe_array(array: Any, most: int, is_root: bool) -> Description:
    dtype, shape = array.dtype, array.shape
    name = "structured" if dtype.names else {"U": "str", "T": "str", "S": "bytes"}.get(dtype.kind)
    noun = "tensor" if isinstance(array, Tensor) else "array"
    noun = "masked array" if np.ma.isMaskedArray(array) else noun
    kind = f"{name or dtype.name} {noun} {shape}"
    array = np.asarray(array) if isinstance(array, np.matrix) else array
    if is_root and len(shape) > 1 and array.size:
        return Description(kind, "", ((row, array[row]) for row in range(shape[0])), shape[0])
    if isinstance(array, LazyArray):
        first = array.first_values(most)
    else:
        first = array.flat[:most] if len(shape) <= 32 else array.ravel()[:most]
    if dtype.names:
        fields = ((name, _field(array, first, name)) for name in dtype.names)
        return Description(kind, "", fields, len(dtype.names), True)
    if dtype.kind == "O" and not all(map(_is_short, first)):
        return Description(kind, "", enumerate(array.ravel()), array.size)
    return Description(kind, _joined(first, array.size))


def _field(array: Any, first: Any, name: str) -> Any:
    if not isinstance(array, LazyArray):
        return array[name]
    column = first[name]
    kind = f"{column.dtype.name} array {(*array.shape, *column.shape[1:])}"
    return Description(kind, _joined(column.flat[: len(first)], array.size))
