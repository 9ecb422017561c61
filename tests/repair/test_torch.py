"""Damaged checkpoints, which the real torch wrote and reads."""

import io
import pickle
import zipfile

import cloudpickle
import pytest
import torch
from checkpoints import LAYOUTS, WEIGHTS, saved
from cutting import counts_by_cut, repaired
from helpers import run_lines, said, write

import fixdata


@LAYOUTS
@pytest.mark.parametrize("tail", [lambda lost: b"", bytes], ids=["cut", "zeros"])
def test_cut_anywhere(as_zip, tail):
    blob = saved({"epoch": 3, "model": WEIGHTS}, as_zip)
    # Zeros within the last storage of a legacy file leave no sign.
    last = len(blob) - (0 if as_zip or tail is not bytes else 60)
    for cut in range(0, last, 5):
        result = repaired(blob[:cut] + tail(len(blob) - cut))
        found = torch.load(io.BytesIO(result)).get("model", {}) if result else {}
        whole = {name for name, tensor in WEIGHTS.items() if tensor.numpy().tobytes() in blob[:cut]}
        assert set(found) == whole, cut
        assert all(torch.equal(found[name], WEIGHTS[name]) for name in found)


def test_later_cuts_never_give_fewer():
    def read(result):
        return [tensor.numpy() for tensor in torch.load(io.BytesIO(result)).values()]

    arrays = [tensor.numpy() for tensor in WEIGHTS.values()]
    blob = saved(WEIGHTS)
    assert set(counts_by_cut(blob, arrays, read, range(0, len(blob), 5))) == set(range(5))


def test_lost_tensors_are_named_and_the_rest_loads_into_the_model(tmp_path):
    model = torch.nn.Sequential(torch.nn.Linear(30, 30), torch.nn.Linear(30, 30))
    blob = saved(model.state_dict())
    cut = blob.index(model[1].weight.detach().numpy().tobytes()) + 50
    report = fixdata.salvage(write(tmp_path / "model.pt", blob[:cut]))
    assert "1.weight, 1.bias" in said(report) and report.kept == 2
    assert report.lost == ["1.weight", "1.bias"] and "cannot stand in" in said(report)
    missing = model.load_state_dict(torch.load(report.output, mmap=True), strict=False).missing_keys
    assert missing == ["1.weight", "1.bias"] and list(run_lines(report.load_with)) == [
        "0.weight",
        "0.bias",
    ]


def test_closed_zip_without_a_storage_and_a_bad_crc(tmp_path):
    source = zipfile.ZipFile(io.BytesIO(saved(WEIGHTS)))
    with zipfile.ZipFile(tmp_path / "a.pt", "w") as archive:
        for name in source.namelist():
            if not name.endswith("data/3"):
                archive.writestr(name, source.read(name))
    blob = bytearray((tmp_path / "a.pt").read_bytes())
    assert list(torch.load(io.BytesIO(repaired(bytes(blob))))) == ["layer0", "layer1", "layer2"]
    blob[blob.index(WEIGHTS["layer1"].numpy().tobytes())] ^= 1
    assert list(torch.load(io.BytesIO(repaired(bytes(blob))))) == ["layer0", "layer2"]


@pytest.mark.parametrize("protocol", [2, 4])
def test_pickled_tensors_hold_pickles_that_are_not_the_files_own(protocol):
    items = [{"x": torch.full((3,), index + 0.1), "y": index} for index in range(4)]
    blob = pickle.dumps(items, protocol)

    def read(result):
        return [(item["x"].tolist(), item["y"]) for item in pickle.loads(result)]

    assert set(counts_by_cut(blob, read(blob), read, range(0, len(blob), 3))) >= set(range(4))
    pieces = [pickle.dumps(item, protocol) for item in items]
    for cut in range(1, len(pieces[3]), 3):
        assert repaired(b"".join(pieces)[:-cut]) == b"".join(pieces[:3]), cut


@pytest.mark.parametrize("second", [0.2, 0.9, 1])
def test_torn_and_written_again(second):
    old, new = ({name: torch.rand(500) for name in "abcdefgh"} for _ in range(2))
    first, again = saved(old)[:9000], saved(new)
    found = torch.load(io.BytesIO(repaired(first + again[: int(len(again) * second)])))
    expected = old if second == 0.2 else new
    assert len(found) >= {0.2: 3, 0.9: 7, 1: 8}[second]
    assert all(torch.equal(found[name], expected[name]) for name in found)


def test_records_are_whole_or_absent_and_members_keep_their_place():
    pairs = [(torch.rand(300), index) for index in range(10)]
    blob = saved({"pairs": pairs, "last": (torch.rand(300), 7)})
    found = torch.load(io.BytesIO(repaired(blob[: blob.index(pairs[6][0].numpy().tobytes())])))
    assert [label for _, label in found["pairs"]] == list(range(6)) and found["last"] == (None, 7)


def cut_at(tensor, blob, tmp_path):
    cut = blob.index(tensor.numpy().tobytes())
    return fixdata.salvage(write(tmp_path / "model.pt", blob[:cut]))


def test_many_lost_tensors_are_a_few_names_and_a_count(tmp_path):
    weights = {f"w{index}": torch.rand(9) for index in range(40)}
    report = cut_at(weights["w2"], saved(weights), tmp_path)
    assert report.lost == list(weights)[2:]
    assert "38 tensors (w2, w3, w4, w5 and 34 more)" in said(report) and "w9" not in said(report)


def test_a_lost_optimizer_leaves_the_model_fit(tmp_path):
    moment = torch.rand(9)
    value = {"model": WEIGHTS, "optimizer": {"state": {0: {"step": 1, "exp_avg": moment}}}}
    report = cut_at(moment, saved(value), tmp_path)
    assert report.lost == ["optimizer/state/0/exp_avg"]
    assert torch.load(report.output)["optimizer"] == {"state": {}}
    assert "Training cannot go on" in said(report) and "strict=False" not in said(report)


def test_code_stored_by_value_is_whole_or_absent(tmp_path):
    class Scale:
        def apply(self, x, times=2):
            return x * times

    bias = torch.rand(9)
    value = {"w": torch.ones(2), "scale": Scale(), "bias": bias, "shift": lambda x: x + bias}
    buffer = io.BytesIO()
    torch.save(value, buffer, pickle_module=cloudpickle)
    report = cut_at(bias, buffer.getvalue(), tmp_path)
    found = torch.load(report.output, weights_only=False)
    assert found["scale"].apply(3) == 6 and list(found) == ["w", "scale"]
    assert report.lost == ["bias", "shift"]
    assert "1 tensor (bias)" in said(report) and "1 function (shift)" in said(report)


def test_a_state_dict_without_a_tensor_is_no_repair(tmp_path):
    weights = torch.nn.Linear(9, 9).state_dict()
    with pytest.raises(fixdata.DamagedError, match="none of its tensors"):
        cut_at(weights["weight"], saved(weights), tmp_path)
