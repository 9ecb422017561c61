"""Lays a value out as named arrays, for npy, npz and safetensors, and puts it together again.

Like values are handled as one column. [{"x": 1.0}, {"x": 2.0}] becomes one array, named x, and the
form {"type": "list", "length": 2, "item": {"type": "dict", "fields": [["x", {"type": "float"}]]}}.

Each column has a `shape`, with a dimension for each list around it; a `name`, which its arrays
get; and a `path` for messages, such as */x. A single value is a column of shape ().
"""

import math
from collections.abc import Mapping, Sequence
from itertools import compress, groupby
from types import NoneType
from typing import Any

import numpy as np

from fixdata.core.limits import check_expansion
from fixdata.core.words import child_path
from fixdata.migrate.columns import leaf_arrays, packing, parts
from fixdata.migrate.columns.leaf_arrays import Shape, Store
from fixdata.migrate.columns.leaves import NONE, Header
from fixdata.migrate.columns.loss import BECAME_FLOATS, Losses, Names
from fixdata.migrate.columns.packing import Containers
from fixdata.migrate.columns.parts import LONGEST_RECORD, MISSING, key_text
from fixdata.migrate.rebuild.context import expect
from fixdata.migrate.rebuild.numpy.arrays import Array

ROOT_NAME = "arr_0"  # what numpy.savez calls an array without a name
_PRESENT, _IS_INT = "_present", "_is_int"
_MOST_FIELDS = 256  # dicts with more keys between them, and not in each, are stored one by one


class _Naming:
    """Writing and reading ask for names in the same order, so the form need not list them."""

    def __init__(self, store: Store) -> None:
        self._store, self._names = store, Names(*store.reserved)

    def _child_name(self, name: str, key: Any) -> str:
        return f"{name}{self._store.separator}{key_text(key)}" if name else key_text(key)

    def _array_name(self, name: str, suffix: str = "") -> str:
        return self._names.unique(self._child_name(name, suffix) if suffix else name or ROOT_NAME)


