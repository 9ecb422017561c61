"""`fixdata show`: the tree, how much it reads, and the picture."""

import fractions
import gzip
import json
import os
import pickle
import shlex
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import LEGACY, Sample, command, dumped, steps, write

import fixdata
from fixdata.cli import commands
from fixdata.core import progress


def show(*args, status=0, columns=100):
    done = CliRunner().invoke(
        commands, ["show", *map(str, args)], env={"COLUMNS": str(columns)}, catch_exceptions=False
    )
    assert done.exit_code == status and "has a bug" not in done.output, done.output
    return done.output


def pickled(value, name="a.pkl"):
    return write(Path(name), pickle.dumps(value))


def picture(path="a.png"):
    from matplotlib.image import imread

    return imread(path)[..., :3]


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)


@pytest.mark.parametrize("extension", ["pkl", "joblib", "npz", "safetensors", "parquet", "jsonl"])
def test_each_format_gives_names_shapes_and_values(extension):
    fixdata.save({"weights": np.full((4, 3), 2.5, "f4")}, f"a.{extension}")
    shown = show(f"a.{extension}")
    assert shown.startswith(f"a.{extension}: ")
    assert "weights: float32 array (4, 3)  2.5, 2.5" in shown


LEGACY_WORDS = {
    "arrays.joblib": "w: float64 array (2, 3)  0.0, 1.0, 2.0",
    "batch_p0.pkl": "filenames: list of 20  'img_0.png'",
    "batch_p1.pkl": "filenames: list of 20  'img_0.png'",
    "batch_p2.pkl": "filenames: list of 20  'img_0.png'",
    "cp932.pkl": "1: uint8 array (2,)  200, 201",
    "frame.pkl": "kind: category Series (3,)  'a', 'b', 'a'",
    "mean.npy": "2: float32 array (16, 16)  73.1429",
    "objects.pkl": "1: lab.Sample (not loaded), the same object as 0",
    "scaler.pkl": "copy: True",
    "sparse.pkl": "float64 csr_matrix (4, 4), 4 stored values",
    "stdlib.pkl": "... 9 more",
    "text.pkl": "unicode: 'café'",
    "three_dumps.pkl": "2: 0.05",
    "weights.npy": "1: uint8 array (2,)  200, 200",
}


@pytest.mark.parametrize("name", LEGACY_WORDS)
def test_legacy_files(name, monkeypatch):
    monkeypatch.chdir(LEGACY)
    verdict, *_, last = show(name).splitlines()
    assert "intact" in verdict and LEGACY_WORDS[name] in last


def test_a_damaged_file_says_so_first_and_shows_what_is_complete():
    blob = pickle.dumps({"images": noise(9, 16, 16, 3), "log": steps(500)})
    path = write(Path("my run.pkl"), blob[: blob.index(b"step 300")])
    shown = show(path)
    assert shown.startswith("my run.pkl: cut short") and len(shown.splitlines()) < 80
    assert shlex.join(["fixdata", "repair", str(path)]) in shown
    assert "uint8 array (9, 16, 16, 3)" in shown and "list of 300" in shown
    report = json.loads(show(path, "--json"))
    assert (report["state"], report["partial"][-1]) == ("truncated", "log")


def test_select_and_limit():
    path = pickled({"log": steps(50)})
    assert "'step 7'" in show(path, "--select", "log/7")
    two = show(path, "--select", "log", "--limit", 2)
    assert "'step 1'" in two and "'step 2'" not in two and "48 more" in two
    assert "It has log" in show(path, "--select", "lag", status=1)


def test_what_cannot_be_shown():
    assert "No such file" in show("missing.pkl", status=1)
    assert "empty" in show(write(Path("empty.pkl"), b""), status=1)
    assert json.loads(show(".", "--json", status=1))["error"]
    assert command("show", pickled(1), "--limit", 0).returncode == 2


