"""Lays a value out as named arrays, and puts it together again.

Like values are handled as one column: a list of records becomes a column for each field. A single
value is a column of shape ().
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import chain, groupby
from operator import itemgetter
from types import NoneType
from typing import Any

import numpy as np

from fixdata.core.limits import check_expansion
from fixdata.core.words import child_path
from fixdata.migrate.columns import leaf_arrays, leaves, parts
from fixdata.migrate.columns.leaf_arrays import Shape, Store
from fixdata.migrate.columns.leaves import NONE, Header
from fixdata.migrate.columns.loss import Losses, Names
from fixdata.migrate.columns.parts import LONGEST_RECORD, Parts, key_text
from fixdata.migrate.rebuild.numpy.arrays import Array

ROOT_NAME = "arr_0"  # what numpy.savez calls an array without a name
PRESENT = "_present"
_MOST_FIELDS = 256  # unless every record has them all


class _Naming:
    def __init__(self, store: Store) -> None:
        self._store, self._names = store, Names(*store.reserved)

    def _within(self, name: str, key: Any) -> str:
        return f"{name}{self._store.separator}{key_text(key)}" if name else key_text(key)

    def _member(self, name: str, suffix: str = "") -> str:
        return self._names.unique(self._within(name, suffix) if suffix else name or ROOT_NAME)


class Flattener(_Naming):
    def __init__(self, store: Store, losses: Losses, float32: bool) -> None:
        super().__init__(store)
        self._losses, self._float32 = losses, float32
        self.arrays: dict[str, Array] = {}

    def form_of(self, value: Any) -> Header:
        return self._column([value], (), "", "")

    def _column(self, values: Sequence[Any], shape: Shape, name: str, path: str) -> Header:
        kinds = set(map(type, values))
        if kinds <= {NoneType}:
            return NONE
        if NoneType in kinds:
            present = [value is not None for value in values]
            return self._partly(values, present, shape, name, path, "nullable")
        header = leaves.header_of(values[0])
        if header is not None and _are_like_leaves(values):
            form, array, lengths = leaf_arrays.stored(
                header, values, shape, self._store, self._float32
            )
            self.arrays[self._member(name)] = array
            if lengths is not None:
                self.arrays[self._member(name, leaf_arrays.LENGTHS)] = lengths
            return form
        if shape and kinds == {dict} and (names := _same_names(values)):
            return parts.DICT | {"fields": self._same_fields(values, names, shape, name, path)}
        split = parts.split_alike(values)
        if split is not None and (joint := self._containers(split, shape, name, path)):
            return joint
        if not shape:
            self._losses.note(path, f"is {parts.noun_of(values[0])}")
            return NONE
        if all(type(value) in (bool, int, float) for value in values) and self._losses.allowed:
            self._losses.note(path, "mixes integers and floats", "All became floats.")
            return self._column([float(value) for value in values], shape, name, path)
        if _are_mixed_numbers(values):
            return self._numbers(values, shape, name, path)
        each = [
            self._column([value], (), self._within(name, at), _path_of(path, at, shape))
            for at, value in enumerate(values)
        ]
        return {"type": "numbered", "each": _run_lengths(each)}

    def _numbers(self, values: Sequence[Any], shape: Shape, name: str, path: str) -> Header:
        """Rewards of 0 and 0.5, say: one column of floats, and a note of which were integers."""
        form = self._column([float(value) for value in values], shape, name, path)
        integers = np.array([type(value) is int for value in values]).reshape(shape)
        self.arrays[self._member(name, "_is_int")] = integers
        return {"type": "numbers", "of": form}

    def _partly(
        self,
        values: Sequence[Any],
        present: list[bool],
        shape: Shape,
        name: str,
        path: str,
        kind: str,
    ) -> Header:
        self.arrays[self._member(name, PRESENT)] = np.array(present).reshape(shape)
        kept = [value for value, is_there in zip(values, present, strict=True) if is_there]
        return {"type": kind, "of": self._column(kept, (len(kept),), name, path)}

    def _containers(self, split: list[Parts], shape: Shape, name: str, path: str) -> Header | None:
        header = split[0].header
        if split[0].keys is not None:
            fields = self._fields(split, shape, name, path)
            return None if fields is None else header | {"fields": fields}
        length = len(split[0].children)
        if any(len(one.children) != length for one in split):
            return None
        items = split[0].children
        if len(split) > 1:
            items = list(chain.from_iterable(one.children for one in split))
        is_record = header["type"] == "tuple" or header.get("holds") == "args"
        is_record &= length <= LONGEST_RECORD and not self._store.stacks_tuples
        if not items or _can_stack(items, only_scalars=is_record):
            item = self._column(items, (*shape, length), name, child_path(path, "*"))
            return header | {"length": length, "item": item}
        if shape and length > LONGEST_RECORD:
            return None
        each = [
            self._column(items[at::length], shape, self._within(name, at), child_path(path, at))
            for at in range(length)
        ]
        return header | {"positions": _run_lengths(each)}

    def _same_fields(
        self, values: Sequence[Any], keys: tuple[str, ...], shape: Shape, name: str, path: str
    ) -> list[Any]:
        """As `_fields`, with only one column in memory at a time."""
        places = ((key, self._within(name, key), child_path(path, key)) for key in keys)
        return [
            [key, self._column(list(map(itemgetter(key), values)), shape, *place)]
            for key, *place in places
        ]

    def _fields(self, split: list[Parts], shape: Shape, name: str, path: str) -> list[Any] | None:
        by_key: dict[Any, dict[int, Any]] = {}
        for row, one in enumerate(split):
            for key, child in zip(one.keys or (), one.children, strict=True):
                by_key.setdefault((type(key), key), {})[row] = child
        if len(by_key) > max(_MOST_FIELDS, len(split[0].children)):
            return None
        fields = []
        for (_, key), held in by_key.items():
            literal, place = (
                parts.to_literal(key),
                (self._within(name, key), child_path(path, key_text(key))),
            )
            if literal is None:
                self._losses.note(path, f"has {parts.noun_of(key)} as a key")
            elif len(held) == len(split):
                fields.append([literal, self._column(list(held.values()), shape, *place)])
            else:
                rows = range(len(split))
                values, present = [held.get(row) for row in rows], [row in held for row in rows]
                fields.append([literal, self._partly(values, present, shape, *place, "optional")])
        return fields


def _path_of(column: str, index: int, shape: Shape) -> str:
    """A column's path has a * for each of its dimensions."""
    places = [str(place) for place in np.unravel_index(index, shape)]
    steps = column.split("/")
    if steps.count("*") != len(places):
        return column
    return "/".join(places.pop(0) if step == "*" else step for step in steps)


