"""Pickles from Python 2 become the values that they held."""

import collections
import datetime
import decimal
import fractions
import uuid

import joblib
import numpy as np
import pytest
from helpers import LEGACY, load_each, said, same, unpickle, write

import fixdata


@pytest.mark.parametrize("protocol", range(3))
def test_python2_arrays(protocol):
    expected = {
        "data": np.arange(240, dtype="u1").reshape(20, 12),
        "labels": list(range(20)),
        "filenames": [f"img_{index}.png" for index in range(20)],
    }
    assert same(
        unpickle(fixdata.convert(LEGACY / f"batch_p{protocol}.pkl", "a.pkl").output), expected
    )


def test_python2_strings():
    report = fixdata.convert(LEGACY / "text.pkl", "a.pkl")
    found = unpickle("a.pkl")
    assert found["utf8"] == "café 日本語" and found["digests"] == [b"abcd", b"\x9f\x00\xfe\x01"]
    assert "`encoding`" in said(report)
    assert not fixdata.convert(LEGACY / "batch_p2.pkl", "b.pkl").warnings
    assert same(
        fixdata.load(LEGACY / "cp932.pkl", encoding="cp932"), ["日本語", np.uint8([200, 201])]
    )
    assert fixdata.load(LEGACY / "text.pkl", encoding="bytes")[b"utf8"] == "café 日本語".encode()
    assert (
        fixdata.load(LEGACY / "objects.pkl", encoding="bytes")[0].state["note"].state["text"]
        == b"seen"
    )


@pytest.mark.parametrize("joint", [b"", b"."], ids=["list", "stream"])
def test_python2_column_gets_one_type(joint, tmp_path):
    rows = [b"U\x02abU\x01x\x86", b"U\x02\xff\xfeU\x01y\x86"]
    blob = (
        b"".join(b"\x80\x02" + row + b"." for row in rows)
        if joint
        else b"\x80\x02](%s%se." % (*rows,)
    )
    assert fixdata.load(write(tmp_path / "a.pkl", blob)) == [(b"ab", "x"), (b"\xff\xfe", "y")]


@pytest.mark.parametrize("encoding", [None, "latin1", "bytes"])
def test_python2_standard_types(encoding):
    found = fixdata.load(LEGACY / "stdlib.pkl", encoding=encoding)
    assert found[:6] == [
        datetime.datetime(2015, 12, 31, 23, 59, 58, 999999), datetime.date(2015, 12, 31),
        datetime.timedelta(1, 2, 3), decimal.Decimal("1.10"), fractions.Fraction(1, 3),
        uuid.UUID(int=7),
    ]  # fmt: skip
    assert list(found[6].values()) == [1, 2] and found[7].default_factory is list
    assert same(found[9], collections.Counter({b"a": 2, b"b": 1} if encoding == "bytes" else "aab"))
    assert found[8].maxlen == 5 and found[10:] == [{1, 2}, frozenset([3]), 1 + 2j, b"\xff\0"]


def test_streams_joblib_and_object_npy():
    fixdata.convert(LEGACY / "three_dumps.pkl", "a.pkl")
    assert same(load_each("a.pkl"), [np.arange(4), ["music", "speech"], 0.05])
    assert (
        joblib.load(fixdata.convert(LEGACY / "arrays.joblib", "a.joblib").output)["name"] == "café"
    )
    assert fixdata.load(LEGACY / "scaler.pkl").state["mean_"].tolist() == [1, 20]
    assert same(
        np.load(fixdata.convert(LEGACY / "weights.npy", "a.npz").output)["conv1/1"],
        np.uint8([200, 200]),
    )
