"""What a file is, and why it does not load."""

import bz2
import gzip
import json
import lzma
import pickle
import random
import zlib
from pathlib import PureWindowsPath

import lz4.frame
import numpy as np
import pytest
from helpers import (
    LEGACY,
    ROOT,
    dumped,
    joblib_bytes,
    run_lines,
    said,
    same,
    steps,
    tf_example,
    tf_write,
    write,
)

import fixdata
from fixdata.core.compression import CODECS, pack
from fixdata.core.source import Memory
from fixdata.sniff.examine import examine

TABLE = np.arange(60.0).reshape(12, 5)
VALUE = {"table": TABLE, "name": "café"}
PACKERS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "lz4": lz4.frame.compress,
    "zstd": lambda data: b"".join(pack([data], CODECS["zstd"])),
}


@pytest.fixture
def sniff(tmp_path):
    return lambda blob, name="data", **options: fixdata.identify(
        write(tmp_path / name, blob), **options
    )


def test_python2_pickle_named_npy():
    report = fixdata.identify(LEGACY / "mean.npy")
    assert (report.format, report.protocol, report.python) == ("pickle", 2, 2)
    assert report.summary == "float32 array (3, 16, 16)" and report.extension_matches is False
    assert "pickle.load(file, encoding='latin1')" in report.load_with
    assert run_lines(report.load_with)[2, 15, 15] == np.float32(767) / np.float32(7)


LEGACY_TYPES = {
    "arrays.joblib": "dict",
    "batch_p0.pkl": "dict",
    "batch_p1.pkl": "dict",
    "batch_p2.pkl": "dict",
    "cp932.pkl": "list",
    "frame.pkl": "DataFrame",
    "mean.npy": "ndarray",
    "objects.pkl": "list",
    "scaler.pkl": "Placeholder",
    "sparse.pkl": "csr_matrix",
    "stdlib.pkl": "list",
    "text.pkl": "dict",
    "three_dumps.pkl": "list",
    "weights.npy": "dict",
}


@pytest.mark.parametrize("name", LEGACY_TYPES)
def test_lines_for_python2_files_work(name):
    report = fixdata.identify(LEGACY / name)
    assert (report.state, report.python) == ("intact", 2) and "Python 2" in said(report)
    assert type(run_lines(report.load_with)).__name__ == LEGACY_TYPES[name]


def test_python2_text_is_not_garbled_by_the_lines():
    assert run_lines(fixdata.identify(LEGACY / "text.pkl").load_with)["utf8"] == "café 日本語"


@pytest.mark.parametrize("protocol", range(6))
def test_protocols(protocol, sniff):
    report = sniff(pickle.dumps(VALUE, protocol))
    assert (report.format, report.protocol, report.python, report.records) == (
        "pickle",
        protocol,
        3,
        1,
    )
    assert "table: float64 array (12, 5)" in report.summary and "numpy.dtype" in report.needs
    assert same(run_lines(report.load_with), VALUE)


@pytest.mark.parametrize("value", [None, 7, 0.5, "a", b"", (), [], {}, True, 2**70, [[]]], ids=repr)
@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_tiny_pickles(value, protocol, sniff):
    assert same(run_lines(sniff(pickle.dumps(value, protocol)).load_with), value)


