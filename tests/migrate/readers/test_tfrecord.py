"""Examples read into records and columns, against TensorFlow's own messages."""

import random
import struct

import numpy as np
import pyarrow.parquet
import pyarrow.parquet as pq
import pytest
import tensorflow as tf
from helpers import (
    same,
    tf_example,
    tf_read,
    tf_write,
    unpickle,
)

import fixdata
from fixdata.migrate.readers import tfrecord as tfrecord_reader

MAKERS = {
    "one_raw": lambda rng: rng.randbytes(4),
    "three_raw": lambda rng: rng.randbytes(12),
    "some_raw": lambda rng: rng.randbytes(4 * rng.choice([1] * 30 + [0, 2])),
    "pair_raw": lambda rng: [rng.randbytes(4), rng.randbytes(4)],
    "label": lambda rng: rng.choice([1, 2, 3] * 20 + [300, -1, -(2**63), 2**63 - 1]),
    # Either takes two bytes, so the records look alike.
    "ids": lambda rng: rng.choice([[1, 2], [200]]),
    "x": lambda rng: rng.randrange(99) / 4,
    "xs": lambda rng: [rng.randrange(99) / 4 for _ in range(rng.choice([3] * 30 + [1]))],
}


def test_examples_to_columns_and_back(tmp_path):
    payloads = [tf_example(n=index, name=b"cat", x=index / 4) for index in range(-2, 3)]
    path = tf_write(tmp_path / "tfrecord-1", payloads)
    archive = np.load(fixdata.convert(path, "a.npz").output)
    assert same(archive["x"], np.arange(-2, 3, dtype="f4") / 4) and archive["name"][0] == b"cat"
    rows = unpickle(fixdata.convert(path, "a.pkl").output)
    assert rows[0] == {"n": -2, "name": b"cat", "x": -0.5}
    import tensorflow as tf

    parse = tf.train.Example.FromString
    back = tf_read(fixdata.convert("a.pkl", "back.tfrecord").output)
    assert list(map(parse, back)) == list(map(parse, payloads))


def test_missing_ragged_and_sequence_features(tmp_path):
    import tensorflow as tf

    sequence = tf.train.SequenceExample.FromString(tf_example(n=[-5, 6]))
    for word in (b"a", b"b"):
        sequence.feature_lists.feature_list["words"].feature.add().bytes_list.value.append(word)
    path = tf_write(tmp_path / "a", [tf_example(n=1, x=0.5), sequence.SerializeToString()])
    assert fixdata.load(path) == [{"n": [1], "x": 0.5}, {"n": [-5, 6], "words": [b"a", b"b"]}]
    table = pyarrow.parquet.read_table(fixdata.convert(path, "a.parquet").output)
    assert table["x"].to_pylist() == [0.5, None] and table["x"].type == pyarrow.float32()


def test_decode(tmp_path):
    rows = [
        tf_example(a_raw=np.float32(i).tobytes(), b_raw=np.float32([i, 1]).tobytes())
        for i in (1, 2)
    ]
    path = tf_write(tmp_path / "a", rows)
    archive = np.load(fixdata.convert(path, "a.npz", decode="*_raw=float32").output)
    assert same(dict(archive), {"a_raw": np.float32([1, 2]), "b_raw": np.float32([[1, 1], [2, 1]])})
    with pytest.raises(fixdata.InputError, match="a_raw holds 4 bytes"):
        fixdata.load(path, decode={"a_*": "float64"})
    with pytest.raises(fixdata.InputError, match="matches no bytes feature"):
        fixdata.load(path, decode={"c": "float64"})


def values_in(payload):
    held = tf.train.Example.FromString(payload).features.feature
    return {name: list(getattr(one, one.WhichOneof("kind")).value) for name, one in held.items()}


def expected_rows(payloads):
    rows = list(map(values_in, payloads))
    scalars = {name for name in rows[0] if all(len(row[name]) == 1 for row in rows)}
    return [{name: row[name][0] if name in scalars else row[name] for name in row} for row in rows]


@pytest.mark.parametrize("seed", range(12))
def test_columns_hold_what_tensorflow_reads(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    names = rng.sample(list(MAKERS), 1 + seed % len(MAKERS))
    payloads = [tf_example(**{name: MAKERS[name](rng) for name in names}) for _ in range(400)]
    path = tf_write(tmp_path / "a.tfrecord", payloads)
    monkeypatch.setattr(tfrecord_reader, "BATCH_BYTES", 3000)
    monkeypatch.setattr("fixdata.formats.tfrecord.stream.CHUNK", 4000)
    rows = expected_rows(payloads)
    assert same(fixdata.load(path), rows)
    fixdata.convert(path, "a.parquet")
    assert pq.read_table("a.parquet").to_pylist() == rows


def test_decoding_columns(tmp_path):
    rng = random.Random(0)
    names = [name for name in MAKERS if name.endswith("_raw")]
    payloads = [tf_example(**{name: MAKERS[name](rng) for name in names}) for _ in range(200)]
    path = tf_write(tmp_path / "a.tfrecord", payloads)
    expected = [
        {
            "one_raw": np.frombuffer(row["one_raw"], "i4")[0],
            "three_raw": np.frombuffer(row["three_raw"], "i4"),
            "some_raw": np.frombuffer(row["some_raw"], "i4"),
            "pair_raw": [np.frombuffer(data, "i4")[0] for data in row["pair_raw"]],
        }
        for row in expected_rows(payloads)
    ]
    fixdata.convert(path, "a.parquet", decode={"*_raw": "int32"})
    assert same(fixdata.load("a.parquet"), expected)
    assert fixdata.load(path, decode={"*_raw": "int32"})[0]["three_raw"].flags.writeable
    with pytest.raises(fixdata.InputError, match="one_raw holds 4 bytes"):
        fixdata.convert(path, "b.parquet", decode={"one_raw": "float64"})


@pytest.mark.parametrize(
    "odd",
    [
        tf_example(b=b"1234", x=1.0),  # another name
        tf_example(a=1.0, x=1.0),  # another kind
        tf_example(x=1.0) + tf_example(a=b"12"),  # two messages end to end, in another order
        tf_example(a=b"old", x=1.0) + tf_example(a=b"new"),  # the later value counts
    ],
    ids=["name", "kind", "order", "twice"],
)
def test_one_odd_record_among_like_ones(odd, tmp_path):
    payloads = [tf_example(a=struct.pack("<i", n), x=n / 2) for n in range(100)]
    payloads[60] = odd
    rows = fixdata.load(tf_write(tmp_path / "a.tfrecord", payloads))
    assert rows == [
        {name: values[0] for name, values in values_in(payload).items()} for payload in payloads
    ]
