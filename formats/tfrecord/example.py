# cython: boundscheck=False, wraparound=False
r"""Parses the protobuf messages tf.train.Example and SequenceExample.

A field is a tag byte, which is its number times 8 plus its wire type, and then mostly a length
and that many bytes. The Example {"n": [7]} is these fields, each inside the one before it:

    \x0a\x0c  Example.features      \x0a\x0a  an entry of the map      \x0a\x01 n  its key
    \x12\x05  its Feature           \x1a\x03  an Int64List             \x0a\x01\x07  its values

This file is compiled by Cython, with the C types in example.pxd, and also runs as it is.
"""

from __future__ import annotations

import struct
from typing import Any

import cython

# A feature's kind is its field number in the Feature message; NO_KIND if it has none.
NO_KIND, BYTES, FLOAT, INT64 = range(4)
KIND_NAMES = {NO_KIND: "empty", BYTES: "bytes", FLOAT: "float", INT64: "int64"}
# A kind and its values. Floats stay packed as float32, which keeps every bit of a NaN.
Feature = tuple[int, Any]
# C copies of constants, for the loops.
_FLOAT = cython.declare(cython.int, FLOAT)
_INT64 = cython.declare(cython.int, INT64)
_LOW_63 = cython.declare(cython.ulonglong, (1 << 63) - 1)


class NotAnExampleError(ValueError):
    """The bytes are malformed, or have an unknown field, which to skip would be to lose data."""


