"""What the owner is told: no false alarm, the true size of a loss, and commands that work."""

import dbm.dumb
import gzip
import io
import pickle
import re
import shelve
import shlex
import shutil

import joblib
import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner
from helpers import LEGACY, dumped, joblib_bytes, run_lines, said, same, write

import fixdata
from fixdata.cli import commands
from fixdata.formats.tfrecord.frames import frame

TABLE = np.random.default_rng(0).random((1000, 10))
WHOLE = {
    "npy": dumped(np.save, TABLE),
    "npz": dumped(np.savez, table=TABLE),
    "objects": dumped(np.save, np.array([b"", TABLE.tobytes()], object)),
    "pickle 2": pickle.dumps([1, "x" * 80_000], 2),
    "pickle 4": pickle.dumps((TABLE, "labels"), 4),
    "joblib": joblib_bytes({"table": TABLE}),
    "tfrecord": frame(b"first") + frame(TABLE.tobytes()),
}


def printed(*args):
    return CliRunner().invoke(commands, args, catch_exceptions=False)


@pytest.mark.parametrize("name", WHOLE)
def test_a_cut_is_placed_and_measured(name, tmp_path):
    report = fixdata.identify(write(tmp_path / "a", WHOLE[name][:20_000]))
    assert 80_000 <= report.expected_size <= len(WHOLE[name])
    assert "at byte 20,000" in said(report) and "fetch it again" in said(report)
    assert re.search(r"\[={8,9}x{27,28}\] at least 60", printed("sniff", "a").stdout)


def test_a_repair_measures_its_loss_in_unpacked_bytes(tmp_path):
    write(tmp_path / "a.npy.gz", gzip.compress(WHOLE["npy"][:20_000]))
    assert "at least 60.2 kB of 80.1 kB lost" in printed("repair", "a.npy.gz").stdout


def test_a_lost_array_is_named(tmp_path):
    blob = bytearray(dumped(np.savez, a=TABLE, b=TABLE))
    blob[1000] ^= 1
    assert fixdata.salvage(write(tmp_path / "a.npz", blob)).lost == ["a"]
    shown = printed("repair", "a.npz", "--force").stdout
    assert "repaired in part" in shown and "Lost: a." in shown


@pytest.mark.parametrize("name", ["scaler.pkl", "mean.npy", "text.pkl", "objects.pkl", "new"])
def test_every_printed_command_works_in_turn(name, tmp_path):
    if name == "new":
        write(tmp_path / (name := "new.npy"), pickle.dumps(TABLE, 5))
    else:
        shutil.copy(LEGACY / name, name)
    lines = re.findall(r": fixdata (.*)", "\n".join(fixdata.identify(name).advice))
    assert lines and [printed(*shlex.split(line)).exit_code for line in lines] == [0] * len(lines)


def test_code_by_value_needs_the_same_python(tmp_path):
    path = write(tmp_path / "a.pkl", b"\x80\x02ccloudpickle.cloudpickle\n_make_function\n)R.")
    assert "same Python version" in said(fixdata.identify(path))


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("array", [np.eye(2), np.arange(3, dtype="u1"), np.array([{}, 1])])
def test_a_line_end_after_an_npy_is_no_damage(array, end, tmp_path):
    path = write(tmp_path / "a.npy", dumped(np.save, array) + end)
    assert fixdata.identify(path).state == "intact" and same(fixdata.load(path), array)


UNION = np.dtype((np.int32, {"low": (np.int16, 0), "high": (np.int16, 2)}))


@pytest.mark.parametrize("to_bytes", [pickle.dumps, joblib_bytes])
@pytest.mark.parametrize(
    "dtype", [ml_dtypes.bfloat16, UNION, [("u", UNION)], [((1, "a"), "f4"), ((b"t", "b"), "i2")]]
)
def test_rare_dtypes_are_no_damage(dtype, to_bytes, tmp_path):
    array = np.frombuffer(bytes(range(1, 13)), dtype)
    path = write(tmp_path / "a", to_bytes(array))
    found, expected = fixdata.load(path), joblib.load(io.BytesIO(path.read_bytes()))
    assert fixdata.identify(path).state == "intact"
    assert (repr(found.dtype), found.tobytes()) == (repr(expected.dtype), expected.tobytes())


def test_an_unknown_dtype_is_not_supported_and_no_damage(tmp_path):
    path = write(tmp_path / "a", joblib_bytes(np.ones(4, ml_dtypes.int4)))
    with pytest.raises(fixdata.InputError, match="does not support") as caught:
        fixdata.load(path)
    assert caught.value.report.state == "intact" and type(caught.value) is fixdata.InputError


@pytest.mark.parametrize("protocol", [0, 3, 5])
@pytest.mark.parametrize("replaced", [{}, {"0": [1]}, {"7": 1, "3": "x" * 5000}])
def test_a_shelve_is_left_alone(replaced, protocol, tmp_path):
    values = {str(key): list(range(50 + 70 * key)) for key in range(9)}
    with shelve.Shelf(dbm.dumb.open("cache"), protocol) as shelf:
        shelf.update(values)
        shelf.update(replaced)
    report = fixdata.identify("cache.dat")
    assert not report.damage and run_lines(report.load_with) == values | replaced
    for job in fixdata.salvage, fixdata.load:
        with pytest.raises(fixdata.InputError, match="shelve"):
            job("cache.dat")
    salvaged = fixdata.load("cache.dat", salvage=True)
    assert all(value in salvaged for value in (values | replaced).values())


def test_a_stream_that_was_padded_once_is_no_shelve(tmp_path):
    first, *rest = (pickle.dumps({"step": step}) for step in range(50))
    report = fixdata.identify(write(tmp_path / "a.pkl", first.ljust(512, b"\0") + b"".join(rest)))
    assert (report.state, report.records) == ("corrupt", 50)


def test_a_saved_record_that_reads_like_a_server_error_loads():
    fixdata.save([{"message": "file not found", "code": 3}], "a.jsonl")
    assert fixdata.load("a.jsonl") == [{"message": "file not found", "code": 3}]
    assert "may be an error message" in said(fixdata.convert("a.jsonl", "a.pkl"))


def test_a_name_like_a_piece_keeps_the_advice_to_repair(tmp_path):
    report = fixdata.identify(write(tmp_path / "train.pkl.0", WHOLE["pickle 4"][:20_000]))
    assert "join them" in said(report) and "fixdata repair" in said(report)


def test_migrate_passes_over_shards_of_text_and_files_that_it_never_takes(tmp_path):
    files = {"a.pkl": pickle.dumps([1]), "counts-00000-of-00001": b"the: 3\n", "empty.h5": b""}
    for name, blob in files.items():
        write(tmp_path / "in" / name, blob)
    assert printed("migrate", "in", "-o", "out", "--to", "npy").exit_code == 0
    assert [path.name for path in (tmp_path / "out").glob("*.npy")] == ["a.npy"]


def test_a_hole_between_pickles_of_a_block_each_is_no_shelve(tmp_path):
    one = pickle.dumps("x" * 502, 2)
    report = fixdata.identify(write(tmp_path / "a.pkl", one + bytes(512) + one))
    assert (len(one), report.state, report.records) == (512, "corrupt", 2)


def test_what_an_npy_of_a_dict_lost_is_named(tmp_path):
    blob = dumped(np.save, {"scaler": np.ones(4), "notes": "n" * 9000})
    assert fixdata.salvage(write(tmp_path / "a.npy", blob[:-4000])).lost == ["notes"]