def test_awkward_values_stay_short():
    cycle, doubling, key = [], [0], ()
    cycle.append(cycle)
    for _ in range(60):
        doubling, key = [doubling, doubling], (key,)
    value = {
        "cycle": cycle,
        "doubling": doubling,
        "slice": slice(doubling),
        "text": "x" * 10**6,
        "fraction": fractions.Fraction(10**9000, 7),
        "object": Sample(3),
        10**20_000: range(10**9000),
        key: {n: {m: [n, m] for m in range(40)} for n in range(40)},
    }
    shown = show(pickled(value))
    assert len(shown.splitlines()) < 80
    for words in ("same object as cycle", "1,000,000 characters", "29,898 bits", "helpers.Sample"):
        assert words in shown


def test_kinds_of_array():
    value = {
        "rows": np.array([(1, 2.5)], [("id", "i4"), ("x", "f8")]),
        "masked": np.ma.masked_equal([1, 2], 2),
        "objects": np.array([{"a": 1}, None]),
        "dates": np.array(["2020-01-02"], "M8[D]"),
        "gaps": np.array([3], "m8[s]"),
        "empty": np.zeros((0, 3)),
        "matrix": np.eye(2).view(np.matrix),
    }
    shown = show(pickled(value))
    for words in ("x: float64 array (1,)  2.5", "1, --", "a: 1", "2020-01-02", "(0, 3)", "3 sec"):
        assert words in shown


def test_frames_and_sparse_matrices():
    import pandas as pd
    import scipy.sparse

    frame = pd.DataFrame({"city": ["Oslo", None], "n": pd.array([1, None], "Int64")})
    shown = show(pickled({"frame": frame, "graph": scipy.sparse.eye_array(9, format="csr")}))
    assert "DataFrame (2, 2)" in shown and "'Oslo'" in shown and "1, <NA>" in shown
    assert "(9, 9), 9 stored values" in show("a.pkl", "--plot", "a.png")


def test_text_stays_text_in_a_colour_terminal():
    path = pickled({"[/bold]\x1b]0;title\x07": ["[link=x]\x1b[2J:smile:"]}, "[red]\x1b[5m.pkl")
    shown = command("show", path, env={**os.environ, "FORCE_COLOR": "1", "TERM": "xterm"}).stdout
    assert "\x1b[1m" in shown and all(text in shown for text in ("[red]", "[/bold]", ":smile:"))
    assert not any(escape in shown for escape in ("\x1b]", "\x1b[2J", "\x1b[5m", "\x07"))


def test_a_narrow_terminal_keeps_shapes():
    tree = show(pickled({"images": noise(9, 16, 16, 3)}), columns=50).split("\n\n")[1]
    assert "(9, 16, 16, 3)" in tree and max(map(len, tree.splitlines())) <= 50


def large_file(name):
    rows = noise(2000, 10_000)
    records = [{"id": index, "data": row.tobytes()} for index, row in enumerate(rows)]
    match name:
        case "a.npy" | "a.npy.gz":
            blob = dumped(np.save, rows)
            write(Path(name), gzip.compress(blob, 0) if name.endswith(".gz") else blob)
        case "stream.pkl":
            write(Path(name), b"".join(map(pickle.dumps, records)))
        case "a.parquet":
            import pyarrow.parquet

            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), name, 100)
        case "a.tfrecord":
            fixdata.save(records, name)
        case _:
            fixdata.save({"rows": rows}, name)
    return rows


@pytest.mark.parametrize(
    ("name", "select"),
    [
        ("a.npy", "3"),
        ("a.npy.gz", "3"),
        ("a.npz", "rows/3"),
        ("a.safetensors", "rows/3"),
        ("a.tfrecord", "3"),
        ("stream.pkl", "3"),
    ],
)
def test_a_large_file_is_read_only_at_its_start(name, select):
    rows, places = large_file(name), []
    with progress.watched_by(lambda stage, position, size: places.append((position, size))):
        verdict = show(name).splitlines()[0]
        part = show(name, "--select", select)
    whole = os.path.getsize(name)
    shares = [position / whole for position, size in places if size == whole]
    assert shares and not [share for share in shares if 0.2 < share < 0.99]
    # An npy file has no checksum: its header and its size are all that there is to check.
    assert ("intact" if name == "a.npy" else "not checked") in verdict
    assert "id: 3" in part or ", ".join(map(str, rows[3, :5])) in part


