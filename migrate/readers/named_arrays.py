"""Reads, as a dict, any format whose Layout gives named arrays."""

from typing import Any

import numpy as np

from fixdata.formats.layout import Layout
from fixdata.migrate import schema
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.contents import Contents, of_value
from fixdata.migrate.readers.lazy_array import checked_dtype
from fixdata.migrate.readers.restoring import restored_value
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.migrate.rebuild.numpy.arrays import SMALL_FLOATS
from fixdata.migrate.rebuild.tensors import tensor


def read(layout: Layout, beside: Header | None, context: RebuildContext) -> Contents:
    def load() -> Any:
        in_file = layout.stored_arrays()
        assert isinstance(in_file, dict)
        arrays = {}
        for name, one in in_file.items():
            flat = np.frombuffer(context.data(one.data), checked_dtype(name, one))
            arrays[name] = flat.reshape(one.shape, order="F" if one.fortran else "C")
        if stored := schema.loads(str(layout.metadata().get(schema.MARKER))):
            return restored_value(stored, arrays, context.reading)
        is_plain = context.reading.for_caller
        return {
            name: tensor(array, plain=is_plain) if array.dtype.name in SMALL_FLOATS else array
            for name, array in arrays.items()
        }

    return of_value(load)
