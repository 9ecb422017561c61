"""Recipes for numpy's dtypes, arrays and scalars."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from fixdata.formats.dtypes import is_shape
from fixdata.formats.pickles import names
from fixdata.formats.pickles.values import Global, Placeholder, Str2
from fixdata.migrate.rebuild import context as recipes
from fixdata.migrate.rebuild.context import KEEP, RebuildContext, expect, on_call, on_state
from fixdata.migrate.rebuild.mapped import Array as Array
from fixdata.migrate.rebuild.mapped import chunks

_MATRICES = ("numpy.matrix", "numpy.matrixlib.defmatrix.matrix", "numpy.core.defmatrix.matrix")
CLASSES: dict[str, type[Array]] = {
    **dict.fromkeys((names.NDARRAY, "numpy.memmap", "numpy.core.memmap.memmap"), np.ndarray),
    **dict.fromkeys(_MATRICES, np.matrix),
    **dict.fromkeys(("numpy.recarray", "numpy.core.records.recarray"), np.recarray),
}
SMALL_FLOATS = ("bfloat16", "float8_e4m3fn", "float8_e5m2")


def dtype_named(name: str) -> np.dtype[Any]:
    """Like `numpy.dtype`, but it also knows the small floats of torch and safetensors."""
    if name in SMALL_FLOATS:
        import ml_dtypes

        small: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
        return small
    return np.dtype(name)


def object_array(items: Any) -> Array:
    """An array of one dimension, even if the items are lists."""
    return np.fromiter(items, object, len(items))


@on_state(names.DTYPE)
def _dtype(context: RebuildContext, target: Placeholder, state: Any) -> Any:
    code = target.args[0]
    expect(type(state) is tuple and 6 <= len(state) <= 9, "its state has the wrong length")
    if len(state) == 6:  # version 1 listed the names among the fields
        state = (*state[:3], state[3] and state[3].get(-1), *state[3:])
    _, order, subarray, field_names, fields, size, *rest = state
    order = context.text(order)
    expect(order in ("<", ">", "|", "="), "its byte order is unknown")
    if isinstance(code, Global) and code.qualname in SMALL_FLOATS:
        return dtype_named(code.qualname)
    if field_names is not None:
        return _structured(
            context, code, order, field_names, fields, size, rest[1] if rest[1:] else 0
        )
    if subarray is not None:
        expect(isinstance(subarray[0], np.dtype), "its element is not a dtype")
        return np.dtype((subarray[0], subarray[1]))
    if isinstance(code, Global):
        return KEEP
    code = context.text(code)
    expect(re.fullmatch(r"[biufcmMOSUV]\d{0,10}", code), f"there is no dtype {code[:20]}")
    kind, metadata = code[0], rest[2] if rest[2:] else None
    if kind in "SUV":
        code = f"{kind}{size // 4 if kind == 'U' else size:d}"
    elif kind in "mM" and metadata is not None:
        metadata, (unit, step, *_) = metadata
        code += "" if context.text(unit) == "generic" else f"[{step:d}{context.text(unit)}]"
    made = np.dtype("O" if kind == "O" else order + code)
    return np.dtype(made, metadata=metadata) if type(metadata) is dict and metadata else made


def _structured(
    context: RebuildContext,
    code: Any,
    order: str,
    field_names: Any,
    fields: Any,
    size: Any,
    flags: int,
) -> Any:
    entries = [fields[name] for name in field_names]
    if not all(isinstance(entry[0], np.dtype) for entry in entries):
        return KEEP
    titles = [entry[2] if entry[2:] else None for entry in entries]  # which may be any object
    if not all(isinstance(title, str | bytes | int | float | None) for title in titles):
        return KEEP
    context.spend(64 * len(entries))
    spec: Any = {
        "names": [context.text(name) for name in field_names],
        "formats": [entry[0] for entry in entries],
        "offsets": [entry[1] for entry in entries],
        "titles": [context.text(title) if type(title) is Str2 else title for title in titles],
    }
    if not isinstance(code, Global) and not context.text(code).startswith("V"):
        return _union(context.text(code), order, np.dtype(spec))
    spec["itemsize"] = size
    # numpy itself refuses fields that overlap an object's pointer.
    made = np.dtype(spec, align=bool(flags & 0x80))
    return np.dtype((np.record, made)) if code == Global("numpy", "record") else made


def _union(code: str, order: str, fields: np.dtype[Any]) -> Any:
    """A plain dtype whose bytes can also be read as fields, as in `np.dtype(("i4", "i2,i2"))`."""
    if fields.hasobject or not re.fullmatch(r"[biufcS]\d{1,10}", code):
        return KEEP
    base = np.dtype(order + code)
    return np.dtype((base, fields)) if base.itemsize == fields.itemsize else KEEP


@on_call(names.STRING_DTYPE)
def _string_dtype(context: RebuildContext, coerce: Any, *missing: Any) -> Any:
    if missing and not isinstance(missing[0], float | str | None):
        return KEEP
    options = {"na_object": missing[0]} if missing else {}
    return np.dtypes.StringDType(coerce=bool(coerce), **options)


def array_of(context: RebuildContext, shape: Any, dtype: Any, fortran: Any, data: Any) -> Array:
    """Builds an array, of objects only from a list, and of numbers only from enough bytes."""
    expect(is_shape(shape), "its shape is not a tuple of sizes")
    expect(isinstance(dtype, np.dtype) and dtype.subdtype is None, "its dtype is not one")
    count = math.prod(shape)
    order: Any = "F" if fortran else "C"
    # Even without elements, each row becomes a record or a list.
    context.spend(count * (dtype.itemsize or 1) or math.prod(filter(None, shape)))
    if dtype.hasobject:
        expect(type(data) is list and len(data) == count, "its objects are not a list of its size")
        if dtype.kind == "O":
            array = np.fromiter(data, dtype, count)
        else:
            expect(all(isinstance(item, tuple | str | float | None) for item in data), "a bad item")
            array = np.array(data, dtype)
        return np.asarray(array.reshape(shape), order=order)
    data = data if type(data) is memoryview else context.raw(data)
    expect(len(data) == count * dtype.itemsize, "its data does not fit its shape and dtype")
    if not data:
        return np.zeros(shape, dtype)
    is_borrowed = type(data) is bytes and context.reading.for_caller
    array = np.ndarray(shape, dtype, bytearray(data) if is_borrowed else data, order=order)
    if dtype.kind in "UV":
        _check_text(array)
    return array


def _check_text(array: Array) -> None:
    """numpy crashes on a character beyond Unicode, but only when it is looked at."""
    for name in array.dtype.names or ():
        _check_text(array[name])
    for chunk in chunks(array) if array.dtype.kind == "U" and array.nbytes else ():
        characters = np.frombuffer(chunk, f"{array.dtype.byteorder}u4")
        expect(characters.max() <= 0x10FFFF, "its text is not Unicode")


def as_class(array: Array, kind: Any) -> Any:
    """The array as the class that `kind` names; KEEP if that is not one of numpy's own."""
    known = CLASSES.get(kind.canonical) if isinstance(kind, Global) else None
    if known is None:
        return KEEP
    return array if known is np.ndarray else array.view(known)


