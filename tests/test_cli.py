"""The command: batches, exit statuses, what reaches the terminal, and faults of the machine."""

import contextlib
import os
import pickle
import pty
import resource
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import joblib
import numpy as np
import pytest
from helpers import (
    LEGACY,
    ROOT,
    command,
    dumped,
    reports,
    run_lines,
    same,
    steps,
    tf_example,
    tf_read,
    tf_write,
    write,
)

FIXDATA = [sys.executable, "-m", "fixdata"]
CUT = pickle.dumps(steps(9))[:-50]


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_the_suggested_command_repairs_the_backup(tmp_path):
    path = write(
        tmp_path / "it's mine.joblib", (ROOT / "fixtures" / "agent_memory.joblib").read_bytes()
    )
    before = path.read_bytes()
    done = command("sniff", path)
    assert done.returncode == 1 and "cut short" in done.stdout.splitlines()[0]
    assert command(*shlex.split(done.stdout.splitlines()[-1])[1:]).returncode == 0
    memory = pickle.loads(joblib.load(tmp_path / "it's mine.repaired.joblib"))
    assert (len(memory), memory.maxlen) == (149, 100_000) and path.read_bytes() == before


def test_json_has_the_promised_fields():
    (row,) = reports("sniff", LEGACY / "mean.npy")
    promised = (
        "schema path size format compression state protocol python records summary needs "
        "extension_matches load_with advice damage output shards kept partial warnings "
        "skipped error error_type"
    )
    assert set(promised.split()) <= row.keys() and row["schema"] == 1


@pytest.mark.parametrize(
    "call",
    [
        "sniff",
        "migrate a -o b",
        "migrate a -o b --to nothing",
        "migrate a -o b.npy --protocol 2",
        "migrate a -o b.pkl --rename nothing",
        "migrate a -o b.pkl --encoding nothing",
        "migrate a -o b.npz --decode a=object",
        "migrate a -o b.tfrecord --shard-size big",
        "migrate a -o b.tfrecord --compress xz",
    ],
)
def test_wrong_calls(call):
    done = command(*call.split())
    assert done.returncode == 2 and "Error" in done.stderr and not done.stdout


def test_help_version_and_completion():
    assert "fixdata repair agent_memory.joblib" in command("repair", "--help").stdout
    assert command("--version").stdout.startswith("fixdata, version")
    env = {
        **os.environ,
        "_FIXDATA_COMPLETE": "bash_complete",
        "COMP_WORDS": "fixdata rep",
        "COMP_CWORD": "1",
    }
    assert "repair" in command(env=env).stdout


def test_sniff_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "fixdata", "sniff", ROOT / "fixtures"],
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported and not imported & {
        "numpy",
        "tensorflow",
        "torch",
        "pandas",
        "pyarrow",
        "fsspec",
        "distributed",
        "fixdata.batch.worker",
    }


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


def test_text_stays_text(tmp_path):
    value = {"[/bold]\x1b]0;title\x07": 1}
    path = write(tmp_path / "-[red]a'$(touch x)\x1b.pkl", pickle.dumps(value))
    done = command("sniff", "--", path.name, env={**os.environ, "FORCE_COLOR": "", "COLUMNS": "30"})
    assert "\x1b" not in done.stdout and "[red]a" in done.stdout and "[/bold]" in done.stdout
    assert run_lines(reports("sniff", path)[0]["load_with"]) == value
    write(path, CUT)
    line = reports("sniff", ".", status=1)[0]["advice"][-1].partition("run: ")[2]
    assert shlex.split(line) == ["fixdata", "repair", f"./{path.name}"]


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
    assert stop == signal.SIGKILL or (b"Interrupted" in said and not files_in(tmp_path / "out"))
    for left in (tmp_path / "out").iterdir():  # as an input, it is not cleared away
        before = left.read_bytes()
        write(left, CUT)
        reports("repair", left, "-o", "out/a.pkl")
        assert left.read_bytes() == CUT
        write(left, before)
    reports(*slow_job[:-2], "--force")
    assert files_in(tmp_path / "out") == ["a.pkl"]


def test_progress_only_on_a_terminal(tmp_path):
    for number in range(300):
        write(tmp_path / "in" / f"{number}.pkl", pickle.dumps(steps(20)))
    job = "migrate", "in", "--to", "npz", "-o"
    assert command(*job, "quiet", "--include", "1?.pkl").stderr == ""
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "80"}
    child = subprocess.Popen(
        [*FIXDATA, *job, "out"], stderr=theirs, stdout=subprocess.DEVNULL, env=env
    )
    os.close(theirs)
    drawn = b""
    with contextlib.suppress(OSError):
        while data := os.read(ours, 65536):
            drawn += data
    assert child.wait() == 0 and b"/300" in drawn


def test_odd_folder_and_closed_pipe(tmp_path):
    for number in range(300):
        write(tmp_path / f"{number}.pkl", pickle.dumps(number))
    write(tmp_path / os.fsdecode(b"caf\xe9.pkl"), pickle.dumps(0))
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    os.mkfifo(tmp_path / "pipe.pkl")
    assert len(reports("sniff", ".")) == 301 and command("sniff", ".").returncode == 0
    assert "pipe" in reports("sniff", "pipe.pkl", status=1)[0]["error"]
    for flags in ("", "--json"):
        line = f"{shlex.join(FIXDATA)} sniff . {flags} | head -1"
        assert subprocess.run(line, shell=True, capture_output=True, text=True).stderr == ""


@pytest.mark.skipif(
    "FIXDATA_OLD_PYTHON" not in os.environ, reason="needs Python 3.7 with numpy 1.19"
)
@pytest.mark.parametrize("protocol", ["2", "4"])
def test_output_loads_in_an_old_python(protocol, tmp_path):
    value = [np.eye(2), np.float32(2), np.ones(1, "i2,f4"), np.ma.masked_array([1], [True])]
    value += [
        np.rec.array([(1, 2)]),
        np.datetime64("2015"),
        np.ones((1, 1)).view(np.matrix),
        np.True_,
    ]
    write(tmp_path / "in.pkl", pickle.dumps(value, 5))
    reports("migrate", "in.pkl", "-o", "a.pkl", "--protocol", protocol)
    program = "import pickle; print([x.tolist() for x in pickle.load(open('a.pkl', 'rb'))])"
    printed = subprocess.check_output([os.environ["FIXDATA_OLD_PYTHON"], "-c", program], text=True)
    assert printed.strip() == str([item.tolist() for item in value])


@pytest.mark.parametrize("pattern", ["old/*/../a.pkl", "old/**/../a.pkl"])
def test_a_glob_that_climbs_takes_each_file_once(pattern, tmp_path):
    for name in ("a.pkl", "x/b.pkl", "y/b.pkl"):
        write(tmp_path / "old" / name, pickle.dumps([1]))
    (row,) = reports("migrate", pattern, "-o", "new", "--to", "npz")
    assert Path(row["output"]).resolve() == tmp_path / "new" / "a.npz"


def test_a_closed_stdout_is_no_error(tmp_path):
    write(tmp_path / "a.pkl", pickle.dumps([1]))
    assert command("sniff", "a.pkl", preexec_fn=lambda: os.close(1)).returncode == 0


def test_sniff_starts_without_anything_heavy():
    np.save("a.npy", np.ones(3))
    imported = command("sniff", "a.npy", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    modules = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "fixdata.formats.npy" in modules
    assert not modules & {"numpy", "rich", "fsspec", "fixdata.formats.pickles.walk"}
