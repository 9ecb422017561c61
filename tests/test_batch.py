"""Many files: which are taken, what their outputs are called, and workers that die."""

import glob
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import tracemalloc

import numpy as np
import psutil
import pytest
from helpers import dumped, reports, same, steps, unpickle, write

from fixdata.batch import find, naming
from fixdata.batch.mirror import Mirror
from fixdata.core.limits import Limits
from fixdata.jobs.job import Settings

CUT = pickle.dumps(steps(9))[:-50]


@pytest.mark.parametrize(
    "pattern",
    ["*/*.pkl", "**/*.pkl", "**", "a/**/b?.pkl", "**/**/c.pkl", "*/../a/[bc]*.pkl", "*/.*.pkl"],
)
def test_globs_match_as_in_python(pattern, tmp_path):
    for name in ("c", "a/b1", "a/c", "a/.b2", "a/d/b3", "a/d/e/c", ".f/c", "g/b10"):
        write(tmp_path / f"{name}.pkl", b"")
    expected = set(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
    found = [one.path for one in find.find([naming.argument(pattern)], ())]
    assert expected and sorted(found) == sorted(expected)


def test_natural_order():
    names = ["a", "a0", "a01", "a1", "a1b", "a2", "a10", "a.b", "b"]
    assert sorted(set(names), key=find.natural_order) == names


def test_a_plan_holds_less_than_the_names(tmp_path):
    first = write(tmp_path / "in" / "first.pkl", b"")
    for number in range(2999):
        (tmp_path / "in" / f"{number:0200}").hardlink_to(first)
    tracemalloc.start()
    plan = Mirror([naming.argument("in")], (), "out", Settings())
    del plan._list  # it moves to disk at a fixed size
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert plan.count == 3000 and plan.is_input(str(first)) and held < 3000 * 200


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


@pytest.fixture
def busy_batch(tmp_path):
    """A running batch, and the worker that is writing its one slow file."""
    for number in range(60):
        write(tmp_path / "in" / f"{number}.pkl", pickle.dumps(number))
    write(tmp_path / "in" / "30.pkl", pickle.dumps(np.random.default_rng(0).bytes(8_000_000)))
    job = "migrate in -o out --to pickle --compress bz2 -j 2 --json"
    batch = psutil.Popen(
        [sys.executable, "-m", "fixdata", *job.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not list(tmp_path.glob("out/.30.*")):
        assert batch.poll() is None
        time.sleep(0.002)
    (worker,) = [one for one in batch.children() if "/.30." in str(one.open_files())]
    return batch, worker


def test_a_killed_worker_costs_one_file(busy_batch):
    batch, worker = busy_batch
    worker.kill()
    printed, errors = batch.communicate()
    rows = [json.loads(line) for line in printed.splitlines()]
    assert [row["path"] for row in rows] == [f"in/{number}.pkl" for number in range(60)]
    assert [row["path"] for row in rows if row["error"]] == ["in/30.pkl"]
    assert "worker died" in rows[30]["error"] and (batch.returncode, errors) == (1, b"")
    assert len(glob.glob("out/*")) == 59


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_workers_stop_with_the_command(stop, busy_batch):
    batch, _ = busy_batch
    batch.send_signal(stop)
    errors = batch.communicate()[1]  # the workers hold this pipe for as long as they live
    assert b"Traceback" not in errors and not glob.glob("out/.30.*") + glob.glob("out/30.*")
    assert stop == signal.SIGKILL or batch.returncode == 130


def test_one_thread_does_not_take_the_recursion_room_of_another():
    before, entered, leave = sys.getrecursionlimit(), threading.Event(), threading.Event()

    def first():
        with Limits().applied():
            entered.set()
            leave.wait()

    thread = threading.Thread(target=first)
    thread.start()
    entered.wait()
    with Limits().applied():
        room = sys.getrecursionlimit()
        leave.set()
        thread.join()
        assert sys.getrecursionlimit() == room > before
    assert sys.getrecursionlimit() == before
