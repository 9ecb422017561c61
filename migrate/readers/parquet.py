"""Reads Parquet files, whoever wrote them, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fixdata.core.errors import DamagedError, InputError
from fixdata.core.source import CHUNK, Source
from fixdata.migrate import schema
from fixdata.migrate.columns.arrow_batches import Restorer, as_it_is
from fixdata.migrate.columns.arrow_values import LONE_COLUMN, is_table
from fixdata.migrate.columns.batches import BATCH_BYTES, Batch, Members, unpacked
from fixdata.migrate.columns.fields import Field
from fixdata.migrate.columns.parts import DICT
from fixdata.migrate.contents import Contents, of_records, of_value
from fixdata.migrate.options import Reading
from fixdata.migrate.writers.base import restored

_PROBED_ROWS, _MOST_ROWS = 16, 1 << 16
_NUMBER_BYTES, _OBJECT_BYTES = 8, 64  # beside a null, each value becomes a Python object


@contextmanager
def _reading(*more: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, OverflowError, *more) as error:
        raise DamagedError(f"The Parquet file cannot be read: {error}") from error


def _cost(array: Any) -> int:
    if pa.types.is_struct(array.type):
        held = sum(_cost(array.field(at)) for at in range(array.type.num_fields))
    elif pa.types.is_nested(array.type) and hasattr(array, "values"):
        held = _cost(array.values)
    else:
        held = array.get_total_buffer_size()
    return max(held, len(array) * (_OBJECT_BYTES if array.null_count else _NUMBER_BYTES))


def _rows_at_once(file: Any, index: int) -> int:
    """From the first rows and the group's size, which a dictionary or runs can make too small.

    The columns' own metadata would say more, but pyarrow aborts the process if that is damaged.
    """
    kinds = file.schema_arrow.types
    if all(map(pa.types.is_primitive, kinds)):
        return min(1 + BATCH_BYTES // (_OBJECT_BYTES * len(kinds) or 1), _MOST_ROWS)
    group = file.metadata.row_group(index)
    per_row = max(1, group.total_byte_size // max(1, group.num_rows))
    rows = max(1, min(_PROBED_ROWS, BATCH_BYTES // per_row))
    for probe in islice(file.iter_batches(rows, [index], use_threads=False), 1):
        per_row = max(per_row, sum(map(_cost, probe.columns)) // max(1, probe.num_rows))
    return max(1, min(int(BATCH_BYTES // per_row), _MOST_ROWS))


def _record_batches(file: Any) -> Iterator[Any]:
    for index in range(file.num_row_groups):
        rows = _rows_at_once(file, index)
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
        with _reading(ValueError):  # such as for two members of one name
            for batch in _record_batches(file):
                yield Members(DICT, dict(zip(names, map(as_it_is, batch.columns), strict=True)))

    contents = of_records(lambda: unpacked(batches()))
    contents.batches = batches
    return contents


def _frame(file: Any, notes: Any) -> Any:
    from fixdata.migrate.columns.pandas.parquet import from_parquet

    def checked(data: Any) -> Any:
        data.validate(full=True)
        return data

    with _reading(), schema.fitting():
        if not notes:
            return checked(file.read(use_threads=False)).to_pandas(ignore_metadata=True)
        count = len(file.schema_arrow)
        return from_parquet(lambda at: checked(file.reader.read_column(at)), count, notes)
