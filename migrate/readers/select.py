"""Finds the part of a value that a --select path such as `train/images/0:100` names."""

import re
from collections import deque
from itertools import islice
from typing import Any

import numpy as np

from fixdata.core.errors import InputError
from fixdata.core.words import child_path, listed
from fixdata.formats.pickles.values import Placeholder
from fixdata.migrate.columns import grouping, parts, tables
from fixdata.migrate.columns.parts import LIST, key_text
from fixdata.migrate.contents import Contents, of_value
from fixdata.migrate.readers.lazy_array import LazyArray

_SPAN = re.compile(r"(-?[0-9]{1,18})?:(-?[0-9]{1,18})?")
_INDEX = re.compile(r"-?\d{1,18}")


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
        value, used = _step(value, steps, path)
        path, steps = child_path(path, "/".join(steps[:used])), steps[used:]
    return value


def _step(value: Any, steps: list[str], path: str) -> tuple[Any, int]:
    """The next part on the way, and how many of the steps name it."""
    index = int(steps[0]) if _INDEX.fullmatch(steps[0]) else None
    if isinstance(value, LazyArray):
        if index is not None and value.shape and 0 <= index < value.shape[0]:
            return value[index], 1
        value = value.loaded()
    if isinstance(value, np.ndarray) and value.shape == () and value.dtype == object:
        value = value.item()  # as numpy.save wraps a dict
    children, prefix = _children(value), f"{steps[0]}/"
    # A key may hold slashes itself, as those of an npz do.
    for used in range(len(steps), 0, -1):
        if (key := "/".join(steps[:used])) in children:
            return children[key], used
    if group := {k[len(prefix) :]: v for k, v in children.items() if k.startswith(prefix)}:
        return group, 1
    is_sequence = isinstance(value, list | tuple | deque) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )
    if is_sequence and (span := _SPAN.fullmatch(steps[0])):
        first, last = (int(bound) if bound else None for bound in span.groups())
        return (list(value) if isinstance(value, deque) else value)[first:last], 1
    items = value if is_sequence else _items(value)
    if index is not None and -len(items) <= index < len(items):
        return items[index], 1
    has = listed(list(children)) or (f"0 to {len(items) - 1}" if len(items) else "no parts")
    raise InputError(f"--select: {path or 'the value'} has no part {steps[0]}. It has {has}.")


def _children(value: Any) -> dict[str, Any]:
    """The parts that are known by a name."""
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
    """The parts that are known by their place."""
    split = parts.split(value)
    return split.children if split and split.keys is None else ()
