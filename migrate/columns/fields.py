"""Infers the one schema that all the records of a file fit, for the targets that hold records.

[{"n": 1}, {"n": None}] gives a Field of type dict, whose field "n" is a nullable int.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from fixdata.core.words import child_path
from fixdata.migrate.columns import leaves, parts
from fixdata.migrate.columns.batches import Batch, Loose, Members, Numbers, Sequences, Strings
from fixdata.migrate.columns.leaves import NONE, Header
from fixdata.migrate.columns.loss import BECAME_FLOATS, Losses, Names
from fixdata.migrate.columns.parts import MISSING as MISSING
from fixdata.migrate.columns.parts import Parts, key_text, to_literal
from fixdata.migrate.rebuild import times

MIXED: Header = {"type": "mixed"}
Path = tuple[Any, ...]  # a record's number, and the keys that lead from there to a value
Paths = Callable[[int], Path]  # gives the path of each value in a batch
_FACTS = ("nullable", "optional", "length", "dims", "as")
_STRUCTURE = ("fields", "positions", "item")


@dataclass
class Field:
    """The type of the values at one place in the records."""

    header: Header = field(default_factory=lambda: NONE)
    nullable: bool = False  # some values are None
    optional: bool = False  # some records lack it
    fields: dict[Any, Field] | None = None  # of a dict or an object by key, of a tuple by position
    by_position: bool = False
    item: Field | None = None  # of a list
    length: int | None = None  # of lists, if always the same; until `finish`, the count of dicts
    dims: list[int | None] | None = None  # of arrays; None where sizes differ
    spelling: str | None = None  # how the target stores it, where there is a choice

    # What inference found out about all the values. It is not part of the stored schema.
    seen: int = 0
    path: str = ""  # of the first value, or of the first that does not fit
    kinds: set[str] = field(default_factory=set)
    is_utf8: bool = True
    is_float32: bool = True
    is_finite: bool = True
    is_naive: bool = True  # no datetime has a time zone or a fold
    suffixed_time: str = ""  # the first time whose text is more than ISO 8601
    lowest: int = 0
    highest: int = 0
    problem: str = ""  # why no target of records can hold it

    @property
    def kind(self) -> str:
        return str(self.header["type"])

    @cached_property
    def names(self) -> dict[Any, str]:
        """The column name for each key of `fields`."""
        taken = Names()
        return {key: taken.unique(key_text(key)) for key in self.fields or ()}

    def add(self, value: Any, path: Path) -> None:
        """Widens the field so that this value fits it too."""
        self.seen += 1
        if value is None:
            self.nullable = True
            return
        header = leaves.header_of(value)
        split = None if header else parts.split(value)
        header = split.header if split else header
        if header is None:
            self._does_not_fit(path, f"is {parts.noun_of(value)}")
        elif self.header is NONE and not self.problem:
            self._take_type_of(header, value, split, path)
        elif header is not self.header and header != self.header:
            self._become_mixed(header, path)
        if header is None or self.header is MIXED or self.problem:
            return
        if split:
            self._add_parts(split, path)
        else:
            self._add_leaf(value)

    def add_batch(self, batch: Batch, path_of: Paths) -> None:
        """Has the effect of `add` for each value, but takes like values in one step."""
        skipped = int(self.header is NONE and len(batch) > 0)
        if skipped:  # the first value decides the structure
            self.add(batch.part(0, 1).values()[0], path_of(0))
        rest = batch.part(skipped, len(batch))
        if rest and self.fits(rest) and not self.problem:
            self._add_column(rest, lambda at: path_of(at + skipped))
        else:
            for at, value in enumerate(rest.values(), skipped):
                self.add(value, path_of(at))

    def fits(self, batch: Batch) -> bool:
        """Whether its values have this field's type and structure. Their parts may not."""
        if isinstance(batch, Loose) or batch.header != self.header:
            return False
        if isinstance(batch, Members):
            return self.fields is not None and batch.columns.keys() == self.fields.keys()
        if isinstance(batch, Numbers):
            return batch.array.ndim == 1 + len(self.dims or ())
        return self.fields is None

    def _add_column(self, batch: Batch, path_of: Paths) -> None:
        self.seen += len(batch)
        match batch:
            case Numbers(array=array) if self.kind == "int":
                self._add_leaf(int(array.min()))
                self._add_leaf(int(array.max()))
            case Numbers(array=array):
                if self.kind == "float":
                    self.is_finite &= bool(np.isfinite(array).all())
                self._add_numpy(array, array.shape[1:])
            case Strings() if self.kind == "bytes" and self.is_utf8:
                self.is_utf8 = bytes(batch.joined).isascii() or all(map(_is_utf8, batch.values()))
            case Members() if self.fields is not None:
                self.length = (self.length or 0) + len(batch)
                for key, column in batch.columns.items():
                    self.fields[key].add_batch(column, partial(_member_path, path_of, key))
            case Sequences(offsets=offsets) if self.item is not None:
                self.length = self.length if (np.diff(offsets) == self.length).all() else None
                self.item.add_batch(batch.items, partial(_item_path, path_of, offsets.tolist()))

    def _does_not_fit(self, path: Path, problem: str) -> None:
        if not self.problem:
            self.path, self.problem = _path_text(path), problem

    def _take_type_of(self, header: Header, value: Any, split: Parts | None, path: Path) -> None:
        self.header, self.path, self.kinds = header, _path_text(path), {_kind_of(header)}
        if split is None:
            self.dims = list(value.shape) if header["type"] == "array" else None
            if "dtype" in header and value.dtype.kind == "V" and value.dtype.itemsize > 2:
                self._does_not_fit(path, f"is {parts.noun_of(np.asarray(value))}")
        elif split.keys is not None or parts.is_record(split.header, split.children):
            self.fields, self.by_position = {}, split.keys is None
        else:
            self.item, self.length = Field(), len(split.children)

    def _become_mixed(self, header: Header, path: Path) -> None:
        old, new = (str(each.get("dtype", "  "))[1:2] for each in (self.header, header))
        if self.kind == header["type"] == "array" and old == new and new in "US":
            self._does_not_fit(path, "is an array of text whose width differs between records")
        if self.header is not MIXED:
            self.path = _path_text(path)
        self.header, self.fields, self.item, self.dims = MIXED, None, None, None
        self.kinds.add(_kind_of(header))

    def _add_leaf(self, value: Any) -> None:
        kind = type(value)
        if kind is int:
            self.lowest, self.highest = min(self.lowest, value), max(self.highest, value)
        elif kind is float:
            self.is_finite &= value - value == 0
            self.is_float32 = self.is_float32 and _fits_float32(np.float64(value))
        elif kind is datetime or kind is time:
            self.is_naive &= value.tzinfo is None and not value.fold
            if not self.suffixed_time and times.has_suffix(value):
                self.suffixed_time = times.to_text(value)
        elif isinstance(value, bytes | bytearray):
            self.is_utf8 = self.is_utf8 and _is_utf8(value)
        elif isinstance(value, np.ndarray | np.generic) and not isinstance(value, str):
            self._add_numpy(value, value.shape)

    def _add_numpy(self, numbers: Any, shape: tuple[int, ...]) -> None:
        if self.dims is not None and shape != tuple(self.dims):
            self._add_shape(shape)
        if numbers.dtype.kind == "f" and numbers.itemsize > 4:
            self.is_float32 = self.is_float32 and _fits_float32(numbers)
        elif numbers.dtype.kind == "u" and numbers.itemsize == 8 and numbers.size:
            self.highest = max(self.highest, int(numbers.max()))
        elif numbers.dtype.kind == "S":
            self.is_utf8 = self.is_utf8 and all(map(_is_utf8, np.ravel(numbers).tolist()))

    def _add_shape(self, shape: tuple[int, ...]) -> None:
        if self.dims is None or len(shape) != len(self.dims):
            self.problem = self.problem or "is an array whose dimensions differ between records"
        else:
            self.dims = [old if old == shape[at] else None for at, old in enumerate(self.dims)]

    def _add_parts(self, split: Parts, path: Path) -> None:
        if self.item is not None:
            self.length = self.length if self.length == len(split.children) else None
            for at, child in enumerate(split.children):
                self.item.add(child, (*path, at))
        elif self.fields is not None:
            self.length = (self.length or 0) + 1
            for key, child in zip(_keys(split), split.children, strict=True):
                if key not in self.fields:
                    if to_literal(key) is None:
                        self._does_not_fit(path, f"has {parts.noun_of(key)} as a key")
                    self.fields[key] = Field()
                self.fields[key].add(child, (*path, key))

    def finish(self, losses: Losses, holds_mixed: bool) -> None:
        """After the last record: refuses what does not fit, or with --allow-lossy gives it up."""
        if self.header is MIXED and not holds_mixed and not self.problem:
            problem = f"has several types ({', '.join(sorted(self.kinds))})"
            if all(kind.startswith(("bool", "int", "uint", "float")) for kind in self.kinds):
                losses.note(self.path, problem, BECAME_FLOATS)
                self.header, self.spelling, self.is_float32 = {"type": "float"}, "cast", False
            else:
                self.problem = problem
        if self.problem:
            self.give_up(losses, self.problem)
        if self.fields is not None:
            for child in self.fields.values():
                child.optional = child.seen < (self.length or 0)
            self.length = None
        for child in self.children():
            child.finish(losses, holds_mixed)

    def give_up(self, losses: Losses, problem: str) -> None:
        """Leaves the field out of the output, or raises without --allow-lossy."""
        losses.note(self.path, problem)
        self.header, self.fields, self.item, self.dims = NONE, None, None, None

    def children(self) -> list[Field]:
        return [self.item] if self.item else list((self.fields or {}).values())

    def everywhere(self) -> Iterator[Field]:
        """This field, and all the fields inside it."""
        yield self
        for child in self.children():
            yield from child.everywhere()

    def parts_of(self, value: Any) -> Sequence[Any]:
        """The items of a sequence, or the value for each of `fields`."""
        if type(value) is dict and self.fields is not None:
            return [value.get(key, MISSING) for key in self.fields]
        split = parts.split(value)
        children = split.children if split else ()
        if split is None or self.fields is None:
            return children
        held = dict(zip(_keys(split), children, strict=True))
        return [held.get(key, MISSING) for key in self.fields]

    def joined(self, children: Sequence[Any]) -> Any:
        """The reverse of `parts_of`."""
        if self.fields is None:
            return parts.join(self.header, None, children)
        if self.kind == "dict":
            pairs = zip(self.fields, children, strict=True)
            return {key: child for key, child in pairs if child is not MISSING}
        return parts.join_present(self.header, self.fields, children)

    def to_json(self) -> Header:
        facts = (self.nullable, self.optional, self.length, self.dims, self.spelling)
        form = self.header | {
            name: fact
            for name, fact in zip(_FACTS, facts, strict=True)
            if fact is not None and fact is not False
        }
        if self.item is not None:
            form["item"] = self.item.to_json()
        elif self.fields is not None and self.by_position:
            form["positions"] = [child.to_json() for child in self.fields.values()]
        elif self.fields is not None:
            form["fields"] = [[to_literal(key), one.to_json()] for key, one in self.fields.items()]
        return form

    @classmethod
    def from_json(cls, form: Header) -> Field:
        header = {key: value for key, value in form.items() if key not in (*_FACTS, *_STRUCTURE)}
        made = cls(header, bool(form.get("nullable")), bool(form.get("optional")))
        made.length, made.dims, made.spelling = form.get("length"), form.get("dims"), form.get("as")
        if "item" in form:
            made.item = cls.from_json(form["item"])
        elif "positions" in form:
            made.fields = dict(enumerate(map(cls.from_json, form["positions"])))
            made.by_position = True
        elif "fields" in form:
            made.fields = {parts.from_literal(key): cls.from_json(f) for key, f in form["fields"]}
        return made


def infer(batches: Iterable[Batch], losses: Losses, holds_mixed: bool = False) -> Field:
    """The Field of whole records. `holds_mixed` lets one field have values of several types."""
    root = Field()
    with np.errstate(all="ignore"):
        for batch in batches:
            root.add_batch(batch, partial(lambda first, at: (first + at,), root.seen))
    root.finish(losses, holds_mixed)
    return root


def _member_path(outer: Paths, key: Any, at: int) -> Path:
    return *outer(at), key


def _item_path(outer: Paths, offsets: list[int], at: int) -> Path:
    row = bisect_right(offsets, at) - 1
    return *outer(row), at - offsets[row]


def _keys(split: Parts) -> Sequence[Any]:
    return range(len(split.children)) if split.keys is None else split.keys


def _kind_of(header: Header) -> str:
    if "dtype" not in header:
        return str(header["type"])
    name = leaves.dtype_of(header).name
    return name if header["type"] == "scalar" else f"array of {name}"


def _path_text(path: Path) -> str:
    return reduce(child_path, map(key_text, path), "")


def _is_utf8(data: bytes | bytearray) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _fits_float32(values: Any) -> bool:
    return bool(((values.astype("f4") == values) | (values != values)).all())
