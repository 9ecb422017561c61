"""Each target is opened by its own ecosystem's reader, and migrates back to the first values."""

import collections
import datetime
import decimal
import fractions
import gzip
import json
import pathlib
import pickle
import types
import uuid

import joblib
import numpy as np
import pyarrow.parquet
import pytest
import safetensors.numpy
from helpers import (
    Sample,
    Transition,
    load_each,
    run_lines,
    said,
    same,
    steps,
    tf_read,
    unpickle,
    write,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as st_numpy

import fixdata

RECORD_TARGETS = ["tfrecord", "parquet", "jsonl"]
TARGETS = ["npz", "safetensors", *RECORD_TARGETS]
ONES = np.ones(2)


@pytest.mark.parametrize("is_stacked", [False, True])
def test_padding_between_fields_is_not_taken_from_memory(is_stacked):
    array = np.zeros(3000, np.dtype([("a", "u1"), ("b", "f8")], align=True))
    for size in (array.nbytes, 2 * array.nbytes):
        np.full(size, 255, "u1")  # for the next allocation to find
    fixdata.save([array, array] if is_stacked else array, "a.safetensors")
    assert not safetensors.numpy.load_file("a.safetensors")["arr_0"].any()


def converted(value, name, **options):
    write(pathlib.Path("in.pkl"), pickle.dumps(value))
    return fixdata.convert("in.pkl", name, force=True, **options).output


def there_and_back(value, target):
    return unpickle(
        fixdata.convert(converted(value, f"out.{target}"), "back.pkl", force=True).output
    )


def column(values):
    return [{"x": value} for value in values]


KEPT_EVERYWHERE = {
    "steps": steps(5),
    "deque": collections.deque(steps(3), 10),
    "tuples": [(1, "a", ONES), (2, "b", ONES * 2)],
    "mixed lists": [[1, "a"], [2, "b"]],
    "named tuples": [Transition(ONES, 1, 0.1), Transition(ONES, 2, 0.2)],
    "objects": [Sample(1), Sample(2)],
    "namespaces": [types.SimpleNamespace(a=1, b={"c": 0.1})],
    "numbers": [1, 2, 3],
    "array": np.arange(24, dtype="f4").reshape(2, 3, 4),
    "columns": {"x": np.eye(3), "y": [1, 2, 3], "name": np.array(["a", "bc", ""])},
    "x and y": (np.ones((3, 2), "f4"), np.arange(3)),
    "structured": np.ones(2, [("a", "i2"), ("b", "f8", (2,))]),
    "ragged arrays": column([np.ones((2, 3), "u1"), np.ones((1, 4), "u1"), np.ones((3, 0), "u1")]),
    "ragged lists": column([[[1], [2, 3]], [], [[]]]),
    "missing": [{"a": 1, "b": "x"}, {"a": 2}, {"b": "y"}],
    "none": column([None, 0.1, None]),
    "not finite": column([float("nan"), float("-inf"), np.nan]),
    "binary": column([b"\xff\0", b""]),
    "text": column(["a\0", "日本\u2028", ""]),
    "complex": column([1j, 2 + 0j]),
    "scalars": [
        {"a": np.float16(0.1), "b": np.int8(-3), "c": np.bool_(True), "d": np.float64(0.1)}
    ],
    "big-endian": column([ONES.astype(">f8"), ONES.astype(">f8")]),
    "times": column([np.array(["2015-01-01", "NaT"], "M8[ns]")]),
    "days": column([np.datetime64("2015-01-01"), np.datetime64("NaT", "D")]),
    "keys": [{1: 1, "1": 2, "a/b": 3, "a": {"b": 4}, (1, 2): 5}],
    "standard types": [
        {
            "when": datetime.datetime(2015, 1, 2, 3, 4, 5, 6),
            "zoned": datetime.datetime(2015, 1, 2, tzinfo=datetime.UTC),
            "day": datetime.date(2015, 1, 2),
            "span": datetime.timedelta(1, 2, 3),
            "price": decimal.Decimal("1.10"),
            "share": fractions.Fraction(1, 3),
            "id": uuid.UUID(int=7),
            "path": pathlib.Path("a/b"),
            "tags": {"x", "y"},
            "counts": collections.Counter("aab"),
            "groups": collections.defaultdict(list, a=[1]),
        }
    ],
    "settings": {"rate": 0.1, "layers": [3, 4], "name": "run"},
}


@pytest.mark.parametrize("target", ["pkl", "joblib", *TARGETS])
@pytest.mark.parametrize("name", KEPT_EVERYWHERE)
def test_there_and_back(name, target):
    if name == "big-endian":  # the stock loader swaps them
        assert same(
            fixdata.load(converted(KEPT_EVERYWHERE[name], f"a.{target}")), KEPT_EVERYWHERE[name]
        )
    else:
        assert same(there_and_back(KEPT_EVERYWHERE[name], target), KEPT_EVERYWHERE[name])


LEAVES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text(st.characters(), max_size=3)
    | st.binary(max_size=3)
    | st_numpy.arrays(
        st.sampled_from(["?", "u1", "i8", "u8", "f2", "f8", "c8", "U2", "S2", "M8[s]", "m8[D]"]),
        st_numpy.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=2),
        elements={"allow_nan": False},
    )
)


