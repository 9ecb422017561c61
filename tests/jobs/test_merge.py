"""`--merge`: many inputs become one output."""

import pickle

import numpy as np
from helpers import (
    command,
    reports,
    run_lines,
    same,
    tf_example,
    tf_read,
    tf_write,
    write,
)


def test_merge(tmp_path):
    payloads = [tf_example(x_raw=np.float32(index).tobytes()) for index in range(36)]
    for run in range(12):
        tf_write(tmp_path / f"run{run + 1}" / "field.tfrecords", payloads[run * 3 : run * 3 + 3])
    merge = "migrate", "run*/field.tfrecords", "--merge"
    reports(*merge, "-o", "all.tfrecords")
    assert tf_read("all.tfrecords") == payloads
    reports(*merge, "-o", "all.npz", "--decode", "*_raw=float32")
    assert same(np.load("all.npz")["x_raw"], np.arange(36, dtype="f4"))

    bad, start = tmp_path / "run7" / "field.tfrecords", len(payloads[0]) + 16
    bad.write_bytes(bad.read_bytes()[: start + 14] + b"?" + bad.read_bytes()[start + 15 :])
    done = command(*merge, "-o", "again.tfrecords")
    assert done.returncode == 1 and not (tmp_path / "again.tfrecords").exists()
    assert "run7" in done.stderr and f"byte {start}" in done.stderr and "--salvage" in done.stderr
    rows = reports(*merge, "-o", "again.tfrecords", "--salvage")
    assert [gap["start"] for row in rows for gap in row["damage"]] == [start]
    assert tf_read("again.tfrecords") == payloads[:19] + payloads[20:]

    bad.write_bytes(b"")
    reports(*merge, "-o", "third.tfrecords", status=1)
    assert "run7" in command(*merge, "-o", "third.tfrecords", "--salvage").stdout
    assert tf_read("third.tfrecords") == payloads[:18] + payloads[21:]


def test_merge_of_other_formats(tmp_path):
    write(tmp_path / "a.pkl", pickle.dumps([{"n": 1}]))
    write(tmp_path / "b.jsonl", b'{"n": 2}\n')
    (row, _) = reports("migrate", "a.pkl", "b.jsonl", "--merge", "-o", "all.pkl")
    assert run_lines(row["load_with"]) == [{"n": 1}, {"n": 2}]
    np.save("x.npy", np.eye(2))
    np.save("y.npy", np.ones((1, 2)))
    reports("migrate", "?.npy", "--merge", "-o", "all.npy")
    assert np.load("all.npy").tolist() == [[1, 0], [0, 1], [1, 1]]
