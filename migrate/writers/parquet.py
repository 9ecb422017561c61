"""The Parquet target."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from fixdata.migrate import schema
from fixdata.migrate.columns import leaves, tables
from fixdata.migrate.columns.arrow_batches import to_arrow
from fixdata.migrate.columns.arrow_values import LONE_COLUMN, NATIVE, element_type, is_table
from fixdata.migrate.columns.batches import Batch, Members
from fixdata.migrate.columns.fields import Field
from fixdata.migrate.columns.loss import Losses
from fixdata.migrate.columns.parts import DICT
from fixdata.migrate.columns.tree_size import check_is_tree
from fixdata.migrate.contents import Contents
from fixdata.migrate.writers.base import BatchWriter, ValueWriter, Writer
from fixdata.migrate.writers.table import Writing

_GROUP_BYTES = 1 << 23
_FLOATS = (pa.float32(), pa.float64())
_IN_LIST = ".list.element"
_DEEPEST = 30  # readers stop at 100 schema levels, and a list takes two or three


def writer(contents: Contents, writing: Writing, losses: Losses) -> Writer:
    is_frame = not (contents.is_lazy or writing.shard_size) and tables.is_frame(contents.value())
    return (Frame if is_frame else Parquet)(contents, writing, losses)


def _compression(writing: Writing) -> str:
    return writing.compress or "snappy"


@dataclass
class Parquet(BatchWriter):
    def __post_init__(self) -> None:
        form = self._infer()
        self._is_wrapped = not is_table(form)
        self._form = Field(DICT, fields={LONE_COLUMN: form}) if self._is_wrapped else form
        columns = pa.schema(list(self._type(self._form, 0)))
        is_plain = not self._is_wrapped and all(
            (field.kind in NATIVE or field.kind in ("list", "dict"))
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
            kind = element_type(leaves.dtype_of(field.header))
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
        return NATIVE.get(field.kind, pa.binary() if field.kind in leaves.BINARIES else pa.string())

    def size_of(self, record: Any) -> int:
        return check_is_tree(record, self.losses, overhead=4)

    def write_batches(self, file: IO[bytes], batches: Iterable[Batch]) -> None:
        record = pa.struct(list(self._columns))
        leaves_of = dict(_leaves(record, ""))
        with pq.ParquetWriter(
            file,
            self._columns,
            compression=_compression(self.writing),
            # Floats seldom repeat, and no reader filters by the numbers inside a list.
            use_dictionary=[path for path, kind in leaves_of.items() if kind not in _FLOATS],
            write_statistics=[path for path in leaves_of if _IN_LIST not in path],
        ) as output:
            group: list[Any] = []
            size = 0
            for batch in batches:
                group.append(self._record_batch(batch, record))
                size += group[-1].get_total_buffer_size()
                if size >= _GROUP_BYTES:
                    output.write_table(pa.Table.from_batches(group))
                    group, size = [], 0
            if group:
                output.write_table(pa.Table.from_batches(group))

    def _record_batch(self, batch: Batch, record: Any) -> Any:
        rows = Members(DICT, {LONE_COLUMN: batch}) if self._is_wrapped else batch
        try:
            held = to_arrow(self._form, rows, record)
        except (pa.ArrowException, UnicodeError, OverflowError) as error:
            raise self.losses.refuse("", f"holds what Arrow rejects ({error})") from error
        columns = [held.field(at) for at in range(record.num_fields)]
        return pa.RecordBatch.from_arrays(columns, schema=self._columns)


def _leaves(kind: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Parquet's own columns, by their dotted paths."""
    if pa.types.is_struct(kind):
        for member in kind:
            yield from _leaves(member.type, f"{path}.{member.name}" if path else member.name)
    elif pa.types.is_list(kind):
        yield from _leaves(kind.value_type, path + _IN_LIST)
    else:
        yield path, kind


class Frame(ValueWriter):
    """A DataFrame, with the metadata by which pandas restores its index and dtypes."""

    def write(self, file: IO[bytes], value: Any) -> None:
        import warnings

        from fixdata.migrate.columns.pandas.parquet import notes_for_parquet

        try:
            with warnings.catch_warnings(action="ignore"):
                table = pa.Table.from_pandas(value)
            stored = schema.new("parquet", pandas=notes_for_parquet(value))
            metadata = table.schema.metadata | {schema.MARKER.encode(): schema.dumps(stored)}
            table = table.replace_schema_metadata(metadata)
            pq.write_table(table, file, compression=_compression(self.writing))
            del table
            pa.default_memory_pool().release_unused()
        except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
            reason = "; ".join(map(str, error.args))
            raise self.losses.refuse("", f"is a DataFrame that Arrow rejects ({reason})") from error
