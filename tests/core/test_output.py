"""Writing an output: inputs and old files survive every fault of the machine."""

import os
import pickle
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from helpers import (
    CUT,
    FIXDATA,
    LEGACY,
    command,
    files_in,
    reports,
    write,
)


@pytest.mark.parametrize("alias", ["itself", "symlink", "hard link", "another input"])
@pytest.mark.parametrize("workers", ["1", "2"])
def test_output_is_an_input(alias, workers, tmp_path):
    path, other = write(tmp_path / "a.pkl", CUT), write(tmp_path / "a.repaired.pkl", CUT)
    (tmp_path / "symlink").symlink_to(path)
    (tmp_path / "hard link").hardlink_to(path)
    rest = {"itself": ["-o", path], "another input": [other]}.get(alias, ["-o", alias])
    assert (
        "is an input"
        in reports("repair", path, *rest, "--force", "-j", workers, status=1)[0]["error"]
    )
    assert path.read_bytes() == other.read_bytes() == CUT


def test_existing_output_needs_force(tmp_path):
    taken = write(tmp_path / "taken.npy", b"mine")
    assert "--force" in command("migrate", LEGACY / "mean.npy", "-o", taken).stderr
    assert taken.read_bytes() == b"mine"
    reports("migrate", LEGACY / "mean.npy", "-o", taken, "--force")
    assert np.load(taken).shape == (3, 16, 16)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.parquet", "a.pkl.gz"])
def test_no_room(name, tmp_path):
    source = write(tmp_path / "in.pkl", pickle.dumps(np.random.default_rng(0).random((300, 100))))
    output = write(tmp_path / "out" / name, b"the old one")

    def small():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))

    (row,) = reports("migrate", source, "-o", output, "--force", status=1, preexec_fn=small)
    assert row["error_type"] == "OutputError" and "too large" in row["error"]
    assert files_in(output.parent) == [name] and output.read_bytes() == b"the old one"


def without_privileges():
    """Root ignores permissions, unless it gives up the capability to."""
    if os.geteuid() == 0:
        import ctypes

        for capability in (1, 2):  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH
            assert ctypes.CDLL(None).prctl(24, capability, 0, 0, 0) == 0  # PR_CAPBSET_DROP


def test_read_only_folder_and_unreadable_input(tmp_path):
    path, secret = write(tmp_path / "in" / "a.pkl", CUT), write(tmp_path / "in" / "b.pkl", CUT)
    secret.chmod(0)
    path.parent.chmod(0o555)
    first, second = reports("repair", "in", status=1, preexec_fn=without_privileges)
    path.parent.chmod(0o755)
    assert "Cannot write" in first["error"] and "Permission denied" in second["error"]
    assert files_in(tmp_path) == ["in/a.pkl", "in/b.pkl"]


@pytest.fixture
def slow_job(tmp_path):
    write(tmp_path / "in.pkl", pickle.dumps(np.random.default_rng(0).bytes(8_000_000)))
    (tmp_path / "out").mkdir()
    return ["migrate", "in.pkl", "-o", "out/a.pkl", "--compress", "bz2"]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_stopped_while_writing(stop, slow_job, tmp_path):
    def interruptible():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    child = subprocess.Popen(
        [*FIXDATA, *slow_job], stderr=subprocess.PIPE, preexec_fn=interruptible
    )
    while not any(path.stat().st_size for path in (tmp_path / "out").iterdir()):
        assert child.poll() is None
        time.sleep(0.002)
    child.send_signal(stop)
    said = child.communicate()[1]
    assert not (tmp_path / "out" / "a.pkl").exists() and b"Traceback" not in said
    if stop == signal.SIGINT:
        assert b"Interrupted" in said and not files_in(tmp_path / "out")
    else:
        (left,) = (tmp_path / "out").iterdir()
        before = left.read_bytes()
        write(left, CUT)
        reports("repair", left, "-o", "out/a.pkl")
        assert left.read_bytes() == CUT  # as an input, it is not cleared away
        write(left, before)
    reports(*slow_job[:-2], "--force")
    assert files_in(tmp_path / "out") == ["a.pkl"]
