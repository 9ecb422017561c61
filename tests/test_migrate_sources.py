"""Old and odd pickles become the values that they held."""

import collections
import datetime
import decimal
import fractions
import pathlib
import pickle
import sys
import types
import uuid

import joblib
import numpy as np
import pytest
from helpers import LEGACY, ROOT, Sample, load_each, said, same, steps, unpickle, write
from hypothesis import given, settings
from hypothesis import strategies as st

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
    assert "--encoding" in said(report)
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
    assert found[8].maxlen == 5 and found[10:] == [{1, 2}, frozenset([3]), 1 + 2j, b"\xff\0"]


@pytest.mark.parametrize("protocol", range(6))
def test_lost_classes_keep_their_references(protocol, monkeypatch):
    home = types.ModuleType("home")
    home.Sample, home.Remark = type("Sample", (), {}), type("Remark", (), {})
    monkeypatch.setitem(sys.modules, "home", home)
    rename = ["lab=home", "lab.Note=home.Remark"]
    fixdata.convert(LEGACY / "objects.pkl", "a.pkl", rename=rename, protocol=protocol)
    first, second = unpickle("a.pkl")
    assert first is second and type(first.note) is home.Remark and first.note.about is first


def test_rename_that_matches_nothing_is_pointed_out():
    assert "--rename changed nothing" in said(
        fixdata.convert(LEGACY / "objects.pkl", "a.pkl", rename="la=b")
    )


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


class Slotted:
    __slots__ = ("a",)


class Keyed(dict):
    def __getnewargs_ex__(self):
        return (), {"flag": True}


@pytest.mark.parametrize("protocol", [2, 4])
def test_unknown_classes_are_written_back(protocol, tmp_path):
    slotted, keyed, sample = Slotted(), Keyed(x=1), Sample(1)
    slotted.a, keyed.note = [sample, sample], "kept"
    loop = ([],)
    loop[0].append(loop)
    path = write(tmp_path / "in.pkl", pickle.dumps([slotted, keyed, {sample}, loop, len], 4))
    slotted, keyed, held, loop, function = unpickle(
        fixdata.convert(path, "a.pkl", protocol=protocol).output
    )
    assert slotted.a[0] is slotted.a[1] is held.pop() and same(slotted.a[0], sample)
    assert (type(keyed), keyed, keyed.note) == (Keyed, {"x": 1}, "kept")
    assert loop[0][0] is loop and function is len


KEYS = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(st.characters()),
    st.binary(), st.complex_numbers(allow_nan=False), st.datetimes(), st.dates(), st.times(),
    st.timedeltas(), st.decimals(allow_nan=False), st.fractions(), st.uuids(),
)  # fmt: skip
VALUES = st.recursive(
    KEYS | st.binary().map(bytearray) | st.sets(KEYS) | st.frozensets(KEYS) | st.just(range(3)),
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.lists(inner).map(collections.deque)
        | st.dictionaries(KEYS, inner)
        | st.dictionaries(KEYS, inner).map(collections.OrderedDict)
    ),
    max_leaves=12,
)


@settings(max_examples=300)
@given(value=VALUES, protocol=st.sampled_from([0, 1, 2, 3, 4, 5]))
def test_inert_reader_agrees_with_pickle(value, protocol):
    blob = pickle.dumps([value, value], protocol)
    assert same(fixdata.load(write(pathlib.Path("a.pkl"), blob)), pickle.loads(blob))


def test_windows_path(tmp_path):
    path = write(tmp_path / "in.pkl", b"\x80\x02cpathlib\nWindowsPath\nX\x04\x00\x00\x00runs\x85R.")
    assert "PureWindowsPath" in said(fixdata.convert(path, "a.pkl"))
    assert unpickle("a.pkl") == pathlib.PureWindowsPath("runs")


def test_pickle_inside_bytes_is_looked_through_and_stays_nested():
    backup = ROOT / "fixtures" / "agent_memory.joblib"
    with pytest.raises(fixdata.DamagedError, match=r"--salvage.*fixdata repair"):
        fixdata.convert(backup, "a.npz")
    report = fixdata.convert(backup, "a.joblib", salvage=True)
    memory = pickle.loads(joblib.load("a.joblib"))
    assert memory.maxlen == 100_000 and len(memory) == report.kept > 100 and report.damage
    assert len(np.load(fixdata.salvage(backup, "a.npz", to="npz").output)["reward"]) == len(memory)


def test_select(tmp_path):
    items = steps(3)
    path = write(tmp_path / "in.pkl", pickle.dumps({"log": items, "a/b": Sample(4), 5: np.eye(2)}))
    assert same(fixdata.load(path, select="log/-1/frames/1"), items[2]["frames"][1])
    assert (
        fixdata.load(path, select="a/b/name") == "sample 4"
        and fixdata.load(path, select="5/1/1") == 1
    )
    with pytest.raises(fixdata.InputError, match=r"log/0 has no part stat\. It has id, state"):
        fixdata.load(path, select="log/0/stat")
