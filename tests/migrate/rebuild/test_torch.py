"""Tensors and models from checkpoints that the real torch wrote."""

import io
import pickle
import zipfile

import numpy as np
import pytest
import torch
from checkpoints import LAYOUTS, WEIGHTS, saved
from helpers import run_lines, said, same, unpickle, write

import fixdata


def views():
    base = torch.arange(24.0).reshape(4, 6)
    return {
        "full": base, "view": base.T[1:4], "half": base.to(torch.bfloat16), "step": torch.tensor(7),
        "wide": base[:1].expand(3, 6), "none": torch.zeros(0, 2), "flags": base > 3,
        "eight": base.to(torch.float8_e4m3fn), "learnt": torch.nn.Parameter(base + 1),
    }  # fmt: skip


def assert_same_tensors(found, expected):
    assert list(found) == list(expected)
    for name, tensor in expected.items():
        assert found[name].dtype == tensor.dtype, name
        assert torch.equal(found[name].double(), tensor.double()), name


@LAYOUTS
def test_to_safetensors_npz_and_pickle(as_zip, tmp_path):
    import safetensors.torch

    tensors = views()
    path = write(tmp_path / "a.pt", saved(tensors, as_zip))
    found = safetensors.torch.load_file(fixdata.convert(path, "a.safetensors").output)
    assert_same_tensors({name: found[name] for name in tensors}, tensors)
    assert same(np.load(fixdata.convert(path, "a.npz").output)["half"], tensors["full"].numpy())
    for source in (path, "a.safetensors", "a.npz"):
        back = unpickle(fixdata.convert(source, "back.pkl", force=True).output)
        assert_same_tensors(back, tensors)
        assert type(back["learnt"]) is torch.nn.Parameter
    assert same(fixdata.load(path)["view"], tensors["view"].numpy())


def test_whole_model_survives(tmp_path):
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2)).eval()
    for name, blob in {"a.pt": saved(model), "b.pkl": pickle.dumps(model)}.items():
        back = unpickle(fixdata.convert(write(tmp_path / name, blob), "out.pkl", force=True).output)
        assert torch.equal(back(torch.ones(1, 3)), model(torch.ones(1, 3)))


def test_gpu_checkpoint(tmp_path):
    blob = saved(WEIGHTS, as_zip=False).replace(b"\x03\x00\x00\x00cpu", b"\x06\x00\x00\x00cuda:0")
    report = fixdata.identify(write(tmp_path / "a.pt", blob))
    assert "map_location" in said(report) and list(run_lines(report.load_with)) == list(WEIGHTS)
    assert same(fixdata.load("a.pt")["layer2"], WEIGHTS["layer2"].numpy())


def test_unpacked_or_wrapped(tmp_path):
    archive = zipfile.ZipFile(io.BytesIO(saved(WEIGHTS)))
    report = fixdata.identify(write(tmp_path / "data.pkl", archive.read("archive/data.pkl")))
    assert "data.pkl of a torch checkpoint" in said(report)
    assert list(run_lines(report.load_with)) == list(WEIGHTS)
    with pytest.raises(fixdata.LossError, match="whole file"):
        fixdata.convert("data.pkl", "out.pkl")
    with zipfile.ZipFile(tmp_path / "download.pth", "w") as outer:
        outer.writestr("model.pt", saved(WEIGHTS))
    report = fixdata.identify("download.pth")
    assert report.format == "zip" and "model.pt" in said(report)
    assert list(run_lines(report.load_with)) == list(WEIGHTS)