VALUES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(st.sampled_from(["a", "b", "a/b", "", 0]), inner, max_size=3)
    ),
    max_leaves=8,
)


# The least share of those values that each target must take. The rest it may refuse.
SHARES = {"npz": 1, "safetensors": 1, "tfrecord": 0.4, "parquet": 0.4, "jsonl": 0.4, "npy": 0.1}


@pytest.mark.parametrize("target", SHARES)
def test_exact_or_refused(target):
    taken = []

    @settings(max_examples=50)
    @given(VALUES)
    def check(value):
        try:
            output = converted(value, f"out.{target}")
        except fixdata.LossError as error:
            assert "to=" in str(error)
            taken.append(False)
        else:
            assert same(unpickle(fixdata.convert(output, "back.pkl", force=True).output), value)
            taken.append(True)

    check()
    assert np.mean(taken) >= SHARES[target]


def test_own_readers():
    import tensorflow as tf

    items = steps(6)
    actions, states = (
        [item["action"] for item in items],
        np.stack([item["state"] for item in items]),
    )
    assert same(load_each(converted(items, "a.pkl", to="pickle-stream")), items)
    assert same(joblib.load(converted(items, "a.joblib")), items)
    archive = np.load(converted(items, "a.npz"))
    assert list(archive) == list(items[0]) and same(archive["state"], states)
    assert archive["id"][1] == "step 1" and archive["frames"].shape == (6, 2, 3)
    assert same(safetensors.numpy.load_file(converted(items, "a.safetensors"))["state"], states)
    table = pyarrow.parquet.read_table(converted(items, "a.parquet"))
    assert table["action"].to_pylist() == actions and table["state"].to_pylist() == states.tolist()
    assert table["state"].type.value_type.value_type == pyarrow.float32()
    lines = pathlib.Path(converted(items, "a.jsonl")).read_text().splitlines()
    assert [json.loads(line)["state"] for line in lines] == states.tolist()
    features = tf.train.Example.FromString(
        tf_read(converted(items, "a.tfrecord"))[5]
    ).features.feature
    assert features["state"].float_list.value == states[5].ravel().tolist()
    assert features["done"].int64_list.value == [1] and features["id"].bytes_list.value == [
        b"step 5"
    ]
    assert np.frombuffer(features["reward"].bytes_list.value[0]) == items[5]["reward"]
    assert same(np.load(converted(list(states), "a.npy")), states)


def test_joblib_arrays_can_be_mapped():
    table = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    found = joblib.load(converted({"name": "é", "table": table}, "a.joblib"), mmap_mode="r")
    assert isinstance(found["table"], np.memmap) and np.array_equal(found["table"], table)


def test_schema_only_where_needed(tmp_path):
    plain = [{"n": 1, "x": 0.5}, {"n": 2, "x": 1.5}]
    for name, value in {
        "a.jsonl": plain,
        "a.tfrecord": plain,
        "a.npy": ONES,
        "a.npz": steps(2),
    }.items():
        converted(value, name)
    assert not list(tmp_path.glob("*.json"))
    converted(steps(2), "a.jsonl")
    assert (tmp_path / "a.jsonl.schema.json").exists()
    assert fixdata.load(converted(plain, "a.jsonl")) == plain and not list(tmp_path.glob("*.json"))


def test_schema_that_does_not_fit_is_an_error(tmp_path):
    with open(converted(steps(2), "a.jsonl"), "a") as file:
        file.write('{"other": 1}\n')
    with pytest.raises(fixdata.InputError, match="does not fit its schema"):
        fixdata.load("a.jsonl")


