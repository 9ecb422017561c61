"""Reads Parquet files, whoever wrote them, a batch at a time."""

from collections.abc import Iterator
from typing import Any

from fixdata.core.errors import InputError
from fixdata.formats.layout import Layout
from fixdata.formats.parquet_batches import arrow_errors, open_file, record_batches
from fixdata.migrate import schema
from fixdata.migrate.columns.arrow_batches import Restorer, as_it_is
from fixdata.migrate.columns.arrow_values import LONE_COLUMN, is_table
from fixdata.migrate.columns.batches import BATCH_BYTES, Batch, Members, unpacked
from fixdata.migrate.columns.fields import Field
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.columns.parts import DICT
from fixdata.migrate.contents import Contents, of_records, of_value
from fixdata.migrate.options import Reading
from fixdata.migrate.readers.restoring import restored_records
from fixdata.migrate.rebuild.context import RebuildContext


def read(layout: Layout, beside: Header | None, context: RebuildContext) -> Contents:
    with arrow_errors():
        file = open_file(layout.source)
        stored = schema.loads((file.schema_arrow.metadata or {}).get(schema.MARKER.encode()))
    contents = _with_schema(file, stored, context.reading) if stored else _without_schema(file)
    contents.count = file.metadata.num_rows
    return contents


def _with_schema(file: Any, stored: Header, reading: Reading) -> Contents:
    if "pandas" in stored:
        return of_value(lambda: _frame(file, stored["pandas"]))

    def batches(form: Field) -> Iterator[Batch]:
        restorer = Restorer(reading.for_caller)
        with schema.fitting(), arrow_errors():
            for batch in record_batches(file, BATCH_BYTES):
                held = batch.to_struct_array()
                yield restorer.batch(form, held if is_table(form) else held.field(LONE_COLUMN))

    contents = restored_records(stored, lambda form: unpacked(batches(form)), reading)
    contents.batches = lambda: batches(Field.from_json(stored["record"]))
    return contents


def _without_schema(file: Any) -> Contents:
    names = file.schema_arrow.names
    if len(set(names)) < len(names):
        raise InputError("The Parquet file has two columns of one name.")

    def batches() -> Iterator[Batch]:
        with arrow_errors(ValueError):  # such as for two members of one name
            for batch in record_batches(file, BATCH_BYTES):
                yield Members(DICT, dict(zip(names, map(as_it_is, batch.columns), strict=True)))

    contents = of_records(lambda: unpacked(batches()))
    contents.batches = batches
    return contents


def _frame(file: Any, notes: Any) -> Any:
    from fixdata.migrate.columns.pandas.parquet import from_parquet

    def checked(data: Any) -> Any:
        data.validate(full=True)
        return data

    with arrow_errors(), schema.fitting():
        if not notes:
            return checked(file.read(use_threads=False)).to_pandas(ignore_metadata=True)
        count = len(file.schema_arrow)
        return from_parquet(lambda at: checked(file.reader.read_column(at)), count, notes)