def _same_names(dicts: Sequence[dict[Any, Any]]) -> tuple[str, ...]:
    """The keys, if they are text and all have the same."""
    keys = tuple(dicts[0])
    are_names = set(map(type, chain.from_iterable(dicts))) == {str}
    return keys if are_names and all(map(keys.__eq__, map(tuple, dicts))) else ()


def _are_like_leaves(values: Sequence[Any]) -> bool:
    header = leaves.header_of(values[0])
    if header is None:
        return False
    if "dtype" not in header:
        return len(set(map(type, values))) == 1
    if any(leaves.header_of(value) != header for value in values):
        return False
    return header["type"] != "array" or all(value.shape == values[0].shape for value in values)


def _are_mixed_numbers(values: Sequence[Any]) -> bool:
    return all(
        type(value) is float or (type(value) is int and abs(value) < 2**53) for value in values
    )


def _can_stack(items: Sequence[Any], only_scalars: bool = False) -> bool:
    kinds = set(map(type, items))
    if NoneType in kinds and not only_scalars:
        items = [item for item in items if item is not None]
    if not items or _are_like_leaves(items):
        return not only_scalars or not isinstance(items[0], np.ndarray)
    if only_scalars:
        return False
    if kinds == {dict}:
        return True
    split = parts.split_alike(items)
    if split is None:
        return _are_mixed_numbers(items)
    return split[0].keys is not None or len({len(one.children) for one in split}) == 1


