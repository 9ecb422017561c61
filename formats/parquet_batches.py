"""Reads the rows of a Parquet file as Arrow batches of a bounded size."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fixdata.core.errors import DamagedError
from fixdata.core.source import CHUNK, Source

_PROBED_ROWS, _MOST_ROWS = 16, 1 << 16
_NUMBER_BYTES, _OBJECT_BYTES = 8, 64  # beside a null, each value becomes a Python object


@contextmanager
def arrow_errors(*more: type[Exception]) -> Iterator[None]:
    """Turns the errors of pyarrow, and `more`, into fixdata's."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, OverflowError, *more) as error:
        raise DamagedError(f"The Parquet file cannot be read: {error}") from error


def open_file(source: Source) -> Any:
    return pq.ParquetFile(source.as_file(), buffer_size=CHUNK, pre_buffer=False)


def _cost(array: Any) -> int:
    """The memory that an Arrow array takes once it is converted."""
    if pa.types.is_struct(array.type):
        held = sum(_cost(array.field(at)) for at in range(array.type.num_fields))
    elif pa.types.is_nested(array.type) and hasattr(array, "values"):
        held = _cost(array.values)
    else:
        held = array.get_total_buffer_size()
    return max(held, len(array) * (_OBJECT_BYTES if array.null_count else _NUMBER_BYTES))


def _rows_at_once(file: Any, index: int, most_bytes: int) -> int:
    """From the first rows and the group's size, which a dictionary or runs can make too small.

    The columns' own metadata would say more, but pyarrow aborts the process if that is damaged.
    """
    kinds = file.schema_arrow.types
    if all(map(pa.types.is_primitive, kinds)):
        return min(1 + most_bytes // (_OBJECT_BYTES * len(kinds) or 1), _MOST_ROWS)
    group = file.metadata.row_group(index)
    per_row = max(1, group.total_byte_size // max(1, group.num_rows))
    rows = max(1, min(_PROBED_ROWS, most_bytes // per_row))
    for probe in islice(file.iter_batches(rows, [index], use_threads=False), 1):
        per_row = max(per_row, sum(map(_cost, probe.columns)) // max(1, probe.num_rows))
    return max(1, min(int(most_bytes // per_row), _MOST_ROWS))


def record_batches(file: Any, most_bytes: int) -> Iterator[Any]:
    """Each takes about `most_bytes` of memory."""
    for index in range(file.num_row_groups):
        rows = _rows_at_once(file, index, most_bytes)
        for batch in file.iter_batches(rows, [index], use_threads=False):
            batch.validate(full=True)  # its buffers are about to be used as they are
            if batch.num_rows and batch.num_columns:
                yield batch
