"""Files that fixdata only recognises: whether they are cut, and what they really are."""

import gzip
import io
import pickle
import random
import sqlite3
import struct
import subprocess
import tarfile
import zipfile
from contextlib import closing

import h5py
import numpy as np
import pyarrow.feather
import pyarrow.parquet
import pytest
import safetensors.numpy
import scipy.io
from helpers import dumped, said, write

import fixdata

VALUES = np.random.default_rng(0).normal(size=4000)


def save_sqlite(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("create table t as select ?", [VALUES.tobytes()])


def save_hdf5(path, **options):
    with h5py.File(path, "w", **options) as file:
        file["a"] = VALUES


def save_gguf(path):
    def text(value):
        return struct.pack("<Q", len(value)) + value

    header = b"GGUF" + struct.pack("<IQQ", 3, 1, 2)
    header += text(b"general.alignment") + struct.pack("<II", 4, 64)
    header += text(b"tokens") + struct.pack("<IIQ", 9, 8, 2) + text(b"a") + text(b"bc")
    header += text(b"w") + struct.pack("<IQQIQ", 2, 64, 100, 8, 0)  # 200 blocks of Q8_0
    path.write_bytes(header + bytes(-len(header) % 64) + VALUES.tobytes()[: 200 * 34])


def save_tar(path):
    with tarfile.open(path, "w") as archive:
        member = tarfile.TarInfo("Values")
        member.size = VALUES.nbytes
        archive.addfile(member, io.BytesIO(VALUES.tobytes()))


def save_zip(path, size=30_000):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("config.json", "{}")
        archive.writestr("model.weights.h5", random.Random(0).randbytes(size))


STATING_THEIR_SIZE = {
    "SQLite": save_sqlite,
    "GGUF": save_gguf,
    "HDF5": save_hdf5,
    "HDF5 latest": lambda path: save_hdf5(path, libver="latest", userblock_size=512),
    "safetensors": lambda path: safetensors.numpy.save_file({"a": VALUES, "b": VALUES[:9]}, path),
    "MATLAB": lambda path: scipy.io.savemat(path, {"a": VALUES}, appendmat=False),
    "tar": save_tar,
    "zip": save_zip,
}
CLOSED_BY_A_MAGIC = {
    "Parquet": lambda path: pyarrow.parquet.write_table(pyarrow.table({"a": VALUES}), path),
    "Arrow": lambda path: pyarrow.feather.write_feather(pyarrow.table({"a": VALUES}), path),
}


@pytest.mark.parametrize("name", STATING_THEIR_SIZE | CLOSED_BY_A_MAGIC)
def test_a_cut_is_seen(name, tmp_path):
    (STATING_THEIR_SIZE | CLOSED_BY_A_MAGIC)[name](tmp_path / "a")
    blob, sound = (tmp_path / "a").read_bytes(), fixdata.identify("a")
    assert (sound.state, sound.damage) == ("unchecked", []) and name.split()[0] in sound.summary
    for size in (530, len(blob) // 2):
        for quick in (False, True):
            report = fixdata.identify(write(tmp_path / "cut", blob[:size]), quick=quick)
            assert (report.state, report.load_with) == ("truncated", None), size
            assert "again" in said(report) and "Open it" not in said(report)
    if name in STATING_THEIR_SIZE:
        assert len(blob) * 0.75 < report.expected_size <= len(blob)
    assert fixdata.identify(write(tmp_path / "cut.gz", gzip.compress(blob[:size]))).damage
    with pytest.raises(fixdata.InputError, match="again"):
        fixdata.salvage("cut")


def test_the_end_of_a_sample_is_not_a_cut(tmp_path):
    values = np.random.default_rng(0).normal(size=150_000)
    save_zip(tmp_path / "zip", values.nbytes)
    pyarrow.parquet.write_table(pyarrow.table({"a": values}), "parquet")
    scipy.io.savemat("matlab", {"a": values}, appendmat=False)
    write(tmp_path / "packed", gzip.compress((tmp_path / "matlab").read_bytes(), 0))
    for name in ("zip", "parquet", "matlab", "packed"):
        for quick in (False, True):
            report = fixdata.identify(name, quick=quick)
            assert report.state == "unchecked" and "again" not in said(report), name


@pytest.mark.parametrize(
    "blob, name",
    [
        (b"PAR1,PAR2\n0.1,PAR1", "text"),
        (b"GGUF files are models.\n", "text"),
        (b"ARROW1,ARROW2\n", "text"),
        (b"x" * 256 + b"mustard\n" * 50, "text"),
        (pickle.dumps(["x" * 251 + "mustard"], 0), "pickle"),
    ],
    ids=range(5),
)
def test_a_few_letters_are_no_signature(blob, name, tmp_path):
    report = fixdata.identify(write(tmp_path / "a", blob))
    assert (report.format, report.damage) == (name, [])


def test_matlab_73(tmp_path):
    save_hdf5("a.mat", userblock_size=512)
    with open("a.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file, Platform: GLNXA64")
    report = fixdata.identify("a.mat")
    assert report.format == "hdf5" and "MATLAB 7.3" in report.summary and "h5py" in said(report)


REPLIES = {
    "AccessDenied": b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>',
    "Entry not found": b'{"error":"Entry not found"}',
    "Quota": b'{"error": {"code": 403, "message": "Quota exceeded"}}',
    "Not Found": b'{"message": "Not Found", "documentation_url": "x", "status": "404"}',
    "404": b"404: Not Found",
}


@pytest.mark.parametrize("words", REPLIES)
def test_a_reply_from_a_server(words, tmp_path):
    report = fixdata.identify(write(tmp_path / "a.jsonl", REPLIES[words]))
    assert report.state == "no-data" and words in report.summary
    with pytest.raises(fixdata.InputError, match="download"):
        fixdata.load("a.jsonl")


@pytest.mark.parametrize(
    "blob",
    [b'{"error": 0.03}', b'{"id": 3, "error": "not found"}', b'{"error": "not found"}\n' * 2],
)
def test_data_may_speak_of_errors(blob, tmp_path):
    assert len(fixdata.load(write(tmp_path / "a.jsonl", blob))) == blob.count(b"{")


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
@pytest.mark.parametrize("values", [VALUES * 100, np.arange(500)], ids=["random", "round"])
def test_bare_values(values, dtype):
    values.astype(dtype).tofile("a.npy")
    assert f"fromfile(path, '{dtype}')" in said(fixdata.identify("a.npy"))


def test_any_unknown_bytes_with_the_name_of_an_array_may_be_bare_values(tmp_path):
    noise = random.Random(0).randbytes(4000)
    assert "fromfile" in said(fixdata.identify(write(tmp_path / "a.npy", noise)))
    assert "fromfile" not in said(fixdata.identify(write(tmp_path / "a.pkl", noise)))


@pytest.mark.parametrize(
    "ends", [(".part1of2", ".part2of2"), (".001", ".002"), (".aa", ".ab"), ("_part_aa", "_part_ab")]
)
def test_pieces_of_a_split_file(ends, tmp_path):
    blob = dumped(np.save, VALUES)
    pieces = [
        write(tmp_path / f"my a.npy{ends[at]}", blob[at * 20_000 :][:20_000]) for at in (0, 1)
    ]
    (advice,) = {line for one in pieces for line in fixdata.identify(one).advice if "join" in line}
    subprocess.run(advice.partition(": ")[2], shell=True, check=True)
    assert (tmp_path / "my a.whole.npy").read_bytes() == blob


@pytest.mark.parametrize("name", ["a.npy.part", "a.npy-00001-of-00002", "part-00001", "run.1.pt"])
def test_other_names_are_not_those_of_pieces(name, tmp_path):
    report = fixdata.identify(write(tmp_path / name, dumped(np.save, VALUES)[:900]))
    assert "split" not in said(report).replace(str(tmp_path), "")


def test_a_large_compressed_tar_is_checked_to_its_end(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(write(tmp_path / "x", random.Random(0).randbytes(3 << 19)), "x")
    plain = (tmp_path / "a.tar").read_bytes()
    packed, path = gzip.compress(plain, 1), tmp_path / "a.tar.gz"
    assert fixdata.identify(write(path, packed)).state == "unchecked"
    for blob, state in [
        (packed[:-8] + b"bad!" + packed[-4:], "corrupt"),
        (gzip.compress(plain[:-100_000], 1), "truncated"),
        (packed[:-100_000], "truncated"),
    ]:
        report = fixdata.identify(write(path, blob))
        assert report.state == state and "Unpack it" not in said(report)
    assert fixdata.identify(path, quick=True).state == "unchecked"


@pytest.mark.parametrize("comment", [b"", b"commit abc"])
def test_zeros_after_a_whole_zip_are_no_cut(comment, tmp_path):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.txt", "x" * 100)
        archive.comment = comment
    blob = path.read_bytes()
    report = fixdata.identify(write(path, blob + bytes(100_000)))
    assert report.state == "unchecked" and f"first {len(blob)} bytes" in said(report)
    assert fixdata.identify(write(path, blob[:-40] + bytes(100_000))).state == "truncated"