def _run_lengths(forms: list[Header]) -> list[Any]:
    return [[len(list(run)), form] for form, run in groupby(forms)]


def needs_no_schema(form: Header) -> bool:
    """Whether a reader would get the value from the arrays alone: a dict of them."""
    fields = form.get("fields", ())
    return (
        form.keys() == {"type", "fields"}
        and form["type"] == "dict"
        and all(type(key) is str and is_bare_array(field) for key, field in fields)
    )


def is_bare_array(form: Header) -> bool:
    return form["type"] == "array" and form.keys() == {"type", "dtype"}


class Restorer(_Naming):
    def __init__(self, store: Store, arrays: Mapping[str, Array], plain_tensors: bool) -> None:
        super().__init__(store)
        self._arrays, self._plain_tensors = arrays, plain_tensors
        self._size, self._made = sum(array.nbytes for array in arrays.values()), 0
        self.used: set[str] = set()

    def value_of(self, form: Header) -> Any:
        return self._column(form, (), "")[0]

    def _array(self, name: str, suffix: str = "") -> Array:
        member = self._member(name, suffix)
        self.used.add(member)
        return self._arrays[member]

    def _column(self, form: Header, shape: Shape, name: str) -> list[Any]:
        count, kind = math.prod(shape), form["type"]
        self._made += 8 * count + 64
        check_expansion(self._size, self._made, "Its schema")
        if kind == "none":
            return [None] * count
        if kind == "nullable":
            return [held[0] if held else None for held in self._partly(form, name)]
        if kind == "numbers":
            values, integers = self._column(form["of"], shape, name), self._array(name, "_is_int")
            return [
                int(v) if is_int else v for v, is_int in zip(values, integers.flat, strict=True)
            ]
        if kind == "numbered":
            return [column[0] for column in self._each(form["each"], (), name)]
        if "fields" in form:
            return self._mappings(form, shape, name)
        if "item" in form:
            length = form["length"]
            items = self._column(form["item"], (*shape, length), name)
            if count == 1 and kind == "list":
                return [items]
            rows = (items[row * length : (row + 1) * length] for row in range(count))
            return [parts.join(form, None, row) for row in rows]
        if "positions" in form:
            by_position = self._each(form["positions"], shape, name)
            return [parts.join(form, None, row) for row in zip(*by_position, strict=True)]
        array = self._array(name)
        lengths = self._array(name, leaf_arrays.LENGTHS) if form.get("packed") else None
        values = leaf_arrays.restored(form, array, lengths, shape, self._plain_tensors)
        if len(values) != count:
            raise ValueError(f"{name} has another length")
        return values

    def _each(self, runs: list[Any], shape: Shape, name: str) -> list[list[Any]]:
        forms = (form for count, form in runs for _ in range(count))
        return [self._column(form, shape, self._within(name, at)) for at, form in enumerate(forms)]

    def _partly(self, form: Header, name: str) -> list[tuple[Any, ...]]:
        present = self._array(name, PRESENT).ravel().tolist()
        values = self._column(form["of"], (sum(present),), name)[::-1]
        return [(values.pop(),) if is_there else () for is_there in present]

    def _mappings(self, form: Header, shape: Shape, name: str) -> list[Any]:
        fields = form["fields"]
        if fields and all(field["type"] != "optional" for _, field in fields):
            names = [parts.from_literal(literal) for literal, _ in fields]
            held_by_key = [
                self._column(field, shape, self._within(name, key))
                for key, (_, field) in zip(names, fields, strict=True)
            ]
            return [parts.join(form, names, row) for row in zip(*held_by_key, strict=True)]
        rows: list[tuple[list[Any], list[Any]]] = [([], []) for _ in range(math.prod(shape))]
        for literal, field in fields:
            key = parts.from_literal(literal)
            if field["type"] == "optional":
                column = self._partly(field, self._within(name, key))
            else:
                column = [(value,) for value in self._column(field, shape, self._within(name, key))]
            for (keys, children), held in zip(rows, column, strict=True):
                keys += [key] * len(held)
                children += held
        return [parts.join(form, keys, children) for keys, children in rows]
