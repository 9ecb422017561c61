"""pandas values: rebuilt from pickles, and carried through every other target."""

import datetime
import pickle
import struct
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

import fixdata
from fixdata.migrate.verify.compare import first_difference

FIXTURES = ROOT / "fixtures"
TARGETS = ["npz", "safetensors", "tfrecord", "jsonl", "parquet"]
DAYS = pd.date_range("2021-03-27", periods=3)
COLUMNS = {
    "int": np.array([1, 2, 3], "i2"),
    "float": [0.1, np.nan, -0.0],
    "bool": [True, False, True],
    "text": ["a", None, "日本"],
    "object": pd.Series(["a", "b", None], dtype=object),
    "object with nan": pd.Series(["a", np.nan, "c"], dtype=object),
    "embedding": pd.Series([np.full(2, at, "f4") for at in range(3)]),
    "string": pd.array(["a", None, ""], "string[python]"),
    "arrow string": pd.array(["skipped", "a", None, ""], "string[pyarrow]")[1:],
    "arrow int": pd.array([1, None, 3], "int32[pyarrow]"),
    "Int64": pd.array([2**62 + 1, None, 3], "Int64"),
    "Float32": pd.array([0.1, None, 3], "Float32"),
    "boolean": pd.array([True, None, False], "boolean"),
    "category": pd.Categorical(["b", None, "a"], ["b", "unused", "a"], ordered=True),
    "int category": pd.Categorical([5, None, 7]),
    "seconds": np.array(["2020-01-01", "NaT", "1960-01-01"], "M8[s]"),
    "nanoseconds": np.array([1, "NaT", 3], "M8[ns]"),
    "zoned": DAYS.tz_localize("Europe/Paris"),
    "fixed zone": DAYS.tz_localize(datetime.timezone(datetime.timedelta(hours=-3.5))),
    "timedelta": pd.to_timedelta([1, None, 3], "s"),
    "period": pd.PeriodIndex(["2020Q1", None, "2021Q3"], freq="Q-NOV"),
    "interval": pd.interval_range(0, 3),
}
INDEXES = {
    "range": pd.RangeIndex(10, 4, -2, name="at"),
    "int": pd.Index([5, 5, 1]),
    "object": pd.Index(["a", "b", "c"], dtype=object, name="x"),
    "text": pd.Index(["a", "b", "c"]),
    "daily": pd.date_range("2021-01-01", periods=3, tz="Asia/Tokyo", name="day"),
    "weekly": pd.date_range("2021-01-01", periods=3, freq="2W-TUE"),
    "holidays": pd.bdate_range("2021-01-04", periods=3, freq="C", holidays=["2021-01-05"]),
    "relative": pd.date_range("2021-01-05", periods=3, freq=pd.DateOffset(months=1)),
    "timedelta": pd.timedelta_range("1h", periods=3, freq="90min"),
    "period": pd.period_range("2020-01", periods=3, freq="M"),
    "category": pd.CategoricalIndex(["b", "a", "b"]),
    "multi": pd.MultiIndex.from_arrays([["b", "a", "b"], DAYS[[0, 0, 2]]], names=["k", None]),
}


def annotated():
    frame = pd.DataFrame({"x": [1, 2]}).set_flags(allows_duplicate_labels=False)
    frame.attrs = {"source": "lab", "rates": [1, 2.5]}
    return frame


FRAMES = {
    "columns": pd.DataFrame(COLUMNS),
    **{f"{name} index": pd.DataFrame({"x": [1, 2, 3]}, index) for name, index in INDEXES.items()},
    "numbered columns": pd.DataFrame(np.arange(6.0).reshape(2, 3)),
    "multi columns": pd.DataFrame(np.eye(3), columns=INDEXES["multi"]),
    "interleaved blocks": pd.DataFrame({"a": [1], "b": [0.5], "c": [2], "d": [1.5]}).copy(),
    "attrs": annotated(),
}
OTHERS = {
    "series": pd.Series([1.5, 2.5, 3.5], INDEXES["daily"], name=("a", 1)),
    "repeated names": pd.DataFrame([[1, "a", 2.5]], columns=["x", "x", "y"]),
    "bins": pd.DataFrame({"bin": pd.cut([1, 5, 9], 2)}),
    "no rows": pd.DataFrame(COLUMNS).iloc[:0],
    "no columns": pd.DataFrame(index=range(3)),
    "index": INDEXES["multi"],
    "categorical": COLUMNS["category"],
    "scalars": {
        "moment": pd.Timestamp("2021-10-31 00:30:00.000000001Z").tz_convert("Europe/Paris"),
        "span": pd.Timedelta(5, "s"),
        "month": pd.Period("2020-02"),
        "interval": pd.Interval(1, 2, "left"),
        "never": pd.NaT,
    },
    "missing objects": pd.Series([pd.NA, pd.NaT, None, 1], dtype=object),
}


