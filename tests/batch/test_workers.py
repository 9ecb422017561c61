"""Worker processes that die, and that stop with the command."""

import glob
import json
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from helpers import write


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
