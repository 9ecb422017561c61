"""`fixdata.cached`."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import Sample, same

import fixdata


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
