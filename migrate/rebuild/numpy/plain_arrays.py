"""Makes the commonest value quickly: an array of numbers, from its shape, dtype and bytes.

Anything else is left to `arrays.array_of`, which also says what is wrong with bad arguments.

This file is compiled by Cython, and also runs as it is.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cython
import numpy as np

_ARRAY = cython.declare(object, np.ndarray)
_DTYPE = cython.declare(object, np.dtype)
_MOST_ITEMS = cython.declare(cython.longlong, 1 << 30)
_REPORT_EVERY = cython.declare(cython.longlong, 1 << 20)


@cython.final
@cython.cclass
class PlainArrays:
    """Tells `spend` how many bytes it has used. With `copies`, its arrays are writable."""

    _spend: Callable[[int], None]
    _copies: cython.bint
    _unreported: cython.longlong
    _dtype: Any  # the latest one
    _itemsize: cython.longlong  # of that dtype, or 0 if it is not of numbers

    def __init__(self, spend: Callable[[int], None], copies: bool) -> None:
        self._spend, self._copies = spend, copies
        self._unreported, self._dtype, self._itemsize = 0, None, 0

    @cython.ccall
    def of(self, shape: Any, dtype: Any, data: Any) -> Any:
        """The array, in C order; or None if it is not a plain one."""
        if dtype is not self._dtype:
            is_number = isinstance(dtype, _DTYPE) and dtype.kind in "biufc" and not dtype.names
            self._dtype, self._itemsize = dtype, dtype.itemsize if is_number else 0
        if type(shape) is not tuple or (type(data) is not bytes and type(data) is not bytearray):
            return None
        count: cython.longlong = 1
        for size in cython.cast(tuple, shape):
            if type(size) is not int or not 0 < size < 1 << 30 or count > _MOST_ITEMS:
                return None
            count *= cython.cast(cython.longlong, size)
        nbytes: cython.longlong = len(data)
        if count > _MOST_ITEMS or not 0 < nbytes == count * self._itemsize or len(shape) > 32:
            return None
        self._unreported += nbytes
        if self._unreported > _REPORT_EVERY:
            self._spend(self._unreported)
            self._unreported = 0
        is_borrowed: cython.bint = self._copies and type(data) is bytes
        return _ARRAY(shape, dtype, bytearray(data) if is_borrowed else data)
