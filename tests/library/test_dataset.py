"""`fixdata.dataset`."""

from pathlib import Path

import numpy as np
import pytest
from helpers import LEGACY, python, tf_example, tf_write

import fixdata


def test_dataset_fits_all_files_in_natural_order():
    for number, codec in ((10, "GZIP"), (2, "ZLIB"), (1, "")):
        payload = tf_example(n=number, tags=[b"a"] * number, pair=[0.5, 1.5])
        tf_write(Path(f"data/run{number}"), [payload], codec)
    Path("data/notes.txt").write_text("not records")
    for paths in ("data", "data/run*", [Path("data/run1"), "data/run2", "data/run10"]):
        (batch,) = fixdata.dataset(paths).batch(9)
        assert batch["n"].numpy().tolist() == [1, 2, 10] and batch["pair"].shape == (3, 2)
        assert len(batch["tags"].values) == 13


def test_dataset_of_sequence_examples():
    import tensorflow as tf

    message = tf.train.SequenceExample()
    message.context.feature["id"].int64_list.value.append(7)
    for value in (1.0, 2.0):
        message.feature_lists.feature_list["x"].feature.add().float_list.value.append(value)
    (row,) = fixdata.dataset(tf_write(Path("a.tfrecord"), [message.SerializeToString()]))
    assert row["id"] == 7 and tf.sparse.to_dense(row["x"]).numpy().tolist() == [[1], [2]]


def test_dataset_refusals():
    path = tf_write(Path("my data.tfrecord"), [tf_example(n=1)] * 3)
    fixdata.convert(path, "packed.tfrecord.gz")
    others = {
        "int64 and|and int64": tf_write(Path("other"), [tf_example(n=b"one")]),
        "not tf.train.Example": tf_write(Path("opaque"), [b"\xff"]),
        "not a TFRecord": LEGACY / "mean.npy",
        "No such file": "missing*",
    }
    for words, other in others.items():
        with pytest.raises(fixdata.InputError, match=words):
            fixdata.dataset([path, other])
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(fixdata.DamagedError, match=r"fixdata repair 'my data\.tfrecord'$"):
        fixdata.dataset(["packed.tfrecord.gz", path])


def test_dataset_without_tensorflow():
    done = python("import fixdata, sys; sys.modules['tensorflow'] = None; fixdata.dataset('a')")
    assert done.stderr.strip().endswith("pip install tensorflow")


def test_a_keras_model_trains_on_a_dataset():
    import keras

    points = np.random.default_rng(0).normal(size=(128, 2)).astype("f4")
    fixdata.save([{"x": x, "y": x[0] - 2 * x[1]} for x in points], "train.tfrecord")
    pairs = fixdata.dataset("train.tfrecord").map(lambda row: (row["x"], row["y"])).batch(16)
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(0.1), "mse")
    model.fit(pairs, epochs=5, shuffle=False, verbose=0)
    assert model.get_weights()[0].ravel() == pytest.approx([1, -2], abs=0.05)


def test_dataset_does_not_go_on_without_a_shard(caplog):
    for number in (0, 2):
        tf_write(Path(f"data/train-{number}-of-3"), [tf_example(n=number)])
    Path("data/stderr.txt").touch()
    assert len(fixdata.dataset("data")) == 2 and "train-1-of-3" in caplog.text
    Path("data/train-1-of-3").symlink_to("elsewhere")
    with pytest.raises(fixdata.InputError, match="train-1-of-3: This is a link"):
        fixdata.dataset("data")
    Path("data/train-1-of-3").unlink()
    Path("data/train-1-of-3").touch()
    with pytest.raises(fixdata.InputError, match="train-1-of-3"):
        fixdata.dataset("data")
