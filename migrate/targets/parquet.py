"""The Parquet target, and its reader."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fixdata.formats.errors import DamagedError, InputError
from fixdata.formats.source import Source
from fixdata.migrate import schema
from fixdata.migrate.contents import Contents, of_records, of_value
from fixdata.migrate.forms import leaves, tables
from fixdata.migrate.forms.extent import check_is_tree
from fixdata.migrate.forms.fields import MISSING, Field
from fixdata.migrate.options import Reading
from fixdata.migrate.targets.base import RecordTarget, ValueTarget, restored

_GROUP_BYTES = 1 << 25
_ROWS_READ_AT_ONCE = 1024
_LONE_COLUMN = "value"
_DEEPEST = 30  # readers stop at 100 schema levels, and a list takes two or three
_NATIVE = {
    "none": pa.null(),
    "bool": pa.bool_(),
    "int": pa.int64(),
    "float": pa.float64(),
    "str": pa.string(),
    "bytes": pa.binary(),
    "date": pa.date32(),
    "timedelta": pa.duration("us"),
}


def _compression(target: RecordTarget | ValueTarget) -> str:
    return target.writing.compress or "snappy"


def _element_type(dtype: np.dtype[Any]) -> Any:
    if dtype.kind in "biuUS" or (dtype.kind == "f" and dtype.itemsize in (4, 8)):
        return pa.from_numpy_dtype(dtype.newbyteorder("="))
    if dtype.kind in "mM":
        unit = np.datetime_data(dtype)
        if dtype.kind == "M" and unit in (("s", 1), ("ms", 1), ("us", 1), ("ns", 1)):
            return pa.timestamp("ms" if unit[0] == "s" else unit[0])
        return pa.int64()
    return (
        pa.float32()
        if dtype.isbuiltin == 2 or (dtype.kind == "f" and dtype.itemsize == 2)
        else None
    )


@dataclass
class Parquet(RecordTarget):
    def __post_init__(self) -> None:
        form = self._infer()
        self._form = form if _is_table(form) else Field(fields={_LONE_COLUMN: form})
        columns = pa.schema(list(self._type(self._form, 0)))
        is_plain = self._form is form and all(
            (field.kind in _NATIVE or field.kind in ("list", "dict"))
            and not (field.optional or field.by_position or field.fields == {})
            and all(key == name for key, name in field.names.items())
            for field in form.everywhere()
        )
        needed = self._schema(form, is_plain)
        self._columns = columns.with_metadata(
            {schema.MARKER: schema.dumps(needed)} if needed else {}
        )

    def _type(self, field: Field, depth: int) -> Any:
        if depth + len(field.dims or ()) > _DEEPEST:
            field.give_up(self.losses, "is nested too deeply")
        if field.lowest < -(2**63) or field.highest >= (2**63 if field.lowest < 0 else 2**64):
            field.give_up(self.losses, "is in a field with integers beyond 64 bits")
        if field.item is not None:
            return pa.list_(self._type(field.item, depth + 1))
        if field.fields:
            types = [self._type(child, depth + 1) for child in field.fields.values()]
            return pa.struct(list(zip(field.names.values(), types, strict=True)))
        if field.fields is not None:
            return pa.bool_()  # Parquet has no empty struct
        if "dtype" in field.header:
            kind = _element_type(leaves.dtype_of(field.header))
            if kind is None:
                field.give_up(self.losses, f"has the dtype {leaves.dtype_of(field.header)}")
                return pa.null()
            for _ in field.dims or ():
                kind = pa.list_(kind)
            return kind
        if field.kind == "int" and field.highest >= 2**63:
            return pa.uint64()
        if field.kind == "float" and self.contents.has_float32:
            return pa.float32()
        if field.kind == "datetime" and field.is_naive:
            field.spelling = "timestamp"
            return pa.timestamp("us")
        if field.kind == "complex":
            return pa.list_(pa.float64())
        return _NATIVE.get(
            field.kind, pa.binary() if field.kind in leaves.BINARIES else pa.string()
        )

    def size_of(self, record: Any) -> int:
        return check_is_tree(record, self.losses, overhead=4)

    def write(self, file: IO[bytes], records: Iterable[Any]) -> None:
        with pq.ParquetWriter(file, self._columns, compression=_compression(self)) as writer:
            for rows in self._groups(records):
                try:
                    table = pa.Table.from_pylist(rows, self._columns)
                except (pa.ArrowException, UnicodeError, OverflowError) as error:
                    raise self.losses.refuse("", f"holds what Arrow rejects ({error})") from error
                writer.write_table(table)

    def _groups(self, records: Iterable[Any]) -> Iterator[list[Any]]:
        rows: list[Any] = []
        size = typical = 0
        is_wrapped = self._form.kind == "none"
        for record in records:
            if len(rows) % 64 == 0:
                typical = check_is_tree(record, self.losses)
            rows.append(_plain(self._form, {_LONE_COLUMN: record} if is_wrapped else record))
            size += typical
            if size >= _GROUP_BYTES:
                yield rows
                rows, size = [], 0
        if rows:
            yield rows


def _is_table(form: Field) -> bool:
    return bool(form.fields) and not form.nullable


def _plain(field: Field, value: Any) -> Any:
    if value is None or value is MISSING:
        return None
    if field.item is not None:
        return [_plain(field.item, item) for item in field.parts_of(value)]
    if field.fields is not None:
        held = zip(field.names.values(), field.fields.values(), field.parts_of(value), strict=True)
        return {name: _plain(child, part) for name, child, part in held} or True
    kind = field.kind
    if kind in ("array", "scalar"):
        array = np.asarray(value)
        if array.dtype.kind in "mM":
            is_seconds = array.dtype.str.endswith("M8[s]")
            array = (array.astype("M8[ms]") if is_seconds else array).astype("i8")
            if array.ndim == 0 and value != value:
                return None  # NaT
        elif array.dtype.isbuiltin == 2:
            array = array.astype("f4")
        return array.tolist()
    if kind == "complex":
        return [value.real, value.imag]
    if kind in leaves.BINARIES or kind == "float":
        return float(value) if kind == "float" else bytes(value)
    if kind in _NATIVE or field.spelling == "timestamp":
        return None if kind == "none" else value
    return leaves.to_text(field.header, value)


class Frame(ValueTarget):
    """A DataFrame, with the metadata by which pandas restores its index and dtypes."""

    def write(self, file: IO[bytes], value: Any) -> None:
        import warnings

        try:
            with warnings.catch_warnings(action="ignore"):
                table = pa.Table.from_pandas(value)
            stored = schema.new("parquet", pandas=tables.notes_for_parquet(value))
            metadata = table.schema.metadata | {schema.MARKER.encode(): schema.dumps(stored)}
            pq.write_table(
                table.replace_schema_metadata(metadata), file, compression=_compression(self)
            )
        except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
            reason = "; ".join(map(str, error.args))
            raise self.losses.refuse("", f"is a DataFrame that Arrow rejects ({reason})") from error


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise DamagedError(f"The Parquet file cannot be read: {error}") from error


def read(source: Source, reading: Reading) -> Contents:
    with _reading():
        file = pq.ParquetFile(source.as_file())
        stored = schema.loads((file.schema_arrow.metadata or {}).get(schema.MARKER.encode()))

    def rows() -> Iterator[Any]:
        with _reading():
            for batch in file.iter_batches(_ROWS_READ_AT_ONCE, use_threads=False):
                columns = [_python_values(column, stored is not None) for column in batch.columns]
                for row in zip(*columns, strict=True):
                    yield dict(zip(batch.schema.names, row, strict=True))

    def frame() -> Any:
        with _reading(), schema.fitting():
            table = file.read(use_threads=False)
            table.validate(full=True)
            return tables.from_parquet(table, (stored or {})["pandas"])

    if stored is None:
        if len(set(file.schema_arrow.names)) < len(file.schema_arrow.names):
            raise InputError("The Parquet file has two columns of one name.")
        return of_records(rows)
    if "pandas" in stored:
        return of_value(frame)

    def restore(form: Field, row: Any) -> Any:
        return _restore(form, row if _is_table(form) else row[_LONE_COLUMN], reading.for_caller)

    return restored(stored, rows, restore, reading)


def _python_values(column: Any, has_schema: bool) -> list[Any]:
    """Nanoseconds do not fit a datetime, and Arrow would return pandas' type or round them."""
    plain = _without_nanoseconds(column.type)
    if not has_schema and column.type == pa.timestamp("ns"):
        return [None if np.isnat(time) else time for time in column.to_numpy(zero_copy_only=False)]
    values: list[Any] = (column if plain == column.type else column.cast(plain)).to_pylist()
    return values


