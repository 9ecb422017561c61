"""Mutations of valid files, and the inputs that longer runs of fuzz.py found."""

import collections
import importlib
import re
import subprocess
import sys

import fuzz
import pytest

import fixdata
from fixdata.core.source import Memory
from fixdata.formats.registry import FORMATS
from fixdata.sniff.examine import examine

# The format of each input in fuzz_cases/, and whether anything can be read from it.
FOUND = {
    "070659a8c77f": ("zip", "refused"),
    "2001f3e9e982": ("pickle", "read"),
    "4640f2c53a04": ("torch", "refused"),
    "7a2c86225fd3": ("pickle", "refused"),
}


@pytest.mark.parametrize("name", sorted({*FOUND, *(case.name for case in fuzz.CASES.iterdir())}))
def test_inputs_that_fuzzing_found(name, tmp_path):
    report = fixdata.identify(fuzz.CASES / name)
    assert (report.format, fuzz.check((fuzz.CASES / name).read_bytes(), tmp_path)) == FOUND[name]
    assert report.state != "intact"


def test_every_format_has_a_seed():
    seeds = fuzz.seeds(fuzz.sample_files(is_long_run=False))
    formats = {examine(Memory(blob)).layout.format for blob in seeds}
    for row in FORMATS:
        assert formats & {row.name, *row.lends_extension_to}, row.name


def test_mutations():
    outcomes = collections.Counter()
    assert list(fuzz.failures(1000, 0, outcomes)) == []
    assert min(outcomes["read"], outcomes["refused"]) > 200, outcomes


def test_mutations_uncompiled():
    done = subprocess.run(
        [sys.executable, fuzz.__file__, "200", "1", "--uncompiled"], capture_output=True, text=True
    )
    result = re.fullmatch(r"0 of 200 inputs failed; (\d+) were read\n", done.stdout)
    assert result and int(result[1]) > 40, done.stdout + done.stderr


@pytest.mark.parametrize("name", fuzz.compiled_modules())
def test_every_other_test_runs_compiled(name):
    assert not importlib.import_module(name).__file__.endswith(".py")
