"""Generated values, judged by each format's own library, which sees what fixdata's readers miss."""

import json
import pickle
from pathlib import Path

import cloudpickle
import dill
import joblib
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.numpy
from helpers import load_each, same, tf_example, tf_read, tf_write, unpickle
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from strategies import RECORDS, with_one_nan

import fixdata
from fixdata.formats.registry import FORMATS
from fixdata.migrate.writers.table import TARGETS

NUMBERS = st.sampled_from(["?", "u1", "i2", "i8", "f2", "f4", "f8"])
NAMES = st.sampled_from(["a", "b", "é"])
ARRAYS = arrays(NUMBERS, array_shapes(min_dims=0, min_side=0, max_side=3)).map(with_one_nan)
NAMED_ARRAYS = st.dictionaries(NAMES, ARRAYS, min_size=1)
INTEGERS, TEXTS, BYTES = (
    st.integers(-(2**63), 2**63 - 1),
    st.text(max_size=3),
    st.binary(max_size=3),
)
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
JSON_KINDS = [st.booleans(), INTEGERS, FLOATS, TEXTS, st.none() | TEXTS, st.lists(INTEGERS)]


def tables(*kinds):
    """Lists of flat records, in which each field has one of these kinds."""
    fields = st.dictionaries(NAMES, st.sampled_from(kinds), min_size=1)
    return fields.flatmap(lambda one: st.lists(st.fixed_dictionaries(one), min_size=2, max_size=4))


def opened(save):
    def to_path(value, path):
        with open(path, "wb") as file:
            save(value, file)

    return to_path


def save_torch(value, path):
    import torch

    torch.save({name: torch.from_numpy(array) for name, array in value.items()}, path)


def save_jsonl(rows, path):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def save_tfrecord(rows, path):
    tf_write(Path(path), [tf_example(**row) for row in rows])


def save_parquet(rows, path):
    pq.write_table(pa.Table.from_pylist(rows), path)


# The values that a library gives back as it took them, its way to save one, and the file's name.
SOURCES = {
    "pickle": (RECORDS, opened(pickle.dump), "a.pkl"),
    "pickle 0": (RECORDS, opened(lambda value, file: pickle.dump(value, file, 0)), "a.pkl"),
    "cloudpickle": (RECORDS, opened(cloudpickle.dump), "a.pkl"),
    "dill": (RECORDS, opened(dill.dump), "a.pkl"),
    "joblib": (RECORDS, joblib.dump, "a.joblib"),
    "npy": (ARRAYS, lambda value, path: np.save(path, value), "a.npy"),
    "npz": (NAMED_ARRAYS, lambda value, path: np.savez(path, **value), "a.npz"),
    "safetensors": (NAMED_ARRAYS, safetensors.numpy.save_file, "a.safetensors"),
    "torch": (NAMED_ARRAYS, save_torch, "a.pt"),
    "tfrecord": (tables(INTEGERS, st.floats(-9, 9, width=32), BYTES), save_tfrecord, "a.tfrecord"),
    "parquet": (tables(*JSON_KINDS, BYTES, st.datetimes()), save_parquet, "a.parquet"),
    "jsonl": (tables(*JSON_KINDS), save_jsonl, "a.jsonl"),
}


def in_native_order(value):
    """Loaders differ in whether they swap a big-endian array."""
    if isinstance(value, np.ndarray):
        return value.astype(value.dtype.newbyteorder("="))
    if isinstance(value, dict):
        return {key: in_native_order(item) for key, item in value.items()}
    return type(value)(map(in_native_order, value)) if type(value) in (list, tuple) else value


@pytest.mark.parametrize("source", SOURCES)
def test_a_source_is_read_as_its_library_wrote_it(source):
    values, save, name = SOURCES[source]

    @settings(max_examples=20)
    @given(values)
    def check(value):
        save(value, name)
        assert same(in_native_order(fixdata.load(name)), in_native_order(value))

    check()


def columns_of(rows):
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def same_columns(found, rows):
    return same(dict(found), columns_of(rows))


def same_lines(path, rows):
    lines = Path(path).read_bytes().splitlines()
    return same(list(map(json.loads, lines)), rows)


def same_examples(path, rows):
    import tensorflow as tf

    def values(feature):
        return list(getattr(feature, feature.WhichOneof("kind")).value)

    def expected(value):
        return (
            [value.encode()] if type(value) is str else np.ravel(np.array(value, object)).tolist()
        )

    held = [tf.train.Example.FromString(one).features.feature for one in tf_read(path)]
    found = [{name: values(features[name]) for name in features} for features in held]
    return same(found, [{name: expected(row[name]) for name in row} for row in rows])


def same_objects(load):
    return lambda path, value: same(in_native_order(load(path)), in_native_order(value))


COLUMNS = tables(st.booleans(), INTEGERS, FLOATS, arrays("f4", (2, 1)).map(with_one_nan))
# The values that a target has its own place for, and whether its library finds them in a file.
JUDGES = {
    "pickle": (RECORDS, same_objects(unpickle)),
    "pickle-stream": (RECORDS, same_objects(load_each)),
    "joblib": (RECORDS, same_objects(joblib.load)),
    "npy": (ARRAYS, same_objects(np.load)),
    "npz": (COLUMNS, lambda path, rows: same_columns(np.load(path), rows)),
    "safetensors": (
        COLUMNS,
        lambda path, rows: same_columns(safetensors.numpy.load_file(path), rows),
    ),
    "tfrecord": (
        tables(INTEGERS, st.floats(width=32), TEXTS, BYTES, st.lists(INTEGERS)),
        same_examples,
    ),
    "parquet": (
        tables(*JSON_KINDS, BYTES, st.dates(), st.datetimes().map(lambda at: at.replace(fold=0))),
        same_objects(lambda path: pq.read_table(path).to_pylist()),
    ),
    "jsonl": (tables(*JSON_KINDS), same_lines),
}


@pytest.mark.parametrize("target", TARGETS)
def test_a_target_holds_the_values_for_its_library(target):
    values, holds = JUDGES[target]

    @settings(max_examples=20)
    @given(values)
    def check(value):
        Path("in").write_bytes(pickle.dumps(value, 5))
        assert holds(fixdata.convert("in", "out", to=target, force=True).output, value)

    check()


def test_every_source_is_generated():
    assert {row.name for row in FORMATS if row.is_readable} <= set(SOURCES)


@pytest.mark.parametrize("unit", ["M8[s]", "M8[ns]", "M8[D]", "m8[s]"])
def test_not_a_time_goes_to_parquet(unit):
    missing = np.array("NaT", unit)
    for rows in ([missing], [missing[()]], [missing, None], [missing[()], None]):
        value = [{"a": row} for row in rows]
        fixdata.save(value, "a.parquet")
        assert same(fixdata.load("a.parquet"), value)
    fixdata.save([{"a": missing}], "a.parquet")
    assert pq.read_table("a.parquet").to_pylist() == [{"a": None}]