class Flattener(_Naming):
    """`form_of` describes a value, and leaves its data in `arrays`."""

    def __init__(self, store: Store, losses: Losses, float32: bool) -> None:
        super().__init__(store)
        self._losses, self._float32 = losses, float32
        self.arrays: dict[str, Array] = {}

    def form_of(self, value: Any) -> Header:
        return self._column([value], (), "", "")

    def _column(self, values: Sequence[Any], shape: Shape, name: str, path: str) -> Header:
        """Stores the values in the first layout that fits them all, and gives its form."""
        kinds = set(map(type, values))
        if kinds <= {NoneType}:
            return NONE
        if NoneType in kinds:
            return {"type": "nullable", "of": self._present(values, None, shape, name, path)}
        if header := _stackable_leaves(values, kinds):
            form, held = leaf_arrays.stored(header, values, shape, self._store, self._float32)
            for suffix, array in held.items():
                self.arrays[self._array_name(name, suffix)] = array
            return form
        like = packing.like_containers(values, kinds)
        lay_out = self._sequences if like and like.keys is None else self._mappings
        if like and (joint := lay_out(like, shape, name, path)):
            return joint
        if not shape:
            self._losses.note(path, f"is {parts.noun_of(values[0])}")
            return NONE
        if kinds <= {bool, int, float} and self._losses.allowed:
            self._losses.note(path, "mixes integers and floats", BECAME_FLOATS)
            return self._column([float(value) for value in values], shape, name, path)
        if _are_mixed_numbers(values):
            return self._numbers(values, shape, name, path)
        each = [
            self._column([value], (), self._child_name(name, at), _path_of(path, at, shape))
            for at, value in enumerate(values)
        ]
        return {"type": "numbered", "each": _run_lengths(each)}

    def _numbers(self, values: Sequence[Any], shape: Shape, name: str, path: str) -> Header:
        """Rewards of 0 and 0.5, say: one column of floats, and a note of which were integers."""
        form = self._column([float(value) for value in values], shape, name, path)
        integers = np.array([type(value) is int for value in values]).reshape(shape)
        self.arrays[self._array_name(name, _IS_INT)] = integers
        return {"type": "numbers", "of": form}

    def _present(
        self, values: Sequence[Any], gap: Any, shape: Shape, name: str, path: str
    ) -> Header:
        """A column of the values that are there, and an array that says which those are."""
        present = [value is not gap for value in values]
        self.arrays[self._array_name(name, _PRESENT)] = np.array(present).reshape(shape)
        kept = list(compress(values, present))
        return self._column(kept, (len(kept),), name, path)

    def _sequences(self, like: Containers, shape: Shape, name: str, path: str) -> Header | None:
        """One column with one more dimension if the items are alike, or else one per position."""
        length = like.shared_length()
        if length is None:
            return None
        items = like.items()
        is_record = parts.is_tuple(like.header) and length <= LONGEST_RECORD
        if not items or _can_stack(items, only_scalars=is_record and not self._store.stacks_tuples):
            item = self._column(items, (*shape, length), name, child_path(path, "*"))
            return like.header | {"length": length, "item": item}
        if shape and length > LONGEST_RECORD:
            return None
        each = [
            self._column(items[at::length], shape, *self._child_place(name, path, at))
            for at in range(length)
        ]
        return like.header | {"positions": _run_lengths(each)}

    def _mappings(self, like: Containers, shape: Shape, name: str, path: str) -> Header | None:
        """A column for each key. Where all have the same keys, only one is in memory at a time."""
        fields = [
            [key, self._column(like.column(at, key), shape, *self._child_place(name, path, key))]
            for at, key in enumerate(like.shared_names())
        ] or self._uneven_fields(like, shape, name, path)
        return None if fields is None else like.header | {"fields": fields}

    def _uneven_fields(self, like: Containers, shape: Shape, name: str, path: str) -> Any:
        """The fields of mappings whose keys differ or are not text; None if there are too many."""
        by_key: dict[Any, dict[int, Any]] = {}
        for row, entries in enumerate(like.entries()):
            for key, child in entries:
                by_key.setdefault((type(key), key), {})[row] = child
        if len(by_key) > max(_MOST_FIELDS, len(like.children[0])):
            return None
        fields, count = [], len(like.children)
        for (_, key), held in by_key.items():
            literal, place = parts.to_literal(key), self._child_place(name, path, key)
            if literal is None:
                self._losses.note(path, f"has {parts.noun_of(key)} as a key")
            elif len(held) == count:
                fields.append([literal, self._column(list(held.values()), shape, *place)])
            else:
                values = [held.get(row, MISSING) for row in range(count)]
                form = self._present(values, MISSING, shape, *place)
                fields.append([literal, {"type": "optional", "of": form}])
        return fields

    def _child_place(self, name: str, path: str, key: Any) -> tuple[str, str]:
        return self._child_name(name, key), child_path(path, key_text(key))


def _path_of(column: str, index: int, shape: Shape) -> str:
    """The path of one value of a column: its place goes where the column's path has a *."""
    places = [str(place) for place in np.unravel_index(index, shape)]
    steps = column.split("/")
    if steps.count("*") != len(places):
        return column
    return "/".join(places.pop(0) if step == "*" else step for step in steps)


def _stackable_leaves(values: Sequence[Any], kinds: set[type]) -> Header | None:
    header = packing.like_leaves(values, kinds)
    is_uneven = header and header["type"] == "array" and len({one.shape for one in values}) > 1
    return None if is_uneven else header


def _are_mixed_numbers(values: Sequence[Any]) -> bool:
    return all(
        type(value) is float or (type(value) is int and abs(value) < 2**53) for value in values
    )


