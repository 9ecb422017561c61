"""One module, tally_format.py, and one row in each stage are all that a new format needs."""

import gzip
import json
import struct
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from conformance import check_every_cut, check_sound_file, check_target
from samples import Sample, saving

from fixdata.cli.entry import commands
from fixdata.formats import registry
from fixdata.migrate.readers.table import READERS
from fixdata.migrate.writers.table import TARGETS, Target
from fixdata.repair.table import REPAIRS

ROW = registry.Format(
    "tally", (".tally",), registry.starting_with(b"\xf0TLY"), "tally_format", "a tally", "struct"
)
NUMBERS = [3, 14, 159, 2653, 58979]


def to_bytes(numbers):
    return b"".join(b"\xf0TLY" + struct.pack("<q", number) for number in numbers)


def load(path):
    return [number for (number,) in struct.iter_unpack("<4xq", Path(path).read_bytes())]


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(registry, "FORMATS", [*registry.FORMATS, ROW])
    monkeypatch.setitem(REPAIRS, "tally", "fixdata.repair.runs")
    monkeypatch.setitem(READERS, "tally", "tally_format")
    monkeypatch.setitem(TARGETS, "tally", Target("tally", "tally_format:Writer", has_end=False))


def run(*args, status=0):
    done = CliRunner().invoke(commands, args, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


def test_it_conforms():
    sample = Sample(NUMBERS, saving(to_bytes), load)
    check_sound_file(ROW, sample)
    check_every_cut(ROW, sample)
    check_target("tally", sample)


def test_every_command_handles_it():
    Path("a.npy").write_bytes(gzip.compress(to_bytes(NUMBERS)))
    assert "this is a tally, which struct reads" in " ".join(run("sniff", "a.npy").split())

    Path("cut.tally").write_bytes(to_bytes(NUMBERS)[:-1])
    report = json.loads(run("sniff", "cut.tally", "--json", status=1))
    assert (report["format"], report["state"], report["records"]) == ("tally", "truncated", 4)
    shown = run("show", "cut.tally")
    assert "4 records" in shown and "2653" in shown

    run("repair", "cut.tally")
    assert load("cut.repaired.tally") == NUMBERS[:4]
    run("migrate", "cut.tally", "--salvage", "-o", "numbers.npy")
    assert np.load("numbers.npy").tolist() == NUMBERS[:4]
    run("migrate", "a.npy", "--shard-size", "36", "-o", "b.tally")
    assert [load(path) for path in sorted(Path().glob("b-*"))] == [NUMBERS[:3], NUMBERS[3:]]