@pytest.mark.parametrize("codec", PACKERS)
@pytest.mark.parametrize(
    "name, plain",
    [
        ("pickle", pickle.dumps(TABLE)),
        ("npy", dumped(np.save, TABLE)),
        ("joblib", joblib_bytes(TABLE)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_hidden_compression(codec, name, plain, sniff):
    report = sniff(PACKERS[codec](plain), "it's a model.pkl")
    assert (report.format, report.compression, report.state) == (name, codec, "intact")
    assert same(run_lines(report.load_with), TABLE)


@pytest.mark.parametrize("codec", PACKERS)
def test_large_and_concatenated_streams(codec, sniff):
    items = [bytes([index]) * 700_000 for index in range(5)]
    report = sniff(
        PACKERS[codec](b"".join(map(pickle.dumps, items))) + PACKERS[codec](pickle.dumps(1))
    )
    assert (report.state, report.records) == ("intact", 6)


@pytest.mark.parametrize("protocol", range(6))
def test_joblib_at_every_protocol(protocol, sniff):
    report = sniff(joblib_bytes(VALUE, protocol=protocol))
    assert (report.format, report.state) == ("joblib", "intact")
    assert same(fixdata.load(report.path), VALUE)


def test_key_too_long_to_print(sniff):
    assert sniff(pickle.dumps({10**9000: 1})).summary == "dict of 1 (int: int)"


def test_joblib_without_arrays_is_a_pickle_unless_it_is_zlib(sniff):
    plain = sniff(joblib_bytes([1]), "a.joblib")
    assert (plain.format, plain.extension_matches) == ("pickle", True)
    assert sniff(joblib_bytes([1], compress=3)).format == "joblib"


def test_old_joblib_layouts(sniff, tmp_path):
    plain = pickle.dumps([1, 2], 2)
    report = sniff(f"ZF{len(plain):#x}".ljust(21).encode() + zlib.compress(plain))
    assert (report.format, report.compression, run_lines(report.load_with)) == (
        "joblib",
        "zlib",
        [1, 2],
    )
    np.save(tmp_path / "a.pkl_01.npy", TABLE)
    state = b"(Vfilename\nVa.pkl_01.npy\nVsubclass\ncnumpy\nndarray\nVallow_mmap\nI01\ndb."
    report = sniff(b"\x80\x02cjoblib.numpy_pickle\nNDArrayWrapper\n)\x81" + state, "a.pkl")
    assert report.format == "joblib" and same(fixdata.load("a.pkl"), TABLE)


def test_npy_variants(sniff):
    wide = np.zeros(3, [(f"column_{index}", "f4") for index in range(1000)])
    assert same(run_lines(sniff(dumped(np.save, wide)).load_with), wide)
    appended = sniff(dumped(np.save, TABLE) * 3)
    assert appended.records == 3 and same(run_lines(appended.load_with), [TABLE] * 3)
    objects = sniff(dumped(np.save, VALUE))
    assert "holds a dict" in objects.summary and "allow_pickle" in said(objects)
    python2 = dumped(np.save, TABLE).replace(b"(12, 5), }  ", b"(12L, 5L), }")
    assert sniff(python2).state == "intact"


def test_npz(sniff):
    report = sniff(dumped(np.savez_compressed, x=TABLE, y=np.arange(3, dtype="u1")))
    assert report.summary == "x: float64 array (12, 5), y: uint8 array (3,)" and report.records == 2
    assert (sniff(dumped(np.savez)).format, sniff(dumped(np.savez)).records) == ("npz", 0)


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_examples(compression, tmp_path):
    payloads = [
        tf_example(n=index, x=[0.5, 1.0], tags=[b"a"] * (1 + index % 2)) for index in range(6)
    ]
    report = fixdata.identify(tf_write(tmp_path / "data", payloads, compression))
    assert (
        report.summary == "6 tf.train.Example records: n (int64), tags (bytes[...]), x (float[2])"
    )
    assert report.compression == (compression.lower() or None)
    assert [int(row["n"]) for row in run_lines(report.load_with)] == list(range(6))


def test_spec_covers_a_feature_that_a_late_record_lacks(tmp_path):
    path = tf_write(tmp_path / "data", [tf_example(n=1, x=0.5)] * 1500 + [tf_example(n=2)])
    assert "'x': tf.io.VarLenFeature" in fixdata.identify(path).load_with


def test_other_payloads(tmp_path):
    import tensorflow as tf

    sequence = tf.train.SequenceExample()
    sequence.feature_lists.feature_list["words"].feature.add().int64_list.value.append(4)
    report = fixdata.identify(tf_write(tmp_path / "a", [sequence.SerializeToString()]))
    assert "SequenceExample" in report.summary
    assert next(iter(run_lines(report.load_with)))[1]["words"].values.numpy().tolist() == [4]
    tf.summary.create_file_writer(str(tmp_path / "logs")).close()
    assert "event" in fixdata.identify(next((tmp_path / "logs").iterdir())).summary
    assert "opaque" in fixdata.identify(tf_write(tmp_path / "b", [b"ACGT"])).summary


@pytest.mark.parametrize("length", [0x0480, 0x9C78, 0x8B1F, 0x4B50, 0])
def test_record_length_that_looks_like_a_magic(length, tmp_path):
    report = fixdata.identify(tf_write(tmp_path / "data", [b"x" * length] * 2))
    assert (report.format, report.compression, report.records) == ("tfrecord", None, 2)


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"ab" * 32 + b"\nsize 900\n"


@pytest.mark.parametrize(
    "blob, name, word",
    [
        (b"", "empty", "empty"),
        (bytes(70_000), "zeros", "zero"),
        (LFS, "git-lfs-pointer", "git lfs pull"),
        (b"\xef\xbb\xbf" + LFS.replace(b"\n", b"\r\n"), "git-lfs-pointer", "git lfs pull"),
        (b"\n<!-- hi --><!DOCTYPE html><title>Not found</title>", "html", "Download"),
        (gzip.compress(b"<HTML><body>Quota exceeded"), "html", "Download"),
    ],
    ids=range(6),
)
def test_no_data(blob, name, word, sniff):
    report = sniff(blob, "model.pkl")
    assert (report.format, report.state) == (name, "no-data") and word in said(report)
    with pytest.raises(fixdata.InputError, match=word):
        fixdata.salvage(report.path)


def test_look_alikes(sniff):
    import pyarrow.parquet
    import safetensors.numpy

    blobs = {
        "parquet": dumped(
            lambda file: pyarrow.parquet.write_table(pyarrow.table({"a": [1]}), file)
        ),
        "safetensors": safetensors.numpy.save({"a": TABLE}),
        "json": json.dumps([{"a": 1}]).encode(),
        "hdf5": bytes(512) + b"\x89HDF\r\n\x1a\n" + bytes(9),
    }
    assert [sniff(blob, "a.pkl").format for blob in blobs.values()] == list(blobs)


def test_text_is_never_a_pickle():
    texts = [
        "M.A.S.H",
        "N. Bohr\n",
        "config\nvalue\n",
        "I1\nI2\n",
        "Version 2\n.",
        "Greetings.",
        "x^2\n",
    ]
    for path in [*ROOT.glob("formats/**/*.py"), ROOT / "LICENSE"]:
        lines = path.read_text().splitlines(keepends=True)
        texts += ["".join(lines[start : start + 9]).strip() for start in range(len(lines))]
    found = {text: examine(Memory(text.encode())).layout.format for text in texts if text}
    assert len(found) > 1000
    assert {text: name for text, name in found.items() if name not in ("text", "json")} == {}


def test_noise_is_unknown():
    rng = random.Random(0)
    assert {examine(Memory(rng.randbytes(4096))).layout.format for _ in range(2000)} == {"unknown"}


# Words of the advice: the file that gets them, and the type that its lines load.
CAUSES = {
    "3.8": (pickle.dumps([1], 5), list),
    "numpy._core": (pickle.dumps(TABLE, 4), np.ndarray),
    "pandas has removed": (b"\x80\x02cpandas.core.indexes.numeric\nInt64Index\n.", fixdata.Global),
    "sklearn.svm.classes=sklearn.svm": (
        b"\x80\x02csklearn.svm.classes\nSVC\n)\x81.",
        fixdata.Placeholder,
    ),
    "--rename": (b"\x80\x02c__main__\nVocabulary\n)\x81.", fixdata.Placeholder),
    "WindowsPath": (b"\x80\x02cpathlib\nWindowsPath\nX\x04\x00\x00\x00runs\x85R.", PureWindowsPath),
    "3 pickles": (pickle.dumps(1) * 3, list),
    "unpickled twice": (pickle.dumps(pickle.dumps([1])), list),
    "lab.Thing": (b"\x80\x02clab\nThing\n)\x81.", fixdata.Placeholder),
}


@pytest.mark.parametrize("words", CAUSES)
def test_cause_is_named(words, sniff):
    blob, kind = CAUSES[words]
    report = sniff(blob)
    assert report.state == "intact" and words in said(report)
    assert type(run_lines(report.load_with)) is kind


def test_out_of_band_buffers(sniff):
    report = sniff(pickle.dumps(TABLE, 5, buffer_callback=[].append))
    assert "buffers argument" in said(report) and report.load_with is None


@pytest.mark.parametrize(
    "blob",
    [
        pickle.dumps(steps(9), 2),
        dumped(np.save, TABLE / 7),
        dumped(np.savez, a=TABLE / 7),
        gzip.compress(b"a"),
    ],
    ids=["pickle", "npy", "npz", "gzip"],
)
def test_ruined_by_a_text_decode(blob, sniff):
    report = sniff(blob.decode("utf-8", "replace").encode())
    assert report.state == "corrupt" and "cannot be repaired" in said(report)


def test_quick_reads_only_the_head(sniff):
    from fixdata.core import progress

    reached = []
    with progress.watched_by(lambda stage, position, size: reached.append(position)):
        report = sniff(pickle.dumps(list(range(2_000_000)))[:-9], quick=True)
    assert (report.format, report.state, report.damage) == ("pickle", "unchecked", [])
    assert max(reached) <= 1 << 20 < report.size // 4
