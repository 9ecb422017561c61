"""Several torch.save calls on one file, and zips that only look like checkpoints."""

import io
import pickle
import zipfile

import numpy as np
import pytest
import torch
from checkpoints import LAYOUTS, WEIGHTS, saved
from cutting import repaired
from helpers import dumped, run_lines, said, write

import fixdata
from fixdata.core.source import Memory
from fixdata.sniff.examine import examine


def step(number, as_zip):
    return saved({"step": number, "w": torch.full((90,), number + 0.1), "b": WEIGHTS}, as_zip)


def steps_in(path, **options):
    records = list(fixdata.records(path, **options))
    assert all((one["w"] == np.float32(one["step"] + 0.1)).all() for one in records)
    return [one["step"] for one in records]


@pytest.mark.parametrize("zips", [(True,) * 3, (False,) * 3, (True, False, True), (False, True)])
def test_all_are_read(zips, tmp_path):
    path = write(tmp_path / "a.pt", b"".join(step(*pair) for pair in enumerate(zips)))
    report = fixdata.identify(path)
    assert (report.state, report.records) == ("intact", len(zips))
    assert steps_in(path) == [one["step"] for one in run_lines(report.load_with)]
    assert steps_in(path) == list(range(len(zips)))


def test_files_joined_with_cat(tmp_path):
    for number, name in enumerate("ab"):
        torch.save({"step": number, "w": torch.tensor([number + 0.1])}, f"{name}.pt")
    blob = b"".join((tmp_path / f"{name}.pt").read_bytes() for name in "ab")
    assert steps_in(write(tmp_path / "both.pt", blob)) == [0, 1]


def test_a_distributed_shard(tmp_path):
    shard = write(tmp_path / "__0_0.distcp", b"".join(map(saved, WEIGHTS.values())))
    found = [array.tolist() for array in fixdata.records(shard)]
    assert found == [tensor.tolist() for tensor in WEIGHTS.values()]
    assert ".metadata" in said(fixdata.identify(shard))


@LAYOUTS
def test_a_torn_one_costs_only_itself(as_zip):
    first, second, third = (step(number, as_zip) for number in range(3))
    for cut in [1, 3, *range(7, len(second), 83), len(second) - 10]:
        assert repaired(first + first + second[:cut]) == first + first, cut
        assert repaired(first + second[:cut] + third) == first + third, cut
        assert examine(Memory(first + second[:cut])).state == "truncated", cut


@LAYOUTS
def test_the_torn_one_is_reported_and_can_be_kept(as_zip, tmp_path):
    first, second = step(0, as_zip), step(1, as_zip)
    cut = second.index(WEIGHTS["layer2"].numpy().tobytes()) + 9
    path = write(tmp_path / "a.pt", first + second[:cut])
    report = fixdata.salvage(path)
    assert report.kept == 1 and "1 incomplete checkpoint" in said(report)
    assert steps_in(path, salvage=True) == [0]
    more = fixdata.salvage(path, "more.pt", keep_partial=True)
    assert more.partial == ["1"] and [one["step"] for one in fixdata.records("more.pt")] == [0, 1]


@LAYOUTS
def test_a_checkpoint_held_as_data_is_not_one_of_a_series(as_zip):
    inner = step(7, as_zip)
    blob = saved({"inner": torch.tensor(list(inner), dtype=torch.uint8), "b": WEIGHTS}, as_zip)
    assert examine(Memory(blob * 2)).layout.count == 2
    assert repaired(blob[:-5]) != inner


@LAYOUTS
def test_other_bytes_at_the_end_are_reported(as_zip, tmp_path):
    path = write(tmp_path / "a.pt", saved(WEIGHTS, as_zip) + pickle.dumps("notes"))
    report = fixdata.convert(path, "a.npz")
    assert report.state == "intact" and "not part of a checkpoint" in said(report)


@LAYOUTS
@pytest.mark.parametrize("count", [1, 2])
def test_a_last_one_without_its_start_or_end_is_damage(as_zip, count):
    whole = step(0, as_zip) * count
    blob = whole + bytes(64) + step(1, as_zip)[64:-50]
    assert examine(Memory(blob)).is_damaged
    assert repaired(blob) == whole


@LAYOUTS
def test_only_blanks_may_follow_several(as_zip):
    whole = step(0, as_zip) * 2
    assert examine(Memory(whole + b"\n")).state == "intact"
    assert examine(Memory(whole + b"notes")).is_damaged


def test_an_ending_that_keeps_torch_from_loading_is_damage(tmp_path):
    blob = saved(WEIGHTS)
    assert repaired(blob + bytes(70_000)) == blob == repaired(blob + b"x" * 70_000)
    assert list(fixdata.load(write(tmp_path / "a", blob + bytes(70_000)), salvage=True)) == [
        *WEIGHTS
    ]


@LAYOUTS
def test_zeros_in_place_of_the_last_are_a_cut(as_zip):
    assert examine(Memory(step(0, as_zip) * 2 + bytes(900))).state == "truncated"


@LAYOUTS
def test_expected_size(as_zip):
    blob = saved({name: torch.rand(5000) for name in "abcd"}, as_zip)
    assert examine(Memory(blob)).layout.expected_size == len(blob)
    for cut in range(2000, len(blob), 2999):
        assert 80_000 < examine(Memory(blob[:cut])).layout.expected_size <= len(blob), cut


def zip_of(file, members):
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


@pytest.mark.parametrize("other", ["exp/data/train.csv", "exp/data/1", "README"])
def test_a_zip_with_a_data_pkl_is_no_checkpoint(other):
    blob = dumped(zip_of, {"exp/data.pkl": pickle.dumps({"n": 1}), other: "a,b"})
    found = examine(Memory(blob))
    assert (found.layout.format, found.gaps) == ("zip", [])
    assert examine(Memory(blob[:-30])).layout.format == "zip"


def test_a_checkpoint_that_was_zipped_again_is_one():
    source = zipfile.ZipFile(io.BytesIO(saved(WEIGHTS)))
    names = [name for name in source.namelist() if "/data" in name]
    found = examine(Memory(dumped(zip_of, {name: source.read(name) for name in names})))
    assert (found.layout.format, found.state) == ("torch", "truncated")
