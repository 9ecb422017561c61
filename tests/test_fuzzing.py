"""Mutations of valid files, and the inputs that longer runs of fuzz.py found."""

import subprocess
import sys

import fuzz
import pytest


@pytest.mark.parametrize("case", sorted(fuzz.CASES.glob("*")), ids=lambda case: case.name)
def test_inputs_that_fuzzing_found(case, tmp_path):
    assert fuzz.check(case.read_bytes(), tmp_path) in ("read", "refused")


def test_mutations():
    assert list(fuzz.failures(2500, seed=0)) == []


def test_mutations_uncompiled():
    done = subprocess.run(
        [sys.executable, fuzz.__file__, "500", "1", "--uncompiled"], capture_output=True, text=True
    )
    assert done.stdout.strip() == "0 of 500 inputs failed", done.stdout + done.stderr
