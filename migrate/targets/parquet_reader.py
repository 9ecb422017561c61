"""Reads Parquet files, whoever wrote them, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fixdata.formats.errors import DamagedError, InputError
from fixdata.formats.source import CHUNK, Source
from fixdata.migrate import schema
from fixdata.migrate.contents import Contents, of_records, of_value
from fixdata.migrate.forms.batches import BATCH_BYTES, Batch, Members, unpacked
from fixdata.migrate.forms.fields import Field
from fixdata.migrate.forms.parts import DICT
from fixdata.migrate.options import Reading
from fixdata.migrate.targets.arrow_batches import Restorer, as_it_is
from fixdata.migrate.targets.arrow_values import LONE_COLUMN, is_table
from fixdata.migrate.targets.base import restored

# A value that is null, or beside one, becomes a Python object. So may text, of a length that a
# dictionary hides.
_NUMBER_BYTES, _OBJECT_BYTES, _TEXT_BYTES = 8, 64, 1024


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise DamagedError(f"The Parquet file cannot be read: {error}") from error


def _rows_at_once(group: Any) -> int:
    size = group.total_byte_size
    for column in map(group.column, range(group.num_columns)):
        has_nulls = column.is_stats_set and column.statistics.null_count
        each = _OBJECT_BYTES if has_nulls else _NUMBER_BYTES
        size += column.num_values * (_TEXT_BYTES if column.physical_type == "BYTE_ARRAY" else each)
    return max(1, min(int(group.num_rows * BATCH_BYTES // max(1, size)), 1 << 16))


def _record_batches(file: Any) -> Iterator[Any]:
    for index in range(file.num_row_groups):
        rows = _rows_at_once(file.metadata.row_group(index))
        for batch in file.iter_batches(rows, [index], use_threads=False):
            batch.validate(full=True)  # its buffers are about to be used as they are
            if batch.num_rows and batch.num_columns:
                yield batch


def read(source: Source, reading: Reading) -> Contents:
    with _reading():
        file = pq.ParquetFile(source.as_file(), buffer_size=CHUNK, pre_buffer=False)
        stored = schema.loads((file.schema_arrow.metadata or {}).get(schema.MARKER.encode()))
    if stored is None:
        return _without_schema(file)
    if "pandas" in stored:
        return of_value(lambda: _frame(file, stored["pandas"]))

    def batches(form: Field) -> Iterator[Batch]:
        restorer = Restorer(reading.for_caller)
        with schema.fitting(), _reading():
            for batch in _record_batches(file):
                held = batch.to_struct_array()
                yield restorer.batch(form, held if is_table(form) else held.field(LONE_COLUMN))

    contents = restored(stored, lambda form: unpacked(batches(form)), reading)
    contents.batches = lambda: batches(Field.from_json(stored["record"]))
    return contents


def _without_schema(file: Any) -> Contents:
    names = file.schema_arrow.names
    if len(set(names)) < len(names):
        raise InputError("The Parquet file has two columns of one name.")

    def batches() -> Iterator[Batch]:
        with _reading():
            for batch in _record_batches(file):
                yield Members(DICT, dict(zip(names, map(as_it_is, batch.columns), strict=True)))

    contents = of_records(lambda: unpacked(batches()))
    contents.batches = batches
    return contents


def _frame(file: Any, notes: Any) -> Any:
    from fixdata.migrate.forms.pandas_parquet import from_parquet

    def checked(data: Any) -> Any:
        data.validate(full=True)
        return data

    with _reading(), schema.fitting():
        if not notes:
            return checked(file.read(use_threads=False)).to_pandas(ignore_metadata=True)
        count = len(file.schema_arrow)
        return from_parquet(lambda at: checked(file.reader.read_column(at)), count, notes)
