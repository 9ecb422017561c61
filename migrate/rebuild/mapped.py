"""Large arrays that stay in their file.

Such an array lies over a read-only memory map, so that any code can use it. Code that goes through
all of it calls `pieces`, which reads the file and leaves the map alone: every page that is touched
would count as memory in use, and a failing disk would end the process there without a word.
"""

from __future__ import annotations

import mmap
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO, Any
from weakref import WeakKeyDictionary, ref

import numpy as np
from numpy.typing import NDArray

from fixdata.core.source import File, Source, spool

Array = NDArray[Any]
_LARGE_FILE = 1 << 24
SMALL_ARRAY = 1 << 14
_PIECE = 1 << 24
_VIEWS = (np.ndarray, memoryview)


class _Map(mmap.mmap):
    file: File


_maps: WeakKeyDictionary[File, ref[_Map]] = WeakKeyDictionary()


def data_of(source: Source, must_own: bool) -> bytearray | memoryview:
    """A buffer for an array. With `must_own` it is a writable copy, which outlives the job."""
    # Windows cannot rename a draft that is mapped.
    if must_own or source.size <= SMALL_ARRAY or sys.platform == "win32":
        return source.contents()
    file, start = source.place(0, source.size) or (None, 0)
    if file is None or file.size < _LARGE_FILE:
        return source.contents()
    mapped = _maps[file]() if file in _maps else None
    if mapped is None:
        try:
            mapped = _Map(file.descriptor(), file.size, access=mmap.ACCESS_READ)
        except (OSError, ValueError):  # not every file system can
            return source.contents()
        mapped.file, _maps[file] = file, ref(mapped)
    return memoryview(mapped)[start : start + source.size]


def _map_under(array: Array) -> _Map | None:
    owner: Any = array.base
    while isinstance(owner, _VIEWS):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    return owner if isinstance(owner, _Map) else None


def pieces(array: Array) -> Iterator[Array]:
    """Parts that fit in memory, in C order. Arrays of one shape and dtype are divided alike."""
    if array.nbytes <= _PIECE or array.size == 1:
        yield in_memory(array)
    elif len(array) == 1:
        yield from pieces(array[0])
    else:
        rows = max(1, _PIECE // (array.nbytes // len(array)))
        for start in range(0, len(array), rows):
            yield from pieces(array[start : start + rows])


def rows_of(array: Array) -> Iterator[Any]:
    """Like `iter(array)`, but rows in a file are read, many at a time."""
    if _map_under(array) is None or not 0 < array.nbytes <= _PIECE * len(array):
        return iter(array)
    rows = _PIECE // 8 // (array.nbytes // len(array)) + 1
    parts = (in_memory(array[start : start + rows]) for start in range(0, len(array), rows))
    return chain.from_iterable(parts)


def is_fortran(array: Array) -> bool:
    return array.flags.f_contiguous and not array.flags.c_contiguous


def chunks(array: Array) -> Iterable[bytes]:
    """The array's bytes in C order, a piece at a time."""
    if array.nbytes <= SMALL_ARRAY and _map_under(array) is None:
        return [array.tobytes()]
    return (piece.tobytes() for piece in pieces(array))


def write_data(file: IO[bytes], array: Array) -> None:
    for chunk in chunks(array):
        file.write(chunk)


def converted(array: Array, dtype: Any) -> Array:
    """As `astype`, in C order. The copy of an array in a file goes to a temporary file."""
    if _map_under(array) is None:
        return array.astype(dtype, order="C")
    copy = spool(piece.astype(dtype).tobytes() for piece in pieces(array))
    return np.ndarray(array.shape, dtype, data_of(copy, must_own=False))


def stacked(values: Sequence[Any]) -> Array:
    """As `numpy.stack`, for arrays or scalars that are alike. A large stack is in a file."""
    first = np.asarray(values[0])
    is_small = first.nbytes < SMALL_ARRAY or first.nbytes * len(values) < 4 * _PIECE
    if is_small and not first.dtype.names:  # numpy would leave the padding between fields unset
        return np.array(values, first.dtype)
    copy = spool(chunk for value in values for chunk in chunks(np.asarray(value)))
    return np.ndarray((len(values), *first.shape), first.dtype, data_of(copy, must_own=False))


def in_memory(array: Array) -> Array:
    """The array itself, or a copy that is read from its file."""
    mapped = _map_under(array)
    if mapped is None or not array.nbytes:
        return array
    origin = np.frombuffer(mapped, "u1").ctypes.data
    if _is_dense(array):
        return _read(mapped.file, origin, array)
    copy = np.zeros_like(array)
    _gather(mapped.file, origin, array, copy)
    return copy


def _span(array: Array) -> int:
    """The bytes from the array's first item to the end of its last."""
    steps = zip(array.shape, array.strides, strict=True)
    return array.itemsize + sum((size - 1) * stride for size, stride in steps)


def _is_dense(array: Array) -> bool:
    return _span(array) <= max(2 * array.nbytes, SMALL_ARRAY)


def _read(file: File, origin: int, array: Array) -> Array:
    data = file.read(array.ctypes.data - origin, _span(array))
    return np.ndarray(array.shape, array.dtype, data, strides=array.strides)


def _gather(file: File, origin: int, array: Array, copy: Array) -> None:
    """Fills `copy` with items that lie far apart, such as some rows of a Fortran array."""
    if _is_dense(array):
        copy[...] = _read(file, origin, array)
        return
    axis = max(range(array.ndim), key=lambda axis: (array.shape[axis] > 1, array.strides[axis]))
    middle = array.shape[axis] // 2
    for half in (slice(middle), slice(middle, None)):
        part = (*[slice(None)] * axis, half)
        _gather(file, origin, array[part], copy[part])
