"""The three kinds of writer: of one value, of records one by one, and of batches of columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any

from fixdata.core.errors import LossError
from fixdata.core.source import Source
from fixdata.migrate import schema
from fixdata.migrate.columns import fields, grouping
from fixdata.migrate.columns.batches import BATCH_BYTES, Batch
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.columns.loss import Losses
from fixdata.migrate.columns.packing import packed
from fixdata.migrate.columns.parts import LIST
from fixdata.migrate.columns.tree_size import check_is_tree, in_runs
from fixdata.migrate.contents import Contents
from fixdata.migrate.writers.batch_cache import BatchCache
from fixdata.migrate.writers.table import Writing


@dataclass
class Writer(ABC):
    contents: Contents
    writing: Writing
    losses: Losses


class ValueWriter(Writer):
    """Writes a whole value at once."""

    shards_by_key = False  # a shard of a dict holds some of its entries, even if it is a table

    @abstractmethod
    def write(self, file: IO[bytes], value: Any) -> Header | None:
        """Gives the schema, if one is needed and the file has no place for it."""


class RecordWriter(Writer):
    """Writes records one after the other."""

    sidecar: Header | None = None  # the schema, if one is needed and the file has no place for it

    def verbatim(self) -> Source | None:
        """The whole output, where that is only a copy of the input's bytes."""
        return None

    def records_in(self, contents: Contents) -> Iterator[Any]:
        """The records in the form that `write` takes."""
        return contents.records()

    @abstractmethod
    def size_of(self, record: Any) -> int:
        """The bytes that the record will take, before compression."""

    @abstractmethod
    def write(self, file: IO[bytes], records: Iterable[Any]) -> None: ...

    def batches(self) -> Iterator[Batch]:
        return self.contents.batches() or self._packed(self.contents.records())

    def _packed(self, records: Iterable[Any]) -> Iterator[Batch]:
        return map(packed, in_runs(records, BATCH_BYTES, self.losses))

    def _first_pass(self) -> Iterator[Batch]:
        return self.batches()

    def _infer(self, holds_mixed: bool = False) -> fields.Field:
        """Goes through all the records, to find the one form that fits them."""
        if not self.contents.is_lazy:
            check_is_tree(self.contents.value(), self.losses)
        form = fields.infer(self._first_pass(), self.losses, holds_mixed)
        if not form.seen:
            raise no_records(self.writing)
        if form.problem:  # leaving it out would leave nothing
            raise self.losses.refuse(form.path, form.problem)
        self._warn_of_suffixes(form)
        return form

    def _warn_of_suffixes(self, form: fields.Field) -> None:
        for field in form.everywhere():
            if field.suffixed_time and not field.problem:
                self.losses.warnings.append(
                    "To keep a time zone or a repeated hour, times were written as text such as "
                    f"{field.suffixed_time}. Other programs may not read the part in brackets."
                )
                return

    def _schema(self, form: fields.Field, is_plain: bool) -> Header | None:
        group = self.contents.grouping()
        if self.writing.shard_size and group != grouping.STREAM:
            group = LIST  # each shard must open on its own
        if is_plain and group == LIST:
            return None
        return schema.new(self.writing.to, records=group, record=form.to_json())


class BatchWriter(RecordWriter):
    """Its files are written, and read back, as columns."""

    _cache: BatchCache | None = None

    def batches(self) -> Iterator[Batch]:
        return iter(self._cache) if self._cache else super().batches()

    def _first_pass(self) -> Iterator[Batch]:
        is_lazy, as_columns = self.contents.is_lazy, self.contents.batches()
        # Columns are as quickly read from the source again as from another file.
        cache = BatchCache(has_values=not is_lazy, spills=is_lazy and as_columns is None)
        for batch in as_columns or self.batches():
            cache.add(batch)
            yield batch
        self._cache = cache if cache.has_all else None

    @abstractmethod
    def write_batches(self, file: IO[bytes], batches: Iterable[Batch]) -> None: ...

    def write(self, file: IO[bytes], records: Iterable[Any]) -> None:
        self.write_batches(file, self._packed(records))


def no_records(writing: Writing) -> LossError:
    return LossError(f"There are no records to write as {writing.to}. --to pickle keeps the value.")
