"""Reads a TFRecord file. Without a schema, each tf.train.Example becomes a dict of its features."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import numpy as np

from fixdata.core.errors import InputError
from fixdata.formats.tfrecord import example, features
from fixdata.formats.tfrecord.columns import Column, Columns, Sizes
from fixdata.formats.tfrecord.features import FeatureFacts
from fixdata.formats.tfrecord.stream import Records
from fixdata.migrate.columns import leaves
from fixdata.migrate.columns.batches import (
    BATCH_BYTES,
    Batch,
    Members,
    Numbers,
    Sequences,
    Strings,
    is_plain_number,
    offsets_of,
    unpacked,
)
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.columns.packing import packed
from fixdata.migrate.columns.parts import DICT, LIST
from fixdata.migrate.contents import Contents, of_records
from fixdata.migrate.options import Reading
from fixdata.migrate.readers.restoring import restored_records
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.migrate.rebuild.numpy.arrays import Array

_Reader = Callable[[example.Feature], Any]


def read(records: Records, stored: Header | None, context: RebuildContext) -> Contents:
    reading = context.reading
    if stored is None:
        return _without_schema(records, reading)
    from fixdata.migrate.readers.examples import values_of

    return restored_records(
        stored, lambda form: values_of(records, form, reading.for_caller), reading
    )


def _without_schema(records: Records, reading: Reading) -> Contents:
    found = cache(lambda: records.inspected)

    def batches() -> Iterator[Batch] | None:
        facts = found()
        _check_patterns(facts, reading)
        return _batches(records, facts, reading) if _are_alike(facts) else None

    def rows() -> Iterator[Any]:
        facts = found()
        if columns := batches():
            yield from unpacked(columns)
            return
        if not facts.are_examples:
            yield from records.payloads()
            return
        readers = {name: _reader(name, known, reading) for name, known in facts.features.items()}
        of_lists = {
            name: _reader(name, known, reading) for name, known in facts.feature_lists.items()
        }
        for payload in records.payloads():
            context, lists = example.parse(payload)
            row = {name: readers[name](feature) for name, feature in sorted(context.items())}
            for name, steps in sorted((lists or {}).items()):
                key = f"feature_lists/{name}" if name in readers else name
                row[key] = [of_lists[name](step) for step in steps]
            yield row

    def notes() -> list[str]:
        was_decoded = found.cache_info().currsize > 0
        if was_decoded and not found().are_examples:
            return ["The records are not tf.train.Example messages, so each stays as its bytes."]
        return []

    contents = of_records(rows)
    contents.batches, contents.has_float32, contents.notes = batches, True, [notes]
    contents.uses_decode = True
    return contents


def _check_patterns(facts: features.Payloads, reading: Reading) -> None:
    known = [*facts.features.items(), *facts.feature_lists.items()]
    names = [name for name, feature in known if feature.kind == example.BYTES]
    for pattern in reading.decode:
        if not any(fnmatchcase(name, pattern) for name in names):
            choice = f"Those are: {', '.join(sorted(names))}." if names else "There are none."
            raise InputError(f"--decode {pattern} matches no bytes feature. {choice}")


def _decoding(name: str, facts: FeatureFacts, reading: Reading) -> np.dtype[Any] | None:
    wanted = [dtype for pattern, dtype in reading.decode.items() if fnmatchcase(name, pattern)]
    return np.dtype(wanted[0]) if wanted and facts.kind == example.BYTES else None


def _decoded(name: str, facts: FeatureFacts, dtype: np.dtype[Any], data: bytes) -> Any:
    if len(data) % dtype.itemsize:
        raise InputError(
            f"--decode: {name} holds {len(data):,} bytes, which are not {dtype} values."
        )
    array = np.frombuffer(data, dtype)
    return array[0] if facts.byte_lengths == {dtype.itemsize} else array.copy()


def _reader(name: str, facts: FeatureFacts, reading: Reading) -> _Reader:
    dtype, is_scalar = _decoding(name, facts, reading), facts.length == 1
    if dtype is None:
        return (lambda feature: example.values_of(feature)[0]) if is_scalar else example.values_of
    if is_scalar:
        return lambda feature: _decoded(name, facts, dtype, feature[1][0])
    return lambda feature: [_decoded(name, facts, dtype, data) for data in feature[1]]


def _are_alike(facts: features.Payloads) -> bool:
    """Whether every record has every feature, and each feature has one kind."""
    known = facts.features.values()
    is_each_column = all(one.seen == facts.count and one.kind for one in known)
    return facts.are_regular and bool(known) and is_each_column


def _batches(records: Records, facts: features.Payloads, reading: Reading) -> Iterator[Batch]:
    def batch() -> Batch:
        columns = {
            column.name: _column(column, facts.features[column.name], reading)
            for column in gathered.columns
        }
        return Members(DICT, dict(sorted(columns.items())))

    gathered, size = Columns(keep=True), 0
    for data, spans in records.blocks():
        gathered.add(data, spans)
        size += spans[-1] - spans[0]
        # A small integer grows from one byte to eight, and a float doubles later.
        if max(size, 2 * sum(len(one.values) for one in gathered.columns)) >= BATCH_BYTES:
            yield batch()
            gathered, size = Columns(keep=True), 0
    if gathered.count:
        yield batch()


def _offsets(sizes: Sizes) -> Array:
    if sizes.other < 0:
        return np.arange(sizes.count + 1, dtype=np.int64) * sizes.first
    return offsets_of(np.frombuffer(sizes.each, "<i8"))


def _column(column: Column, facts: FeatureFacts, reading: Reading) -> Batch:
    values = _values(column, facts, _decoding(column.name, facts, reading))
    return values if facts.length == 1 else Sequences(LIST, _offsets(column.lengths), values)


def _values(column: Column, facts: FeatureFacts, dtype: np.dtype[Any] | None) -> Batch:
    if facts.kind == example.INT64:
        return Numbers({"type": "int"}, np.frombuffer(column.values, "<i8"))
    if facts.kind == example.FLOAT:
        with np.errstate(invalid="ignore"):  # a signalling NaN
            return Numbers({"type": "float"}, np.frombuffer(column.values, "<f4").astype("f8"))
    sizes = column.byte_lengths
    if dtype is not None and len(facts.byte_lengths) == 1 and is_plain_number(dtype):
        width, rest = divmod(sizes.first, dtype.itemsize)
        if width > 0 and not rest:
            array = np.frombuffer(column.values, dtype)
            array = array if width == 1 else array.reshape(-1, width)
            return Numbers(leaves.header_of(array[0]) or {}, array)
    raw = Strings({"type": "bytes"}, _offsets(sizes), column.values)
    if dtype is None:
        return raw
    return packed([_decoded(column.name, facts, dtype, data) for data in raw.values()])
