"""The pickle, pickle-stream and joblib targets."""

import io
import pickle
from collections.abc import Iterable
from datetime import datetime, time
from functools import cache, partial
from importlib import import_module
from typing import IO, Any, ClassVar
from zoneinfo import ZoneInfo

import numpy as np

from fixdata.core.errors import LossError
from fixdata.formats.pickles.encode import InertPickler, PythonPickler, is_built_in
from fixdata.formats.pickles.opcodes import CODE
from fixdata.formats.pickles.values import PersistentId
from fixdata.migrate.columns.loss import Losses
from fixdata.migrate.contents import Contents
from fixdata.migrate.rebuild.mapped import Array, chunks, is_fortran, write_data
from fixdata.migrate.rebuild.tensors import Tensor
from fixdata.migrate.writers.base import RecordWriter, ValueWriter, Writer
from fixdata.migrate.writers.table import Writing

DEFAULT_PROTOCOL = 4


_MAKER, _NO_DTYPE = np.empty(0).__reduce__()[0], b"b"


class ValuePickler(InertPickler):
    dispatch: ClassVar[dict[type, Any]] = InertPickler.dispatch.copy()

    def _is_streamed(self, array: Array) -> bool:
        fits = self.proto >= 4 or (self.proto == 3 and array.nbytes < 2**32)
        return fits and type(array) is np.ndarray and array.size > 0 and not array.dtype.hasobject

    def _save_array(self, array: Array) -> None:
        """Writes what numpy would, without a copy of the data, which the memo would then keep."""
        fortran, size = is_fortran(array), array.nbytes
        self.save(_MAKER)
        self.save(np.ndarray)
        self.write(CODE["BININT1"] + b"\0" + CODE["TUPLE1"] + self.unused_slot())
        self.save(_NO_DTYPE)
        self.write(CODE["TUPLE3"] + self.unused_slot() + CODE["REDUCE"])
        self.memoize(array)
        self.write(CODE["MARK"] + CODE["BININT1"] + b"\1")
        self.save_passing(array.shape)
        self.save(array.dtype)
        self.save_bool(fortran)
        self.save_chunks(size, chunks(array.T if fortran else array))
        self.write(CODE["TUPLE"] + self.unused_slot() + CODE["BUILD"])

    dispatch[np.ndarray] = _save_array

    def reducer_override(self, value: Any) -> Any:
        if type(value) is Tensor:
            call = value.as_call()
            return call.factory, call.args
        if isinstance(value, np.ndarray) and not self._is_streamed(value):
            return value.__reduce__()  # protocol 5's own spelling differs between numpy versions
        if type(value) in (datetime, time) and value.fold:
            return value.__reduce_ex__(4)  # at earlier protocols it would leave out the fold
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
            if not (is_raw and value.itemsize):
                PythonPickler.save(self, value)
                return
            # As NumpyPickler.save, but for the data, which may be in a file.
            wrapper = self._create_array_wrapper(value)
            PythonPickler.save(self, wrapper)
            self.framer.commit_frame(force=True)
            wrapper.write_array(np.empty(0, value.dtype), self)  # only the padding
            write_data(self.file_handle, value.T if wrapper.order == "F" else value)

    return JoblibPickler


def _dump(value: Any, file: IO[bytes], writing: Writing, pickler: Any = None) -> None:
    protocol = _protocol(writing)
    kind = pickle.Pickler if is_built_in(value, protocol) else pickler or _pickler(writing)
    kind(file, protocol).dump(value)


def _protocol(writing: Writing) -> int:
    return DEFAULT_PROTOCOL if writing.protocol is None else writing.protocol


def _pickler(writing: Writing) -> Any:
    return _joblib_pickler() if writing.to == "joblib" else ValuePickler


def stock_module(writing: Writing) -> Any:
    """The module with the target's own `dump` and `load`."""
    return import_module("joblib") if writing.to == "joblib" else pickle


def writer(contents: Contents, writing: Writing, losses: Losses) -> Writer:
    """A stream of pickles stays one."""
    return (PickleStream if contents.is_stream else Pickle)(contents, writing, losses)


class Pickle(ValueWriter):
    def write(self, file: IO[bytes], value: Any) -> None:
        if self.contents.wrapped and not self.writing.shard_size:
            inner = io.BytesIO()
            _dump(value, inner, self.writing, ValuePickler)
            value = inner.getvalue()
        _dump(value, file, self.writing)


class PickleStream(RecordWriter):
    def size_of(self, record: Any) -> int:
        buffer = io.BytesIO()
        _dump(record, buffer, self.writing)
        return buffer.tell()

    def write(self, file: IO[bytes], records: Iterable[Any]) -> None:
        writing = self.writing
        if self.contents.shared_memo and writing.to != "pickle-stream":
            dump = _pickler(writing)(file, _protocol(writing)).dump
        else:
            dump = partial(_dump, file=file, writing=writing)
        for record in records:
            dump(record)
