"""The pickle, pickle-stream and joblib targets."""

from __future__ import annotations

import io
from collections.abc import Iterable
from functools import cache
from typing import IO, Any
from zoneinfo import ZoneInfo

import numpy as np

from fixdata.formats.errors import LossError
from fixdata.formats.pickles.encode import InertPickler, PythonPickler
from fixdata.formats.pickles.values import PersistentId
from fixdata.migrate.rebuild.tensors import Tensor
from fixdata.migrate.targets.base import RecordTarget, Target, ValueTarget

DEFAULT_PROTOCOL = 4


class ValuePickler(InertPickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value) is Tensor:
            call = value.as_call()
            return call.factory, call.args
        if isinstance(value, np.ndarray):
            return value.__reduce__()  # protocol 5's own spelling differs between numpy versions
        if type(value) is ZoneInfo and value.key:
            return ZoneInfo, (value.key,)  # its own way needs getattr, which can call anything
        return NotImplemented

    def persistent_id(self, value: Any) -> None:
        if type(value) is PersistentId:
            raise LossError(
                "The pickle refers to data outside itself, as a torch checkpoint's data.pkl does. "
                "Migrate the whole file that it came from."
            )


@cache
def _joblib_pickler() -> Any:
    from joblib.numpy_pickle import NumpyPickler

    class JoblibPickler(ValuePickler, NumpyPickler):  # type: ignore[misc]
        def save(self, value: Any) -> None:
            # joblib would hand objects to the stock pickler, and loads a matrix as a plain array.
            is_array = type(value) is np.ndarray
            is_raw = is_array and not value.dtype.hasobject and value.dtype.isbuiltin != 2
            (NumpyPickler if is_raw and value.itemsize else PythonPickler).save(self, value)

    return JoblibPickler


def _pickler(target: Target, file: IO[bytes]) -> Any:
    protocol = DEFAULT_PROTOCOL if target.writing.protocol is None else target.writing.protocol
    return (_joblib_pickler() if target.writing.to == "joblib" else ValuePickler)(file, protocol)


class Pickle(ValueTarget):
    def write(self, file: IO[bytes], value: Any) -> None:
        if self.contents.wrapped and not self.writing.shard_size:
            inner = io.BytesIO()
            ValuePickler(inner, _pickler(self, inner).proto).dump(value)
            value = inner.getvalue()
        _pickler(self, file).dump(value)


class PickleStream(RecordTarget):
    def size_of(self, record: Any) -> int:
        buffer = io.BytesIO()
        _pickler(self, buffer).dump(record)
        return buffer.tell()

    def write(self, file: IO[bytes], records: Iterable[Any]) -> None:
        shares = self.contents.shared_memo and self.writing.to != "pickle-stream"
        shared = _pickler(self, file) if shares else None
        for record in records:
            (shared or _pickler(self, file)).dump(record)