def pickled(folder, value, protocol=4):
    path = folder / "in.pkl"
    path.write_bytes(pickle.dumps(value, protocol))
    return path


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(
            found, expected, check_exact=True, check_index_type=True, check_column_type=True
        )
        assert found.attrs == expected.attrs
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(found, expected, check_exact=True, check_index_type=True)
    else:
        assert repr(found) == repr(expected)


def there_and_back(folder, value, target):
    fixdata.convert(pickled(folder, value), folder / f"out.{target}")
    fixdata.convert(folder / f"out.{target}", folder / "back.pkl")
    return pickle.loads((folder / "back.pkl").read_bytes())


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize("name", FRAMES | OTHERS)
def test_load(name, protocol, tmp_path):
    value = (FRAMES | OTHERS)[name]
    assert_same(fixdata.load(pickled(tmp_path, value, protocol)), value)


def test_load_protocol_0(tmp_path):
    assert_same(fixdata.load(pickled(tmp_path, FRAMES["columns"], 0)), FRAMES["columns"])


@pytest.mark.parametrize("target", [*TARGETS, "joblib"])
@pytest.mark.parametrize("name", FRAMES)
def test_frames_come_back(name, target, tmp_path):
    assert_same(there_and_back(tmp_path, FRAMES[name], target), FRAMES[name])


@pytest.mark.parametrize("target", ["pkl", "npz", "safetensors"])
@pytest.mark.parametrize("name", OTHERS)
def test_other_values_come_back(name, target, tmp_path):
    assert_same(there_and_back(tmp_path, OTHERS[name], target), OTHERS[name])


def test_rows_are_the_records(tmp_path):
    frame = pd.DataFrame({"kind": pd.Categorical(["a", None])}, pd.Index([7, 9], name="id"))
    fixdata.convert(pickled(tmp_path, frame), tmp_path / "out.jsonl")
    rows = (tmp_path / "out.jsonl").read_text().replace(" ", "").splitlines()
    assert rows == ['{"id":7,"kind":"a"}', '{"id":9,"kind":null}']


def test_a_loaded_frame_can_be_changed(tmp_path):
    frame = fixdata.load(pickled(tmp_path, pd.DataFrame({"x": np.zeros(1000)})))
    frame.iloc[0, 0] = 1
    assert frame["x"].sum() == 1


def test_python2_frame():
    frame = fixdata.load(FIXTURES / "legacy" / "frame.pkl")
    assert frame.index.tolist() == [10, 20, 30]
    assert frame["city"].tolist() == ["Zürich", "Kyōto", "Oslo"]
    assert frame["kind"].cat.codes.tolist() == [0, 1, 0]
    assert frame.dtypes.astype(str).to_dict() == {
        "n": "int64",
        "x": "float64",
        "city": "object",
        "day": "datetime64[ns]",
        "kind": "category",
    }


def test_python2_strings_get_one_type_in_each_column(tmp_path):
    frame = pd.DataFrame({"digest": ["abcd", "WXYZ"], "name": ["one", "two"]}, dtype=object)
    data = pickle.dumps(frame, 2)
    for text, raw in {b"abcd": b"abcd", b"WXYZ": b"\xff\xfe\0\1", b"one": b"one"}.items():
        size = struct.pack("<I", len(text))
        data = data.replace(pickle.BINUNICODE + size + text, pickle.BINSTRING + size + raw)
    (tmp_path / "in.pkl").write_bytes(data)
    found = fixdata.load(tmp_path / "in.pkl").to_dict("list")
    assert found == {"digest": [b"abcd", b"\xff\xfe\0\1"], "name": ["one", "two"]}


class Call:
    """Pickles as the call, and the state, that it is given."""

    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def old_pickle(folder, value, **names):
    """Writes each of `names` in place of the built-in function that stands for it."""
    data = pickle.dumps(value, 3)
    for stand_in, name in names.items():
        data = data.replace(f"cbuiltins\n{stand_in}\n".encode(), f"c{name}\n".encode())
    (folder / "old.pkl").write_bytes(data)
    return folder / "old.pkl"


def as_subclass(kind, array, own):
    reconstruct, _, state = array.__reduce__()
    return Call(reconstruct, (kind, (0,), b"b"), (state, own))


def test_series_from_when_it_was_an_ndarray(tmp_path):
    index = as_subclass(abs, np.array([0, 3600], "M8[s]").astype("M8[ns]"), ("at", None, "UTC"))
    path = old_pickle(
        tmp_path,
        as_subclass(len, np.array([1.5, 2.5], ">f8"), (index, "rain")),
        abs="pandas.tseries.index\nDatetimeIndex",
        len="pandas.core.series\nTimeSeries",
    )
    hours = pd.to_datetime([0, 3600 * 10**9], utc=True).rename("at")
    assert_same(fixdata.load(path), pd.Series([1.5, 2.5], hours, name="rain"))