def _can_stack(items: Sequence[Any], only_scalars: bool) -> bool:
    """Whether the items are enough alike to be one column."""
    kinds = set(map(type, items))
    if NoneType in kinds and not only_scalars:
        items, kinds = [item for item in items if item is not None], kinds - {NoneType}
    if not items or _stackable_leaves(items, kinds):
        return not only_scalars or not isinstance(items[0], np.ndarray)
    if only_scalars:
        return False
    like = packing.like_containers(items, kinds)
    if like is None:
        return _are_mixed_numbers(items)
    return like.keys is not None or like.shared_length() is not None


def _run_lengths(forms: list[Header]) -> list[Any]:
    """[a, a, b] becomes [[2, a], [1, b]]."""
    return [[len(list(run)), form] for form, run in groupby(forms)]


def needs_no_schema(form: Header) -> bool:
    """Whether a reader would get the value from the arrays alone: a dict of them."""
    is_dict = form.keys() == {"type", "fields"} and form["type"] == "dict"
    return is_dict and all(type(key) is str and is_bare_array(one) for key, one in form["fields"])


def is_bare_array(form: Header) -> bool:
    return form["type"] == "array" and form.keys() == {"type", "dtype"}


class Restorer(_Naming):
    """The reverse of Flattener. `used` names the arrays that the form accounts for."""

    def __init__(self, store: Store, arrays: Mapping[str, Array], plain_tensors: bool) -> None:
        super().__init__(store)
        self._arrays, self._plain_tensors = arrays, plain_tensors
        self._size, self._made = sum(array.nbytes for array in arrays.values()), 0
        self.used: set[str] = set()

    def value_of(self, form: Header) -> Any:
        return self._column(form, (), "")[0]

    def _array(self, name: str, suffix: str = "") -> Array:
        member = self._array_name(name, suffix)
        self.used.add(member)
        return self._arrays[member]

    def _column(self, form: Header, shape: Shape, name: str) -> list[Any]:
        count, kind = math.prod(shape), form["type"]
        self._made += 8 * count + 64
        check_expansion(self._size, self._made, "Its schema")
        if kind == "none":
            return [None] * count
        if kind == "nullable":
            return self._present(form, None, name)
        if kind == "numbers":
            values, flags = self._column(form["of"], shape, name), self._array(name, _IS_INT).flat
            return [int(one) if is_int else one for one, is_int in zip(values, flags, strict=True)]
        if kind == "numbered":
            return [column[0] for column in self._numbered(form["each"], (), name)]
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
            by_position = self._numbered(form["positions"], shape, name)
            return [parts.join(form, None, row) for row in zip(*by_position, strict=True)]
        array = self._array(name)
        lengths = self._array(name, leaf_arrays.LENGTHS) if form.get("packed") else None
        values = leaf_arrays.restored(form, array, lengths, shape, self._plain_tensors)
        expect(len(values) == count, f"{name} has another length")
        return values

    def _numbered(self, runs: list[Any], shape: Shape, name: str) -> list[list[Any]]:
        forms = (form for count, form in runs for _ in range(count))
        return [
            self._column(form, shape, self._child_name(name, at)) for at, form in enumerate(forms)
        ]

    def _present(self, form: Header, gap: Any, name: str) -> list[Any]:
        present = self._array(name, _PRESENT).ravel().tolist()
        values = self._column(form["of"], (sum(present),), name)[::-1]
        return [values.pop() if is_there else gap for is_there in present]

    def _mappings(self, form: Header, shape: Shape, name: str) -> list[Any]:
        keys = [parts.from_literal(literal) for literal, _ in form["fields"]]
        fields = [field for _, field in form["fields"]]
        columns = [
            self._present(field, MISSING, self._child_name(name, key))
            if field["type"] == "optional"
            else self._column(field, shape, self._child_name(name, key))
            for key, field in zip(keys, fields, strict=True)
        ]
        if fields and all(field["type"] != "optional" for field in fields):
            return [parts.join(form, keys, row) for row in zip(*columns, strict=True)]
        rows = zip(range(math.prod(shape)), *columns, strict=True)
        return [parts.join_present(form, keys, row[1:]) for row in rows]
