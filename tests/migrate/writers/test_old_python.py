"""Pickles written for an old Python load in a real one."""

import os
import pickle
import subprocess

import numpy as np
import pytest
from helpers import (
    reports,
    write,
)


@pytest.mark.skipif(
    "FIXDATA_OLD_PYTHON" not in os.environ, reason="needs Python 3.7 with numpy 1.19"
)
@pytest.mark.parametrize("protocol", ["2", "4"])
def test_output_loads_in_an_old_python(protocol, tmp_path):
    value = [np.eye(2), np.float32(2), np.ones(1, "i2,f4"), np.ma.masked_array([1], [True])]
    value += [
        np.rec.array([(1, 2)]),
        np.datetime64("2015"),
        np.ones((1, 1)).view(np.matrix),
        np.True_,
    ]
    write(tmp_path / "in.pkl", pickle.dumps(value, 5))
    reports("migrate", "in.pkl", "-o", "a.pkl", "--protocol", protocol)
    program = "import pickle; print([x.tolist() for x in pickle.load(open('a.pkl', 'rb'))])"
    printed = subprocess.check_output([os.environ["FIXDATA_OLD_PYTHON"], "-c", program], text=True)
    assert printed.strip() == str([item.tolist() for item in value])
