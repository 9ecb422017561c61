"""Converts batches to Arrow arrays, and back, by way of their buffers.

Giving pyarrow Python values or numpy arrays instead would make it import pandas.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fixdata.migrate.columns import arrow_values, batches, leaves
from fixdata.migrate.columns.batches import Batch, Loose, Members, Numbers, Sequences, Strings
from fixdata.migrate.columns.fields import Field
from fixdata.migrate.columns.parts import DICT, LIST
from fixdata.migrate.rebuild.numpy.arrays import Array

_DTYPES = {
    pa.from_numpy_dtype(dtype): dtype
    for dtype in map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split())  # noqa: SIM905
}
_STRINGS = {pa.string(): "str", pa.binary(): "bytes"}
_PYTHON_NUMBERS = {"b": "bool", "i": "int", "u": "int", "f": "float"}


def to_arrow(field: Field, batch: Batch, kind: Any) -> Any:
    """The batch as an Arrow array of the type `kind`."""
    match batch if field.fits(batch) else None:
        case Numbers(array=array):
            return _nested(array, kind)
        case Strings(offsets=offsets) as strings:
            buffers = [None, _offset_buffer(offsets - offsets[0]), pa.py_buffer(strings.joined)]
            return pa.Array.from_buffers(kind, len(batch), buffers)
        case Members(columns=columns):
            members = [
                to_arrow(child, columns[key], member.type)
                for (key, child), member in zip((field.fields or {}).items(), kind, strict=True)
            ]
            return pa.Array.from_buffers(kind, len(batch), [None], children=members)
        case Sequences(offsets=offsets, items=items) if field.item is not None:
            return _lists(kind, offsets, to_arrow(field.item, items, kind.value_type))
    array = pa.array([arrow_values.to_arrow_value(field, value) for value in batch.values()], kind)
    if isinstance(array, pa.ChunkedArray):
        raise OverflowError("a record of more than 2 GB")
    return array


def _offset_buffer(offsets: Array) -> Any:
    if offsets[-1] >= 2**31:
        raise OverflowError("a record of more than 2 GB")
    return pa.py_buffer(offsets.astype(np.int32))


def _lists(kind: Any, offsets: Array, items: Any) -> Any:
    buffers = [None, _offset_buffer(offsets)]
    return pa.Array.from_buffers(kind, len(offsets) - 1, buffers, children=[items])


def _nested(array: Array, kind: Any) -> Any:
    if array.ndim > 1:
        items = _nested(array.reshape(-1, *array.shape[2:]), kind.value_type)
        return _lists(kind, np.arange(len(array) + 1) * array.shape[1], items)
    with np.errstate(invalid="ignore"):  # a signalling NaN
        data = np.ascontiguousarray(array, _DTYPES[kind])
    stored = np.packbits(data, bitorder="little") if kind == pa.bool_() else data
    return pa.Array.from_buffers(kind, len(array), [None, pa.py_buffer(stored)])


def _numbers(array: Any) -> Array:
    start, end, data = array.offset, array.offset + len(array), array.buffers()[1]
    if array.type == pa.bool_():
        return np.unpackbits(np.frombuffer(data, "u1"), count=end, bitorder="little")[start:] > 0
    return np.frombuffer(data, _DTYPES[array.type], end)[start:]


def _offsets(array: Any) -> Array:
    end = array.offset + len(array) + 1
    return np.frombuffer(array.buffers()[1], np.int32, end)[array.offset :].astype(np.int64)


def _items(lists: Any) -> tuple[Array, Any]:
    offsets = _offsets(lists)
    return offsets - offsets[0], lists.values.slice(offsets[0], offsets[-1] - offsets[0])


def _has_only_values(array: Any) -> bool:
    return len(array) > 0 and not array.null_count


def _python_leaves(array: Any) -> Numbers | Strings | None:
    if array.type in _STRINGS:
        data = np.frombuffer(array.buffers()[2] or b"", "u1")
        return Strings({"type": _STRINGS[array.type]}, _offsets(array), data)
    if array.type not in _DTYPES or array.type == pa.uint64():
        return None
    name = _PYTHON_NUMBERS[_DTYPES[array.type].kind]
    with np.errstate(invalid="ignore"):
        return Numbers({"type": name}, np.asarray(_numbers(array), leaves.NUMBER_DTYPES[name]))


def as_it_is(array: Any, is_column: bool = True) -> Batch:
    """A column of a file that has no fixdata schema, as Python's own types."""
    if is_column and array.type == pa.timestamp("ns"):
        times = array.to_numpy(zero_copy_only=False)
        return Loose([None if np.isnat(time) else time for time in times])
    batch: Batch | None = None
    if _has_only_values(array):
        if pa.types.is_list(array.type):
            offsets, items = _items(array)
            batch = Sequences(LIST, offsets, as_it_is(items, False))
        elif pa.types.is_struct(array.type):
            members = {one.name: array.field(at) for at, one in enumerate(array.type)}
            if 0 < len(members) == array.type.num_fields:
                batch = Members(DICT, {key: as_it_is(one, False) for key, one in members.items()})
        else:
            batch = _python_leaves(array)
    return batch or Loose(arrow_values.python_values(array, has_schema=False))


@dataclass
class Restorer:
    """Gives a column of a file with a fixdata schema the types that the schema names."""

    plain_tensors: bool

    def batch(self, field: Field, array: Any) -> Batch:
        if _has_only_values(array) and (uniform := self._uniform(field, array)):
            return uniform
        plain = arrow_values.python_values(array, has_schema=True)
        return Loose(
            [arrow_values.from_arrow_value(field, one, self.plain_tensors) for one in plain]
        )

    def _uniform(self, field: Field, array: Any) -> Batch | None:
        if field.item is not None:
            if not pa.types.is_list(array.type) or field.item.optional:
                return None
            offsets, items = _items(array)
            return Sequences(field.header, offsets, self.batch(field.item, items))
        if field.fields is not None:
            children = field.fields.items()
            if not pa.types.is_struct(array.type) or any(one.optional for _, one in children):
                return None
            columns = {key: self.batch(one, array.field(field.names[key])) for key, one in children}
            return Members(field.header, columns, field.by_position) if columns else None
        if field.header.keys() == {"type", "dtype"}:
            return _numpy_leaves(field, array)
        found = _python_leaves(array)
        return found if found and found.header == field.header else None


def _numpy_leaves(field: Field, array: Any) -> Numbers | None:
    """numpy's scalars, or its arrays from nested lists, if all have one shape."""
    shape, dtype = [len(array)], leaves.dtype_of(field.header)
    while pa.types.is_list(array.type) and _has_only_values(array):
        offsets, array = _items(array)
        if (np.diff(offsets) != offsets[1]).any():
            return None
        shape.append(int(offsets[1]))
    is_kind = field.kind == ("array" if len(shape) > 1 else "scalar")
    is_dense = _has_only_values(array) and len(array) == math.prod(shape)
    is_number = batches.is_plain_number(dtype) and array.type == arrow_values.element_type(dtype)
    if not (is_kind and is_dense and is_number):
        return None
    with np.errstate(all="ignore"):
        return Numbers(field.header, np.asarray(_numbers(array), dtype).reshape(shape))
