"""Runs over every row of the registry and the targets. A new format needs a line in samples.py."""

import pytest
from conformance import check_every_cut, check_sound_file, check_target
from samples import SAMPLES

from fixdata.formats.registry import FORMATS
from fixdata.migrate.writers.table import TARGETS


@pytest.mark.parametrize("row", FORMATS, ids=lambda row: row.name)
def test_a_sound_file(row):
    check_sound_file(row, SAMPLES[row.name])


@pytest.mark.parametrize(
    "row", [row for row in FORMATS if row.finds_damage], ids=lambda row: row.name
)
def test_every_cut_is_seen_and_repaired(row):
    check_every_cut(row, SAMPLES[row.name])


@pytest.mark.parametrize("name", TARGETS)
def test_a_target(name):
    check_target(name, SAMPLES[TARGETS[name].format])
