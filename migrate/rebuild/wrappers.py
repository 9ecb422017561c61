"""Recipes for joblib's array wrappers, whose data follows them or lies in side files."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fixdata.formats import compression, npy, zf
from fixdata.formats.dtypes import is_shape
from fixdata.formats.errors import DamagedError
from fixdata.formats.pickles import names
from fixdata.formats.pickles.decode import Decoder
from fixdata.formats.pickles.inline import ALIGNMENT_KEY
from fixdata.formats.pickles.values import Placeholder
from fixdata.formats.source import spool
from fixdata.migrate.rebuild.arrays import Array, array_of, as_class
from fixdata.migrate.rebuild.side_files import side_file
from fixdata.migrate.rebuild.workshop import KEEP, Workshop, expect, on_state


def read_array(shop: Workshop, decoder: Decoder, start: int) -> Any:
    """The array of an npy file that was surveyed."""
    source = decoder.source
    header = npy.read_header(source, start)
    layout = header.layout
    if layout.dtype.has_objects:
        return decoder.beside(source).load(header.data_start)
    data = shop.data(source.slice(header.data_start, header.data_end))
    try:
        dtype = np.lib.format.descr_to_dtype(header.descr)
        return array_of(shop, layout.shape, dtype, layout.fortran, data)
    except (TypeError, ValueError) as error:
        raise DamagedError(f"The array cannot be read: {error}.") from error


def _unwrapped(shop: Workshop, array: Array, subclass: Any) -> Array:
    expect(isinstance(array, np.ndarray), "it does not hold an array")
    if type(array) is np.ndarray and getattr(subclass, "qualname", "") == "matrix":
        shop.warn("Each numpy.matrix became a plain array, as it does in joblib.load with numpy 2.")
    return array


@on_state(names.INLINE_WRAPPER)
def _inline(shop: Workshop, target: Placeholder, state: Any) -> Any:
    decoder, fields = shop.decoder, shop.fields(state)
    dtype, shape, start = fields["dtype"], fields["shape"], decoder.position
    expect(isinstance(dtype, np.dtype) and is_shape(shape), "its dtype or shape is unknown")
    if dtype.hasobject:
        inner = decoder.beside(decoder.source)
        array = inner.load(start)
        decoder.position = inner.position
        return _unwrapped(shop, array, fields.get("subclass"))
    if fields.get(ALIGNMENT_KEY) is not None:
        start += 1 + decoder.source.read(start, 1)[0]
    decoder.position = start + math.prod(shape) * dtype.itemsize
    data = shop.data(decoder.source.slice(start, decoder.position))
    array = array_of(shop, shape, dtype, shop.text(fields["order"]) == "F", data)
    return _unwrapped(shop, array, fields.get("subclass"))


@on_state(names.SIDE_FILE_WRAPPER)
def _beside(shop: Workshop, target: Placeholder, state: Any) -> Any:
    fields = shop.fields(state)
    name = shop.text(fields["filename"])
    with side_file(shop, name) as source:
        arrays = npy.survey(source)
        if arrays.gaps or not arrays.count:
            raise DamagedError(f"The side file {name} is damaged. Repair it first.")
        # The copy stays open for as long as an array lies over it.
        array = read_array(shop, shop.decoder.beside(spool(source.chunks())), 0)
    return _unwrapped(shop, array, fields.get("subclass"))


@on_state(names.PACKED_SIDE_FILE_WRAPPER)
def _packed_beside(shop: Workshop, target: Placeholder, state: Any) -> Any:
    fields = shop.fields(state)
    name = shop.text(fields["filename"])
    with side_file(shop, name) as source:
        packed = zf.stream_of(source)
        unpacked = packed and compression.unpack(packed, compression.CODECS["zlib"])
        if not unpacked or unpacked.state != "intact":
            raise DamagedError(f"The side file {name} is damaged.")
    shape, dtype, fortran = fields["state"][1:4]
    array = array_of(shop, shape, dtype, fortran, shop.data(unpacked.source))
    in_class = as_class(array, fields["init_args"][0])  # here joblib.load keeps a matrix one
    return array if in_class is KEEP else in_class
