# cython: boundscheck=False, wraparound=False
"""tf.train.Example and SequenceExample, to and from their protobuf bytes.

This file is compiled by Cython, and also runs as it is.
"""

import struct
from typing import Any

import cython

# A feature's kind is its field number in the Feature message; NO_KIND if it has none.
NO_KIND, BYTES, FLOAT, INT64 = range(4)
KIND_NAMES = {NO_KIND: "empty", BYTES: "bytes", FLOAT: "float", INT64: "int64"}
# Floats stay packed as little-endian float32, which keeps every bit of a NaN.
Feature = tuple[int, Any]


class NotAnExampleError(ValueError):
    pass


@cython.final
@cython.cclass
class _Reader:
    data: bytes
    at: cython.Py_ssize_t

    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    @cython.cfunc
    def varint(self, end: cython.Py_ssize_t) -> cython.ulonglong:
        number: cython.ulonglong = 0
        shift: cython.int = 0
        byte: cython.ulonglong
        while self.at < end and shift < 70:
            byte = self.data[self.at]
            self.at += 1
            number |= (byte & (127 if shift < 63 else 1)) << shift
            if byte < 128:
                return number
            shift += 7
        raise NotAnExampleError

    @cython.cfunc
    def field_end(self, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Reads the length of a field, and gives where the field ends."""
        length: cython.ulonglong = self.varint(end)
        if length > cython.cast(cython.ulonglong, end - self.at):
            raise NotAnExampleError
        return self.at + length

    @cython.cfunc
    def take(self, end: cython.Py_ssize_t) -> bytes:
        start: cython.Py_ssize_t = self.at
        self.at = end
        return self.data[start:end]

    @cython.cfunc
    def signed(self, end: cython.Py_ssize_t) -> object:
        number: cython.ulonglong = self.varint(end)
        if number >> 63:
            return -cython.cast(cython.longlong, number ^ 0xFFFFFFFFFFFFFFFF) - 1
        return number

    @cython.cfunc
    def values(self, kind: cython.int, end: cython.Py_ssize_t, found: list[Any]) -> cython.int:
        tag: cython.ulonglong
        stop: cython.Py_ssize_t
        while self.at < end:
            tag = self.varint(end)
            if tag == 0x0A:
                stop = self.field_end(end)
                if kind == 3:
                    while self.at < stop:
                        found.append(self.signed(stop))
                elif kind == 1 or (stop - self.at) % 4 == 0:
                    found.append(self.take(stop))
                else:
                    raise NotAnExampleError
            elif tag == 0x08 and kind == 3:
                found.append(self.signed(end))
            elif tag == 0x0D and kind == 2 and self.at + 4 <= end:
                found.append(self.take(self.at + 4))
            else:
                raise NotAnExampleError
        return 0

    @cython.cfunc
    def feature(self, end: cython.Py_ssize_t) -> object:
        kind: cython.int = 0
        tag: cython.ulonglong
        found: list[Any] = []
        while self.at < end:
            tag = self.varint(end)
            if tag != 0x0A and tag != 0x12 and tag != 0x1A:
                raise NotAnExampleError
            if kind and cython.cast(cython.int, tag >> 3) != kind:
                found = []
            kind = tag >> 3
            self.values(kind, self.field_end(end), found)
        return kind, b"".join(found) if kind == 2 else found

    @cython.cfunc
    def feature_list(self, end: cython.Py_ssize_t) -> object:
        steps = []
        while self.at < end:
            if self.varint(end) != 0x0A:
                raise NotAnExampleError
            steps.append(self.feature(self.field_end(end)))
        return steps

    @cython.cfunc
    def entries(
        self, end: cython.Py_ssize_t, of_lists: cython.bint, found: dict[str, Any]
    ) -> cython.int:
        stop: cython.Py_ssize_t
        tag: cython.ulonglong
        while self.at < end:
            if self.varint(end) != 0x0A:
                raise NotAnExampleError
            stop = self.field_end(end)
            key: bytes = b""
            value: object = [] if of_lists else (0, [])
            while self.at < stop:
                tag = self.varint(stop)
                if tag == 0x0A:
                    key = self.take(self.field_end(stop))
                elif tag != 0x12:
                    raise NotAnExampleError
                elif of_lists:
                    value = self.feature_list(self.field_end(stop))
                else:
                    value = self.feature(self.field_end(stop))
            try:
                found[key.decode()] = value
            except UnicodeDecodeError:
                raise NotAnExampleError from None
        return 0


def parse(payload: bytes) -> tuple[dict[str, Feature], dict[str, list[Feature]] | None]:
    """The features; and the feature lists, if this is a SequenceExample.

    Unknown fields raise NotAnExampleError, since skipping them would lose data in silence.
    """
    reader: _Reader = _Reader(payload)
    end: cython.Py_ssize_t = len(payload)
    tag: cython.ulonglong
    features: dict[str, Feature] = {}
    lists: dict[str, list[Feature]] | None = None
    while reader.at < end:
        tag = reader.varint(end)
        if tag == 0x0A:
            reader.entries(reader.field_end(end), False, features)
        elif tag == 0x12:
            lists = lists or {}
            reader.entries(reader.field_end(end), True, lists)
        else:
            raise NotAnExampleError
    return features, lists


def length_of(feature: Feature) -> int:
    return len(feature[1]) // 4 if feature[0] == FLOAT else len(feature[1])


def values_of(feature: Feature) -> list[Any]:
    kind, values = feature
    return list(struct.unpack(f"<{len(values) // 4}f", values) if kind == FLOAT else values)


@cython.cfunc
def _append_varint(out: bytearray, number: cython.ulonglong) -> cython.int:
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)
    return 0


@cython.cfunc
def _field(number: cython.int, body: bytes | bytearray) -> bytearray:
    out: bytearray = bytearray()
    out.append(number << 3 | 2)
    _append_varint(out, len(body))
    out += body
    return out


def serialize(features: dict[str, Feature]) -> bytes:
    entries = bytearray()
    for key, (kind, values) in features.items():
        body = bytearray()
        if kind == BYTES:
            for value in values:
                body += _field(1, value)
        elif kind == FLOAT and values:
            body = _field(1, values)
        elif values:
            for value in values:
                _append_varint(body, value & 0xFFFFFFFFFFFFFFFF)
            body = _field(1, body)
        feature = _field(kind, body) if kind else b""
        entries += _field(1, _field(1, key.encode()) + _field(2, feature))
    return bytes(_field(1, entries))
