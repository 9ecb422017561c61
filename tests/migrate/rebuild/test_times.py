"""Time zones, and the hour that comes twice."""

import json
import pickle
from datetime import datetime, time, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from helpers import said, unpickle, write

import fixdata

NEW_YORK, PARIS = ZoneInfo("America/New_York"), ZoneInfo("Europe/Paris")
ZONES = [None, NEW_YORK, PARIS, timezone(timedelta(hours=-5))]
TARGETS = ["pkl", "joblib", "npy", "npz", "safetensors", "tfrecord", "parquet", "jsonl"]


@pytest.mark.parametrize("zones", [ZONES, [None]], ids=["zones", "naive"])
@pytest.mark.parametrize("first", [datetime(2024, 11, 3, 1, 30), time(1, 30)], ids=str)
@pytest.mark.parametrize("target", TARGETS)
def test_fold_and_zone_go_there_and_back(target, first, zones):
    value = [first.replace(tzinfo=zone, fold=fold) for zone in zones for fold in (0, 1)]
    output = fixdata.convert(write(Path("in"), pickle.dumps(value)), f"a.{target}").output
    assert repr(unpickle(fixdata.convert(output, "back.pkl", protocol=2).output)) == repr(value)


def test_a_named_offset_is_plain_iso_8601():
    value = [{"t": datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=1), "CET"))}]
    report = fixdata.convert(write(Path("in"), pickle.dumps(value)), "a.jsonl")
    assert json.loads(Path("a.jsonl").read_text()) == {"t": "2024-01-01T00:00:00+01:00"}
    assert not report.warnings


@pytest.mark.parametrize("target", ["jsonl", "parquet", "tfrecord"])
@pytest.mark.parametrize("change", [{"fold": 1}, {"tzinfo": PARIS}], ids=["fold", "zone"])
def test_brackets_get_one_warning(target, change):
    plain = datetime(2024, 1, 1)
    value = [{"a": at, "b": at} for at in (plain, plain.replace(**change))]
    [warning] = fixdata.convert(write(Path("in"), pickle.dumps(value)), f"a.{target}").warnings
    assert "as text such as 2024-01-01T00:00:00" in warning


def test_a_zone_that_this_system_lacks_stays_in_a_pickle():
    blob = pickle.dumps(datetime(2024, 1, 1, tzinfo=PARIS)).replace(b"Paris", b"Pxris")
    output = Path(fixdata.convert(write(Path("in"), blob), "a.pkl").output).read_bytes()
    assert pickle.loads(output.replace(b"Pxris", b"Paris")).tzinfo is PARIS


@pytest.mark.parametrize("protocol", range(6))
def test_a_zone_is_no_code(protocol):
    report = fixdata.identify(write(Path("a.pkl"), pickle.dumps([NEW_YORK, PARIS], protocol)))
    assert "run code" not in said(report) and "pickle.load" in report.load_with
    assert any(name.endswith(".getattr") for name in report.needs)


LOOKUP = b"cbuiltins\ngetattr\nq\0czoneinfo\nZoneInfo\nq\1V_unpickle\nq\2\x86R"
OTHER_USES = {
    "another attribute": b"h\0h\1Vclear_cache\n\x86R",
    "another class": b"h\0cdatetime\ndate\nh\2\x86R",
    "a default": b"h\0h\1h\2N\x87R",
    "as a value": b"h\0",
    "named again": b"c__builtin__\ngetattr\n",
    "copied": b"h\0" + b"2h\1h\2\x86R\x86",
    "a slot that is filled again": b"Vkey\nq\3" + b"0h\0h\1h\3V_unpickle\nq\3" + b"0q\4\x86R",
}


@pytest.mark.parametrize("use", OTHER_USES)
def test_any_other_use_of_getattr_is_code(use):
    blob = b"\x80\2" + LOOKUP + OTHER_USES[use] + b"\x86."
    report = fixdata.identify(write(Path("a.pkl"), blob))
    assert report.state == "intact" and "run code" in said(report)
