"""Damaged npz files."""

import io
import zipfile

import numpy as np
import pytest
from cutting import counts_by_cut, repaired
from helpers import dumped, said, same, write

import fixdata

TABLE = np.random.default_rng(0).random((8, 3))


def loaded(blob):
    return np.load(io.BytesIO(blob))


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


def test_npz_torn_and_written_again_or_without_its_head():
    blob = dumped(np.savez, x=TABLE, y=TABLE + 1)
    assert same(dict(loaded(repaired(blob[:300] + blob))), {"x": TABLE, "y": TABLE + 1})
    assert same(dict(loaded(repaired(bytes(100) + blob[100:]))), {"y": TABLE + 1})


def test_rows_of_a_cut_member_are_not_reported_as_lost(tmp_path):
    blob = dumped(np.savez, x=TABLE)
    start = blob.index(TABLE[5].tobytes())
    report = fixdata.salvage(write(tmp_path / "a.npz", blob[: start + 9]))
    assert [(gap.start, gap.end) for gap in report.damage] == [(start, start + 9)]
