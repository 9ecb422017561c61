"""Leaves are the values without parts: numbers, text, arrays, and types that are written as text.

A header is the JSON that names a value's type, such as {"type": "array", "dtype": "<f4"}.
"""

from __future__ import annotations

import datetime
import decimal
import fractions
import pathlib
import uuid
from ast import literal_eval
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from fixdata.migrate.rebuild import times
from fixdata.migrate.rebuild.context import expect
from fixdata.migrate.rebuild.numpy.arrays import SMALL_FLOATS, Array, dtype_named
from fixdata.migrate.rebuild.tensors import Tensor, tensor

Header = dict[str, Any]
NONE: Header = {"type": "none"}


def _parse_timedelta(text: str) -> datetime.timedelta:
    return datetime.timedelta(microseconds=int(text.removesuffix("us")))


def _parse_fraction(text: str) -> fractions.Fraction:
    return fractions.Fraction(*map(int, text.split("/", 1)))


# By name: the class, how to write a value, and how to read it.
AS_TEXT: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "datetime": (datetime.datetime, times.to_text, partial(times.from_text, datetime.datetime)),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, times.to_text, partial(times.from_text, datetime.time)),
    "timedelta": (
        datetime.timedelta,
        lambda value: f"{value // datetime.timedelta(microseconds=1)}us",
        _parse_timedelta,
    ),
    "Decimal": (decimal.Decimal, str, decimal.Decimal),
    "Fraction": (fractions.Fraction, str, _parse_fraction),
    "UUID": (uuid.UUID, str, uuid.UUID),
    "Path": (type(pathlib.Path()), str, pathlib.Path),
    "PurePosixPath": (pathlib.PurePosixPath, str, pathlib.PurePosixPath),
    "PureWindowsPath": (pathlib.PureWindowsPath, str, pathlib.PureWindowsPath),
    "np.str": (np.str_, str, np.str_),
}
NUMBERS: dict[str, Any] = {"bool": bool, "int": int, "float": float, "complex": complex}
NUMBER_DTYPES = {"bool": "?", "int": "i8", "float": "f8", "complex": "c16"}
BINARIES: dict[str, Any] = {"bytes": bytes, "bytearray": bytearray, "np.bytes": np.bytes_}
_HEADERS: dict[type, Header] = {
    type(None): NONE,
    str: {"type": "str"},
    **{kind: {"type": name} for name, kind in (NUMBERS | BINARIES).items()},
    **{entry[0]: {"type": name} for name, entry in AS_TEXT.items()},
}
_ARRAY_CLASSES: dict[str, Any] = {"matrix": np.matrix, "recarray": np.recarray}


def to_text(header: Header, value: Any) -> str:
    return AS_TEXT[header["type"]][1](value) if header["type"] in AS_TEXT else str(value)


def from_text(header: Header, text: str) -> Any:
    return AS_TEXT[header["type"]][2](text) if header["type"] in AS_TEXT else text


def header_of(value: Any) -> Header | None:
    """None for a value that is not a leaf. Headers are shared, so never change one."""
    kind: type = type(value)
    if header := _HEADERS.get(kind):
        return header
    is_array = kind in (np.ndarray, Tensor, np.matrix, np.recarray, np.memmap)
    if not (is_array or isinstance(value, np.generic)) or value.dtype.hasobject:
        return None
    return _numpy_header(kind, value.dtype, is_array, value.origin if kind is Tensor else None)


@cache
def _numpy_header(kind: type, dtype: np.dtype[Any], is_array: bool, origin: str | None) -> Header:
    text = repr(np.lib.format.dtype_to_descr(dtype)) if dtype.names else dtype.str
    header = {
        "type": "array" if is_array else "scalar",
        "dtype": dtype.name if dtype.name in SMALL_FLOATS else text,
    }
    if origin is not None:
        return header | {"tensor": origin}
    return header | {"class": kind.__name__} if kind.__name__ in _ARRAY_CLASSES else header


def dtype_of(header: Header) -> np.dtype[Any]:
    text = header["dtype"]
    is_structured = text.startswith("[")
    dtype = np.lib.format.descr_to_dtype(literal_eval(text)) if is_structured else dtype_named(text)
    expect(not dtype.hasobject, "a dtype that holds objects")
    return dtype


def in_class(header: Header, array: Array, plain_tensors: bool) -> Any:
    """The array as the type that the header names: a scalar, a tensor, a matrix and so on."""
    if header["type"] == "scalar":
        return array[()]
    if "tensor" in header:
        return tensor(array, header["tensor"], plain_tensors)
    return array.view(_ARRAY_CLASSES[header["class"]]) if "class" in header else array
