"""npy and npz files."""

import io
import zipfile

import numpy as np
import pytest
from cutting import counts_by_cut, repaired
from helpers import dumped, load_each, said, same, steps, write

import fixdata
from fixdata.core.source import Memory
from fixdata.formats.archives import zip_writer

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
    assert counts_by_cut(blob, TABLE, loaded) == [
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


class Unseekable(io.RawIOBase):
    def __init__(self):
        self.data = bytearray()

    def writable(self):
        return True

    def write(self, data):
        self.data += data
        return len(data)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("to_pipe", [False, True])
def test_npz_cut_at_every_byte(save, to_pipe):
    arrays = {f"a{index}": TABLE[:3] + index for index in range(3)}
    pipe = Unseekable()
    save(pipe, **arrays)
    blob = bytes(pipe.data) if to_pipe else dumped(save, **arrays)
    rows = [row for array in arrays.values() for row in array]
    counts = counts_by_cut(
        blob, rows, lambda result: (r for a in loaded(result).values() for r in a)
    )
    assert set(counts) == set(range(10))


def test_npz_killed_before_the_last_sizes_were_written(tmp_path):
    with zipfile.ZipFile(tmp_path / "live.npz", "w") as archive:
        archive.writestr("x.npy", dumped(np.save, TABLE))
        with archive.open("y.npy", "w", force_zip64=True) as member:
            member.write(dumped(np.save, TABLE)[:-30])
            archive.fp.flush()
            blob = (tmp_path / "live.npz").read_bytes()
    assert same(dict(loaded(repaired(blob))), {"x": TABLE, "y": TABLE[:6]})


def test_npz_member_with_a_bad_crc_is_left_out_and_named(tmp_path):
    blob = bytearray(dumped(np.savez, x=TABLE, broken=TABLE + 1, z=TABLE + 2))
    blob[blob.index((TABLE + 1).tobytes()) + 9] ^= 1
    report = fixdata.salvage(write(tmp_path / "a.npz", blob))
    assert same(dict(np.load(report.output)), {"x": TABLE, "z": TABLE + 2})
    assert report.state == "corrupt" and "broken" in said(report)
    assert list(np.load(fixdata.salvage("a.npz", "b.npz", stop_at_damage=True).output)) == ["x"]


def test_zip_with_more_members_than_the_old_format_counts():
    member = zip_writer.new_member("", Memory(b"x"))
    members = [type(member)(**vars(member) | {"name": str(index)}) for index in range(66_000)]
    with zipfile.ZipFile(zip_writer.archive_of(members).as_file()) as archive:
        assert len(archive.namelist()) == 66_000 and archive.read("65999") == b"x"


def test_npz_torn_and_written_again_or_without_its_head():
    blob = dumped(np.savez, x=TABLE, y=TABLE + 1)
    assert same(dict(loaded(repaired(blob[:300] + blob))), {"x": TABLE, "y": TABLE + 1})
    assert same(dict(loaded(repaired(bytes(100) + blob[100:]))), {"y": TABLE + 1})


def test_rows_of_a_cut_member_are_not_reported_as_lost(tmp_path):
    blob = dumped(np.savez, x=TABLE)
    start = blob.index(TABLE[5].tobytes())
    report = fixdata.salvage(write(tmp_path / "a.npz", blob[: start + 9]))
    assert [(gap.start, gap.end) for gap in report.damage] == [(start, start + 9)]


def test_zeros_at_the_end_get_a_warning_and_a_way_out(tmp_path):
    path = write(tmp_path / "a.npy", dumped(np.save, np.vstack([TABLE, np.zeros((500, 3))])))
    assert "--select :8" in said(fixdata.identify(path))
    assert same(fixdata.load(path, select=":8"), TABLE)
