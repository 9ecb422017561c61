"""Stores a column of like leaves as arrays, for npy, npz and safetensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from fixdata.migrate.columns import leaves
from fixdata.migrate.columns.leaves import NUMBER_DTYPES, Header
from fixdata.migrate.rebuild.context import expect
from fixdata.migrate.rebuild.mapped import SMALL_ARRAY, converted, in_memory, stacked
from fixdata.migrate.rebuild.numpy.arrays import SMALL_FLOATS, Array

Shape = tuple[int, ...]
LENGTHS = "_lengths"
# A form, and its arrays by the suffix of their names: "" and, for packed strings, LENGTHS.
Stored = tuple[Header, dict[str, Array]]


@dataclass(frozen=True)
class Store:
    """The rules of one target that holds only arrays: npy, npz or safetensors."""

    separator: str  # between the keys in an array's name
    holds: Callable[[np.dtype[Any]], bool]  # whether it can store this dtype as it is
    stacks_tuples: bool = False  # a tuple of like arrays is one array, not one for each position
    reserved: tuple[str, ...] = ()  # names that no array may have


def stored(
    header: Header, values: Sequence[Any], shape: Shape, store: Store, float32: bool
) -> Stored:
    """The form and the arrays for these leaves. `float32` says that their floats fit in f4."""
    kind = header["type"]
    if kind in ("array", "scalar"):
        first = np.asarray(values[0])
        array = stacked(values) if shape else first
        form, array = _in_storable_dtype(header, array.reshape(shape + first.shape), store)
        return form, {"": array}
    if kind == "int":
        for dtype in (np.int64, np.uint64):
            with suppress(OverflowError):
                return header, {"": np.array(values, dtype).reshape(shape)}
        return _strings(header | {"as": "hex"}, [hex(value) for value in values], shape, store)
    if kind in NUMBER_DTYPES:
        array = np.array(values, "f4" if float32 and kind == "float" else NUMBER_DTYPES[kind])
        return header, {"": _in_storable_dtype({}, array.reshape(shape), store)[1]}
    if kind in leaves.BINARIES:
        return _strings(header, [bytes(value) for value in values], shape, store)
    return _strings(header, [leaves.to_text(header, value) for value in values], shape, store)


def _in_storable_dtype(header: Header, array: Array, store: Store) -> tuple[Header, Array]:
    """The array in a dtype that the target holds: its own, a wider one, or else its bytes."""
    dtype = array.dtype
    if store.holds(dtype):
        return header, array
    if dtype.name in SMALL_FLOATS:
        return header | {"as": "cast"}, converted(array, "f4")
    if dtype.kind in "mM" or store.holds(dtype.newbyteorder("<")):
        wider = "i8" if dtype.kind in "mM" else dtype.newbyteorder("<")
        return header | {"as": "cast"}, converted(array, wider)
    raw = array.view(f"V{dtype.itemsize}")  # with the padding between fields
    data = np.ndarray((*array.shape, dtype.itemsize), "u1", converted(raw, raw.dtype))
    return header | {"as": "bytes"}, data


def _strings(header: Header, values: list[Any], shape: Shape, store: Store) -> Stored:
    """As numpy's strings of one width where that is safe and small; otherwise end to end."""
    is_text = isinstance(values[0], str)
    lengths = list(map(len, values))
    # numpy pads strings with NULs, so it drops those at the end of a value.
    survive = not any(value[-1:] in ("\0", b"\0") for value in values)
    is_compact = max(lengths) * len(values) <= 4 * sum(lengths) + (1 << 24)
    if survive and is_compact and store.holds(np.dtype("U1")):
        return header, {"": np.array(values, "U" if is_text else "S").reshape(shape)}
    data = [value.encode("utf-8", "surrogatepass") for value in values] if is_text else values
    sizes = np.array(list(map(len, data)), np.int64).reshape(shape)
    return header | {"packed": True}, {"": np.frombuffer(b"".join(data), "u1"), LENGTHS: sizes}


def restored(
    form: Header, array: Array, lengths: Array | None, shape: Shape, plain_tensors: bool
) -> list[Any]:
    """The reverse of `stored`."""
    kind = form["type"]
    if kind in ("array", "scalar"):
        dtype = leaves.dtype_of(form)
        if form.get("as") == "bytes":
            array = np.ascontiguousarray(array).view(dtype).reshape(array.shape[:-1])
        elif form.get("as") == "cast":
            array = converted(array, dtype)
        expect(array.shape[: len(shape)] == shape, "an array has another length")
        if array.nbytes < SMALL_ARRAY * math.prod(shape):  # too small to be read one by one
            array = in_memory(array)
        places = np.ndindex(*shape)
        return [leaves.in_class(form, array[(*at, ...)], plain_tensors) for at in places]
    if lengths is None:
        if kind == "complex" and array.dtype == np.uint8:
            array = np.ascontiguousarray(array).view("c16")
        values: list[Any] = array.ravel().tolist()
    else:
        data, ends = array.tobytes(), accumulate(lengths.ravel().tolist(), initial=0)
        values = [data[start:end] for start, end in pairwise(ends)]
        if kind not in leaves.BINARIES:
            values = [value.decode("utf-8", "surrogatepass") for value in values]
    if form.get("as") == "hex":
        return [int(value, 16) for value in values]
    if kind in leaves.BINARIES:
        return [leaves.BINARIES[kind](value) for value in values]
    return [leaves.from_text(form, value) for value in values] if kind in leaves.AS_TEXT else values
