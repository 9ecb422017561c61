"""`sniff --problems`, and how `sniff` of several files ends."""

import os
import pickle
import shlex
from pathlib import Path

from helpers import CUT, command, reports, write

import fixdata

SOUND = pickle.dumps([1])


def ending(*args):
    """The lines from the count of files that need attention, and the words of the last line."""
    lines = command("sniff", *args).stdout.splitlines()
    (start,) = [number for number, line in enumerate(lines) if "attention" in line]
    return lines[start:], shlex.split(lines[-1])


def test_many_damaged_files_and_one_command():
    for number in range(30):
        write(Path(f"-my run/{number}.pkl"), CUT if number % 3 == 0 else SOUND)
    write(Path("-my run/other.joblib"), CUT)
    fixdata.save([{"n": 1}], "-my run/rows.jsonl")
    lines, words = ending("--include", "*l", "--max-depth", "500", "--", "-my run")
    assert lines[:2] == ["10 of 31 files need attention:", "  -my run/0.pkl: cut short"]
    assert "2 more" in lines[9] and len(lines) == 12
    assert words == ["fixdata", "repair", "./-my run", "--include=*l", "--max-depth=500"]
    assert sum(bool(row["output"]) for row in reports(*words[1:])) == 10


def test_the_command_leaves_out_what_repair_would_fail_on():
    write(Path("in/cut.pkl"), CUT)
    write(Path("in/model.bin"), b"")
    words = ending("in")[1]
    assert words == ["fixdata", "repair", "in/cut.pkl"] and reports(*words[1:])[0]["kept"] == 8
    assert ending("in")[1] == ["fixdata", "sniff", "in", "--problems"]
    write(Path("in/model.bin"), b"<!DOCTYPE html><html>Sign in</html>")
    assert ending("in")[1] == ["fixdata", "sniff", "in/model.bin"]
    write(Path("in/model.bin"), b"version https://git-lfs.github.com/spec/v1\nsize 9\n")
    assert ending("in")[1] == ["git", "-C", "in", "lfs", "pull"]


def test_only_the_problems():
    write(Path("in/sound.pkl"), SOUND)
    write(Path("in/stderr.txt"), b"")
    done = command("sniff", "in", "--problems")
    assert (done.returncode, done.stdout) == (0, "No problems found in 2 files.\n")
    assert "1 not checked" in command("sniff", "in", "--quick").stdout.splitlines()[-1]
    write(Path("in/a-0-of-2"), SOUND)
    assert "a-1-of-2" in ending("in")[0][-1]
    os.symlink("gone", "in/best.pt")
    rows = reports("sniff", "in", "--problems", status=1)
    assert [row["path"] for row in rows] == ["in/a-0-of-2", "in/best.pt"]