def test_a_panel_keeps_its_old_parts(tmp_path):
    index = as_subclass(abs, np.arange(3), (None,))
    path = old_pickle(
        tmp_path,
        [index, Call(len, (), {"axes": [index]})],
        abs="pandas.core.index\nInt64Index",
        len="pandas.core.panel\nPanel",
    )
    report = fixdata.convert(path, tmp_path / "out.pkl")
    assert "pandas.core.panel.Panel stays as it was" in " ".join(report.warnings)
    assert "pandas.core.index.Int64Index" in fixdata.identify(tmp_path / "out.pkl").needs
    rebuilt, panel = fixdata.load(tmp_path / "out.pkl")
    assert rebuilt.tolist() == [0, 1, 2]
    assert isinstance(panel.state["axes"][0], fixdata.Placeholder)


def test_an_unsupported_column_survives_in_a_pickle(tmp_path):
    frame = pd.DataFrame({"s": pd.arrays.SparseArray([1.0, np.nan]), "t": ["a", "b"]})
    report = fixdata.convert(pickled(tmp_path, frame), tmp_path / "out.pkl")
    assert "SparseArray" in " ".join(report.warnings)
    assert_same(pickle.loads((tmp_path / "out.pkl").read_bytes()), frame)


def test_without_pandas(tmp_path):
    code = (
        "import sys; sys.modules['pandas'] = None; import fixdata;"
        "print(fixdata.convert(*sys.argv[1:]).warnings)"
    )
    paths = pickled(tmp_path, FRAMES["columns"]), tmp_path / "out.pkl"
    printed = subprocess.check_output([sys.executable, "-c", code, *paths], text=True)
    assert "pip install pandas" in printed
    assert_same(pickle.loads(paths[1].read_bytes()), FRAMES["columns"])


def test_other_files_import_neither_extra(tmp_path):
    code = (
        "import sys, fixdata; fixdata.convert(*sys.argv[1:]);"
        "print({'pandas', 'scipy'} & set(sys.modules))"
    )
    paths = pickled(tmp_path, {"x": np.ones(2)}), tmp_path / "out.npz"
    assert subprocess.check_output([sys.executable, "-c", code, *paths], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("value", "good", "bad", "cause"),
    [
        (pd.Categorical(list("abcab")), b"\0\1\2\0\1", b"\0\1\2\0\7", "code is out of range"),
        (
            pd.array(["x" * 77], "string[pyarrow]"),
            struct.pack("<q", 77),
            struct.pack("<q", 1 << 30),
            "offset",
        ),
        (pd.array(["abcd"], "string[pyarrow]"), b"abcd", b"ab\xff\xff", "UTF8"),
        (pd.DataFrame({"x": np.zeros(77)}), b"stop\x94KM", b"stop\x94KN", "index does not fit"),
    ],
    ids=["codes", "offsets", "text", "length"],
)
def test_unsound_values_are_refused(value, good, bad, cause, tmp_path):
    path = pickled(tmp_path, value)
    path.write_bytes(path.read_bytes().replace(good, bad))
    with pytest.raises(fixdata.Error, match=f"(?i){cause}"):
        fixdata.load(path)


def test_a_zone_is_never_taken_as_a_path(tmp_path):
    stamp = Call(abs, (0, None, "dateutil/../../zone"))
    path = old_pickle(tmp_path, stamp, abs="pandas.tslib\nTimestamp")
    assert isinstance(fixdata.load(path), fixdata.Placeholder)


def test_an_edited_row_does_not_become_a_gap(tmp_path):
    output = tmp_path / "out.jsonl"
    fixdata.convert(pickled(tmp_path, pd.DataFrame({"k": pd.Categorical(["a"])})), output)
    output.write_text(output.read_text().replace('"a"', '"z"'))
    with pytest.raises(fixdata.Error, match="categories"):
        fixdata.load(output)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.astype({"int": "i4"}),
        lambda frame: frame.astype({"object": "string"}),
        lambda frame: frame.astype({"seconds": "M8[ms]"}),
        lambda frame: frame.assign(object=frame["object"].fillna(np.nan)),
        lambda frame: frame.assign(Int64=frame["Int64"] - 1),
        lambda frame: frame.assign(zoned=frame["zoned"].dt.tz_convert("UTC")),
        lambda frame: frame.assign(category=frame["category"].cat.remove_unused_categories()),
        lambda frame: frame.rename_axis("at"),
        lambda frame: frame.set_axis(pd.Index(np.arange(3))),
    ],
)
def test_the_comparison_is_strict(change):
    frame = FRAMES["columns"]
    assert first_difference(frame, frame.copy()) is None
    assert first_difference(frame, change(frame)) is not None