def _without_nanoseconds(kind: Any) -> Any:
    if pa.types.is_list(kind):
        return pa.list_(kind.value_field.with_type(_without_nanoseconds(kind.value_type)))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_nanoseconds(field.type)) for field in kind])
    return pa.int64() if getattr(kind, "unit", "") == "ns" else kind


def _restore(field: Field, plain: Any, plain_tensors: bool) -> Any:
    kind = field.kind
    is_time = kind == "scalar" and field.header["dtype"][1] in "mM"
    if plain is None and not (is_time and not field.nullable and not field.optional):
        return MISSING if field.optional else None
    if field.item is not None:
        return field.joined([_restore(field.item, item, plain_tensors) for item in plain])
    if field.fields is not None:
        named = zip(field.names.values(), field.fields.values(), strict=True)
        return field.joined([_restore(child, plain[name], plain_tensors) for name, child in named])
    if kind in ("array", "scalar"):
        array = np.array(plain, leaves.dtype_of(field.header))
        if not array.size:
            array = array.reshape(
                [*array.shape, *(n or 0 for n in (field.dims or [])[array.ndim :])]
            )
        return leaves.in_class(field.header, array, plain_tensors)
    if kind == "complex":
        return complex(*plain)
    if kind in leaves.BINARIES:
        return leaves.BINARIES[kind](plain)
    is_native = kind in _NATIVE or field.spelling == "timestamp"
    return plain if is_native else leaves.from_text(field.header, plain)
