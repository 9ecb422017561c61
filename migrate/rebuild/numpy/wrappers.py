"""Recipes for joblib's array wrappers, whose data follows them or lies in side files."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fixdata.core import compression, zf
from fixdata.core.errors import DamagedError
from fixdata.core.source import spool
from fixdata.formats import npy
from fixdata.formats.dtypes import is_shape
from fixdata.formats.pickles import names
from fixdata.formats.pickles.decode import Decoder
from fixdata.formats.pickles.inline import ALIGNMENT_KEY
from fixdata.formats.pickles.values import Placeholder
from fixdata.migrate.rebuild.context import KEEP, RebuildContext, expect, on_state
from fixdata.migrate.rebuild.numpy.arrays import Array, array_of, as_class
from fixdata.migrate.rebuild.numpy.side_files import side_file


def read_array(context: RebuildContext, decoder: Decoder, start: int) -> Any:
    """The array of an npy file that was surveyed."""
    source = decoder.source
    header = npy.read_header(source, start)
    layout = header.layout
    if layout.dtype.has_objects:
        return decoder.beside(source).load(header.data_start)
    data = context.data(source.slice(header.data_start, header.data_end))
    try:
        dtype = np.lib.format.descr_to_dtype(header.descr)
        return array_of(context, layout.shape, dtype, layout.fortran, data)
    except (TypeError, ValueError) as error:
        raise DamagedError(f"The array cannot be read: {error}.") from error


def _unwrapped(context: RebuildContext, array: Array, subclass: Any) -> Array:
    expect(isinstance(array, np.ndarray), "it does not hold an array")
    if type(array) is np.ndarray and getattr(subclass, "qualname", "") == "matrix":
        context.warn(
            "Each numpy.matrix became a plain array, as it does in joblib.load with numpy 2."
        )
    return array


@on_state(names.INLINE_WRAPPER)
def _inline(context: RebuildContext, target: Placeholder, state: Any) -> Any:
    decoder, fields = context.decoder, context.fields(state)
    dtype, shape, start = fields["dtype"], fields["shape"], decoder.position
    expect(isinstance(dtype, np.dtype) and is_shape(shape), "its dtype or shape is unknown")
    if dtype.hasobject:
        inner = decoder.beside(decoder.source)
        array = inner.load(start)
        decoder.position = inner.position
        return _unwrapped(context, array, fields.get("subclass"))
    if fields.get(ALIGNMENT_KEY) is not None:
        start += 1 + decoder.source.read(start, 1)[0]
    decoder.position = start + math.prod(shape) * dtype.itemsize
    data = context.data(decoder.source.slice(start, decoder.position))
    array = array_of(context, shape, dtype, context.text(fields["order"]) == "F", data)
    return _unwrapped(context, array, fields.get("subclass"))


@on_state(names.SIDE_FILE_WRAPPER)
def _beside(context: RebuildContext, target: Placeholder, state: Any) -> Any:
    fields = context.fields(state)
    name = context.text(fields["filename"])
    with side_file(context, name) as source:
        arrays = npy.survey(source)
        if arrays.gaps or not arrays.count:
            raise DamagedError(f"The side file {name} is damaged. Repair it first.")
        # The copy stays open for as long as an array lies over it.
        array = read_array(context, context.decoder.beside(spool(source.chunks())), 0)
    return _unwrapped(context, array, fields.get("subclass"))


@on_state(names.PACKED_SIDE_FILE_WRAPPER)
def _packed_beside(context: RebuildContext, target: Placeholder, state: Any) -> Any:
    fields = context.fields(state)
    name = context.text(fields["filename"])
    with side_file(context, name) as source:
        packed = zf.stream_of(source)
        unpacked = packed and compression.unpack(packed, compression.CODECS["zlib"])
        if not unpacked or unpacked.state != "intact":
            raise DamagedError(f"The side file {name} is damaged.")
    shape, dtype, fortran = fields["state"][1:4]
    array = array_of(context, shape, dtype, fortran, context.data(unpacked.source))
    in_class = as_class(array, fields["init_args"][0])  # here joblib.load keeps a matrix one
    return array if in_class is KEEP else in_class
