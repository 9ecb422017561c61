"""The digests by which a large output is compared with its source."""

import collections
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import Sample, same, steps, unpickle, write

import fixdata
from fixdata.migrate.readers import pickles as pickle_reader
from fixdata.migrate.verify.fingerprint import fingerprint
from fixdata.migrate.writers import pickles


def test_digests_tell_near_values_apart():
    kind = fixdata.Global("lab", "Sample")
    values = [
        *(1, 1.0, True, np.int64(1), np.int32(1), "1", b"1", [1], (1,), {1}, 0.0, -0.0),
        *(np.zeros(4, "u1"), np.zeros((2, 2), "u1"), np.zeros(4, "i1"), np.ones(4, "u1")),
        *(
            np.zeros((2, 2), "u1").view(np.recarray),
            np.ma.zeros(4, "u1", fill_value=1),
            np.zeros(4, "O"),
        ),
        *(collections.deque([1]), collections.deque([1], 2), {"a": 1}, collections.Counter(a=1)),
        *(kind, fixdata.Placeholder(kind), fixdata.Placeholder(kind, state={"a": 1})),
        *(pd.DataFrame({"a": [1]}), pd.DataFrame({"a": [1]}, [5]), pd.DataFrame({"b": [1]})),
    ]
    digests = [fingerprint(value, 10**6) for value in values]
    assert None not in digests and len(set(digests)) == len(values)
    assert [fingerprint(pickle.loads(pickle.dumps(value)), 10**6) for value in values] == digests


def test_cycles_and_multiplying_references_have_no_digest():
    cycle, doubled = [], [0]
    cycle.append(cycle)
    for _ in range(60):
        doubled = [doubled, doubled]
    assert fingerprint(cycle, 10**6) is None
    assert fingerprint(doubled, 10**6) is None


@pytest.mark.parametrize("target", ["pkl", "joblib", "npz"])
def test_a_large_pickle_is_verified_by_digest_or_else_in_full(target, tmp_path, monkeypatch):
    monkeypatch.setattr(pickle_reader, "_LARGE_PICKLE", 1)
    for value in (steps(30), [Sample(1), Sample(2)], {"seen": set(range(0, 9000, 64)) - {64}}):
        source = write(tmp_path / "a.pkl", pickle.dumps(value))
        assert fixdata.convert(source, f"b.{target}", force=True).kept == len(value)
        fixdata.convert(f"b.{target}", "c.pkl", force=True)
        assert same(unpickle("c.pkl"), value)


def test_a_wrong_value_in_a_large_pickle_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(pickle_reader, "_LARGE_PICKLE", 1)
    wrong = steps(30)
    wrong[12]["state"][0, 0] = 5
    monkeypatch.setattr(pickles.Pickle, "write", lambda self, file, _: pickle.dump(wrong, file))
    with pytest.raises(fixdata.LossError, match="at 12/state does not come back"):
        fixdata.convert(write(tmp_path / "a.pkl", pickle.dumps(steps(30))), "b.pkl")