@pytest.mark.parametrize("target", TARGETS)
def test_refusal_names_the_value_and_lossy_goes_on(target, tmp_path):
    value = [{"n": 1, "hook": {"on_step": len}}]
    with pytest.raises(fixdata.LossError, match=r'0/hook/on_step.*builtins\.len.*to="pickle"'):
        converted(value, f"a.{target}")
    assert [path.name for path in tmp_path.iterdir()] == ["in.pkl"]
    report = fixdata.convert("in.pkl", f"a.{target}", allow_lossy=True)
    assert "on_step" in said(report) and fixdata.load(report.output) == [
        {"n": 1, "hook": {"on_step": None}}
    ]


@pytest.mark.parametrize("target", TARGETS)
def test_cycles_are_refused(target):
    value = {"a": []}
    value["a"].append(value)
    with pytest.raises(fixdata.LossError, match="a/0 refers back"):
        converted(value, f"a.{target}")


@pytest.mark.parametrize("target", RECORD_TARGETS)
def test_one_loss_hides_no_other(target):
    value = [
        {"hook": len, "n": index, "flags": {1 if index < 2 else True: 0}} for index in range(5)
    ]
    write(pathlib.Path("in.pkl"), pickle.dumps(value))
    hook, flags = fixdata.convert("in.pkl", f"a.{target}", allow_lossy=True).warnings[-2:]
    assert "0/hook" in hook and "2/flags/True" in flags and "3 values changed" in flags


@pytest.mark.parametrize("target", TARGETS)
def test_a_loss_is_told_once(target):
    value = [Transition({"hook": len}, index, 0.5 if index else 0) for index in range(3)]
    write(pathlib.Path("in.pkl"), pickle.dumps(value))
    report = fixdata.convert("in.pkl", f"a.{target}", allow_lossy=True)
    assert "hook" in said(report) and "come back" not in said(report)


def test_lossy_floats_in_tfrecord():
    import tensorflow as tf

    (payload,) = tf_read(converted([{"x": 0.1}], "a.tfrecord", allow_lossy=True))
    assert tf.train.Example.FromString(payload).features.feature["x"].float_list.value == [
        np.float32(0.1)
    ]


def test_integers_among_floats():
    value = column([0, 0.5, 1])
    assert np.load(converted(value, "a.npz"))["x"].tolist() == [0, 0.5, 1]
    assert same(there_and_back(value, "npz"), value) and same(there_and_back(value, "jsonl"), value)
    with pytest.raises(fixdata.LossError, match=r"1/x has several types \(float, int\)"):
        converted(value, "a.parquet")
    assert same(
        fixdata.load(converted(value, "a.parquet", allow_lossy=True)), column([0.0, 0.5, 1.0])
    )


def test_an_output_that_reads_back_wrong_gets_no_name(tmp_path):
    with pytest.raises(fixdata.LossError, match="1/x does not come back the same"):
        converted(column([[1, 2], (1, 2)]), "a.jsonl")
    assert [path.name for path in tmp_path.iterdir()] == ["in.pkl"]


@pytest.mark.parametrize("target", ["pkl", "joblib", *TARGETS])
def test_shards(target):
    items = [{"n": index, "data": np.full(100, index, "f4")} for index in range(30)]
    converted(items, "whole.pkl")
    report = fixdata.convert("in.pkl", f"out.{target}", shard_size="5kB")
    count = len(report.shards)
    assert count > 1 and report.shards[1] == f"out-00001-of-{count:05}.{target}"
    assert same([item for shard in run_lines(report.load_with) for item in shard], items)
    assert (
        fixdata.convert("in.pkl", f"out.{target}", shard_size="5kB", resume=True).shards
        == report.shards
    )


@pytest.mark.parametrize(
    "name, codec",
    [
        ("a.pkl", "zstd"),
        ("a.joblib", "lz4"),
        ("a.npy", "xz"),
        ("a.npz", "zlib"),
        ("a.parquet", "zstd"),
        ("a.jsonl", "bz2"),
        ("a.tfrecord", "gzip"),
    ],
)
def test_compress(name, codec, tmp_path):
    value = np.zeros((500, 20), "f4")
    assert same(fixdata.load(converted(value, name, compress=codec)), value)
    assert (tmp_path / name).stat().st_size < 4000


def test_name_implies_compression_and_protocol_is_kept():
    plain = gzip.decompress(pathlib.Path(converted(ONES, "a.pkl.gz", protocol=2)).read_bytes())
    assert (
        plain[:2] == b"\x80\x02" and b"numpy._core" not in plain and same(pickle.loads(plain), ONES)
    )


def test_keys_of_numpys_text_type_keep_it():
    fixdata.save([{"a": 1}, {np.str_("a"): 2}], "a.npz")
    assert [type(key) for record in fixdata.load("a.npz") for key in record] == [str, np.str_]
