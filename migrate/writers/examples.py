"""The TFRecord target: a tf.train.Example for each record. And the reader that undoes it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from fixdata.core.limits import check_expansion
from fixdata.formats.tfrecord import example
from fixdata.formats.tfrecord.encode import serialize
from fixdata.formats.tfrecord.frames import OVERHEAD, frame
from fixdata.formats.tfrecord.stream import Records
from fixdata.migrate.columns import leaves
from fixdata.migrate.columns.fields import MISSING, Field
from fixdata.migrate.columns.leaves import NUMBER_DTYPES, Header
from fixdata.migrate.columns.loss import Names
from fixdata.migrate.contents import Contents
from fixdata.migrate.options import Reading
from fixdata.migrate.writers.base import RecordTarget, restored

_IS_MISSING, _IS_NONE, _IS_THERE = range(3)


class _Place:
    """A field, with the features that hold its values and, where needed, its sizes."""

    def __init__(self, field: Field, name: str, names: Names, is_repeated: bool) -> None:
        self.field, self.children = field, []
        if field.item is not None:
            self.children = [_Place(field.item, name, names, True)]
        elif field.fields is not None:
            self.children = [
                _Place(child, f"{name}/{key}" if name else key, names, is_repeated)
                for key, child in zip(field.names.values(), field.fields.values(), strict=True)
            ]
        self.is_leaf = field.item is None and field.fields is None
        self.name = names.unique(name or "value") if self.is_leaf else ""
        self.dtype = _dtype(field)
        is_text = self.dtype is None or self.dtype.kind in "US"
        self.kind = (
            example.BYTES
            if is_text or field.spelling == "raw"
            else example.INT64
            if self.dtype is not None and self.dtype.kind in "biumM"
            else example.FLOAT
        )
        # One feature can show by itself whether it is there, and one size that varies.
        only = self.children[0] if field.item is not None else self
        is_simple = only.is_leaf and only.field.kind != "none" and not is_repeated
        if only is not self:
            is_simple &= not only.field.nullable and only.field.dims is None
        dims = field.dims or []
        self.speaks_for_itself = is_simple and dims.count(None) <= 1 and 0 not in dims
        self.feature = only
        self.sizes = ""
        varies = None in dims or (field.item is not None and field.length is None)
        if not self.speaks_for_itself and (varies or field.nullable or field.optional):
            self.sizes = names.unique(f"{name or 'value'}/_sizes")


def _dtype(field: Field) -> np.dtype[Any] | None:
    if "dtype" in field.header:
        return leaves.dtype_of(field.header)
    return np.dtype(NUMBER_DTYPES[field.kind]) if field.kind in NUMBER_DTYPES else None


@dataclass
class Examples(RecordTarget):
    def __post_init__(self) -> None:
        form = self._infer()
        for field in form.everywhere():
            dtype = _dtype(field)
            if field.lowest < -(2**63) or field.highest >= 2**63:
                field.give_up(self.losses, "is in a field with integers beyond 64 bits")
            elif dtype is not None and dtype.kind == "f" and dtype.itemsize > 4:
                field.spelling = None if field.is_float32 or self.losses.allowed else "raw"
            elif dtype is not None and dtype.kind in "cV" and dtype.isbuiltin != 2:
                field.spelling = "raw"
        self._root = _Place(form, "", Names(), False)
        is_plain = form.kind == "dict" and not form.nullable and bool(form.fields)
        is_plain = is_plain and all(
            key == place.name and _reads_back(place.field)
            for key, place in zip(form.fields or (), self._root.children, strict=True)
        )
        self.sidecar = self._schema(form, is_plain)

    def _payload(self, record: Any) -> bytes:
        features: dict[str, example.Feature] = {}
        with np.errstate(all="ignore"):
            _put(self._root, record, features)
        return serialize(features)

    def size_of(self, record: Any) -> int:
        return len(self._payload(record)) + OVERHEAD

    def write(self, file: IO[bytes], records: Iterable[Any]) -> None:
        for record in records:
            file.write(frame(self._payload(record)))


def _reads_back(field: Field) -> bool:
    return field.kind in ("int", "float", "bytes") and not field.nullable and not field.spelling


def _values(place: _Place, features: dict[str, example.Feature]) -> Any:
    empty = bytearray() if place.kind == example.FLOAT else []
    return features.setdefault(place.name, (place.kind, empty))[1]


def _put(place: _Place, value: Any, features: dict[str, example.Feature]) -> None:
    field = place.field
    sizes = features.setdefault(place.sizes, (example.INT64, []))[1] if place.sizes else []
    if field.nullable or field.optional:
        sizes.append(_IS_MISSING if value is MISSING else _IS_NONE if value is None else _IS_THERE)
    if value is None and place.speaks_for_itself:
        features[place.feature.name] = example.NO_KIND, []
    if value is None or value is MISSING or field.kind == "none":
        return
    if field.item is not None:
        items = field.parts_of(value)
        sizes += [len(items)] * (field.length is None)
        if place.speaks_for_itself:
            _values(place.feature, features)
        for item in items:
            _put(place.children[0], item, features)
    elif field.fields is not None:
        for child, part in zip(place.children, field.parts_of(value), strict=True):
            _put(child, part, features)
    else:
        if field.dims:
            sizes += [
                size for size, known in zip(value.shape, field.dims, strict=True) if known is None
            ]
        _values(place, features).extend(_leaf(place, value))


def _leaf(place: _Place, value: Any) -> Any:
    field, dtype = place.field, place.dtype
    if dtype is None:
        is_binary = field.kind in leaves.BINARIES
        return [bytes(value) if is_binary else _utf8(leaves.to_text(field.header, value))]
    if field.kind in ("int", "bool"):
        return [value]
    array = np.asarray(value, dtype)
    if field.spelling == "raw":
        return [array.astype(dtype.newbyteorder("<")).tobytes()]
    if dtype.kind in "US":
        return [_utf8(item) if dtype.kind == "U" else item for item in array.ravel().tolist()]
    if place.kind == example.FLOAT:
        return array.astype("<f4").tobytes()
    return array.astype("i8").ravel().tolist()


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


@dataclass
class Payloads(RecordTarget):
    """From TFRecord to TFRecord."""

    def __post_init__(self) -> None:
        self.sidecar = self.contents.schema

    def records(self) -> Iterator[bytes]:
        return self.contents.payloads.payloads() if self.contents.payloads else iter(())

    def size_of(self, record: bytes) -> int:
        return len(record) + OVERHEAD

    def write(self, file: IO[bytes], records: Iterable[bytes]) -> None:
        for record in records:
            file.write(frame(record))


def read(records: Records, stored: Header, reading: Reading) -> Contents:
    def values(form: Field) -> Iterator[Any]:
        root = _Place(form, "", Names(), False)
        for payload in records.payloads():
            taker = _Taker(example.parse(payload)[0], reading.for_caller)
            value = taker.take(root)
            if left := [name for name, queue in taker.queues.items() if queue]:
                raise ValueError(f"it has no place for values of {left[0]}")
            yield value

    return restored(stored, values, reading)


class _Taker:
    def __init__(self, features: dict[str, example.Feature], plain_tensors: bool) -> None:
        self._features, self._plain_tensors, self._made = features, plain_tensors, 0
        self.queues = {
            name: deque(example.values_of(feature)) for name, feature in features.items()
        }

    def take(self, place: _Place) -> Any:
        field = place.field
        presence = _IS_THERE
        if place.speaks_for_itself:
            feature = self._features.get(place.feature.name)
            presence = _IS_MISSING if feature is None else _IS_THERE if feature[0] else _IS_NONE
        elif field.nullable or field.optional:
            presence = self.queues[place.sizes].popleft()
        if presence != _IS_THERE or field.kind == "none":
            return MISSING if presence == _IS_MISSING else None
        if field.item is not None:
            length = self._size(place, 1) if field.length is None else field.length
            self._made += 64 * length
            check_expansion(len(self._features), self._made, "Its schema")
            return field.joined([self.take(place.children[0]) for _ in range(length)])
        if field.fields is not None:
            return field.joined([self.take(child) for child in place.children])
        return self._leaf(place)

    def _size(self, place: _Place, per_item: int) -> int:
        if place.sizes:
            return int(self.queues[place.sizes].popleft())
        queue = self.queues[place.feature.name]
        if place.field.spelling == "raw" and place.dtype is not None:
            return len(queue[0]) // place.dtype.itemsize // per_item
        return len(queue) // per_item

    def _leaf(self, place: _Place) -> Any:
        field, dtype, queue = place.field, place.dtype, self.queues[place.name]
        if dtype is None:
            if field.kind in leaves.BINARIES:
                return leaves.BINARIES[field.kind](queue.popleft())
            return leaves.from_text(field.header, queue.popleft().decode("utf-8", "surrogatepass"))
        dims = field.dims or []
        per_item = math.prod(size for size in dims if size is not None)
        shape = [self._size(place, per_item) if size is None else size for size in dims]
        if field.spelling == "raw":
            array = np.frombuffer(queue.popleft(), dtype.newbyteorder("<")).astype(dtype)
        else:
            values = [queue.popleft() for _ in range(math.prod(shape))]
            if dtype.kind == "U":
                values = [value.decode("utf-8", "surrogatepass") for value in values]
            array = np.array(values, dtype)
        if field.kind in leaves.NUMBERS:
            return array.item()
        return leaves.in_class(field.header, array.reshape(shape), self._plain_tensors)
