"""scipy.sparse values: rebuilt from pickles, and carried through every other target."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT
from scipy import sparse

import fixdata

FIXTURES = ROOT / "fixtures"
DENSE = np.array([[0, 1.5, 0, 0], [0, 0, 0, 0], [2, 0, 0, np.inf]], "f4")
FORMATS = ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"]
CLASSES = [f"{form}_{kind}" for form in FORMATS for kind in ("matrix", "array")]


def pickled(folder, value, protocol=4):
    path = folder / "in.pkl"
    path.write_bytes(pickle.dumps(value, protocol))
    return path


def assert_same(found, expected):
    assert (type(found), found.dtype) == (type(expected), expected.dtype)
    np.testing.assert_array_equal(found.toarray(), expected.toarray(), strict=True)


@pytest.mark.parametrize("protocol", [0, 2, 5])
@pytest.mark.parametrize("name", CLASSES)
def test_load(name, protocol, tmp_path):
    matrix = getattr(sparse, name)(DENSE)
    assert_same(fixdata.load(pickled(tmp_path, matrix, protocol)), matrix)


@pytest.mark.parametrize("target", ["pkl", "npz", "safetensors", "tfrecord", "jsonl", "parquet"])
@pytest.mark.parametrize("form", FORMATS)
def test_comes_back(form, target, tmp_path):
    matrices = [sparse.coo_array(dense).asformat(form) for dense in (DENSE, np.zeros_like(DENSE))]
    fixdata.convert(pickled(tmp_path, matrices), tmp_path / f"out.{target}")
    for found, matrix in zip(fixdata.load(tmp_path / f"out.{target}"), matrices, strict=True):
        assert_same(found, matrix)


@pytest.mark.parametrize("name", ["coo_array", "dok_array"])
def test_one_dimension(name, tmp_path):
    vector = getattr(sparse, name)(DENSE[2])
    fixdata.convert(pickled(tmp_path, vector), tmp_path / "out.npz")
    assert_same(fixdata.load(tmp_path / "out.npz"), vector)


def test_repeated_entries_are_not_summed(tmp_path):
    matrix = sparse.coo_matrix(([1, 2, 0], ([1, 1, 0], [0, 0, 1])))
    assert fixdata.load(pickled(tmp_path, matrix)).data.tolist() == [1, 2, 0]


def test_python2_matrix():
    assert_same(fixdata.load(FIXTURES / "legacy" / "sparse.pkl"), sparse.csr_matrix(np.eye(4) * 3))


@pytest.mark.parametrize(
    ("form", "part", "values", "cause"),
    [
        ("csr", "indices", [1, 0, 4], "out of range"),
        ("csr", "indices", [1, 0, -1], "out of range"),
        ("csr", "indices", [1.0, 0, 3], "not integers"),
        ("csr", "indptr", [0, 3, 1, 3], "pointers"),
        ("csr", "indptr", [0, 1, 1, 9], "out of range"),
        ("csr", "indptr", [0, 3], "pointers"),
        ("csc", "indices", [2, 0, 3], "out of range"),
        ("coo", "col", [1, 0, 4], "out of range"),
        ("dia", "offsets", [-2, 2**31 - 1], "out of range"),
    ],
)
def test_unsound_indices_are_refused(form, part, values, cause, tmp_path):
    matrix = sparse.coo_matrix(DENSE).asformat(form)
    setattr(matrix, part, np.array(values))
    with pytest.raises(fixdata.Error, match=cause):
        fixdata.load(pickled(tmp_path, matrix))


@pytest.mark.parametrize(
    ("shape", "cause"), [("[3,2]", "out of range"), ("[3000000000000,4]", "max_expansion")]
)
def test_an_edited_shape_is_refused(shape, cause, tmp_path):
    fixdata.convert(pickled(tmp_path, [sparse.lil_matrix(DENSE)]), tmp_path / "out.jsonl")
    schema = tmp_path / "out.jsonl.schema.json"
    schema.write_text(schema.read_text().replace('"shape":[3,4]', f'"shape":{shape}'))
    with pytest.raises(fixdata.Error, match=cause):
        fixdata.load(tmp_path / "out.jsonl")


def test_without_scipy(tmp_path):
    code = (
        "import sys; sys.modules['scipy'] = None; import fixdata;"
        "print(fixdata.convert(*sys.argv[1:]).warnings)"
    )
    paths = pickled(tmp_path, sparse.csr_matrix(DENSE)), tmp_path / "out.pkl"
    printed = subprocess.check_output([sys.executable, "-c", code, *paths], text=True)
    assert "pip install scipy" in printed
    assert_same(pickle.loads(paths[1].read_bytes()), sparse.csr_matrix(DENSE))
