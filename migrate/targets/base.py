"""What the targets have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any

from fixdata.formats.errors import LossError
from fixdata.migrate import schema
from fixdata.migrate.contents import Contents, of_records
from fixdata.migrate.forms import fields, grouping
from fixdata.migrate.forms.extent import check_is_tree
from fixdata.migrate.forms.leaves import Header
from fixdata.migrate.forms.loss import Losses
from fixdata.migrate.forms.parts import LIST
from fixdata.migrate.options import Reading, Writing


@dataclass
class Target(ABC):
    contents: Contents
    writing: Writing
    losses: Losses


class ValueTarget(Target):
    @abstractmethod
    def write(self, file: IO[bytes], value: Any) -> Header | None:
        """Gives the schema, if one is needed and the file has no place for it."""


class RecordTarget(Target):
    sidecar: Header | None = None

    def records(self) -> Iterator[Any]:
        return self.contents.records()

    @abstractmethod
    def size_of(self, record: Any) -> int:
        """Before compression."""

    @abstractmethod
    def write(self, file: IO[bytes], records: Iterable[Any]) -> None: ...

    def _checked_records(self) -> Iterator[Any]:
        if not self.contents.is_lazy:
            check_is_tree(self.contents.value(), self.losses)
        for index, record in enumerate(self.contents.records()):
            if self.contents.is_lazy and self.contents.payloads is None:
                check_is_tree(record, self.losses, str(index))
            yield record

    def _infer(self, holds_mixed: bool = False) -> fields.Field:
        form = fields.infer(self._checked_records(), self.losses, holds_mixed)
        if not form.seen:
            raise no_records(self.writing)
        if form.problem:  # leaving it out would leave nothing
            raise self.losses.refuse(form.path, form.problem)
        return form

    def _schema(self, form: fields.Field, is_plain: bool) -> Header | None:
        group = self.contents.grouping()
        if self.writing.shard_size and group != grouping.STREAM:
            group = LIST  # each shard must open on its own
        if is_plain and group == LIST:
            return None
        return schema.new(self.writing.to, records=group, record=form.to_json())


def no_records(writing: Writing) -> LossError:
    return LossError(f"There are no records to write as {writing.to}. --to pickle keeps the value.")


def restored(stored: Header, rows: Any, restore: Any, reading: Reading) -> Contents:
    """The records of a file with a schema, from `restore(form, row)` for each of `rows()`."""
    with schema.fitting():
        form, group = fields.Field.from_json(stored["record"]), dict(stored["records"])

    def records() -> Iterator[Any]:
        with schema.fitting():
            for row in rows():
                yield restore(form, row)

    contents = of_records(records, group, reading.for_caller)
    contents.value = schema.fitting()(contents.value)
    return contents
