"""A folder that lacks some of its data must not pass for whole."""

import json
import os
import pickle
from pathlib import Path

import pytest
from helpers import command, reports, unpickle, write

from fixdata.batch.arguments import Argument
from fixdata.batch.find import find
from fixdata.batch.shards import gap_warnings
from fixdata.jobs import job
from fixdata.jobs.settings import Settings

SHARD = pickle.dumps([1, 2])
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"ab" * 32 + b"\nsize 9000\n"
NOISE = bytes(range(255, 0, -1))


def tasks(*paths, include=()):
    return {task.path: task for task in find([Argument(path) for path in paths], include)}


@pytest.mark.parametrize(
    ("name", "blob", "counts"),
    [
        ("model.bin", b"", True),
        ("model.onnx", POINTER, True),
        ("tokenizer.json", POINTER, True),
        ("weights.h5", b"<!DOCTYPE html><html>Sign in</html>", True),
        ("train-00001-of-00002", b"", True),
        ("train-00001-of-00002", NOISE, True),
        ("train-00001-of-00002.gz", bytes(99), True),
        ("c4.00001-of-00002.json.gz", b"", True),
        ("model-00001-of-00002.bin", b"Entry not found", True),
        ("train-00001-of-00002", b'{"n": 1}', True),
        ("stderr.txt", b"", False),
        ("metrics.csv", b"", False),
        ("_SUCCESS", b"", False),
        ("worker-1-of-4.log", b"", False),
        ("model-00001-of-00002.bin.lock", b"", False),
        ("logo.png", POINTER, False),
        ("tokens.bin", NOISE, False),
        ("variables.data-00000-of-00001", NOISE, False),
    ],
)
def test_which_files_in_a_folder_count(name, blob, counts):
    write(Path(name), blob)
    assert (job.sniff(job.Task(name, in_folder=True), Settings()).skipped is None) == counts


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ("a-000-of-003 a-002-of-003", "1 is missing: a-001-of-003."),
        ("a-0-of-3.gz a-1-of-3.gz b-2-of-3.gz b-0-of-3.gz b-1-of-3.gz", "missing: a-2-of-3.gz."),
        ("a-2-of-2.bin", "missing: a-1-of-2.bin."),
        ("a-1-of-2.bin", "a-2-of-2.bin. If they count from 0, a-0-of-2.bin is"),
        ("a-0-of-999999999", "a-3-of-999999999 and 999,999,995 more."),
        ("shard-0008.tar shard-0010.tar", "missing: shard-0009.tar."),
        ("a-00-of-03-9f8.pq a-02-of-03-b61.pq", "1 is missing: a-01-of-03-*.pq."),
        ("a-0-of-2.pkl a-1-of-2.pkl a-1-of-2.repaired.pkl", None),
        ("a-1-of-2 a-2-of-2 b-0-of-1 c-7-of-5 d-0-of-0", None),
        ("epoch1.pt epoch3.pt part100.pkl part200.pkl part9.npy part10.npy", None),
    ],
)
def test_gaps_in_the_numbers(names, words):
    found = list(gap_warnings(names.split()).values())
    assert [words in warning for warning in found] == [True] if words else not found


def test_a_gap_is_a_warning_however_the_shards_are_named():
    first, last = (str(write(Path(f"in/a-{number}-of-3"), SHARD)) for number in (0, 2))
    for paths in (["in"], ["in/a-*"], [first, last]):
        assert ["a-1-of-3" in task.warning for task in tasks(*paths).values()] == [True, False]
    for options in (["-o", "all.pkl", "--merge"], ["-o", "out", "--to", "npy", "-j", "2"]):
        assert "a-1-of-3" in reports("migrate", "in", *options)[0]["warnings"][-1]
    write(Path("in/a-1-of-3"), SHARD)
    assert not tasks(first, last)[first].warning  # leaving one out is the caller's choice


def test_a_shard_that_an_index_names():
    write(Path("in/m-1-of-2.bin"), SHARD)
    places = {"a": "m-1-of-2.bin", "b": "m-2-of-2.bin", "c": "../x", "d": "/x", "e": "\0", "f": 1}
    write(Path("in/m.bin.index.json"), json.dumps({"weight_map": places}).encode())
    for number, blob in enumerate([b"[]", b"{", b'{"weight_map": 1}', b"[" * 99_999, b"\xff"]):
        write(Path(f"in/{number}.index.json"), blob)
    for found in (tasks("in"), tasks("in/*.bin"), tasks("in", include=["*.bin"])):
        assert [path for path, task in found.items() if task.failure] == ["in/m-2-of-2.bin"]
        assert "m.bin.index.json" in str(found["in/m-2-of-2.bin"].failure)
        assert not any(task.warning for task in found.values())
    assert not tasks("in", include=["*.pkl"])


@pytest.mark.parametrize("fault", ["empty", "link", "index"])
def test_a_merge_stops_without_a_shard(fault):
    write(Path("in/a-0-of-2"), SHARD)
    if fault == "empty":
        write(Path("in/a-1-of-2"), b"")
    elif fault == "link":
        os.symlink("gone", "in/a-1-of-2")
    else:
        write(Path("in/a.index.json"), b'{"weight_map": {"w": "a-1-of-2"}}')
    merge = "migrate", "in", "--merge", "-o", "all.pkl"
    assert "in/a-1-of-2" in reports(*merge, status=1)[0]["error"] and not os.path.exists("all.pkl")
    assert "Nothing of this input" in reports(*merge, "--salvage")[1]["warnings"][0]
    assert unpickle("all.pkl") == [1, 2]


def test_a_merge_of_nothing_fails():
    write(Path("in/README.md"), b"Notes\n")
    done = command("migrate", "in", "--merge", "-o", "all.pkl")
    assert done.returncode == 1 and "Nothing was written" in done.stderr


def test_links_to_nothing():
    os.symlink("epoch9.ckpt", "best.ckpt")
    os.symlink("itself", "itself")
    best, itself = reports("sniff", ".", status=1)
    assert "link to epoch9.ckpt" in best["error"] and "links" in itself["error"]
