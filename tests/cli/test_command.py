"""The command: its arguments, exit statuses, start-up, and what reaches the terminal."""

import contextlib
import os
import pickle
import pty
import shlex
import subprocess

import joblib
import numpy as np
import pytest
from helpers import (
    CUT,
    FIXDATA,
    LEGACY,
    ROOT,
    command,
    reports,
    run_lines,
    steps,
    write,
)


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


def test_text_stays_text(tmp_path):
    value = {"[/bold]\x1b]0;title\x07": 1}
    path = write(tmp_path / "-[red]a'$(touch x)\x1b.pkl", pickle.dumps(value))
    done = command("sniff", "--", path.name, env={**os.environ, "FORCE_COLOR": "", "COLUMNS": "30"})
    assert "\x1b" not in done.stdout and "[red]a" in done.stdout and "[/bold]" in done.stdout
    assert run_lines(reports("sniff", path)[0]["load_with"]) == value
    write(path, CUT)
    line = reports("sniff", ".", status=1)[0]["advice"][-1].partition("run: ")[2]
    assert shlex.split(line) == ["fixdata", "repair", f"./{path.name}"]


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
    os.mkfifo(tmp_path / "pipe.pkl")
    assert len(reports("sniff", ".")) == 301 and command("sniff", ".").returncode == 0
    assert "pipe" in reports("sniff", "pipe.pkl", status=1)[0]["error"]
    for flags in ("", "--json"):
        line = f"{shlex.join(FIXDATA)} sniff . {flags} | head -1"
        assert subprocess.run(line, shell=True, capture_output=True, text=True).stderr == ""


def test_a_closed_stdout_is_no_error(tmp_path):
    write(tmp_path / "a.pkl", pickle.dumps([1]))
    assert command("sniff", "a.pkl", preexec_fn=lambda: os.close(1)).returncode == 0


def imported_by(*args):
    listing = command(*args, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    modules = {line.rpartition("|")[2].strip() for line in listing.splitlines()}
    assert "click" in modules
    return modules


def test_sniff_imports_nothing_heavy():
    heavy = {"numpy", "tensorflow", "torch", "pandas", "pyarrow", "fsspec", "distributed"}
    assert not imported_by("sniff", ROOT / "fixtures") & {*heavy, "fixdata.batch.worker"}


def test_sniff_of_one_file_imports_only_what_its_format_needs():
    np.save("a.npy", np.ones(3))
    assert not imported_by("sniff", "a.npy") & {"numpy", "rich", "fixdata.formats.pickles.walk"}
