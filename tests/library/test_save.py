"""`fixdata.save`."""

import os
import signal
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from helpers import LEGACY, Sample, load_each, python, same, steps, unpickle

import fixdata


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
    import torch
    from sklearn.linear_model import LinearRegression

    model = LinearRegression().fit([[0], [1]], [1, 3])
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
    import torch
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
