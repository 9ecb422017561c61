"""Damaged npy files."""

import io

import numpy as np
import pytest
from cutting import counts_by_cut, repaired
from helpers import dumped, load_each, said, same, steps, write

import fixdata

TABLE = np.random.default_rng(0).random((8, 3))


def loaded(blob, **options):
    return np.load(io.BytesIO(blob), **options)


def with_shape(blob, shape):
    start = blob.index(b"'shape'")
    end = blob.index(b"\n", start)
    return blob[:start] + (b"'shape': " + shape + b", }").ljust(end - start) + blob[end:]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_rows(version):
    blob = dumped(np.lib.format.write_array, TABLE, version)
    start = len(blob) - TABLE.nbytes
    assert counts_by_cut(blob, TABLE, loaded, range(len(blob))) == [
        max(0, cut - start) // 24 for cut in range(len(blob))
    ]


def test_columns_in_fortran_order():
    counts = counts_by_cut(dumped(np.save, TABLE.T), TABLE, lambda result: loaded(result).T)
    assert set(counts) == set(range(8))


def test_structured_rows():
    table = np.array([(index + 1, "é" * 2) for index in range(5)], [("n", "i2"), ("名", "U2")])
    with pytest.warns(UserWarning, match="3.0"):
        blob = dumped(np.save, table)
    assert set(counts_by_cut(blob, table, loaded)) == set(range(5))


def test_saved_dict():
    items = steps(5)
    blob = dumped(np.save, {"epoch": 3, "log": items})
    counts = counts_by_cut(
        blob, items, lambda result: loaded(result, allow_pickle=True).item().get("log", [])
    )
    assert set(counts) == set(range(6))


def test_array_of_objects():
    items = np.array(steps(5))
    counts = counts_by_cut(dumped(np.save, items), items, lambda r: loaded(r, allow_pickle=True))
    assert set(counts) == set(range(6))


def test_appended_arrays_with_a_torn_one(tmp_path):
    pieces = [dumped(np.save, TABLE + index) for index in range(4)]
    path = write(
        tmp_path / "a.npy", b"".join([pieces[0], pieces[1][:-30], pieces[2], pieces[3][:-1]])
    )
    report = fixdata.salvage(path)
    expected = [TABLE, TABLE[:6] + 1, TABLE + 2, TABLE[:7] + 3]
    assert same(load_each(report.output, np.load), expected) and report.partial == ["1", "3"]


@pytest.mark.parametrize("shape", [b"(0, 3)", b"(5, 3)", b"(np.int64(8), np.int64(3))"])
def test_wrong_shape_in_the_header(shape):
    assert same(loaded(repaired(with_shape(dumped(np.save, TABLE), shape))), TABLE)


@pytest.mark.parametrize(
    "extra", [b"Training finished after 12 epochs, loss 0.31 ...\n"[:48], bytes(96)]
)
def test_what_follows_an_array_is_not_always_more_rows(extra):
    assert same(loaded(repaired(dumped(np.save, TABLE) + extra)), TABLE)


def test_crlf_only_where_the_size_proves_it():
    table = np.arange(40).reshape(8, 5)
    text_mode = dumped(np.save, table).replace(b"\n", b"\r\n")
    assert same(loaded(repaired(text_mode)), table)
    assert repaired(text_mode[:-50]) is None


def test_zeros_at_the_end_get_a_warning_and_a_way_out(tmp_path):
    path = write(tmp_path / "a.npy", dumped(np.save, np.vstack([TABLE, np.zeros((500, 3))])))
    assert "--select :8" in said(fixdata.identify(path))
    assert same(fixdata.load(path, select=":8"), TABLE)
