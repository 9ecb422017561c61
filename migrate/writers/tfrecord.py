"""The TFRecord target: a tf.train.Example for each record."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from fixdata.core.source import Source
from fixdata.formats.tfrecord import example
from fixdata.formats.tfrecord.encode import serialize
from fixdata.formats.tfrecord.frames import OVERHEAD, frame
from fixdata.formats.tfrecord.stream import Records
from fixdata.migrate.columns import leaves
from fixdata.migrate.columns.fields import MISSING, Field
from fixdata.migrate.columns.leaves import NUMBER_DTYPES
from fixdata.migrate.columns.loss import Losses, Names
from fixdata.migrate.contents import Contents
from fixdata.migrate.writers.base import RecordWriter
from fixdata.migrate.writers.table import Writing

# What a `_sizes` feature says of a field that is not always there.
IS_MISSING, IS_NONE, IS_THERE = range(3)


class Place:
    """A field, with the features that hold its values and, where needed, its sizes."""

    def __init__(self, field: Field, name: str, names: Names, is_repeated: bool) -> None:
        self.field, self.children = field, []
        if field.item is not None:
            self.children = [Place(field.item, name, names, True)]
        elif field.fields is not None:
            self.children = [
                Place(child, f"{name}/{key}" if name else key, names, is_repeated)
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
class Examples(RecordWriter):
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
        self._root = Place(form, "", Names(), False)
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


def _values(place: Place, features: dict[str, example.Feature]) -> Any:
    empty = bytearray() if place.kind == example.FLOAT else []
    return features.setdefault(place.name, (place.kind, empty))[1]


def _put(place: Place, value: Any, features: dict[str, example.Feature]) -> None:
    field = place.field
    sizes = features.setdefault(place.sizes, (example.INT64, []))[1] if place.sizes else []
    if field.nullable or field.optional:
        sizes.append(IS_MISSING if value is MISSING else IS_NONE if value is None else IS_THERE)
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


def _leaf(place: Place, value: Any) -> Any:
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
class Payloads(RecordWriter):
    """From TFRecord to TFRecord: the payloads are copied, and never decoded."""

    def __post_init__(self) -> None:
        self.sidecar = self.contents.schema

    def verbatim(self) -> Source | None:
        return self.contents.layout.source if self.contents.layout else None

    def records_in(self, contents: Contents) -> Iterator[bytes]:
        return contents.layout.payloads() if isinstance(contents.layout, Records) else iter(())

    def size_of(self, record: bytes) -> int:
        return len(record) + OVERHEAD

    def write(self, file: IO[bytes], records: Iterable[bytes]) -> None:
        for record in records:
            file.write(frame(record))


def writer(contents: Contents, writing: Writing, losses: Losses) -> RecordWriter:
    is_copy = isinstance(contents.layout, Records)
    return (Payloads if is_copy else Examples)(contents, writing, losses)
