"""Recipes for scipy's sparse matrices and arrays.

scipy's C code trusts indices, and its constructors check only some, so all are checked here.
"""

import operator
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from fixdata.formats.dtypes import is_shape
from fixdata.formats.pickles.values import Placeholder
from fixdata.migrate.rebuild.context import RebuildContext, UnsupportedError, expect
from fixdata.migrate.rebuild.numpy.arrays import Array
from fixdata.migrate.rebuild.optional import from_state, scipy_sparse, spellings

_FORMATS = ("csr", "csc", "bsr", "coo", "dia", "lil", "dok")
CLASSES = {f"{form}_{kind}": form for form in _FORMATS for kind in ("matrix", "array")}
_MODULES = "scipy.sparse scipy.sparse.{0} scipy.sparse._{0} scipy.sparse._arrays"
_NAMES = [each for name, form in CLASSES.items() for each in spellings(_MODULES.format(form), name)]
_ENTRY_BYTES = 160  # of a row of a lil or an entry of a dok, which are Python objects
Shape = tuple[int, ...]


def axis_names(dimensions: int) -> list[str]:
    return ["row", "col"] if dimensions == 2 else [f"axis{at}" for at in range(dimensions)]


def sparse_from(
    name: str, shape: Any, arrays: Mapping[str, Any], spend: Callable[[int], None]
) -> Any:
    """Builds a matrix of the class `name`, from "data" and the index arrays of its format."""
    form, shape = CLASSES[name], tuple(map(operator.index, shape))
    expect(is_shape(shape) and shape, "its shape is not a tuple of sizes")
    expect(all(isinstance(array, np.ndarray) for array in arrays.values()), "it lacks an array")
    spend(sum(array.nbytes for array in arrays.values()))
    data = np.asarray(arrays["data"])
    if data.dtype.kind not in "biufc" or data.dtype.char == "e":
        raise UnsupportedError(f"sparse values of dtype {data.dtype}")
    # A copy, because scipy sorts in place, and the file may use one array in several roles.
    data = data.astype(data.dtype.newbyteorder("="))
    make = getattr(scipy_sparse(), name)
    if form == "dia":
        return make(_diagonals(shape, data, arrays["offsets"]), shape=shape)
    if form in ("csr", "csc", "bsr"):
        return make(_compressed(form, shape, data, arrays["indices"], arrays["indptr"]), shape)
    axes = zip(axis_names(len(shape)), shape, strict=True)
    coordinates = tuple(_checked_indices(arrays[axis], 0, size) for axis, size in axes)
    expect(all(each.shape == data.shape for each in coordinates), "its indices do not fit its data")
    if form != "coo":
        spend(_ENTRY_BYTES * (len(data) + (shape[0] if form == "lil" else 0)))
    listed = getattr(scipy_sparse(), name.replace(form, "coo"))((data, coordinates), shape=shape)
    return listed.asformat(form)


def _checked_indices(indices: Array, lowest: int, end: int) -> Array:
    expect(indices.ndim == 1 and indices.dtype.kind in "iu", "its indices are not integers")
    in_range = not indices.size or lowest <= int(indices.min()) <= int(indices.max()) < end
    expect(in_range, "an index is out of range")
    return np.array(indices, "i4" if np.can_cast(indices.dtype, "i4") else "i8")


def _compressed(form: str, shape: Shape, data: Array, indices: Array, indptr: Array) -> Any:
    expect(len(shape) <= 2 and data.ndim == (3 if form == "bsr" else 1), "it has a wrong dimension")
    major, minor = (1, *shape)[-2:][:: -1 if form == "csc" else 1]
    if form == "bsr":
        height, width = data.shape[1:]
        expect(height and width and major % height == minor % width == 0, "its blocks do not fit")
        major, minor = major // height, minor // width
    indptr = _checked_indices(indptr, 0, min(len(indices), len(data)) + 1)
    is_sound = len(indptr) == major + 1 and indptr[0] == 0 and (np.diff(indptr) >= 0).all()
    expect(is_sound, "its index pointers do not rise from 0 over its shape")
    return data[: indptr[-1]], _checked_indices(indices[: indptr[-1]], 0, minor), indptr


def _diagonals(shape: Shape, data: Array, offsets: Array) -> Any:
    expect(len(shape) == data.ndim == 2 and len(data) == len(offsets), "its diagonals do not fit")
    # A diagonal may lie outside the matrix, but not so far that adding a size to it overflows.
    return data, _checked_indices(offsets, -max(shape[0], 1 << 20), max(shape[1], 1 << 20))


def _arrays_of_lil(context: RebuildContext, fields: dict[str, Any], rows: int) -> dict[str, Array]:
    places, values = fields["rows"], fields["data"]
    lengths = [len(row) for row in places]
    expect(len(lengths) == rows and lengths == [len(row) for row in values], "its rows do not fit")
    context.spend(24 * sum(lengths))
    return {
        "data": np.fromiter(chain.from_iterable(values), _dtype(fields)),
        "row": np.repeat(np.arange(rows), lengths),
        "col": np.fromiter(map(operator.index, chain.from_iterable(places)), "i8"),
    }


def _arrays_of_dok(
    context: RebuildContext, matrix: Placeholder, fields: dict[str, Any], axes: list[str]
) -> Any:
    as_dict = matrix.args[2] if len(matrix.args) == 3 else None
    entries = fields.get("_dict") or as_dict or dict(matrix.entries)
    context.spend(8 * (1 + len(axes)) * len(entries))
    keys = [key if type(key) is tuple else (key,) for key in entries]
    expect(all(len(key) == len(axes) for key in keys), "a key does not fit its shape")
    places = np.fromiter(map(operator.index, chain.from_iterable(keys)), "i8")
    by_axis = dict(zip(axes, places.reshape(-1, len(axes)).T, strict=True))
    return by_axis | {"data": np.fromiter(entries.values(), _dtype(fields))}


def _dtype(fields: dict[str, Any]) -> np.dtype[Any]:
    dtype = fields["dtype"]
    if not isinstance(dtype, np.dtype) or dtype.kind not in "biufc":
        raise UnsupportedError("sparse values that are not numbers")
    return dtype


@from_state(_NAMES)
def _sparse(context: RebuildContext, matrix: Placeholder) -> Any:
    name, fields = matrix.name.rpartition(".")[2], context.fields(matrix.state)
    shape = fields["_shape"] if "_shape" in fields else fields["shape"]
    axes = axis_names(len(shape))
    match CLASSES[name]:
        case "lil":
            arrays = _arrays_of_lil(context, fields, shape[0])
        case "dok":
            arrays = _arrays_of_dok(context, matrix, fields, axes)
        case "dia":
            arrays = {key: fields[key] for key in ("data", "offsets")}
        case "coo":
            places = fields.get("coords") or fields.get("indices") or [fields[key] for key in axes]
            arrays = dict(zip(axes, places, strict=True)) | {"data": fields["data"]}
        case _:
            arrays = {key: fields[key] for key in ("data", "indices", "indptr")}
    return sparse_from(name, shape, arrays, context.spend)