class Parser:
    """Goes through a message in `source`, and calls the `on_` methods of a subclass."""

    def read_from(self, source: bytes) -> None:
        self.source = source
        self.data = source  # compiled, a pointer: the bytes without a check at each

    def on_name(
        self, start: cython.Py_ssize_t, end: cython.Py_ssize_t, is_list: cython.bint
    ) -> cython.int:
        """A feature begins, or a list of them. It replaces an earlier one of its name."""
        raise NotImplementedError

    def on_step(self) -> cython.int:
        """The next feature of a list begins."""
        raise NotImplementedError

    def on_kind(self, kind: cython.int) -> cython.int:
        """The feature has this kind, and loses any values of another."""
        raise NotImplementedError

    def on_bytes(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        """The range holds one value of a bytes feature, or any number of floats."""
        raise NotImplementedError

    def on_integer(self, number: cython.longlong) -> cython.int:
        """The feature has this value."""
        raise NotImplementedError

    def parse_example(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> bool:
        """Returns whether it has feature lists, which make it a SequenceExample."""
        has_lists: cython.bint = False
        while at < end:
            is_list: cython.bint = self.data[at] == 0x12
            if not is_list and self.data[at] != 0x0A:
                raise NotAnExampleError
            has_lists |= is_list
            map_end: cython.Py_ssize_t = self._field_end(at, end)
            at = self._body(at)
            while at < map_end:
                if self.data[at] != 0x0A:
                    raise NotAnExampleError
                stop: cython.Py_ssize_t = self._field_end(at, map_end)
                self._parse_map_entry(self._body(at), stop, is_list)
                at = stop
        return has_lists

    def _parse_map_entry(
        self, at: cython.Py_ssize_t, end: cython.Py_ssize_t, is_list: cython.bint
    ) -> None:
        key: cython.Py_ssize_t = 0
        key_end: cython.Py_ssize_t = 0
        value: cython.Py_ssize_t = 0
        value_end: cython.Py_ssize_t = 0
        while at < end:
            stop: cython.Py_ssize_t = self._field_end(at, end)
            if self.data[at] == 0x0A:
                key, key_end = self._body(at), stop
            elif self.data[at] == 0x12:
                value, value_end = self._body(at), stop
            else:
                raise NotAnExampleError
            at = stop
        self.feature_start, self.feature_end = value, value_end
        self.on_name(key, key_end, is_list)
        if not is_list:
            self.parse_feature(value, value_end)
        else:
            while value < value_end:
                if self.data[value] != 0x0A:
                    raise NotAnExampleError
                stop = self._field_end(value, value_end)
                self.on_step()
                self.parse_feature(self._body(value), stop)
                value = stop

    def parse_feature(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> None:
        kind: cython.int = 0
        while at < end:
            tag: cython.int = self.data[at]
            if tag != 0x0A and tag != 0x12 and tag != 0x1A:
                raise NotAnExampleError
            if tag >> 3 != kind:
                kind = tag >> 3
                self.on_kind(kind)
            stop: cython.Py_ssize_t = self._field_end(at, end)
            _parse_values(self, kind, self._body(at), stop)
            at = stop

    def _varint(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> int:
        r"""Reads an int64 that is written seven bits to a byte, as 300 is `\xac\x02`."""
        number: cython.ulonglong = 0
        shift: cython.int = 0
        while at < end and shift < 63:
            byte: cython.ulonglong = self.data[at]
            at += 1
            number |= (byte & 127) << shift
            if byte < 128:
                self.varint_end = at
                return cython.cast(cython.longlong, number)
            shift += 7
        if at >= end or self.data[at] > 127:
            raise NotAnExampleError
        self.varint_end = at + 1
        if self.data[at] & 1:  # the sign
            return -cython.cast(cython.longlong, number ^ _LOW_63) - 1
        return number

    def _field_end(self, tag: cython.Py_ssize_t, end: cython.Py_ssize_t) -> int:
        """Where the field whose tag is at `tag` ends, by the length that it declares."""
        length: cython.longlong
        if tag + 1 < end and self.data[tag + 1] < 128:
            length, tag = self.data[tag + 1], tag + 2
        else:
            length = self._varint(tag + 1, end)
            tag = self.varint_end
        if not 0 <= length <= end - tag:
            raise NotAnExampleError
        return tag + length

    def _body(self, tag: cython.Py_ssize_t) -> int:
        """Where that field's contents start, once `_field_end` has accepted it."""
        tag += 1
        while self.data[tag] > 127:
            tag += 1
        return tag + 1


# Not a method, because the C compiler inlines only a function whose address is not taken.
@cython.cfunc
@cython.exceptval(-1, check=False)
def _parse_values(
    parser: Parser, kind: cython.int, at: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.int:
    """Numbers come packed into one field (tag 0x0A), or each in a field of its own."""
    while at < end:
        tag: cython.int = parser.data[at]
        if tag == 0x0A:
            stop: cython.Py_ssize_t = parser._field_end(at, end)
            at = parser._body(at)
            if kind == _INT64:
                while at < stop:
                    parser.on_integer(parser._varint(at, stop))
                    at = parser.varint_end
            elif kind != _FLOAT or (stop - at) & 3 == 0:
                parser.on_bytes(at, stop)
                at = stop
            else:
                raise NotAnExampleError
        elif tag == 0x08 and kind == _INT64:
            parser.on_integer(parser._varint(at + 1, end))
            at = parser.varint_end
        elif tag == 0x0D and kind == _FLOAT and at + 5 <= end:
            parser.on_bytes(at + 1, at + 5)
            at += 5
        else:
            raise NotAnExampleError
    return 0


@cython.ccall
def feature_name(key: bytes) -> str:
    try:
        return key.decode()
    except UnicodeDecodeError:
        raise NotAnExampleError from None


@cython.final
@cython.cclass
class _RecordParser(Parser):
    """Makes Python values of one record."""

    features: dict[str, Any]
    lists: dict[str, Any]
    _name: str
    _steps: Any  # of the list being read, or None
    _kind: cython.int
    _values: Any

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def on_name(
        self, start: cython.Py_ssize_t, end: cython.Py_ssize_t, is_list: cython.bint
    ) -> cython.int:
        self._name, self._steps = feature_name(self.source[start:end]), None
        if is_list:
            self._steps = self.lists[self._name] = []
        else:
            self.features[self._name] = 0, []
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def on_step(self) -> cython.int:
        self._steps.append((0, []))
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def on_kind(self, kind: cython.int) -> cython.int:
        self._kind, self._values = kind, bytearray() if kind == _FLOAT else []
        if self._steps is None:
            self.features[self._name] = kind, self._values
        else:
            self._steps[len(self._steps) - 1] = kind, self._values
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def on_bytes(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        if self._kind == _FLOAT:
            self._values += self.source[start:end]
        else:
            self._values.append(self.source[start:end])
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def on_integer(self, number: cython.longlong) -> cython.int:
        self._values.append(number)
        return 0


def parse(payload: bytes) -> tuple[dict[str, Feature], dict[str, list[Feature]] | None]:
    """The features; and the feature lists, if this is a SequenceExample."""
    parser: _RecordParser = _RecordParser()
    parser.read_from(payload)
    parser.features, parser.lists = {}, {}
    has_lists = parser.parse_example(0, len(payload))
    return parser.features, parser.lists if has_lists else None


def length_of(feature: Feature) -> int:
    return len(feature[1]) // 4 if feature[0] == FLOAT else len(feature[1])


def values_of(feature: Feature) -> list[Any]:
    kind, values = feature
    return list(struct.unpack(f"<{len(values) // 4}f", values) if kind == FLOAT else values)
