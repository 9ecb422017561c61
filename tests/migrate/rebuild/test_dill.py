"""Arrays as dill writes them, with their attributes."""

from pathlib import Path

import dill
import numpy as np
import pytest
from helpers import write

import fixdata


@pytest.mark.parametrize("name", ["mode", "filename", "offset", "_getitem"])
def test_an_attribute_of_an_array_is_kept(name):
    array = np.rec.array([(1, 2.0)])
    setattr(array, name, "train")
    fixdata.convert(write(Path("in"), dill.dumps(array)), "a.pkl")
    assert vars(dill.loads(Path("a.pkl").read_bytes())) == {name: "train"}


@pytest.mark.parametrize("kind", [np.matrix, np.memmap])
def test_the_attributes_that_numpy_adds_are_no_loss(kind):
    fixdata.convert(write(Path("in"), dill.dumps(np.eye(2).view(kind))), "a.npy")
    assert np.load("a.npy").tolist() == [[1, 0], [0, 1]]
