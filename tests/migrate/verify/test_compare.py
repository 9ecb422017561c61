"""The comparison that every output has to pass."""

import copy
import pickle
from collections import OrderedDict, defaultdict, deque
from datetime import UTC, datetime, time, timedelta, timezone
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import write

import fixdata
from fixdata.formats.pickles.values import Global, PersistentId, Placeholder
from fixdata.migrate.verify.compare import first_difference


def sample(**state):
    return Placeholder(Global("lab", "Sample"), state=state, is_new=True)


@pytest.mark.parametrize(
    ("one", "other", "path"),
    [
        (1, 1.0, ""),
        (0.0, -0.0, ""),
        ([1, 2], [1], ""),
        ([{"a": (1, float("nan"), 2)}], [{"a": (1, float("nan"), 3)}], "0/a/2"),
        (deque([1], 5), deque([1], 6), ""),
        ({"a": 1, "b": 2}, {"a": 1}, "b"),
        ({"a": 1}, {"a": 1, "b": 2}, ""),
        (OrderedDict(a=1, b=1), OrderedDict(b=1, a=1), ""),
        (defaultdict(list), defaultdict(int), ""),
        ({1: 0}, {True: 0}, "1"),
        ({1: 0}, {np.True_: 0}, "1"),
        ({(1, "a"): 0}, {(1.0, "a"): 0}, "(1, 'a')/0"),
        (OrderedDict({0: 1}), OrderedDict({False: 1}), "0"),
        ({1, "a"}, {True, "a"}, ""),
        ({frozenset([(0.0,)])}, {frozenset([(-0.0,)])}, ""),
        (datetime(2024, 1, 1), datetime(2024, 1, 1, fold=1), ""),
        (time(1, tzinfo=UTC), time(2, tzinfo=timezone(timedelta(hours=1))), ""),
        ({"s": {1, 2}}, {"s": {1, 3}}, "s"),
        (SimpleNamespace(x=1), SimpleNamespace(x=2), "x"),
        (sample(x=[1]), sample(x=[2]), "x/0"),
        (PersistentId("a"), PersistentId("b"), ""),
        (np.ones(2, "f4"), np.ones(2, "f8"), ""),
        (np.array([1, "a"], object), np.array([1, "b"], object), "1"),
        (np.ma.array([1, 2], mask=[0, 1]), np.ma.array([1, 2], mask=[1, 0]), "mask"),
    ],
)
def test_the_first_difference_is_named(one, other, path):
    assert first_difference(one, other) == path
    assert first_difference(one, copy.deepcopy(one)) is None


def test_a_shared_part_is_compared_with_each_counterpart():
    shared = [1]
    assert first_difference([shared, shared], [[1], [2]]) == "1/0"


def test_cycles_are_followed_once():
    def cycle(last):
        value = []
        value += [value, last]
        return value

    assert first_difference(cycle(1), cycle(1)) is None
    assert first_difference(cycle(1), cycle(2)) == "1"


@pytest.mark.parametrize("target", ["jsonl", "parquet", "tfrecord"])
@pytest.mark.parametrize("keys", [["cat", "dog"], [1, 2]], ids=str)
def test_numpy_keys_count_as_plain_ones(target, keys):
    value = [dict.fromkeys(each, 0.5) for each in (np.array(keys), np.array(keys), keys)]
    report = fixdata.convert(write(Path("in"), pickle.dumps(value)), f"a.{target}")
    assert not report.warnings and list(fixdata.load(report.output)) == value
