"""Reads TFRecord payloads that come without a schema."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import numpy as np

from fixdata.formats.errors import InputError
from fixdata.formats.tfrecord import example, features
from fixdata.formats.tfrecord.features import FeatureFacts
from fixdata.formats.tfrecord.stream import Records
from fixdata.migrate.contents import Contents, of_records
from fixdata.migrate.options import Reading

_Reader = Callable[[example.Feature], Any]


def read(records: Records, reading: Reading) -> Contents:
    found = cache(lambda: features.inspect(records.payloads()))

    def rows() -> Iterator[Any]:
        facts = found()
        _check_patterns(facts, reading)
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
    contents.has_float32, contents.notes = True, [notes]
    return contents


def _check_patterns(facts: features.Payloads, reading: Reading) -> None:
    known = [*facts.features.items(), *facts.feature_lists.items()]
    names = [name for name, feature in known if feature.kind == example.BYTES]
    for pattern in reading.decode:
        if not any(fnmatchcase(name, pattern) for name in names):
            choice = f"Those are: {', '.join(sorted(names))}." if names else "There are none."
            raise InputError(f"--decode {pattern} matches no bytes feature. {choice}")


def _reader(name: str, facts: FeatureFacts, reading: Reading) -> _Reader:
    wanted = [dtype for pattern, dtype in reading.decode.items() if fnmatchcase(name, pattern)]
    is_scalar = facts.length == 1
    if not wanted or facts.kind != example.BYTES:
        return (lambda feature: example.values_of(feature)[0]) if is_scalar else example.values_of
    dtype = np.dtype(wanted[0])
    is_one_number = facts.byte_lengths == {dtype.itemsize}

    def decoded(data: bytes) -> Any:
        if len(data) % dtype.itemsize:
            raise InputError(
                f"--decode: {name} holds {len(data):,} bytes, which are not {dtype} values."
            )
        array = np.frombuffer(data, dtype)
        return array[0] if is_one_number else array.copy()

    if is_scalar:
        return lambda feature: decoded(feature[1][0])
    return lambda feature: [decoded(data) for data in feature[1]]
