"""What an input holds: one value, and records. Each is decoded only when it is asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from fixdata.formats.layout import Layout
from fixdata.migrate.columns import grouping
from fixdata.migrate.columns.batches import Batch
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.columns.parts import LIST


@dataclass
class Contents:
    value: Callable[[], Any]
    records: Callable[[], Iterator[Any]]  # each call starts again
    grouping: Callable[[], Header]  # how the records make up the value; see columns/grouping.py
    is_lazy: bool = False  # records come one at a time, without the whole value
    # The same records as columns, where the format can give them without making each value.
    batches: Callable[[], Iterator[Batch] | None] = lambda: None
    count: int | None = None  # of the records, where only the reader learns it
    layout: Layout | None = None  # of the file, if this is all of it
    schema: Header | None = None  # that lay beside that file
    uses_decode: bool = False  # --decode has an effect on it
    has_float32: bool = False  # every Python float in it was stored as one
    # Lets go of a value that takes much memory. Asking for it then reads it again.
    forget: Callable[[], None] | None = None
    shared_memo: bool = False  # the records are pickles that refer to one another
    wrapped: bool = False  # the value was a pickle inside a bytes value
    notes: list[Callable[[], list[str]]] = field(default_factory=list)  # these give the warnings

    @property
    def is_stream(self) -> bool:
        return self.is_lazy and self.grouping() == grouping.STREAM

    def warnings(self) -> list[str]:
        """Complete only after the contents have been read."""
        return list(dict.fromkeys(warning for note in self.notes for warning in note()))


def of_value(load: Callable[[], Any], is_large: bool = False) -> Contents:
    value = cache(load)
    group = cache(lambda: grouping.grouping_of(value()))
    forget = value.cache_clear if is_large else None
    return Contents(value, lambda: grouping.records_of(value()), group, forget=forget)


def of_records(
    records: Callable[[], Iterator[Any]], group: Header = LIST, plain_tensors: bool = False
) -> Contents:
    value = cache(lambda: grouping.gathered(group, records(), plain_tensors))
    return Contents(value, records, lambda: group, is_lazy=True)