def with_raw_data(context: RebuildContext, state: tuple[Any, ...]) -> tuple[Any, ...]:
    """An array's state with its data as bytes: what Python 2 wrote may have been taken for text."""
    return *state[:-1], context.raw(state[-1])


@on_state(names.RECONSTRUCT, "numpy.core._internal._reconstruct")
def _array(context: RebuildContext, target: Placeholder, state: Any) -> Any:
    kind = target.args[0]
    name = kind.canonical if isinstance(kind, Global) else ""
    if recipe := recipes.ON_ARRAY_STATE.get(name):
        return recipe(context, target, state)
    is_usual = type(state) is tuple and len(state) in (4, 5)
    if name in CLASSES:
        expect(is_usual, "its state has the wrong length")
        if not isinstance(state[-3], Placeholder):
            return as_class(array_of(context, *state[-4:]), kind)
    if is_usual and isinstance(state[-1], str):
        target.state = with_raw_data(context, state)
        return target
    return KEEP


@on_call(names.FROM_BUFFER)
def _buffered(
    context: RebuildContext, data: Any, dtype: Any, shape: Any, order: Any, axes: Any = None
) -> Any:
    if isinstance(dtype, Placeholder):
        return KEEP
    array = array_of(context, shape, dtype, order == "F", context.raw(data))
    return array.transpose(axes) if order == "K" and axes is not None else array


@on_call(names.SCALAR)
def _scalar(context: RebuildContext, dtype: Any, data: Any = b"") -> Any:
    if isinstance(dtype, Placeholder):
        return KEEP
    expect(isinstance(dtype, np.dtype), "its dtype is not one")
    if dtype.hasobject:
        return data[()] if isinstance(data, np.ndarray) and dtype.names else data
    return array_of(context, (), dtype, False, data)[()]


@on_state("numpy.ma.core._mareconstruct")
def _masked(context: RebuildContext, target: Placeholder, state: Any) -> Any:
    kind, base = target.args[:2]
    _, shape, dtype, fortran, data, mask, fill = state
    is_plain = isinstance(kind, Global) and kind.qualname == "MaskedArray"
    values = as_class(array_of(context, shape, dtype, fortran, data), base) if is_plain else KEEP
    if values is KEEP:
        return KEEP
    mask = array_of(context, shape, np.ma.make_mask_descr(dtype), fortran, mask)
    return np.ma.MaskedArray(values, mask, fill_value=fill)
