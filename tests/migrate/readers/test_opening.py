"""Reading an input: nested pickles, `--select`, and files from other writers."""

import pickle

import joblib
import numpy as np
import pyarrow.parquet
import pytest
import safetensors.numpy
from helpers import ROOT, Sample, same, steps, write

import fixdata

ONES = np.ones(2)


def test_pickle_inside_bytes_is_looked_through_and_stays_nested():
    backup = ROOT / "fixtures" / "agent_memory.joblib"
    with pytest.raises(fixdata.DamagedError, match=r"salvage=True.*fixdata repair"):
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


def test_files_from_other_writers(tmp_path):
    table = pyarrow.table({"n": [1, None], "at": pyarrow.array([1, 2], pyarrow.timestamp("ns"))})
    pyarrow.parquet.write_table(table, "a.parquet")
    assert fixdata.load("a.parquet")[1] == {"n": None, "at": np.datetime64(2, "ns")}
    safetensors.numpy.save_file({"w": ONES}, "a.safetensors")
    assert same(fixdata.load("a.safetensors"), {"w": ONES})
    write(tmp_path / "a.jsonl", b'\xef\xbb\xbf{"a": 1}\r\n\r\n{"a": 2}')
    assert fixdata.load("a.jsonl") == [{"a": 1}, {"a": 2}]


@pytest.mark.parametrize(
    "name, beside",
    [("a.jsonl", b'{"fixdata_schema":1,"format":"tfrecord"}'), ("a.json", b'{"type": "object"}')],
)
def test_json_lines_beside_a_schema_of_something_else(name, beside, tmp_path):
    write(tmp_path / f"{name}.schema.json", beside)
    assert fixdata.load(write(tmp_path / name, b'{"a": 1}\n{"a": 2}\n')) == [{"a": 1}, {"a": 2}]


def test_json_lines_that_resemble_another_format_are_read_back(tmp_path):
    fixdata.save(["x" * 255 + "mustard", "b"], "a.jsonl")
    assert (tmp_path / "a.jsonl").read_text() == f'"{"x" * 255}mustard"\n"b"\n'
