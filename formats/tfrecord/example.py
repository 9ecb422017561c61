# cython: boundscheck=False, wraparound=False
"""Reads tf.train.Example and SequenceExample, a record at a time or straight into columns.

This file is compiled by Cython, and also runs as it is. The parser and its two subclasses are in
one file so that their calls stay in C.
"""

from __future__ import annotations

import struct
from typing import Any

import cython

# A feature's kind is its field number in the Feature message; NO_KIND if it has none.
NO_KIND, BYTES, FLOAT, INT64 = range(4)
KIND_NAMES = {NO_KIND: "empty", BYTES: "bytes", FLOAT: "float", INT64: "int64"}
# Floats stay packed as little-endian float32, which keeps every bit of a NaN.
Feature = tuple[int, Any]
_LOW_63 = cython.declare(cython.ulonglong, (1 << 63) - 1)
_FEWEST_ALIKE = cython.declare(cython.int, 8)
_PAUSE = cython.declare(cython.int, 64)  # records to parse after a vain search for like ones


class NotAnExampleError(ValueError):
    pass


class IrregularError(ValueError):
    """The record has feature lists, or says a feature twice. `parse` reads it."""


@cython.cclass
class _Reader:
    """The one parser. A subclass decides what becomes of the values that it meets.

    Unknown fields raise NotAnExampleError, since skipping them would lose data in silence.
    """

    source: bytes
    data: cython.p_const_uchar
    at: cython.Py_ssize_t
    # The range of the feature that `entry` announces.
    value: cython.Py_ssize_t
    value_end: cython.Py_ssize_t

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def entry(
        self, key: cython.Py_ssize_t, key_end: cython.Py_ssize_t, of_lists: cython.bint
    ) -> cython.int:
        """A feature begins, or a list of them. It replaces an earlier one of its name."""
        raise NotImplementedError

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def step(self) -> cython.int:
        """The next feature of a list begins."""
        raise NotImplementedError

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def begin(self, kind: cython.int) -> cython.int:
        """The feature has this kind, and loses any values of another."""
        raise NotImplementedError

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def add_bytes(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        """One value of a bytes feature, or any number of floats."""
        raise NotImplementedError

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def add_integer(self, number: cython.longlong) -> cython.int:
        raise NotImplementedError

    @cython.final
    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def varint(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.longlong:
        """Signed. Leaves its end in `self.at`."""
        number: cython.ulonglong = 0
        shift: cython.int = 0
        byte: cython.ulonglong
        while at < end and shift < 63:
            byte = self.data[at]
            at += 1
            number |= (byte & 127) << shift
            if byte < 128:
                self.at = at
                return cython.cast(cython.longlong, number)
            shift += 7
        if at >= end or self.data[at] > 127:
            raise NotAnExampleError
        self.at = at + 1
        if self.data[at] & 1:
            return -cython.cast(cython.longlong, number ^ _LOW_63) - 1
        return number

    @cython.final
    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def field_end(self, tag: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Of the field with a length whose tag is at `tag`."""
        length: cython.longlong
        if tag + 1 < end and self.data[tag + 1] < 128:
            length, tag = self.data[tag + 1], tag + 2
        else:
            length = self.varint(tag + 1, end)
            tag = self.at
        if not 0 <= length <= end - tag:
            raise NotAnExampleError
        return tag + length

    @cython.final
    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def body(self, tag: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Where that field's contents start, once `field_end` has accepted it."""
        tag += 1
        while self.data[tag] > 127:
            tag += 1
        return tag + 1

    @cython.final
    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def values(self, kind: cython.int, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        stop: cython.Py_ssize_t
        tag: cython.int
        while at < end:
            tag = self.data[at]
            if tag == 0x0A:
                stop = self.field_end(at, end)
                at = self.body(at)
                if kind == 3:
                    while at < stop:
                        self.add_integer(self.varint(at, stop))
                        at = self.at
                elif kind == 1 or (stop - at) & 3 == 0:
                    self.add_bytes(at, stop)
                    at = stop
                else:
                    raise NotAnExampleError
            elif tag == 0x08 and kind == 3:
                self.add_integer(self.varint(at + 1, end))
                at = self.at
            elif tag == 0x0D and kind == 2 and at + 5 <= end:
                self.add_bytes(at + 1, at + 5)
                at += 5
            else:
                raise NotAnExampleError
        return 0

    @cython.final
    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def feature(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        kind: cython.int = 0
        tag: cython.int
        stop: cython.Py_ssize_t
        while at < end:
            tag = self.data[at]
            if tag != 0x0A and tag != 0x12 and tag != 0x1A:
                raise NotAnExampleError
            if tag >> 3 != kind:
                kind = tag >> 3
                self.begin(kind)
            stop = self.field_end(at, end)
            self.values(kind, self.body(at), stop)
            at = stop
        return 0

    @cython.final
    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def map_entry(
        self, at: cython.Py_ssize_t, end: cython.Py_ssize_t, of_lists: cython.bint
    ) -> cython.int:
        key: cython.Py_ssize_t = 0
        key_end: cython.Py_ssize_t = 0
        value: cython.Py_ssize_t = 0
        value_end: cython.Py_ssize_t = 0
        stop: cython.Py_ssize_t
        while at < end:
            stop = self.field_end(at, end)
            if self.data[at] == 0x0A:
                key, key_end = self.body(at), stop
            elif self.data[at] == 0x12:
                value, value_end = self.body(at), stop
            else:
                raise NotAnExampleError
            at = stop
        self.value, self.value_end = value, value_end
        self.entry(key, key_end, of_lists)
        if not of_lists:
            return self.feature(value, value_end)
        while value < value_end:
            if self.data[value] != 0x0A:
                raise NotAnExampleError
            stop = self.field_end(value, value_end)
            self.step()
            self.feature(self.body(value), stop)
            value = stop
        return 0

    @cython.final
    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def message(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.bint:
        """True for a SequenceExample."""
        has_lists: cython.bint = False
        of_lists: cython.bint
        map_end: cython.Py_ssize_t
        stop: cython.Py_ssize_t
        while at < end:
            of_lists = self.data[at] == 0x12
            if not of_lists and self.data[at] != 0x0A:
                raise NotAnExampleError
            has_lists |= of_lists
            map_end = self.field_end(at, end)
            at = self.body(at)
            while at < map_end:
                if self.data[at] != 0x0A:
                    raise NotAnExampleError
                stop = self.field_end(at, map_end)
                self.map_entry(self.body(at), stop, of_lists)
                at = stop
        return has_lists


@cython.cfunc
def _name(key: bytes) -> str:
    try:
        return key.decode()
    except UnicodeDecodeError:
        raise NotAnExampleError from None


@cython.final
@cython.cclass
class _RecordReader(_Reader):
    features: dict[str, Any]
    lists: dict[str, Any]
    _name: str
    _steps: Any  # of the list being read, or None
    _kind: cython.int
    _values: Any

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def entry(
        self, key: cython.Py_ssize_t, key_end: cython.Py_ssize_t, of_lists: cython.bint
    ) -> cython.int:
        self._name, self._steps = _name(self.source[key:key_end]), None
        if of_lists:
            self._steps = self.lists[self._name] = []
        else:
            self.features[self._name] = 0, []
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def step(self) -> cython.int:
        self._steps.append((0, []))
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def begin(self, kind: cython.int) -> cython.int:
        self._kind, self._values = kind, bytearray() if kind == 2 else []
        if self._steps is None:
            self.features[self._name] = kind, self._values
        else:
            self._steps[len(self._steps) - 1] = kind, self._values
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def add_bytes(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        if self._kind == 2:
            self._values += self.source[start:end]
        else:
            self._values.append(self.source[start:end])
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def add_integer(self, number: cython.longlong) -> cython.int:
        self._values.append(number)
        return 0


def length_of(feature: Feature) -> int:
    return len(feature[1]) // 4 if feature[0] == FLOAT else len(feature[1])


def values_of(feature: Feature) -> list[Any]:
    kind, values = feature
    return list(struct.unpack(f"<{len(values) // 4}f", values) if kind == FLOAT else values)


def parse(payload: bytes) -> tuple[dict[str, Feature], dict[str, list[Feature]] | None]:
    """The features; and the feature lists, if this is a SequenceExample."""
    reader: _RecordReader = _RecordReader()
    reader.source = payload
    reader.data, reader.features, reader.lists = payload, {}, {}
    has_lists = reader.message(0, len(payload))
    return reader.features, reader.lists if has_lists else None


@cython.final
@cython.cclass
class _Buffer:
    """Bytes that grow at the end."""

    store: bytearray
    data: cython.p_uchar
    size: cython.Py_ssize_t
    room: cython.Py_ssize_t

    def __init__(self) -> None:
        self.store, self.size, self.room = bytearray(), 0, 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def claim(self, count: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Makes it `count` bytes longer, and gives where those start."""
        start: cython.Py_ssize_t = self.size
        self.size += count
        if self.size > self.room:
            self.store += bytes(max(self.room, count, 64))
            self.data, self.room = self.store, len(self.store)
        return start

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add_number(self, number: cython.longlong) -> cython.int:
        start: cython.Py_ssize_t = self.claim(8)
        data: cython.p_uchar = self.data
        index: cython.int
        for index in range(8):
            data[start + index] = number >> 8 * index & 255
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add_strided(
        self,
        source: cython.p_const_uchar,
        start: cython.Py_ssize_t,
        size: cython.Py_ssize_t,
        stride: cython.Py_ssize_t,
        times: cython.Py_ssize_t,
    ) -> cython.int:
        at: cython.Py_ssize_t = self.claim(size * times)
        data: cython.p_uchar = self.data
        index: cython.Py_ssize_t
        for _ in range(times):
            if size == 4:  # one float32, for which the general loop takes twice as long
                for index in range(4):
                    data[at + index] = source[start + index]
            else:
                for index in range(size):
                    data[at + index] = source[start + index]
            at, start = at + size, start + stride
        return 0

    @cython.cfunc
    def contents(self) -> object:
        return memoryview(self.store)[: self.size]


@cython.final
@cython.cclass
class Sizes:
    """Numbers that are mostly all the same, and then take no room."""

    count = cython.declare(cython.Py_ssize_t, visibility="readonly")
    first = cython.declare(cython.longlong, visibility="readonly")
    other = cython.declare(cython.longlong, visibility="readonly")  # one that differs, or -1
    _each: _Buffer | None

    def __init__(self, keep: bool) -> None:
        self.count, self.first, self.other = 0, -1, -1
        self._each = _Buffer() if keep else None

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add(self, size: cython.longlong, times: cython.Py_ssize_t) -> cython.int:
        if not self.count:
            self.first = size
        elif size != self.first:
            self.other = size
        if self.other >= 0 and self._each is not None:
            while self._each.size < 8 * self.count:
                self._each.add_number(self.first)
            while self._each.size < 8 * (self.count + times):
                self._each.add_number(size)
        self.count += times
        return 0

    @property
    def samples(self) -> set[int]:
        """One number if all are the same, else two."""
        return {self.first, self.other} - {-1}

    @property
    def each(self) -> Any:
        """As little-endian int64, if they differ."""
        return None if self._each is None else self._each.contents()


@cython.final
@cython.cclass
class Column:
    """One feature of the records that have it."""

    name = cython.declare(str, visibility="readonly")
    lengths = cython.declare(Sizes, visibility="readonly")  # how many values each record has
    byte_lengths = cython.declare(Sizes, visibility="readonly")  # of each value, if they are bytes
    key: bytes
    kind_bits: cython.int
    last_record: cython.Py_ssize_t
    # The number of the feature that came next the last time. As a reference it could form a
    # cycle, which would keep the buffers until the collector next runs.
    follower: cython.Py_ssize_t
    buffer: _Buffer
    # In the latest record: the range that may differ in a like record. If `is_span`, that is
    # all of its values and nothing else; if not, it is the whole feature.
    start: cython.Py_ssize_t
    end: cython.Py_ssize_t
    is_span: cython.bint
    kind: cython.int

    def __init__(self, key: bytes, keep: bool) -> None:
        self.key, self.name, self.buffer = key, _name(key), _Buffer()
        self.lengths, self.byte_lengths = Sizes(keep), Sizes(keep)
        self.kind_bits, self.last_record, self.follower = 0, -1, -1

    @property
    def kinds(self) -> set[int]:
        return {kind for kind in (BYTES, FLOAT, INT64) if self.kind_bits >> kind & 1}

    @property
    def values(self) -> Any:
        """End to end: bytes, or little-endian float32 or int64."""
        return self.buffer.contents()


@cython.final
@cython.cclass
class Columns(_Reader):
    """Gathers the features of many records. Without `keep`, it notes only kinds and lengths."""

    count = cython.declare(cython.Py_ssize_t, visibility="readonly")
    columns: list[Column] = cython.declare(list, visibility="readonly")
    _numbers: dict[bytes, Any]
    _spans: Any = cython.declare(cython.longlong[::1])  # type: ignore[misc]
    _keep: cython.bint
    _opener: Column  # its follower is a record's first feature
    _column: Column
    _length: cython.longlong
    _features: cython.Py_ssize_t  # in the latest record

    def __init__(self, keep: bool) -> None:
        self.count, self.columns, self._numbers, self._keep, self._length = 0, [], {}, keep, 0
        self._column = self._opener = Column(b"", False)

    def add(self, source: bytes, payloads: Any) -> None:
        """`payloads` are the starts and ends of records in `source`, in turn."""
        self._spans = payloads
        index: cython.Py_ssize_t = 0
        last: cython.Py_ssize_t = len(payloads)
        next_search: cython.Py_ssize_t = 0
        times: cython.Py_ssize_t
        self.source = source
        self.data = source
        while index < last:
            self._column, self._features = self._opener, 0
            if self.message(self._spans[index], self._spans[index + 1]):
                raise IrregularError
            self._column.lengths.add(self._length, 1)
            times = 0
            if index >= next_search:
                times = self._like_records(index, last)
                if times:
                    self._repeat(self._spans[index + 2] - self._spans[index], times)
                if times < _FEWEST_ALIKE:
                    next_search = index + 2 * _PAUSE
            self.count += 1 + times
            index += 2 + 2 * times

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _like_records(self, index: cython.Py_ssize_t, last: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """How many of the next records differ from the latest in their values alone.

        Most files have one layout throughout, and comparing it is ten times as fast as parsing it.
        """
        start: cython.Py_ssize_t = self._spans[index]
        size: cython.Py_ssize_t = self._spans[index + 1] - start
        if (
            index + 2 * _FEWEST_ALIKE >= last
            or self._spans[index + 3] - self._spans[index + 2] != size
        ):
            return 0
        stride: cython.Py_ssize_t = self._spans[index + 2] - start
        store: bytearray = bytearray(b"\xff") * size
        column: Column = self._opener
        for _ in range(self._features):
            column = self.columns[column.follower]
            store[column.start - start : column.end - start] = bytes(column.end - column.start)
        mask: cython.p_uchar = store
        data: cython.p_const_uchar = self.data
        other: cython.Py_ssize_t = start
        times: cython.Py_ssize_t = 0
        differences: cython.uchar = 0
        at: cython.Py_ssize_t
        for index in range(index + 2, last, 2):  # noqa: B020
            other += stride
            if self._spans[index] != other or self._spans[index + 1] != other + size:
                break
            for at in range(size):
                differences |= (data[start + at] ^ data[other + at]) & mask[at]
            if differences:
                break
            times += 1
        return times

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _repeat(self, stride: cython.Py_ssize_t, times: cython.Py_ssize_t) -> cython.int:
        column: Column = self._opener
        start: cython.Py_ssize_t
        size: cython.Py_ssize_t
        for _ in range(self._features):
            self._column = column = self.columns[column.follower]
            start, size = column.start, column.end - column.start
            if column.is_span:
                self._length = 0
                self._add_spans(start + stride, size, stride, times)
                column.lengths.add(self._length, times)
                continue
            for _ in range(times):
                start, column.kind, self._length = start + stride, 0, 0
                self.feature(start, start + size)
                column.lengths.add(self._length, 1)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _is_key(self, known: Column, key: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.bint:
        if len(known.key) != end - key:
            return False
        text: cython.p_const_uchar = known.key
        index: cython.Py_ssize_t
        for index in range(end - key):  # noqa: SIM110 - a generator is not compiled away
            if text[index] != self.data[key + index]:
                return False
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def entry(
        self, key: cython.Py_ssize_t, key_end: cython.Py_ssize_t, of_lists: cython.bint
    ) -> cython.int:
        self._column.lengths.add(self._length, 1)
        number: cython.Py_ssize_t = self._column.follower
        if number < 0 or not self._is_key(self.columns[number], key, key_end):
            name = self.source[key:key_end]
            if name not in self._numbers:
                self.columns.append(Column(name, self._keep))
                self._numbers[name] = len(self._numbers)
            number = self._column.follower = self._numbers[name]
        column: Column = self.columns[number]
        if of_lists or column.last_record == self.count:
            raise IrregularError
        column.last_record = self.count
        column.start, column.end, column.is_span = self.value, self.value_end, False
        self._column, column.kind, self._length = column, 0, 0
        self._features += 1
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def begin(self, kind: cython.int) -> cython.int:
        if self._column.kind:
            raise IrregularError
        self._column.kind = kind
        self._column.kind_bits |= 1 << kind
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def add_bytes(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        column: Column = self._column
        if end == self.value_end and not self._length:
            column.start, column.is_span = start, True
        return self._add_spans(start, end - start, 0, 1)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _add_spans(
        self,
        start: cython.Py_ssize_t,
        size: cython.Py_ssize_t,
        stride: cython.Py_ssize_t,
        times: cython.Py_ssize_t,
    ) -> cython.int:
        if self._column.kind == 1:
            self._length += 1
            self._column.byte_lengths.add(size, times)
        else:
            self._length += size >> 2
        if self._keep:
            self._column.buffer.add_strided(self.data, start, size, stride, times)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def add_integer(self, number: cython.longlong) -> cython.int:
        self._length += 1
        if self._keep:
            self._column.buffer.add_number(number)
        return 0
