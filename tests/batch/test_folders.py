"""Jobs on many files: what the outputs are called, and doing a job again."""

import os
import pickle
import time

import numpy as np
import pytest
from helpers import (
    CUT,
    LEGACY,
    command,
    dumped,
    files_in,
    reports,
    same,
    steps,
    unpickle,
    write,
)


def test_clashes_spread_and_files_are_done_once(tmp_path):
    for name in ("a.pkl", "a.pickle", "a.pkl.p", "b.pkl"):
        write(tmp_path / "in" / name, pickle.dumps(np.ones(1)))
    write(tmp_path / "in" / "b.txt", b"notes\n")
    rows = reports("migrate", "in", "./in/b.pkl", "in/a.*", "-o", "out", "--to", "npy")
    names = ["a.pickle.npy", "a.pkl.npy", "a.pkl.p.npy", "b.npy"]
    assert [row["output"] for row in rows] == [f"out/{name}" for name in names]


def test_outputs_do_not_become_inputs(tmp_path):
    write(tmp_path / "in" / "a.pkl", CUT)
    write(tmp_path / "in" / "z" / "b.pkl", CUT)
    rows = reports("repair", "in", "-o", "in/z/new")
    assert [row["output"] for row in rows] == ["in/z/new/a.pkl", "in/z/new/z/b.pkl"]
    assert len(reports("repair", "in", "-o", "in/z/new", "--force")) == 2


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_shard_that_is_a_later_input(workers, tmp_path):
    write(tmp_path / "a.pkl", pickle.dumps([1]))
    shard = write(tmp_path / "a-00000-of-00001.npy", dumped(np.save, np.arange(5)))
    job = "migrate", "a.pkl", shard.name, "-o", ".", "--to", "npy", "--shard-size", "1MB"
    assert "is an input" in reports(*job, "--force", "-j", workers, status=1)[0]["error"]
    assert same(np.load(shard), np.arange(5))


@pytest.mark.parametrize("options", [(), ("--to", "pickle", "-j", "2")])
def test_repairing_a_folder_again(options, tmp_path):
    path = write(tmp_path / "in" / "a.pkl", CUT)
    reports("repair", "in", *options)
    assert [row["skipped"] for row in reports("repair", "in", *options)] == ["up to date", "intact"]
    os.utime(path, (time.time() + 60,) * 2)
    advised = reports("repair", "in", *options, status=1)[0]["error"].partition("run: fixdata")[2]
    assert same(unpickle(reports(*advised.split())[0]["output"]), steps(8))
    assert len(os.listdir("in")) == 2


def test_batch_goes_on_after_a_bad_file(tmp_path):
    for name in ("run10/a.pkl", "run2/a.pkl", "run2/b.pickle"):
        write(tmp_path / "old" / name, (LEGACY / "batch_p2.pkl").read_bytes())
    write(tmp_path / "old" / "run2" / "b.npy", dumped(np.save, np.ones(2)))
    write(tmp_path / "old" / "run2" / "a.txt", b"notes\n")
    write(tmp_path / "old" / "cut.pkl", CUT)
    done = command("migrate", "old", "-o", "new", "--to", "npz")
    assert done.returncode == 1 and "cut.pkl" in done.stderr
    assert files_in(tmp_path / "new") == [
        "run10/a.npz",
        "run2/a.npz",
        "run2/b.npy.npz",
        "run2/b.pickle.npz",
    ]
    table = [line.split(maxsplit=2) for line in done.stdout.splitlines()[-3:]]
    assert [row[:2] for row in table] == [["4", "converted"], ["1", "skipped"], ["1", "failed"]]
    rows = reports("sniff", "old", "--include", "a.*")
    assert [row["path"] for row in rows] == ["old/run2/a.pkl", "old/run2/a.txt", "old/run10/a.pkl"]


def test_dry_run_workers_and_resume(tmp_path):
    for number in range(1, 13):
        write(tmp_path / f"day{number}.pkl", pickle.dumps(np.full(2, number)))
    batch, out = ("migrate", ".", "-o", "out", "--to", "npy"), tmp_path / "out"
    assert len(reports(*batch, "--dry-run")) == 12 and not out.exists()
    assert [np.load(row["output"])[0] for row in reports(*batch, "-j", "2")] == list(range(1, 13))
    (out / "day9.npy").unlink()
    assert [row["path"] for row in reports(*batch, "--resume") if not row["skipped"]] == [
        "./day9.pkl"
    ]
    os.utime(tmp_path / "day3.pkl", (time.time() + 60,) * 2)
    assert "--force" in reports(*batch, "--resume", status=1)[2]["error"]
    assert sum(not row["skipped"] for row in reports(*batch, "--resume", "--force")) == 1


def test_repair_a_folder(tmp_path):
    write(tmp_path / "in" / "a" / "cut.pkl", CUT)
    write(tmp_path / "in" / "whole.pkl", pickle.dumps(1))
    assert reports("repair", "in", "--dry-run")[0]["kept"] == 8 and len(files_in(tmp_path)) == 2
    reports("repair", "in", "-o", "out")
    reports("repair", "in", "-o", "all", "--to", "pickle")
    assert files_in(tmp_path / "out") == ["a/cut.pkl"] and files_in(tmp_path / "all") == [
        "a/cut.pkl",
        "whole.pkl",
    ]
