"""Large arrays, which are mapped from their files and never held whole."""

import os
import tracemalloc

import joblib
import numpy as np
import pytest
import safetensors.numpy
from helpers import same, unpickle

import fixdata
from fixdata.core.filesystem import open_source
from fixdata.migrate.rebuild import mapped
from fixdata.migrate.writers import arrays

GRID = np.arange(600 * 500).reshape(600, 500)
LOADERS = {
    "npy": np.load,
    "npz": lambda path: np.load(path)["arr_0"],
    "joblib": lambda path: np.array(joblib.load(path, mmap_mode="r")),
    "safetensors": lambda path: safetensors.numpy.load_file(path)["arr_0"],
    "pkl": unpickle,
}


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(mapped, "_LARGE_FILE", 1)
    monkeypatch.setattr(mapped, "_PIECE", 100_000)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("target", LOADERS)
@pytest.mark.parametrize(
    "array",
    [
        GRID,
        np.asfortranarray(GRID),
        np.asfortranarray(GRID.reshape(2, 300, 500)),
        GRID.reshape(1, 2, -1),
        GRID.astype(">f4"),
        GRID.astype("M8[s]"),
        GRID.astype("c16"),
        GRID.astype("U6"),
    ],
    ids=lambda array: f"{array.dtype}{array.strides}",
)
def test_a_mapped_array_goes_to_each_target_and_back(array, target):
    np.save("a.npy", array)
    fixdata.convert("a.npy", f"b.{target}")
    if target != "safetensors" or array.dtype.kind in "if":
        assert np.array_equal(LOADERS[target](f"b.{target}"), array)
    fixdata.convert(f"b.{target}", "c.npy")
    back = np.load("c.npy")
    assert np.array_equal(back, array)
    assert back.dtype == array.dtype or target == "pkl"  # numpy itself swaps the bytes there


@pytest.mark.parametrize("order", "CF")
def test_a_large_array_is_never_allocated(order, monkeypatch):
    monkeypatch.setattr(mapped, "_PIECE", 1 << 20)
    array = np.asarray(np.arange(4_000_000).reshape(-1, 100), order=order)
    np.save("a.npy", array)
    names = ["a.npy", "b.joblib", "c.npz", "d.safetensors", "e.npy"]
    fixdata.save(GRID, "imports.joblib")
    tracemalloc.start()
    for source, target in zip(names, names[1:], strict=False):  # noqa: RUF007
        fixdata.convert(source, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < array.nbytes / 3
    assert same(np.load("e.npy"), np.ascontiguousarray(array))


@pytest.mark.usefixtures("small_pieces")
def test_parts_and_rows_of_a_mapped_array():
    np.save("a.npy", np.asfortranarray(GRID))
    fixdata.convert("a.npy", "b.npy", select="100:300")
    assert same(np.load("b.npy"), GRID[100:300])
    shards = fixdata.convert("a.npy", "c.npy", shard_size="1MB").shards
    assert len(shards) > 1 and same(np.concatenate([np.load(path) for path in shards]), GRID)
    fixdata.save([GRID[:50], GRID[50:100]] * 3, "list.joblib")
    fixdata.convert("list.joblib", "d.npy")
    assert same(np.load("d.npy"), np.stack([GRID[:50], GRID[50:100]] * 3))
    os.truncate("a.npy", 1_000_000)
    fixdata.convert("a.npy", "e.npz", salvage=True)
    kept = np.load("e.npz")["arr_0"]
    assert kept.shape == (600, 208) and np.array_equal(kept, GRID[:, :208])


@pytest.mark.usefixtures("small_pieces")
def test_a_loaded_array_does_not_depend_on_its_file():
    np.save("a.npy", GRID)
    loaded = fixdata.load("a.npy")
    os.truncate("a.npy", 0)
    loaded += 1
    assert same(loaded, GRID + 1)


@pytest.mark.usefixtures("small_pieces")
def test_a_file_that_shrinks_under_a_mapped_array_is_an_error():
    np.save("a.npy", GRID)
    with open_source("a.npy") as source:
        array = np.frombuffer(mapped.data_of(source, must_own=False), "u1")
        os.truncate("a.npy", 5000)
        with pytest.raises(fixdata.InputError, match="shrank"):
            list(mapped.chunks(array))


@pytest.mark.usefixtures("small_pieces")
def test_a_wrong_byte_in_a_mapped_output_is_caught(monkeypatch):
    np.save("a.npy", GRID)
    wrong = GRID.copy()
    wrong[-1, -1] = 0
    monkeypatch.setattr(arrays, "write_data", lambda file, array: file.write(wrong.tobytes()))
    with pytest.raises(fixdata.LossError, match="does not come back"):
        fixdata.convert("a.npy", "b.safetensors")


@pytest.mark.usefixtures("small_pieces")
def test_rows_of_mapped_text_that_begins_empty():
    array = np.array(["", "ab"] * 1500, "U20")
    np.save("a.npy", array)
    fixdata.convert("a.npy", "a.parquet")
    assert same(fixdata.load("a.parquet"), array)