def test_a_large_parquet_file_is_counted_from_its_footer():
    large_file("a.parquet")
    shown = show("a.parquet")
    assert "not checked" in shown and "2,000 records" in shown and "id: 4" in shown


def test_damage_in_a_large_file():
    large_file("a.tfrecord")
    blob = Path("a.tfrecord").read_bytes()
    late = show(write(Path("late.tfrecord"), blob[:-50]))
    assert "not checked" in late and "fixdata sniff late.tfrecord" in " ".join(late.split())
    early = show(write(Path("early.tfrecord"), blob[:500] + b"oops" + blob[504:]))
    assert "damaged" in early and "1,999 records" in early
    cut = show(write(Path("cut.npy"), dumped(np.save, noise(2000, 10_000))[:-15_000]))
    assert "cut short" in cut and "uint8 array (1998, 10000)" in cut


def test_a_large_fortran_array_is_shown_by_rows():
    np.save("a.npy", np.asfortranarray(np.arange(2_000_000).reshape(2000, 1000)))
    assert "1: int64 array (1000,)  1000, 1001, 1002" in show("a.npy", "--plot", "a.png")
    assert "1/2: 1002" in show("a.npy", "--select", "1/2")


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_images_keep_their_colours(order):
    images = np.zeros((4, 8, 8, 3), np.uint8)
    images[:2, ..., 0] = images[2:, ..., 2] = 255
    show(pickled(images.transpose(order)), "--plot", "a.png")
    for colour in ([1, 0, 0], [0, 0, 1]):
        assert (picture() == colour).all(axis=2).mean() > 0.2


@pytest.mark.parametrize(
    "value",
    [
        np.eye(5),
        np.random.default_rng(0).normal(size=999),
        [1, 2.5, float("nan"), float("inf"), 1e308],
        np.full((2, 4, 5), np.nan),
        {r"$\broken{$ 猫": np.arange(3)},
        steps(30),
    ],
    ids=["matrix", "histogram", "extremes", "only NaN", "not mathtext", "records"],
)
def test_pictures(value):
    assert "a.png" in show(pickled(value, r"$\frac$.pkl"), "--plot", "a.png")
    assert picture().std() > 0.01


def test_the_picture_is_an_output_like_any_other():
    path = pickled(np.eye(3), "input.png")
    assert "is an input" in show(path, "--plot", path, "--force", status=1)
    assert "would be" in show(path, "--plot", "a.png", "--dry-run")
    assert "numbers" in show(pickled(["text"]), "--plot", "a.png", status=1)
    assert sorted(os.listdir()) == ["a.pkl", "input.png"]
    old = write(Path("a.png"), b"old")
    assert "--force" in show(path, "--plot", old, status=1) and old.read_bytes() == b"old"
    assert json.loads(show(path, "--plot", old, "--force", "--json"))["output"] == "a.png"
    assert picture().std() > 0.01 and np.array_equal(fixdata.load(path), np.eye(3))


def test_only_the_picture_needs_matplotlib():
    code = "import sys; sys.modules['matplotlib'] = None; from fixdata.cli import main; main()"
    line = [sys.executable, "-c", code, "show", pickled([1, 2])]
    assert subprocess.run(line, capture_output=True).returncode == 0
    done = subprocess.run([*line, "--plot", "a.png"], capture_output=True, text=True)
    assert done.returncode == 1 and "pip install matplotlib" in done.stderr


def test_the_members_of_a_large_compressed_npz_stay_packed():
    rng = np.random.default_rng(0)
    arrays = {f"a{index}": np.r_[rng.random(11_000), np.zeros(130_000)] for index in range(110)}
    np.savez_compressed("a.npz", **arrays)
    tracemalloc.start()
    try:
        shown = CliRunner().invoke(commands, ["show", "a.npz"]).stdout
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "Only part of the file was read" in shown and peak < 60 << 20
