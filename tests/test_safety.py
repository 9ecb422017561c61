"""Hostile files: nothing runs, and nothing outside is read or written."""

import os
import pickle
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
from helpers import ROOT, dumped, reports, run_lines, said, write

import fixdata


def as_npy(body):
    header = b"{'descr': '|O', 'fortran_order': False, 'shape': (), }".ljust(117) + b"\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + body


def as_zip(members):
    def save(file):
        with zipfile.ZipFile(file, "w") as archive:
            for name, blob in members.items():
                archive.writestr(name, blob)

    return dumped(save)


def test_no_route_imports_or_calls(tmp_path):
    canary = tmp_path / "canary"
    write(
        tmp_path / "modules" / "bait.py", f"open({str(canary)!r}, 'w')\nclass Thing: pass".encode()
    )
    argument = b"V" + bytes(canary) + b"\n"
    calls = [
        b"cos\nmkdir\n(" + argument + b"tR.",
        b"(" + argument + b"ios\nmkdir\n.",
        b"(cos\nmkdir\n" + argument + b"o.",
        b"\x80\x04\x8c\x05numpy\x8c\x04save\x93" + argument + b"N\x86R.",
        b"\x80\x02cbait\nThing\n)\x81}b.",
        b"\x80\x04cbait\nThing\n)}\x92.",
        b"\x80\x02ccollections\ndefaultdict\ncbait\nThing\n\x85R.",
        b"\x80\x02ccopy_reg\n_reconstructor\ncbait\nThing\ncbait\nThing\nN\x87R.",
        b"\x80\x02cnumpy\ndtype\ncbait\nThing\n\x85R(K\x03V<\nNNNK\x01K\x01K\x00tb.",
        b"\x80\x02\x82\x07)R.",
        b"\x80\x02cbait\nThing\nQ.",
    ]
    wrappers = [
        bytes,
        pickle.dumps,
        zlib.compress,
        as_npy,
        lambda body: as_zip({"a.npy": as_npy(body)}),
        lambda body: as_zip({"a/data.pkl": body, "a/version": "3\n"}),
        lambda body: body * 2 + body[:-1],
    ]
    blobs = [wrap(body) for body in calls for wrap in wrappers]
    for number, blob in enumerate(blobs):
        write(tmp_path / "in" / f"{number}.pkl", blob)
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path / "modules"), *sys.path])}
    # Each job, and how many of the files it must get as far as writing.
    jobs = {"sniff": 0, "repair -o repaired": 11}
    for to, count in {"pickle": 70, "joblib": 70, "npz": 24, "jsonl": 24}.items():
        jobs[f"migrate --salvage --to {to} -o {to}"] = count
    for job, count in jobs.items():
        rows = reports(*job.split(), "in", env=env, status=None)
        assert len(rows) == len(blobs) and sum(bool(row["output"]) for row in rows) == count, job
        snippets = [row["load_with"] for row in rows if row["needs"] and row["load_with"]]
        assert snippets and not [lines for lines in snippets if "pickle.load" in lines]
    assert not list(tmp_path.glob("canary*"))
    # The bait works: a stock loader takes it.
    subprocess.run(
        [sys.executable, "-c", f"import pickle; pickle.loads({calls[4]!r})"], env=env, check=True
    )
    assert canary.exists()


def test_code_is_pointed_out_by_every_command(tmp_path):
    path = write(tmp_path / "a.pkl", b"(lp0\ncos\nsystem\n(Vtrue\ntRp1\na.")
    cut = write(tmp_path / "b.pkl", path.read_bytes()[:-1])
    migrated = fixdata.convert(path, "c.pkl")
    for report in (fixdata.identify(path), fixdata.salvage(cut), migrated):
        assert "os.system" in " ".join(report.warnings) and "safe" not in said(report)
        assert run_lines(report.load_with)[0].name == "os.system"
    assert "keeps those calls" in said(migrated)


@pytest.mark.parametrize("protocol", [2, 5])
def test_forged_object_dtype(protocol, tmp_path):
    blob = pickle.dumps(np.full(4, 0x4141414141414141, "u8"), protocol).replace(b"u8", b"O8")
    with pytest.raises(fixdata.DamagedError, match="objects are not a list"):
        fixdata.load(write(tmp_path / "a.pkl", blob))


def test_tensor_beyond_its_storage(tmp_path):
    blob = (ROOT / "fixtures" / "checkpoint_legacy.pt").read_bytes()
    assert fixdata.load(write(tmp_path / "a.pt", blob))["weight"].shape == (3, 2)
    with pytest.raises(fixdata.DamagedError, match="beyond its storage"):
        fixdata.load(write(tmp_path / "a.pt", blob.replace(b"K\x03K\x02\x86", b"K\x09K\x02\x86")))


@pytest.mark.parametrize("name", ["../private.npy", "link.npy", "{folder}/private.npy"])
def test_side_file_outside_the_folder(name, tmp_path):
    np.save(tmp_path / "private.npy", np.arange(3))
    state = f"(Vfilename\nV{name.format(folder=tmp_path)}\nVsubclass\ncnumpy\nndarray\ndb.".encode()
    path = write(
        tmp_path / "in" / "a.pkl", b"\x80\x02cjoblib.numpy_pickle\nNDArrayWrapper\n)\x81" + state
    )
    (tmp_path / "in" / "link.npy").symlink_to(tmp_path / "private.npy")
    with pytest.raises(fixdata.InputError, match="outside its own folder"):
        fixdata.load(path)


def test_side_file_is_an_input_too(tmp_path):
    side = write(tmp_path / "a.npy", dumped(np.save, np.arange(3)))
    state = b"(Vfilename\nVa.npy\nVsubclass\ncnumpy\nndarray\ndb."
    path = write(tmp_path / "a.pkl", b"\x80\x02cjoblib.numpy_pickle\nNDArrayWrapper\n)\x81" + state)
    with pytest.raises(fixdata.OutputError, match="is an input"):
        fixdata.convert(path, side, force=True)


def test_keys_do_not_become_paths(tmp_path):
    path = write(
        tmp_path / "in" / "a.pkl", pickle.dumps({"../../x": np.ones(2), "/etc/y": np.ones(1)})
    )
    output = fixdata.convert(path, tmp_path / "in" / "a.npz").output
    assert sorted(file.name for file in tmp_path.rglob("*")) == ["a.npz", "a.pkl", "in"]
    assert not [
        name for name in zipfile.ZipFile(output).namelist() if name.startswith("/") or "../" in name
    ]
    assert list(fixdata.load(output)) == ["../../x", "/etc/y"]


def test_a_name_in_a_refilled_memo_slot_gets_no_stock_loader(tmp_path):
    def text(word):
        return b"\x8c" + bytes([len(word)]) + word

    # The loader finds os.getcwd, and by then the slots say builtins.dict.
    blob = b"\x80\x04" + text(b"os") + b"q\x000" + text(b"getcwd") + b"q\x010h\x00h\x01"
    blob += text(b"builtins") + b"q\x000" + text(b"dict") + b"q\x010\x93."
    assert pickle.loads(blob).__name__ == "getcwd"
    assert "fixdata.load" in fixdata.identify(write(tmp_path / "a.pkl", blob)).load_with
