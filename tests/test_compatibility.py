"""What an earlier release offered or stored still works. The fixtures were written by it."""

import dataclasses
import inspect
import json
import pickle
import runpy
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, python, same, unpickle

import fixdata

RELEASE = ROOT / "fixtures" / "a9ef0bd"
SCHEMA_1 = ROOT / "fixtures" / "schema1"
OFFERED = json.loads((RELEASE / "names.json").read_text())
WRITTEN = runpy.run_path(str(SCHEMA_1 / "a9ef0bd" / "make.py"))["VALUES"]
# The class of each stored error, the class that catches it too, its file, and some of its words.
ERRORS = [
    ("DamagedError", "InputError", "log.pkl", "damaged at byte 41"),
    ("InputError", "Error", "empty.pkl", "The file is empty"),
    ("LimitError", "InputError", "deep.pkl", "--max-depth"),
    ("LossError", "Error", "hook.pkl", "builtins.len"),
    ("OutputError", "Error", "log.pkl", "--force"),
    ("UsageError", "Error", "log.pkl", "add --to"),
    ("Error", "Error", "log.pkl", "does not call it"),
]


def test_every_name_is_still_offered():
    assert set(OFFERED["all"]) <= set(fixdata.__all__) & set(dir(fixdata))
    # In a new process, since here other tests have imported the modules already.
    names = OFFERED["modules"] + OFFERED["all"]
    done = python(f"import fixdata; print([n for n in {names} if not hasattr(fixdata, n)])")
    assert done.stdout == "[]\n", done.stderr


@pytest.mark.parametrize("name", OFFERED["arguments"])
def test_every_argument_keeps_its_name_place_and_default(name):
    def positional(arguments):
        return [one for one in arguments if one.startswith("POSITIONAL")]

    parameters = inspect.signature(getattr(fixdata, name)).parameters.values()
    now = [f"{one.kind.name} {one.replace(annotation=one.empty)}" for one in parameters]
    then = OFFERED["arguments"][name]
    assert set(then) <= set(now)
    assert positional(now)[: len(positional(then))] == positional(then)


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickled_report(protocol):
    report = unpickle(RELEASE / f"reports_p{protocol}.pkl")["report"]
    expected = json.loads((RELEASE / "report.json").read_text())
    fields = dataclasses.asdict(report)  # this also reads the fields that were added since
    assert type(report) is fixdata.Report and {name: fields[name] for name in expected} == expected
    assert report.damage[1] == fixdata.Gap(164, 200, "an opcode is cut short")
    assert pickle.loads(pickle.dumps(report)) == report


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_pickled_errors(protocol):
    errors = unpickle(RELEASE / f"reports_p{protocol}.pkl")["errors"]
    for error, (name, parent, path, words) in zip(errors, ERRORS, strict=True):
        assert type(error) is getattr(fixdata, name) and isinstance(error, getattr(fixdata, parent))
        assert words in str(error) and type(error.report) is fixdata.Report
        assert (error.report.path, error.report.error_type) == (path, name)
        assert error.report.error == str(error)
    assert [(gap.start, gap.end) for gap in errors[0].report.damage] == [(41, 82), (164, 200)]


@pytest.fixture(params=[2, 4, 5])
def values(request):
    return unpickle(RELEASE / f"values_p{request.param}.pkl")


def test_pickled_placeholders(values):
    first, second = values["objects"]
    assert type(first) is fixdata.Placeholder and first.name == "lab.Sample"
    assert first is second is first.state["note"].state["about"]
    assert same(first.state["weights"], np.arange(3.0))
    bag, call = values["bag"], values["call"]
    assert (bag.name, bag.args, bag.kwargs, bag.state) == ("lab.Bag", (1,), {"size": 2}, "full")
    assert (bag.items, bag.entries, bag.is_new) == ([3], [("k", 4)], True)
    assert (call.name, call.args, call.is_new) == ("os.system", ("true",), False)


def test_pickled_globals_and_other_inert_values(values):
    name = values["global"]
    assert (name.module, name.qualname, name.name) == ("builtins", "len", "builtins.len")
    assert name in {fixdata.Global("builtins", "len")}
    with pytest.raises(fixdata.Error, match=r"lab\.Bag is only a name"):
        values["defaultdict"]["new key"]
    assert values["persistent"].key == "weights" and values["str2"] == b"caf\xe9"
    assert same(np.asarray(values["tensor"]), np.arange(6, dtype="f4").reshape(2, 3))
    kinds = [type(values[key]).__name__ for key in ("persistent", "str2", "tensor")]
    assert kinds == ["PersistentId", "Str2", "Tensor"]


def test_a_pickled_placeholder_is_saved_as_its_object(values):
    fixdata.save(values["bag"], "a.pkl", protocol=4)
    assert fixdata.identify("a.pkl").needs == ["lab.Bag"]
    assert fixdata.load("a.pkl").entries == [("k", 4)]


def test_a_cached_result_is_found_again(tmp_path):
    shutil.copy(*RELEASE.glob("cache.*.pkl"), tmp_path)
    found = fixdata.cached("cache.pkl")(lambda count: pytest.fail("It was computed again."))(3)
    assert (found.name, found.args) == ("os.system", ("true",))


@pytest.mark.parametrize("target", ["npz", "safetensors", "tfrecord", "parquet", "jsonl"])
def test_the_first_outputs_with_a_schema(target):
    assert same(fixdata.load(SCHEMA_1 / f"records.{target}"), unpickle(SCHEMA_1 / "records.pkl"))


def test_the_first_npy_with_a_schema():
    assert fixdata.load(SCHEMA_1 / "pair.npy") == ["a", "a"]


@pytest.mark.parametrize(
    "file", [f"{name}.{target}" for name, (_, targets) in WRITTEN.items() for target in targets]
)
def test_outputs_with_a_schema(file):
    name = file.partition(".")[0]
    found, expected = fixdata.load(SCHEMA_1 / "a9ef0bd" / file), WRITTEN[name][0]
    assert type(found) is type(expected)
    if name == "frame":
        pd.testing.assert_frame_equal(found, expected, check_exact=True, check_index_type=True)
    elif name == "sparse":
        assert same(found.toarray(), expected.toarray())
    else:
        assert same(found, expected)
