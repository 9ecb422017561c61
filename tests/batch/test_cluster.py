"""`--scheduler`, on a real scheduler and worker processes, all on loopback."""

import json
import os
import pickle
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from helpers import command, reports, steps, write

IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}


class Cluster:
    """Its workers have two threads each, another working folder, and no nanny to restart them."""

    def __init__(self, folder):
        self.folder, self.workers = folder, []
        self._file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0")
        while not (self._file.exists() and self._file.read_text().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(self._file.read_text())["address"]

    def _start(self, role, *options, **changes):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        return psutil.Popen(
            [sys.executable, "-m", "dask", role, *local, "--scheduler-file", self._file, *options],
            cwd=self.folder,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **changes},
        )

    def staff(self, count, **changes):
        from distributed import Client

        for worker in self.workers[count:]:
            worker.kill()
            worker.wait()
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < count:
            self.workers.append(self._start("worker", "--no-nanny", "--nthreads", "2", **changes))
        with Client(self.address, set_as_default=False) as client:
            while len(client.nthreads()) != count:
                assert all(worker.poll() is None for worker in self.workers)
                time.sleep(0.05)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    for process in (*cluster.workers, cluster.scheduler):
        if process.poll() is None:
            process.kill()
            process.wait()


def test_the_same_reports_as_without(cluster, tmp_path):
    cluster.staff(2)
    for number in range(40):
        write(
            tmp_path / "in" / f"{number}.pkl", pickle.dumps(steps(5))[: -50 * (number % 2) or None]
        )
    write(tmp_path / "in" / "deep.pkl", b"\x80\x02" + b"]" * 900 + b"a" * 899 + b".")
    write(tmp_path / "in" / "notes.txt", b"notes\n")
    reports_and_outputs = {
        "sniff in missing.pkl": (43, 0),
        "repair in -o out": (41, 20),
        "migrate in -o out --to pickle --salvage": (41, 41),
        "migrate in/1?.pkl --merge --salvage -o out/all.npz": (10, 1),
    }
    for job, counts in reports_and_outputs.items():
        here = reports(*job.split(), status=None)
        written = sorted(tmp_path.glob("out/*"))
        assert (len(here), len(written)) == counts, job
        for path in written:
            path.unlink()
        assert reports(*job.split(), "--scheduler", cluster.address, status=None) == here
        assert sorted(tmp_path.glob("out/*")) == written
        for path in written:
            path.unlink()


def slow_batch(cluster, tmp_path):
    """Gives the running command, the Dask worker that has the slow file, and its process for it."""
    for number in range(200):
        write(tmp_path / "in" / f"{number}.pkl", pickle.dumps(number))
    write(tmp_path / "in" / "150.pkl", pickle.dumps(np.random.default_rng(0).bytes(8_000_000)))
    for number in (149, 151):
        write(tmp_path / "out" / f"{number}.pkl.bz2", b"mine")
    job = f"migrate in -o out --to pickle --compress bz2 --json --scheduler {cluster.address}"
    # A pipe that nobody reads yet would fill, and stop the command before the slow file.
    with open(tmp_path / "reports", "w") as printed:
        batch = subprocess.Popen([sys.executable, "-m", "fixdata", *job.split()], stdout=printed)
    while not list(tmp_path.glob("out/.150.*")):
        assert batch.poll() is None
        time.sleep(0.002)
    family = [(worker, child) for worker in cluster.workers for child in worker.children()]
    return batch, *next(pair for pair in family if "/.150." in str(pair[1].open_files()))


def errors_of(batch, tmp_path):
    batch.wait(timeout=120)
    rows = [json.loads(line) for line in (tmp_path / "reports").read_text().splitlines()]
    assert [row["path"] for row in rows] == [f"in/{number}.pkl" for number in range(200)]
    errors = {number: row["error"] for number, row in enumerate(rows) if row["error"]}
    for number in (149, 151):
        assert "--force" in errors.pop(number)
        assert (tmp_path / "out" / f"{number}.pkl.bz2").read_bytes() == b"mine"
    return errors


def test_a_file_that_kills_its_process(cluster, tmp_path):
    cluster.staff(2)
    batch, _, process = slow_batch(cluster, tmp_path)
    process.kill()
    errors = errors_of(batch, tmp_path)
    assert list(errors) == [150] and "worker died" in errors[150]


def test_a_killed_dask_worker_costs_nothing(cluster, tmp_path):
    cluster.staff(2)
    batch, worker, _ = slow_batch(cluster, tmp_path)
    worker.kill()
    assert not errors_of(batch, tmp_path) and len(os.listdir("out")) == 200


def test_a_worker_killed_after_publishing(cluster, tmp_path):
    """The worker is frozen while its process finishes, so the result never leaves it."""
    cluster.staff(2)
    batch, worker, _ = slow_batch(cluster, tmp_path)
    worker.suspend()
    while not (tmp_path / "out" / "150.pkl.bz2").exists():
        time.sleep(0.01)
    worker.kill()
    assert not errors_of(batch, tmp_path) and len(os.listdir("out")) == 200


def test_plain_causes(cluster, tmp_path):
    def cause(address, **changes):
        done = command("sniff", ".", "--scheduler", address, env={**os.environ, **changes})
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
        return done.stderr

    def hiding(package):
        """A search path on which importing the package fails."""
        write(tmp_path / package / package / "__init__.py", b"raise ImportError")
        return os.pathsep.join([str(tmp_path / package), *sys.path])

    assert "pip install distributed" in cause(cluster.address, PYTHONPATH=hiding("distributed"))
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        assert "Cannot reach" in cause(f"tcp://127.0.0.1:{unheard.getsockname()[1]}", **IMPATIENT)
    cluster.staff(0)
    assert "no workers" in cause(cluster.address, **IMPATIENT)
    cluster.staff(1, PYTHONPATH=hiding("fixdata"))
    assert "not installed on the workers" in cause(cluster.address)
    cluster.staff(0)
