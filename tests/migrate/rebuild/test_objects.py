"""Standard types are rebuilt, and other objects are kept as placeholders and written back."""

import collections
import pathlib
import pickle
import sys
import types

import pytest
from helpers import LEGACY, Sample, said, same, unpickle, write
from hypothesis import given, settings
from hypothesis import strategies as st

import fixdata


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
    assert "`rename` changed nothing" in said(
        fixdata.convert(LEGACY / "objects.pkl", "a.pkl", rename="la=b")
    )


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


@settings(max_examples=120)
@given(value=VALUES, protocol=st.sampled_from([0, 1, 2, 3, 4, 5]))
def test_inert_reader_agrees_with_pickle(value, protocol):
    blob = pickle.dumps([value, value], protocol)
    assert same(fixdata.load(write(pathlib.Path("a.pkl"), blob)), pickle.loads(blob))


def test_windows_path(tmp_path):
    path = write(tmp_path / "in.pkl", b"\x80\x02cpathlib\nWindowsPath\nX\x04\x00\x00\x00runs\x85R.")
    assert "PureWindowsPath" in said(fixdata.convert(path, "a.pkl"))
    assert unpickle("a.pkl") == pathlib.PureWindowsPath("runs")
