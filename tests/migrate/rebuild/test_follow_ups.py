"""Calls whose result a pickle throws away: `state_setter`, and what cloudpickle and dill write."""

import collections
import dataclasses
import enum
import operator
import pickle
from pathlib import Path

import cloudpickle
import dill
import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import load_each, python, said, same, unpickle, write

import fixdata

DUMPS = {
    "cloudpickle": cloudpickle.dumps,
    "dill": dill.dumps,
}
SCRIPT = """
SCALE = 3
def factorial(n): return n * factorial(n - 1) if n else 1
class Node:
    def twin(self): return Node()
    def scaled(self, x=2): return SCALE * x
"""


def migrated(blob, name="out.pkl", **options):
    return fixdata.convert(write(Path("in.pkl"), blob), name, force=True, **options).output


def code():
    def adder(n):
        return lambda x, times=2, *, extra=1: x + n * times + extra

    def countdown(n):
        return [n, *countdown(n - 1)] if n else []

    class Base:
        def __setstate__(self, state):
            self.size = state["size"] + 1

        def area(self):
            return self.size**2

    class Square(Base):
        def area(self):
            return super().area() + 0.5

    script = {"__name__": "script"}
    exec(SCRIPT, script)
    square = Square()
    square.size = 2
    return [adder(5), countdown, square, script["factorial"], script["Node"]()]


def results(add, countdown, square, factorial, node):
    return add(1), countdown(2), square.area(), factorial(4), node.twin().scaled()


@pytest.mark.parametrize("protocols", [(0, 4), (2, 4), (4, 2), (5, 0)], ids=str)
@pytest.mark.parametrize("writer", DUMPS)
def test_functions_and_classes_still_work(writer, protocols):
    blob = DUMPS[writer](code(), protocols[0])
    found = dill.loads(Path(migrated(blob, protocol=protocols[1])).read_bytes())
    assert results(*found) == (12, [2, 1], 9.5, 24, 6)


@pytest.mark.parametrize("writer", DUMPS)
def test_in_every_pickle_target(writer):
    blob, expected = DUMPS[writer](code(), 4), (12, [2, 1], 9.5, 24, 6)
    assert results(*load_each(migrated(blob, to="pickle-stream"), dill.load)) == expected
    assert results(*joblib.load(migrated(blob, "out.joblib"))) == expected
    assert unpickle(migrated(blob, select="0"))(1) == 12


def test_globals_that_dill_collects():
    found = dill.loads(Path(migrated(dill.dumps(code()[3:], recurse=True))).read_bytes())
    assert (found[0](4), found[1].twin().scaled()) == (24, 6)


def test_dill_finds_the_script_again():
    python("import dill; dill.dump(lambda: dill, open('in.pkl', 'wb'), 2)")
    fixdata.convert("in.pkl", "out.pkl")
    assert dill.loads(Path("out.pkl").read_bytes()).__globals__["__name__"] == "__main__"


def test_enums_and_dataclasses_by_value():
    color = enum.Enum("Color", "RED GREEN")
    point = dataclasses.make_dataclass("Point", [("x", int, 7)], frozen=True)
    member, points = unpickle(migrated(cloudpickle.dumps([color.GREEN, {point(), point(1)}])))
    assert member.name == "GREEN" and {one.x for one in points} == {1, 7}


class SetByFunction:
    def __init__(self, kind):
        self.kind = kind

    def __reduce__(self):
        return self.kind, (), {"k": 1}, None, None, operator.ior


@pytest.mark.parametrize("protocol", [0, 2, 5])
@pytest.mark.parametrize("kind", [dict, collections.OrderedDict])
def test_state_setter(kind, protocol):
    one, pair = SetByFunction(kind), ("a",)
    blob = pickle.dumps([pair, one, pair, one], protocol)
    found = unpickle(migrated(blob))
    assert same(found, pickle.loads(blob)) and found[1] is found[3]
    assert same(unpickle(migrated(blob, select="3")), kind(k=1))
    for target in ("npz", "jsonl"):
        with pytest.raises(fixdata.LossError, match=r'at 0/x is an object .* to="pickle"'):
            migrated(pickle.dumps([{"x": one}], protocol), f"out.{target}")


class MadeFromItsList:
    def __init__(self, items):
        self.items = items

    def __reduce__(self):
        return MadeFromItsList, (self.items,)


@pytest.mark.parametrize("protocol", [0, 1, 2, 4])
def test_what_is_written_twice_in_a_cycle_is_no_follow_up(protocol):
    looped = MadeFromItsList([])
    looped.items.append(looped)
    inner = []
    ring = (MadeFromItsList(1), inner, SetByFunction(dict))
    inner.append(ring)
    write(Path("in.pkl"), pickle.dumps([MadeFromItsList(0), looped, ring], protocol))
    assert not fixdata.load("in.pkl")[0].follow_ups
    report = fixdata.convert("in.pkl", "out.pkl")
    _, looped, ring = unpickle(report.output)
    assert looped.items == [looped] and ring[1][0] is ring and ring[2] == {"k": 1}
    assert "left out" not in said(report)


@pytest.mark.parametrize(
    "blob",
    [b"clab\nsetup\n)R0K\1.", b"K\1clab\nsetup\n)R0.", b"K\1(clab\nsetup\n)R1."],
    ids=["before", "after", "under a mark"],
)
def test_a_call_that_belongs_to_nothing_is_reported(blob):
    report = fixdata.convert(write(Path("in.pkl"), b"\x80\x02" + blob), "out.pkl")
    assert unpickle("out.pkl") == 1 and "call of lab.setup" in said(report)


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_plain_data_by_dill_needs_no_dill(protocol):
    value = {
        "arrays": [np.arange(3), np.asfortranarray(np.eye(2, 3)), np.array([1, "a"], object)],
        "records": np.rec.array([(1, 2.0)]),
        "others": [{1}, 1j, range(1, 9, 2), bytearray(b"a"), collections.defaultdict(list, a=[1])],
    }
    output = migrated(dill.dumps(value, protocol))
    assert same(unpickle(output), value) and b"dill" not in Path(output).read_bytes()
    frame = pd.DataFrame({"a": [1, 2], "b": [0.5, 1.5]})
    assert pd.read_parquet(migrated(dill.dumps(frame, protocol), "a.parquet")).equals(frame)


def test_importing_dill_first_changes_no_output():
    lines = "import dill, fixdata, collections, numpy; "
    lines += "fixdata.save({'a': collections.defaultdict(list), 'b': numpy.ones(2), 'c': [slice(1),"
    lines += " range(2), {1}]}, 'a.pkl', protocol=2)"
    assert python(lines).stderr == "" and b"dill" not in Path("a.pkl").read_bytes()
