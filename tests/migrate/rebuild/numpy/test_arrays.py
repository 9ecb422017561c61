"""Pickled arrays become what numpy's own loader makes of them."""

import pickle
import random

import joblib
import numpy as np
import pytest
from helpers import same, unpickle, write

import fixdata


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("is_shared", [False, True])
def test_runs_of_small_arrays_decode_as_the_stock_loader_has_them(protocol, is_shared, tmp_path):
    rng = random.Random(0)
    shapes = [(3,), (2, 2), (1, 2, 3), (300,), (), (0,), (2, 1, 1, 2), *((n,) for n in range(9))]
    dtypes = ["f4", "i8", "?", "U2", "M8[s]", "O"]
    value = [
        np.full(rng.choice(shapes), n % 2).astype(rng.choice(dtypes), order=rng.choice("CCF"))
        for n in range(3000)
    ]
    value += [np.float32(1.5), np.int8(3), *(value[::7] if is_shared else ())]
    path = write(tmp_path / "a.pkl", pickle.dumps(value, protocol))
    loaded = fixdata.load(path)
    assert same(loaded, unpickle(path))
    assert all(array.flags.writeable for array in loaded[:3000])
    assert (loaded[3003] is loaded[7]) if is_shared else len(loaded) == 3002
    fixdata.convert(path, "b.pkl", protocol=protocol)
    again = unpickle("b.pkl")
    assert same(again, unpickle(path)) and (not is_shared or again[3003] is again[7])


GRID = np.arange(24).reshape(2, 3, 4)


ARRAYS = {
    "fortran": np.asfortranarray(GRID),
    "permuted": GRID.transpose(1, 0, 2),
    "strided": GRID[:, ::2],
    "empty": np.zeros((0, 3), "f2"),
    "no dimensions": np.array(1.5),
    "text": np.array(["a", "日本"]),
    "strings": np.array(["a", "日本"], np.dtypes.StringDType()),
    "dates": np.array(["2015-01-01", "NaT"], "M8[5ms]"),
    "structured": np.zeros(
        2, np.dtype([("a", "i1"), ("b", "f8", (2,)), ("c", [("d", "S3")])], align=True)
    ),
    "with objects": np.array([(1, "a"), (2, [3])], [("n", "i2"), ("o", "O")]),
    "objects": np.asfortranarray(np.array([[1, "a"], [None, (2,)]], object)),
    "records": np.rec.array([(1, 0.5)], names="n,x"),
    "matrix": np.ones((2, 2)).view(np.matrix),
    "scalars": [np.float32(1), np.str_(""), np.bytes_(b"a"), np.datetime64("2015"), np.bool_(True)],
}


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
@pytest.mark.parametrize("name", ARRAYS)
def test_arrays(name, protocol, tmp_path):
    path = write(tmp_path / "in.pkl", pickle.dumps(ARRAYS[name], protocol))
    found = fixdata.load(path)
    assert (
        same(found, unpickle(path))
        and np.asarray(found[0] if name == "scalars" else found).flags.writeable
    )
    assert same(unpickle(fixdata.convert(path, "a.pkl", protocol=protocol).output), found)
    assert same(joblib.load(fixdata.convert(path, "a.joblib").output), found)


@pytest.mark.parametrize("target", ["pkl", "npz"])
def test_masked_array(target, tmp_path):
    masked = np.ma.masked_array([1.0, 2.0], [False, True], fill_value=9)
    found = fixdata.load(
        fixdata.convert(write(tmp_path / "in.pkl", pickle.dumps(masked)), f"a.{target}").output
    )
    assert found.filled().tolist() == [1, 9] and found.data.tolist() == [1, 2]
