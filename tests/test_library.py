"""`save`, `cached` and `dataset`, and the examples in every public docstring."""

import doctest
import inspect
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from helpers import LEGACY, ROOT, Sample, load_each, same, steps, tf_example, tf_write, unpickle

import fixdata

FUNCTIONS = [name for name in fixdata.__all__ if inspect.isfunction(getattr(fixdata, name))]


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_docstring_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {"fixdata": fixdata, "scratch": tmp_path}
    test = doctest.DocTestParser().get_doctest(getattr(fixdata, name).__doc__, names, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(test)
    assert attempted and not failed


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs" / "library.md").read_text()
    assert [name for name in fixdata.__all__ if f"`{name}" not in reference] == []


def test_import_is_light():
    heavy = {"numpy", "rich", "pandas", "pyarrow", "joblib", "tensorflow", "matplotlib"}
    assert python(f"import fixdata, sys; print({heavy} & set(sys.modules))").stdout == "set()\n"


@pytest.mark.parametrize(
    "name",
    [
        *("a.pkl", "a.pkl.gz", "a.joblib", "a.joblib.xz", "a.npz"),
        *("a.safetensors", "a.parquet", "a.jsonl", "a.tfrecord"),
    ],
)
def test_save_replaces_and_round_trips(name):
    fixdata.save([{"x": 0}], name)
    value = [{"x": np.full(3, index, "f4"), "label": index} for index in range(4)]
    fixdata.save(value, name)
    assert same(fixdata.load(name), value)


def test_save_options():
    fixdata.save(steps(3), "stream", "pickle-stream", protocol=2)
    assert same(load_each("stream"), steps(3)) and fixdata.identify("stream").protocol == 2
    for wrong in ({}, {"to": "npy", "protocol": 2}, {"to": "pickle", "colour": 1}):
        with pytest.raises(fixdata.UsageError):
            fixdata.save(1, "a.txt", **wrong)


@pytest.mark.parametrize(("name", "load"), [("a.pkl", unpickle), ("a.joblib", joblib.load)])
def test_save_takes_live_objects(name, load):
    torch = pytest.importorskip("torch")
    linear = pytest.importorskip("sklearn.linear_model")
    model = linear.LinearRegression().fit([[0], [1]], [1, 3])
    fixdata.save([Sample(1), model, torch.nn.Linear(2, 2).requires_grad_(False)], name)
    sample, model, layer = load(name)
    assert same(sample, Sample(1)) and model.predict([[2]]) == pytest.approx([5])
    assert torch.equal(layer(torch.zeros(2)), layer.bias)


def test_save_treats_objects_and_tensors_as_migrate_does():
    fixdata.save(Sample(2), "a.npz")
    assert same(np.load("a.npz")["weights"], Sample(2).weights)
    mapped = np.lib.format.open_memmap("mapped.npy", "w+", "f4", (2, 3))
    fixdata.save(mapped, "a.npy")
    assert same(np.load("a.npy"), np.zeros((2, 3), "f4"))
    fixdata.save({"mapped": mapped}, "a.npz")
    assert same(np.load("a.npz")["mapped"], np.zeros((2, 3), "f4"))
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file

    state = torch.nn.Linear(2, 3).state_dict()
    fixdata.save(state, "a.safetensors")
    assert torch.equal(load_file("a.safetensors")["weight"], state["weight"])


def test_save_writes_a_placeholder_by_name():
    fixdata.save(fixdata.load(LEGACY / "objects.pkl"), "a.pkl")
    assert "lab.Sample" in fixdata.identify("a.pkl").needs and "lab" not in sys.modules


@pytest.mark.parametrize("name", ["a.pkl", "a.joblib", "a.pkl.gz", "a.npz"])
def test_an_unsavable_value_leaves_the_old_file(name):
    fixdata.save({"x": np.ones(2)}, name)
    old, deep = Path(name).read_bytes(), []
    for _ in range(20_000):
        deep = [deep]
    for bad in (lambda: 0, (n for n in range(3)), deep):
        with pytest.raises(fixdata.Error):
            fixdata.save({"x": np.ones(10**5), "bad": bad}, name)
    assert os.listdir() == [name] and Path(name).read_bytes() == old


def test_a_process_killed_while_saving_leaves_the_old_file():
    fixdata.save("old", "a.pkl")
    os.chmod("a.pkl", 0o600)
    done = python(
        "import fixdata, os, signal\n"
        "class Crash:\n"
        "    def __reduce__(self): os.kill(os.getpid(), signal.SIGKILL)\n"
        "fixdata.save([bytes(10**6), Crash()], 'a.pkl')"
    )
    assert done.returncode == -signal.SIGKILL and unpickle("a.pkl") == "old"
    assert len(os.listdir()) == 2
    fixdata.save("new", "a.pkl")
    assert os.listdir() == ["a.pkl"] and os.stat("a.pkl").st_mode & 0o777 == 0o600


def counting(path, value):
    calls = []

    @fixdata.cached(path)
    def compute():
        calls.append(1)
        return value

    return compute, calls


@pytest.mark.parametrize("name", ["a.pkl", "a.pkl.gz", "a.joblib", "a.cache", "a.npz"])
def test_cached_computes_again_after_any_cut(name, caplog):
    value = {"x": np.arange(50), "sample": np.ones(2) if name == "a.npz" else Sample(1)}
    compute, calls = counting(name, value)
    assert same(compute(), value) and same(compute(), value) and len(calls) == 1
    whole = Path(name).read_bytes()
    for count, size in enumerate([0, 1, len(whole) // 2, len(whole) - 1], 2):
        Path(name).write_bytes(whole[:size])
        assert same(compute(), value) and same(compute(), value) and len(calls) == count
    assert f"{name} again" in caplog.text


def test_cached_does_not_take_the_first_pickle_of_a_stream():
    Path("a.pkl").write_bytes(pickle.dumps("stale") + pickle.dumps("torn")[:-3])
    assert counting("a.pkl", "fresh")[0]() == "fresh"


def test_cached_keeps_calls_apart():
    calls = []

    @fixdata.cached("a.pkl")
    def scaled(array, factor=2):
        calls.append(factor)
        return array * factor

    results = scaled(np.ones(2)), scaled(np.ones(2), factor=2), scaled(np.zeros(2), 2)
    assert [result[0] for result in results] == [2, 2, 0] and scaled(np.ones(2), 3)[0] == 3
    assert calls == [2, 2, 3]
    with pytest.raises(fixdata.UsageError):
        scaled(lambda: 0)


def test_cached_does_not_turn_a_placeholder_into_a_call():
    Path("stranger.pkl").write_bytes(b"cos\nmkdir\n(Vcanary\ntR.")
    compute, calls = counting("a.pkl", fixdata.load("stranger.pkl"))
    assert compute().name == compute().name == "os.mkdir" and len(calls) == 1
    assert not os.path.exists("canary")


def test_cached_returns_a_result_that_it_cannot_write(caplog):
    Path("file").touch()
    assert counting("file/a.pkl", 7)[0]() == 7 and "not cached" in caplog.text


def test_cached_refuses_a_format_whose_cuts_do_not_show():
    with pytest.raises(fixdata.UsageError):
        fixdata.cached("a.tfrecord")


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
