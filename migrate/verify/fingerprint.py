"""A digest of a value, by which two large ones are compared without both being in memory.

Equal digests mean equal values. Unequal ones prove nothing (a set has no fixed order, for example),
so `compare.py` decides then.
"""

import pickle
from functools import cache
from typing import Any

import numpy as np

from fixdata.core.limits import c_can_recurse
from fixdata.formats.pickles.values import Global, Placeholder
from fixdata.migrate.columns import tables
from fixdata.migrate.rebuild.mapped import chunks
from fixdata.migrate.verify.compare import parts_of_placeholder


class _Described:
    """Marks a description, so that no value of a file can pass for one."""


class _HashFile:
    """A file to write to, which keeps only the hash of its bytes."""

    def __init__(self, most_bytes: int) -> None:
        import hashlib

        self.hash, self._left = hashlib.sha256(), most_bytes

    def write(self, data: bytes) -> None:
        self._left -= len(data)
        if self._left < 0:
            raise ValueError("the value is too long to hash")
        self.hash.update(data)


class _HashingPickler(pickle.Pickler):
    """Pickles a value into `structure`, except that the bytes of its arrays go into `data`."""

    def __init__(self, structure: _HashFile, data: _HashFile) -> None:
        super().__init__(structure, 4)
        self._data, self.fast = data, True  # without a memo, so that sharing does not show
        self._name_of = cache(repr)

    def reducer_override(self, value: Any) -> Any:
        described: Any
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            if isinstance(value, np.ma.MaskedArray):
                return NotImplemented
            for chunk in chunks(np.asarray(value)):
                self._data.write(chunk)
            described = self._name_of(value.dtype), value.shape
        elif type(value) is Global:
            described = value.canonical
        elif type(value) is Placeholder:
            described = parts_of_placeholder(value)
        elif (described := tables.traits(value)) is None:
            return NotImplemented
        return _Described, (type(value).__name__, described)


def fingerprint(value: Any, most_bytes: int) -> bytes | None:
    """None for a value with cycles, or one that shared parts make longer than `most_bytes`."""
    if not c_can_recurse():
        return None
    structure, data = _HashFile(most_bytes), _HashFile(most_bytes)
    try:
        _HashingPickler(structure, data).dump(value)
    except (ValueError, TypeError, RecursionError, pickle.PicklingError):
        return None
    return structure.hash.digest() + data.hash.digest()
