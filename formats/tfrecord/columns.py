# cython: boundscheck=False, wraparound=False
"""Reads many tf.train.Examples straight into one column for each feature.

This file is compiled by Cython, and also runs as it is.
"""

from __future__ import annotations

from typing import Any

import cython

from fixdata.formats.tfrecord.example import BYTES, FLOAT, INT64, Parser, feature_name

_BYTES = cython.declare(cython.int, BYTES)
# After a search finds fewer records of one layout than this, the next _PAUSE are parsed.
_FEWEST_ALIKE = cython.declare(cython.int, 8)
_PAUSE = cython.declare(cython.int, 64)


class IrregularError(ValueError):
    """The record has feature lists, or has a feature twice. Only `example.parse` reads it."""


@cython.final
@cython.cclass
class _Buffer:
    """Bytes that grow at the end."""

    store: bytearray
    data: cython.p_uchar
    size: cython.Py_ssize_t
    capacity: cython.Py_ssize_t

    def __init__(self) -> None:
        self.store, self.size, self.capacity = bytearray(), 0, 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def grow(self, count: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Makes it `count` bytes longer, and returns where those start."""
        start: cython.Py_ssize_t = self.size
        self.size += count
        if self.size > self.capacity:
            self.store += bytes(max(self.capacity, count, 64))
            self.data, self.capacity = self.store, len(self.store)
        return start

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add_int64(self, number: cython.longlong) -> cython.int:
        start: cython.Py_ssize_t = self.grow(8)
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
        """Adds `times` pieces of `size` bytes, which begin `stride` bytes apart in `source`."""
        at: cython.Py_ssize_t = self.grow(size * times)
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
    """A list of sizes. While they are all the same, only the first and the count are stored."""

    count = cython.declare(cython.Py_ssize_t, visibility="readonly")
    first = cython.declare(cython.longlong, visibility="readonly")
    other = cython.declare(cython.longlong, visibility="readonly")  # one that differs, or -1
    _each: _Buffer | None

    def __init__(self, keep: bool) -> None:
        self.count, self.first, self.other = 0, -1, -1
        self._each = _Buffer() if keep else None

    @cython.cfunc
    @cython.inline
    def add(self, size: cython.longlong, times: cython.Py_ssize_t) -> None:
        if not self.count:
            self.first = size
        elif size != self.first:
            self.other = size
        if self.other >= 0 and self._each is not None:
            while self._each.size < 8 * self.count:
                self._each.add_int64(self.first)
            while self._each.size < 8 * (self.count + times):
                self._each.add_int64(size)
        self.count += times

    @property
    def samples(self) -> set[int]:
        """One number if all are the same, else two."""
        return {self.first, self.other} - {-1}

    @property
    def each(self) -> Any:
        """All the sizes as little-endian int64, if they differ."""
        return None if self._each is None else self._each.contents()


@cython.final
@cython.cclass
class Column:
    """One feature of the records that have it."""

    name = cython.declare(str, visibility="readonly")
    lengths = cython.declare(Sizes, visibility="readonly")  # how many values each record has
    byte_lengths = cython.declare(Sizes, visibility="readonly")  # of each value, if they are bytes
    key: bytes
    kind_bits: cython.int  # bit n is set if some record has it with kind n
    last_record: cython.Py_ssize_t
    # The index of the column that came next the last time. A reference could form a cycle,
    # which would keep the buffers until the collector next runs.
    next_column: cython.Py_ssize_t
    buffer: _Buffer
    # The range in the latest record that may differ in another of the same layout. If `is_raw`,
    # that is the values as they go into the buffer; if not, it is the whole Feature message.
    start: cython.Py_ssize_t
    end: cython.Py_ssize_t
    is_raw: cython.bint
    kind: cython.int

    def __init__(self, key: bytes, keep: bool) -> None:
        self.key, self.name, self.buffer = key, feature_name(key), _Buffer()
        self.lengths, self.byte_lengths = Sizes(keep), Sizes(keep)
        self.kind_bits, self.last_record, self.next_column = 0, -1, -1

    @property
    def kinds(self) -> set[int]:
        return {kind for kind in (BYTES, FLOAT, INT64) if self.kind_bits >> kind & 1}

    @property
    def values(self) -> Any:
        """All the values end to end: bytes, or little-endian float32 or int64."""
        return self.buffer.contents()


@cython.final
@cython.cclass
class Columns(Parser):
    """Gathers the features of many records. Without `keep`, it notes only kinds and lengths."""

    count = cython.declare(cython.Py_ssize_t, visibility="readonly")
    columns: list[Column] = cython.declare(list, visibility="readonly")
    _indexes: dict[bytes, Any]
    _payloads: Any = cython.declare(cython.longlong[::1])  # type: ignore[misc]
    _keep: cython.bint
    _before_first: Column  # a dummy, whose next column is a record's first
    _column: Column  # of the feature being read
    _length: cython.longlong  # how many values that has so far
    _features: cython.Py_ssize_t  # how many the latest record has

    def __init__(self, keep: bool) -> None:
        self.count, self.columns, self._indexes, self._keep, self._length = 0, [], {}, keep, 0
        self._column = self._before_first = Column(b"", False)

    def add(self, source: bytes, payloads: Any) -> None:
        """`payloads` are the starts and ends of records in `source`, in turn."""
        self._payloads = payloads
        index: cython.Py_ssize_t = 0
        last: cython.Py_ssize_t = len(payloads)
        next_search: cython.Py_ssize_t = 0
        times: cython.Py_ssize_t
        self.read_from(source)
        while index < last:
            self._column, self._features = self._before_first, 0
            if self.parse_example(self._payloads[index], self._payloads[index + 1]):
                raise IrregularError
            self._column.lengths.add(self._length, 1)
            times = 0
            if index >= next_search:
                times = self._count_alike(index, last)
                if times:
                    self._add_alike(self._payloads[index + 2] - self._payloads[index], times)
                if times < _FEWEST_ALIKE:
                    next_search = index + 2 * _PAUSE
            self.count += 1 + times
            index += 2 + 2 * times

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _count_alike(self, index: cython.Py_ssize_t, last: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """How many of the next records differ from the latest in their values alone.

        Most files have one layout throughout, and comparing it is ten times as fast as parsing it.
        """
        start: cython.Py_ssize_t = self._payloads[index]
        size: cython.Py_ssize_t = self._payloads[index + 1] - start
        if (
            index + 2 * _FEWEST_ALIKE >= last
            or self._payloads[index + 3] - self._payloads[index + 2] != size
        ):
            return 0
        stride: cython.Py_ssize_t = self._payloads[index + 2] - start
        # The mask is 0 where the values are, and 0xFF where the records must agree.
        store: bytearray = bytearray(b"\xff") * size
        column: Column = self._before_first
        for _ in range(self._features):
            column = self._at(column.next_column)
            store[column.start - start : column.end - start] = bytes(column.end - column.start)
        mask: cython.p_uchar = store
        data: cython.p_const_uchar = self.data
        other: cython.Py_ssize_t = start
        times: cython.Py_ssize_t = 0
        differences: cython.uchar = 0
        at: cython.Py_ssize_t
        for index in range(index + 2, last, 2):  # noqa: B020
            other += stride
            if self._payloads[index] != other or self._payloads[index + 1] != other + size:
                break
            for at in range(size):
                differences |= (data[start + at] ^ data[other + at]) & mask[at]
            if differences:
                break
            times += 1
        return times

    @cython.cfunc
    def _add_alike(self, stride: cython.Py_ssize_t, times: cython.Py_ssize_t) -> None:
        """Adds the records that `_count_alike` found, a column at a time."""
        column: Column = self._before_first
        start: cython.Py_ssize_t
        size: cython.Py_ssize_t
        for _ in range(self._features):
            self._column = column = self._at(column.next_column)
            start, size = column.start, column.end - column.start
            if column.is_raw:
                self._length = 0
                self._add_raw(start + stride, size, stride, times)
                column.lengths.add(self._length, times)
                continue
            for _ in range(times):
                start, column.kind, self._length = start + stride, 0, 0
                self.parse_feature(start, start + size)
                column.lengths.add(self._length, 1)

    @cython.cfunc
    @cython.inline
    def _at(self, index: cython.Py_ssize_t) -> Column:
        """As `columns[index]`, without the type check that Cython would add."""
        return cython.cast(Column, cython.cast(list, self.columns)[index])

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
    def on_name(
        self, start: cython.Py_ssize_t, end: cython.Py_ssize_t, is_list: cython.bint
    ) -> cython.int:
        self._column.lengths.add(self._length, 1)
        number: cython.Py_ssize_t = self._column.next_column
        if number < 0 or not self._is_key(self._at(number), start, end):
            name = self.source[start:end]
            if name not in self._indexes:
                self.columns.append(Column(name, self._keep))
                self._indexes[name] = len(self._indexes)
            number = self._column.next_column = self._indexes[name]
        column: Column = self._at(number)
        if is_list or column.last_record == self.count:
            raise IrregularError
        column.last_record = self.count
        column.start, column.end, column.is_raw = self.feature_start, self.feature_end, False
        self._column, column.kind, self._length = column, 0, 0
        self._features += 1
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def on_kind(self, kind: cython.int) -> cython.int:
        if self._column.kind:
            raise IrregularError
        self._column.kind = kind
        self._column.kind_bits |= 1 << kind
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def on_bytes(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        column: Column = self._column
        if end == self.feature_end and not self._length:
            column.start, column.is_raw = start, True
        self._add_raw(start, end - start, 0, 1)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _add_raw(
        self,
        start: cython.Py_ssize_t,
        size: cython.Py_ssize_t,
        stride: cython.Py_ssize_t,
        times: cython.Py_ssize_t,
    ) -> cython.int:
        if self._column.kind == _BYTES:
            self._length += 1
            self._column.byte_lengths.add(size, times)
        else:
            self._length += size >> 2
        if self._keep:
            self._column.buffer.add_strided(self.data, start, size, stride, times)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def on_integer(self, number: cython.longlong) -> cython.int:
        self._length += 1
        if self._keep:
            self._column.buffer.add_int64(number)
        return 0
