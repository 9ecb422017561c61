"""What an earlier release offered or stored still works."""

import pytest
from helpers import (
    ROOT,
    same,
    unpickle,
)

import fixdata

RECORD_TARGETS = ["tfrecord", "parquet", "jsonl"]
TARGETS = ["npz", "safetensors", *RECORD_TARGETS]


@pytest.mark.parametrize("target", TARGETS)
def test_files_with_the_first_schema_still_open(target):
    folder = ROOT / "fixtures" / "schema1"
    found = fixdata.load(folder / f"records.{target}")
    assert same(found, unpickle(folder / "records.pkl")) and found.maxlen == 10
    assert fixdata.load(folder / "pair.npy") == ["a", "a"]
