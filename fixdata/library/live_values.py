"""Writes and reads the files of `fixdata.save` and `fixdata.cached`.

Their values come from a running program, not from a file, so they can be objects of any class.
"""

import io
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from typing import IO, Any, cast

import numpy as np

from fixdata import api
from fixdata.core import compression, filesystem
from fixdata.core.errors import DamagedError, Error, LossError, OutputError
from fixdata.core.output import Draft, Guard, Outputs, output_file_type
from fixdata.core.paths import FILE, local_path
from fixdata.core.source import Memory, Source
from fixdata.formats.archives.archive import crc32
from fixdata.formats.pickles import stream
from fixdata.formats.pickles.traversal import Visitor
from fixdata.jobs import job
from fixdata.jobs.settings import Settings, limits_from
from fixdata.migrate.columns import leaves, parts, tables
from fixdata.migrate.contents import Contents, of_value
from fixdata.migrate.options import Reading
from fixdata.migrate.readers.table import contents_of
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.migrate.write import write, writer_for
from fixdata.migrate.writers import pickles
from fixdata.migrate.writers.base import RecordWriter, no_records
from fixdata.migrate.writers.table import Writing
from fixdata.sniff.examine import examine

# The limit is for files from strangers; one's own zeros may compress as well as they like.
_OWN_DATA = {"max_expansion": sys.maxsize}


def write_value(value: Any, path: str, writing: Writing, limits: Mapping[str, int]) -> list[str]:
    """Writes the value in place of what is at `path`, and returns the warnings."""
    with _replacing(path, limits) as outputs:
        if not writing.target.is_pickle:
            return write(_as_plain_data(value), path, writing, outputs).warnings
        writer = writer_for(of_value(lambda: value), writing)
        if isinstance(writer, RecordWriter):
            value = list(writer.contents.records())
            if not value:
                raise no_records(writing)
        _dump(lambda file: writer.write(file, value), outputs.draft(path), writing)
        return []


def write_cache(value: Any, path: str, writing: Writing) -> None:
    """Writes a cached result. A pickle is written by the standard pickler.

    fixdata's own would write a Placeholder as the call that it stands for, and `read_cache`
    would run that.
    """
    if not writing.target.is_pickle:
        with limits_from(_OWN_DATA).applied():
            if not _PlainDataCheck().holds_for(value):
                raise LossError(f"The result would not come back the same from {path}. Use a .pkl.")
        write_value(value, path, writing, {})
        return
    stock = pickles.stock_module(writing)
    with _replacing(path, {}) as outputs:
        protocol = pickles.DEFAULT_PROTOCOL
        _dump(lambda file: stock.dump(value, file, protocol=protocol), outputs.draft(path), writing)


def read_cache(path: str, writing: Writing) -> Any:
    if not writing.target.is_pickle:
        return api.load(path, False, max_expansion=_OWN_DATA["max_expansion"])
    with filesystem.open_source(path) as source:
        with limits_from(_OWN_DATA).applied():
            found = _whole_pickles(source, compression.detect(source.read(0, 16)))
        if found.count != 1:
            raise DamagedError(f"It holds {found.count:,} pickles, not one.")
        return pickles.stock_module(writing).load(found.source.as_file())


class _ModeKeepingOutputs(Outputs):
    def draft(self, path: str) -> Draft:
        made = super().draft(path)
        if made.temporary:
            with suppress(OSError):  # a private file stays private
                shutil.copymode(local_path(path), made.temporary)
        return made


@contextmanager
def _replacing(path: str, limits: Mapping[str, int]) -> Iterator[Outputs]:
    if output_file_type(path) not in (None, FILE) and filesystem.identity(path):
        raise OutputError(f"{path} exists and is not a regular file.")
    settings = Settings(limits_from({**_OWN_DATA, **limits}))
    outputs = _ModeKeepingOutputs(Guard(True))
    with job.reporting(job.ReportDraft(path), settings), outputs:
        yield outputs
        outputs.publish()


class _CrcFile:
    """A file to write to, which keeps the CRC of what it passes on."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.tell, self.crc = file, file.tell, 0

    def write(self, data: bytes) -> int:
        self.crc = zlib.crc32(data, self.crc)
        return self._file.write(data)


def _dump(dump: Callable[[IO[bytes]], object], draft: Draft, writing: Writing) -> None:
    """Writes a pickle and checks its bytes, since comparing its objects would run their code."""
    with compression.packing(draft.file, writing.wrapping) as file, _pickling_errors():
        checked = _CrcFile(file)
        dump(cast("IO[bytes]", checked))
    try:
        back = _whole_pickles(draft.finish(), writing.wrapping)
    except DamagedError as error:
        raise OutputError(f"The output did not read back. {error}") from error
    if crc32(back.source) != checked.crc:
        raise OutputError("The output read back with other bytes.")


def _whole_pickles(source: Source, codec: compression.Codec | None) -> stream.Pickles:
    if codec:
        unpacked = compression.unpack(source, codec)
        if unpacked.state != "intact":
            raise DamagedError(f"It is damaged ({unpacked.reason}).")
        source = unpacked.source
    found = stream.survey(source, resume=False)
    if found.gaps:
        raise DamagedError(f"It is damaged ({found.gaps[0].reason}).")
    return found


@contextmanager
def _pickling_errors() -> Iterator[None]:
    try:
        yield
    except (Error, OSError, MemoryError, RecursionError):
        raise
    except Exception as error:  # an object's own __reduce__ can raise anything
        raise LossError(f"The value cannot be saved: {error}") from error


class _DataPickler(pickles.ValuePickler):
    def reducer_override(self, value: Any) -> Any:
        return super().reducer_override(np.asarray(value) if type(value) is np.memmap else value)


def _as_plain_data(value: Any) -> Contents:
    """The value, with its objects and tensors as `migrate` would find them in a pickle of it."""
    if type(value) is np.memmap:  # it may be too large to copy
        value = np.asarray(value)
    if _PlainDataCheck().holds_for(value):
        return of_value(lambda: value)
    buffer = io.BytesIO()
    with _pickling_errors():
        _DataPickler(buffer, pickles.DEFAULT_PROTOCOL).dump(value)
    layout = examine(Memory(buffer.getvalue())).layout
    return contents_of(layout, None, RebuildContext(Reading(), layout.source.size, None))


class _PlainDataCheck(Visitor):
    """Whether a value is made only of what the targets other than pickle can hold."""

    def holds_for(self, value: Any) -> bool:
        if type(value) is np.memmap:
            return False
        return bool(leaves.header_of(value) or tables.is_frame(value) or self.visit(value))

    def enter(self, value: Any, place: None) -> bool:
        split = parts.split(value)
        if split is None:
            return False
        for part in chain(split.keys or (), split.children):  # noqa: SIM110 (`all` recurses in C)
            if not self.holds_for(part):
                return False
        return True

    def in_cycle(self, value: Any) -> bool:
        return True  # the target refuses it, and says where it is
