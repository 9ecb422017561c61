"""Which files a folder or a glob stands for, and in what order."""

import glob
import os
import pickle
import tracemalloc
from pathlib import Path

import pytest
from helpers import (
    reports,
    write,
)

from fixdata.batch import find
from fixdata.batch.arguments import Argument
from fixdata.batch.listing import natural_order
from fixdata.batch.plan import OutputPlan
from fixdata.jobs.settings import Settings


@pytest.mark.parametrize(
    "pattern",
    ["*/*.pkl", "**/*.pkl", "**", "a/**/b?.pkl", "**/**/c.pkl", "*/../a/[bc]*.pkl", "*/.*.pkl"],
)
def test_globs_match_as_in_python(pattern, tmp_path):
    for name in ("c", "a/b1", "a/c", "a/.b2", "a/d/b3", "a/d/e/c", ".f/c", "g/b10"):
        write(tmp_path / f"{name}.pkl", b"")
    expected = set(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
    found = [one.path for one in find.find([Argument(pattern)], ())]
    assert expected and sorted(found) == sorted(expected)


def test_natural_order():
    names = ["a", "a0", "a01", "a1", "a1b", "a2", "a10", "a.b", "b"]
    assert sorted(set(names), key=natural_order) == names


def test_a_plan_holds_less_than_the_names(tmp_path):
    first = write(tmp_path / "in" / "first.pkl", b"")
    for number in range(2999):
        (tmp_path / "in" / f"{number:0200}").hardlink_to(first)
    tracemalloc.start()
    plan = OutputPlan([Argument("in")], (), "out", Settings())
    del plan._list  # it moves to disk at a fixed size
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert plan.count == 3000 and plan.is_input(str(first)) and held < 3000 * 200


@pytest.mark.parametrize("pattern", ["old/*/../a.pkl", "old/**/../a.pkl"])
def test_a_glob_that_climbs_takes_each_file_once(pattern, tmp_path):
    for name in ("a.pkl", "x/b.pkl", "y/b.pkl"):
        write(tmp_path / "old" / name, pickle.dumps([1]))
    (row,) = reports("migrate", pattern, "-o", "new", "--to", "npz")
    assert Path(row["output"]).resolve() == tmp_path / "new" / "a.npz"
