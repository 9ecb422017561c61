"""Recipes for the tensors of torch and TensorFlow, which become numpy arrays."""

from __future__ import annotations

import math
from collections import OrderedDict
from typing import Any

import numpy as np

from fixdata.core.errors import InputError
from fixdata.formats.dtypes import is_shape
from fixdata.formats.pickles.values import Global, Placeholder
from fixdata.migrate.rebuild.context import KEEP, RebuildContext, expect, on_call
from fixdata.migrate.rebuild.numpy.arrays import SMALL_FLOATS, Array, dtype_named

_CONVERT_TO_TENSOR = Global("tensorflow.python.framework.ops", "convert_to_tensor")
_FROM_NUMPY, _VIEW_COPY = Global("torch", "from_numpy"), Global("torch", "view_copy")
_UNTYPED = (*SMALL_FLOATS, "uint16", "uint32", "uint64")  # torch stores these as plain bytes


class Tensor(np.ndarray[Any, Any]):
    """An array that remembers what it was, so that a pickle can hold that again."""

    origin = "torch"  # or parameter, frozen parameter, tensorflow

    def __array_finalize__(self, parent: Any) -> None:
        self.origin = getattr(parent, "origin", "torch")

    def as_call(self) -> Placeholder:
        """The call that makes the tensor again when a pickle is loaded."""
        array = np.asarray(self, order="C")
        if self.origin == "tensorflow":
            return Placeholder(_CONVERT_TO_TENSOR, (array,))
        if array.dtype.name in SMALL_FLOATS:  # from_numpy takes them only as integers
            bits = Placeholder(_FROM_NUMPY, (array.view(f"i{array.itemsize}"),))
            call = Placeholder(_VIEW_COPY, (bits, Global("torch", array.dtype.name)))
        else:
            call = Placeholder(_FROM_NUMPY, (array,))
        if self.origin == "torch":
            return call
        arguments: tuple[Any, ...] = call, self.origin == "parameter", OrderedDict()
        return Placeholder(Global("torch._utils", "_rebuild_parameter"), arguments)


def tensor(array: Any, origin: str = "torch", plain: bool = False) -> Array:
    """The array as a Tensor, or with `plain` as an ordinary array."""
    expect(isinstance(array, np.ndarray | np.generic), "its data is not an array")
    if plain:
        return np.asarray(array)
    made = np.asarray(array).view(Tensor)
    made.origin = origin
    return made


@on_call(*(f"torch._utils._rebuild_tensor{version}" for version in ("", "_v2")))
def _view_of_storage(
    context: RebuildContext, storage: Any, offset: Any, shape: Any, strides: Any, *rest: Any
) -> Any:
    if not isinstance(storage, np.ndarray):
        return KEEP  # a data.pkl on its own
    is_flat = storage.ndim == 1 and storage.flags.c_contiguous and not storage.dtype.hasobject
    expect(is_flat, "its storage is not one")
    expect(is_shape(shape) and is_shape(strides) and is_shape((offset,)), "its sizes are not sizes")
    expect(not any(rest[2:]), "it is a lazily negated or conjugated view")
    context.spend(math.prod(size or 1 for size in shape) * storage.itemsize)
    if 0 in shape:
        return tensor(np.zeros(shape, storage.dtype), plain=context.reading.for_caller)
    last = offset + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
    expect(last < storage.size, "it reaches beyond its storage")
    steps = [step * storage.itemsize for step in strides]
    view = np.ndarray(shape, storage.dtype, storage.view("u1"), offset * storage.itemsize, steps)
    return tensor(view, plain=context.reading.for_caller)


@on_call("torch._utils._rebuild_tensor_v3")
def _untyped_view(context: RebuildContext, storage: Any, *rest: Any) -> Any:
    if not isinstance(storage, np.ndarray):
        return KEEP
    return _view_of_storage(context, _with_dtype(context, storage, rest[5]), *rest[:5], *rest[6:])


@on_call(_VIEW_COPY.name)
def _with_dtype(context: RebuildContext, data: Any, dtype: Any) -> Any:
    expect(isinstance(data, np.ndarray) and isinstance(dtype, Global), "it has no data or dtype")
    expect(dtype.qualname in _UNTYPED, f"fixdata cannot read the dtype {dtype.qualname}")
    return data.view(dtype_named(dtype.qualname))


@on_call("torch.nn.parameter.Parameter")
@on_call(*(f"torch._utils._rebuild_parameter{version}" for version in ("", "_with_state")))
def _parameter(
    context: RebuildContext, data: Any, requires_grad: Any = True, hooks: Any = None, *state: Any
) -> Any:
    if not isinstance(data, np.ndarray) or any(state):
        return KEEP
    origin = "parameter" if requires_grad else "frozen parameter"
    return tensor(data, origin, context.reading.for_caller)


@on_call("torch._utils._rebuild_qtensor", "torch._tensor._rebuild_from_type_v2")
def _unsupported(context: RebuildContext, *args: Any) -> Any:
    raise InputError(
        "The file holds quantized tensors or subclasses of Tensor, which only torch can rebuild."
    )


@on_call(_FROM_NUMPY.name)
def _from_numpy(context: RebuildContext, array: Any) -> Array:
    return tensor(array, plain=context.reading.for_caller)


@on_call(_CONVERT_TO_TENSOR.name)
def _tensorflow(context: RebuildContext, array: Any) -> Any:
    is_text = isinstance(array, bytes)
    return KEEP if is_text else tensor(array, "tensorflow", context.reading.for_caller)
