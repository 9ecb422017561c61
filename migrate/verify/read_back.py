"""Reads an output back, and compares it with what was meant to be written."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import zip_longest
from typing import Any

from fixdata.core.errors import InputError, OutputError
from fixdata.core.limits import FREE_GROWTH
from fixdata.core.source import Source
from fixdata.core.words import child_path
from fixdata.formats import registry
from fixdata.migrate import schema
from fixdata.migrate.columns import grouping
from fixdata.migrate.columns.batches import Batch, Members, in_step, unpacked
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.columns.parts import key_text
from fixdata.migrate.options import Reading
from fixdata.migrate.readers.table import contents_of
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.migrate.verify.compare import are_same_batches, compare, have_same_columns
from fixdata.migrate.verify.fingerprint import fingerprint
from fixdata.migrate.writers.base import RecordWriter, Writer
from fixdata.sniff.examine import examine

_END = object()
_MOST_SHARING = 8  # how many times larger than its file a value with shared parts may be
_OTHER_COUNT = "The output read back with another number of records."


class ReadBack:
    """One written file. A value that differs goes to the writer's `losses`, which may refuse it."""

    def __init__(self, written: Source, sidecar: Header | None, writer: Writer) -> None:
        self._original, self._losses = writer.contents, writer.losses
        self.found = examine(written)
        if self.found.is_damaged:
            raise OutputError(f"The output did not read back whole: {self.found.gaps[0].reason}.")
        self._source = self.found.layout.source
        reading = Reading(as_stream=isinstance(writer, RecordWriter))
        context = RebuildContext(reading, self._source.size, None)
        row = registry.named(writer.writing.target.format)
        text_format = row.name if row.is_text else None
        try:
            stored = schema.loads(schema.dumps(sidecar)) if sidecar else None
            self.contents = contents_of(self.found.layout, stored, context, text_format)
        except InputError as error:
            raise OutputError(f"The output did not read back: {error}") from error

    def check_value(self, value: Callable[[], Any], forget: Callable[[], None] | None) -> None:
        """With `forget`, the two values are not in memory together unless they seem to differ."""
        most_bytes = _MOST_SHARING * self._source.size + FREE_GROWTH
        if (
            forget
            and not self._losses.has_changes
            and (expected := fingerprint(value(), most_bytes))
        ):
            forget()
            if fingerprint(self.contents.value(), most_bytes) == expected:
                return
        self._compare(value(), self.contents.value(), "")

    def check_records(self, expected: Iterator[Any], actual: Iterator[Any], indexes: range) -> None:
        for index, record in zip_longest(indexes, actual, fillvalue=_END):
            if index is _END or record is _END:
                raise OutputError(_OTHER_COUNT)
            self._compare(next(expected), record, str(index))
        self._check_table()

    def check_batches(self, expected: Iterator[Batch]) -> int:
        """Gives the number of records."""
        count = 0
        for ours, theirs in in_step(expected, self.contents.batches() or iter(())):
            if len(ours) != len(theirs):
                raise OutputError(_OTHER_COUNT)
            self._compare_batches(ours, theirs, count, ())
            count += len(ours)
        self._check_table()
        return count

    def _compare_batches(
        self, ours: Batch, theirs: Batch, first: int, keys: tuple[str, ...]
    ) -> None:
        """Goes value by value only through the columns that differ."""
        if type(ours) is Members and type(theirs) is Members and have_same_columns(ours, theirs):
            for key, column in ours.columns.items():
                self._compare_batches(column, theirs.columns[key], first, (*keys, key_text(key)))
        elif not are_same_batches(ours, theirs):
            pairs = zip(unpacked([ours]), unpacked([theirs]), strict=True)
            for index, (value, again) in enumerate(pairs, first):
                self._compare(value, again, reduce(child_path, keys, str(index)))

    def check_bytes(self, expected: Source) -> None:
        if any(a != b for a, b in zip_longest(expected.chunks(), self._source.chunks())):
            raise OutputError("The output read back with other bytes.")

    def _check_table(self) -> None:
        """Equal rows can still gather into another array or table."""
        original, group = self._original, self._original.grouping()
        if (
            group["type"] in ("rows", "columns")
            and self.contents.grouping() == group
            and not original.is_lazy
            and not grouping.is_plain_table(original.value())
        ):
            compare(original.value(), self.contents.value(), self._changed_in_table)

    def _changed_in_table(self, keys: list[str], now: Any) -> None:
        path = reduce(child_path, keys, "")
        if not self._losses.is_changed(path):  # or else its record has shown it already
            self._losses.changed(path, now)

    def _compare(self, value: Any, back: Any, path: str) -> None:
        def changed(keys: list[str], now: Any) -> None:
            self._losses.changed(reduce(child_path, keys, path), now)

        compare(value, back, changed)
