"""The versions that a stock load needs."""

import pickle

import numpy as np
import pytest
from helpers import LEGACY, command, dumped, joblib_bytes, write

import fixdata


def estimator(version, protocol):
    state = pickle.dumps({"n": 10.25, "_sklearn_version": version}, protocol)[:-1]
    state = state.removeprefix(bytes([0x80, protocol]))
    return b"csklearn.tree._classes\nDecisionTreeClassifier\n)\x81" + state + b"b."


CASES = {
    "plain": (pickle.dumps([1], 2), []),
    "protocol 5": (pickle.dumps([1], 5), ["python>=3.8"]),
    "npy": (dumped(np.save, np.ones(2)), ["numpy"]),
    "numpy 2": (pickle.dumps(np.ones(2), 4), ["python>=3.4", "numpy>=1.26.1"]),
    "joblib": (joblib_bytes(np.ones(2), protocol=2), ["joblib>=1.2", "numpy"]),
    "sklearn in lines": (estimator("1.1.3", 0), ["scikit-learn==1.1.3"]),
    "sklearn in binary": (estimator("1.6.dev0", 2), ["scikit-learn==1.6.dev0"]),
    "no version": (estimator("x; rm -rf", 2), ["scikit-learn"]),
    "old pandas": (b"cpandas.core.indexes.numeric\nInt64Index\n)R.", ["pandas<2.0"]),
    "a stranger's package": (b"\x80\x02cnumpyy\nModel\n)\x81.", []),
}


@pytest.mark.parametrize("name", CASES)
def test_requires(name, tmp_path):
    blob, expected = CASES[name]
    assert fixdata.identify(write(tmp_path / "a", blob)).requires == expected


def test_the_version_is_printed():
    assert "scikit-learn==0.20.4" in command("sniff", LEGACY / "scaler.pkl").stdout
