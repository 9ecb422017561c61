"""Recipes for the wrappers that joblib pickles in place of arrays.

The data follows the wrapper in the same file. Before joblib 0.10 it was in a side file, such as
model.pkl_01.npy beside model.pkl.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import numpy as np

from fixdata.core import compression, filesystem, zf
from fixdata.core.errors import DamagedError, InputError
from fixdata.core.paths import is_remote, is_web
from fixdata.core.source import Source, spool
from fixdata.formats import npy
from fixdata.formats.dtypes import is_shape
from fixdata.formats.npy_header import read_header
from fixdata.formats.pickles import names
from fixdata.formats.pickles.decode import Decoder
from fixdata.formats.pickles.inline import ALIGNMENT_KEY
from fixdata.formats.pickles.values import Placeholder
from fixdata.migrate.rebuild.context import KEEP, RebuildContext, expect, on_state
from fixdata.migrate.rebuild.numpy.arrays import Array, array_of, as_class


def read_array(context: RebuildContext, decoder: Decoder, start: int) -> Any:
    """The array of the npy file that begins at `start` in the decoder's source."""
    source = decoder.source
    header = read_header(source, start)
    layout = header.layout
    if layout.dtype.has_objects:
        return decoder.beside(source).load(header.data_start)
    data = context.data(source.slice(header.data_start, header.data_end))
    try:
        dtype = np.lib.format.descr_to_dtype(header.descr)
        return array_of(context, layout.shape, dtype, layout.fortran, data)
    except (TypeError, ValueError) as error:
        raise DamagedError(f"The array cannot be read: {error}.") from error


def _checked(context: RebuildContext, array: Array, subclass: Any) -> Array:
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
    if isinstance(dtype, Placeholder):
        raise InputError("An array has a dtype that fixdata does not support. Use joblib.load.")
    expect(isinstance(dtype, np.dtype) and is_shape(shape), "its dtype or shape is unknown")
    if dtype.hasobject:
        inner = decoder.beside(decoder.source)
        array = inner.load(start)
        decoder.position = inner.position
        return _checked(context, array, fields.get("subclass"))
    if fields.get(ALIGNMENT_KEY) is not None:
        start += 1 + decoder.source.read(start, 1)[0]
    decoder.position = start + math.prod(shape) * dtype.itemsize
    data = context.data(decoder.source.slice(start, decoder.position))
    array = array_of(context, shape, dtype, context.text(fields["order"]) == "F", data)
    return _checked(context, array, fields.get("subclass"))


@on_state(names.SIDE_FILE_WRAPPER)
def _in_side_file(context: RebuildContext, target: Placeholder, state: Any) -> Any:
    fields = context.fields(state)
    name = context.text(fields["filename"])
    with _side_file(context, name) as source:
        arrays = npy.survey(source)
        if arrays.gaps or not arrays.count:
            raise DamagedError(f"The side file {name} is damaged. Repair it first.")
        # The copy stays open for as long as an array lies over it.
        array = read_array(context, context.decoder.beside(spool(source.chunks())), 0)
    return _checked(context, array, fields.get("subclass"))


@on_state(names.PACKED_SIDE_FILE_WRAPPER)
def _in_compressed_side_file(context: RebuildContext, target: Placeholder, state: Any) -> Any:
    fields = context.fields(state)
    name = context.text(fields["filename"])
    with _side_file(context, name) as source:
        packed = zf.stream_of(source)
        unpacked = packed and compression.unpack(packed, compression.CODECS["zlib"])
        if not unpacked or unpacked.state != "intact":
            raise DamagedError(f"The side file {name} is damaged.")
    shape, dtype, fortran = fields["state"][1:4]
    array = array_of(context, shape, dtype, fortran, context.data(unpacked.source))
    in_class = as_class(array, fields["init_args"][0])  # here joblib.load keeps a matrix one
    return array if in_class is KEEP else in_class


@contextmanager
def _side_file(context: RebuildContext, name: str) -> Iterator[Source]:
    path = None if context.folder is None else _path_inside(context.folder, name)
    if path is None:
        raise InputError(f"The file names a side file outside its own folder: {name}")
    if not filesystem.is_file(path):
        raise InputError(f"An array is in the side file {name}, which is not beside this file.")
    context.side_files.append(path)
    with filesystem.open_source(path) as source:
        context.earn(source.size)
        yield source


def _path_inside(folder: str, name: str) -> str | None:
    """None for a name that would lead out of the folder."""
    if is_remote(folder):
        name = os.path.normpath(name)
        if "/" in name or "\\" in name or name in (".", ".."):
            return None
        return f"{folder}/{quote(name) if is_web(folder) else name}"
    folder = os.path.realpath(folder or ".")
    path = os.path.realpath(os.path.join(folder, name))
    return path if os.path.dirname(path) == folder else None
