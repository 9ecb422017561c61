"""What an input holds: one value, and records. Each is decoded only when it is asked for."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from fixdata.core.errors import InputError
from fixdata.core.words import child_path, listed
from fixdata.formats.pickles.values import Placeholder
from fixdata.formats.tfrecord.stream import Records
from fixdata.migrate.columns import grouping, parts, tables
from fixdata.migrate.columns.batches import Batch
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.columns.parts import LIST, key_text

_SPAN = re.compile(r"(-?[0-9]{1,18})?:(-?[0-9]{1,18})?")


@dataclass
class Contents:
    value: Callable[[], Any]
    records: Callable[[], Iterator[Any]]  # each call starts again
    grouping: Callable[[], Header]
    is_lazy: bool = False  # records come one at a time, without the whole value
    # The same records as columns, where the format can give them without making each value.
    batches: Callable[[], Iterator[Batch] | None] = lambda: None
    payloads: Records | None = None  # of a TFRecord file, to be copied unchanged
    schema: Header | None = None  # that came with those payloads
    has_float32: bool = False  # every Python float in it was stored as one
    # Lets go of a value that takes much memory. Asking for it then reads it again.
    forget: Callable[[], None] | None = None
    shared_memo: bool = False
    wrapped: bool = False  # the value was a pickle inside a bytes value
    notes: list[Callable[[], list[str]]] = field(default_factory=list)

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


def selected(contents: Contents, selection: str) -> Contents:
    steps = [step for step in selection.split("/") if step]
    if not steps:
        return contents

    def load() -> Any:
        is_listed = contents.is_lazy and contents.grouping() in (LIST, grouping.STREAM)
        if is_listed and steps[0].isdecimal():
            for record in islice(contents.records(), int(steps[0]), None):
                return _part(record, steps[1:], steps[0])
        return _part(contents.value(), steps, "")

    found = of_value(load)
    found.has_float32, found.notes = contents.has_float32, contents.notes
    return found


def _part(value: Any, steps: list[str], path: str) -> Any:
    while steps:
        if isinstance(value, np.ndarray) and value.shape == () and value.dtype == object:
            value = value.item()  # as numpy.save wraps a dict
        children = _children(value)
        # A key may hold slashes itself, as those of an npz do.
        size = next((n for n in range(len(steps), 0, -1) if "/".join(steps[:n]) in children), 0)
        prefix = f"{steps[0]}/"
        if size:
            value = children["/".join(steps[:size])]
        elif group := {k[len(prefix) :]: v for k, v in children.items() if k.startswith(prefix)}:
            value, size = group, 1
        elif (span := _SPAN.fullmatch(steps[0])) and _is_sliceable(value):
            first, last = (int(bound) if bound else None for bound in span.groups())
            value, size = (list(value) if isinstance(value, deque) else value)[first:last], 1
        elif (index := _index(value, steps[0])) is not None:
            value, size = (
                (value[index] if isinstance(value, np.ndarray) else _items(value)[index]),
                1,
            )
        else:
            count = (
                len(value) if isinstance(value, np.ndarray) and value.ndim else len(_items(value))
            )
            has = listed(list(children)) or (f"0 to {count - 1}" if count else "no parts")
            raise InputError(
                f"--select: {path or 'the value'} has no part {steps[0]}. It has {has}."
            )
        path, steps = child_path(path, "/".join(steps[:size])), steps[size:]
    return value


def _is_sliceable(value: Any) -> bool:
    return isinstance(value, list | tuple | deque) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )


def _children(value: Any) -> dict[str, Any]:
    if isinstance(value, np.ndarray):
        return {name: value[name] for name in value.dtype.names or ()}
    if tables.is_frame(value):
        return {key_text(name): value[name] for name in value.columns}
    if isinstance(value, Placeholder) and type(value.state) is dict:
        return {key_text(key): child for key, child in [*value.entries, *value.state.items()]}
    split = parts.split(value)
    return (
        dict(zip(map(key_text, split.keys), split.children, strict=True))
        if split and split.keys
        else {}
    )


def _items(value: Any) -> Any:
    if isinstance(value, list | tuple | deque):
        return value
    split = parts.split(value)
    return split.children if split and split.keys is None else ()


def _index(value: Any, step: str) -> int | None:
    count = len(value) if isinstance(value, np.ndarray) and value.ndim else len(_items(value))
    is_number = step.removeprefix("-").isdecimal() and len(step) < 20
    return int(step) if is_number and -count <= int(step) < count else None
