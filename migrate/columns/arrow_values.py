"""Converts single values to what pyarrow takes, and back, for batches that are not uniform."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from fixdata.migrate.columns import leaves
from fixdata.migrate.columns.fields import MISSING, Field

LONE_COLUMN = "value"  # the name of the column for records that have no fields
_EPOCH = datetime(1970, 1, 1)
NATIVE = {
    "none": pa.null(),
    "bool": pa.bool_(),
    "int": pa.int64(),
    "float": pa.float64(),
    "str": pa.string(),
    "bytes": pa.binary(),
    "date": pa.date32(),
    "timedelta": pa.duration("us"),
}


def element_type(dtype: np.dtype[Any]) -> Any:
    """The Arrow type for the items of an array; None if there is none."""
    if dtype.kind in "biuUS" or (dtype.kind == "f" and dtype.itemsize in (4, 8)):
        return pa.from_numpy_dtype(dtype.newbyteorder("="))
    if dtype.kind in "mM":
        unit = np.datetime_data(dtype)
        if dtype.kind == "M" and unit in (("s", 1), ("ms", 1), ("us", 1), ("ns", 1)):
            return pa.timestamp("ms" if unit[0] == "s" else unit[0])
        return pa.int64()
    is_small_float = dtype.isbuiltin == 2 or (dtype.kind == "f" and dtype.itemsize == 2)
    return pa.float32() if is_small_float else None


def is_table(form: Field) -> bool:
    """Whether each field of the records can be a column of the file."""
    return bool(form.fields) and not form.nullable


def _null_is_nat(field: Field) -> bool:
    """A lone NaT is a null, unless that means None. Elsewhere it is numpy's number for it."""
    is_time = "dtype" in field.header and field.header["dtype"][1] in "mM" and not field.dims
    return is_time and not field.nullable and not field.optional


def to_arrow_value(field: Field, value: Any) -> Any:
    if value is None or value is MISSING:
        return None
    if field.item is not None:
        return [to_arrow_value(field.item, item) for item in field.parts_of(value)]
    if field.fields is not None:
        held = zip(field.names.values(), field.fields.values(), field.parts_of(value), strict=True)
        return {name: to_arrow_value(child, part) for name, child, part in held} or True
    kind = field.kind
    if kind in ("array", "scalar"):
        array = np.asarray(value)
        if array.dtype.kind in "mM":
            is_seconds = array.dtype.str.endswith("M8[s]")
            array = (array.astype("M8[ms]") if is_seconds else array).astype("i8")
            if _null_is_nat(field) and value != value:
                return None
        elif array.dtype.isbuiltin == 2:
            array = array.astype("f4")
        return array.tolist()
    if kind == "complex":
        return [value.real, value.imag]
    if kind in leaves.BINARIES or kind == "float":
        return float(value) if kind == "float" else bytes(value)
    if kind in NATIVE or field.spelling == "timestamp":
        return None if kind == "none" else value
    return leaves.to_text(field.header, value)


def python_values(column: Any, has_schema: bool) -> list[Any]:
    """The column as a list, with numbers for the times that a datetime may not hold.

    Those are nanoseconds, or in a file with a fixdata schema every timestamp: numpy's years go on
    beyond 9999.
    """

    def plain(kind: Any) -> Any:
        if pa.types.is_list(kind):
            return pa.list_(kind.value_field.with_type(plain(kind.value_type)))
        if pa.types.is_struct(kind):
            return pa.struct([field.with_type(plain(field.type)) for field in kind])
        as_number = pa.types.is_timestamp(kind) if has_schema else getattr(kind, "unit", "") == "ns"
        return pa.int64() if as_number else kind

    wanted = plain(column.type)
    values: list[Any] = (column if wanted == column.type else column.cast(wanted)).to_pylist()
    return values


def from_arrow_value(field: Field, plain: Any, plain_tensors: bool) -> Any:
    kind = field.kind
    if plain is None and not _null_is_nat(field):
        return MISSING if field.optional else None
    if field.item is not None:
        return field.joined([from_arrow_value(field.item, item, plain_tensors) for item in plain])
    if field.fields is not None:
        named = zip(field.names.values(), field.fields.values(), strict=True)
        return field.joined(
            [from_arrow_value(child, plain[name], plain_tensors) for name, child in named]
        )
    if kind in ("array", "scalar"):
        dtype = leaves.dtype_of(field.header)
        is_seconds = dtype.str.endswith("M8[s]")  # Parquet's coarsest unit is the millisecond
        array = np.array(plain, "M8[ms]").astype(dtype) if is_seconds else np.array(plain, dtype)
        if not array.size:
            inner_sizes = (size or 0 for size in (field.dims or [])[array.ndim :])
            array = array.reshape([*array.shape, *inner_sizes])
        return leaves.in_class(field.header, array, plain_tensors)
    if kind == "complex":
        return complex(*plain)
    if kind in leaves.BINARIES:
        return leaves.BINARIES[kind](plain)
    if field.spelling == "timestamp":
        return _EPOCH + timedelta(microseconds=plain)
    return plain if kind in NATIVE else leaves.from_text(field.header, plain)
