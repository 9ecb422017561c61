"""The ways that only large inputs take: mapped arrays, a memo on disk, and digests."""

import collections
import os
import pickle
import random
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from helpers import Sample, reports, same, steps, unpickle, write

import fixdata
from fixdata.core.filesystem import open_source
from fixdata.core.source import Memory
from fixdata.formats.pickles.inline import new_context
from fixdata.formats.pickles.walk import Memo, Walk
from fixdata.migrate.readers import pickles as pickle_reader
from fixdata.migrate.rebuild.numpy import mapped
from fixdata.migrate.verify.fingerprint import fingerprint
from fixdata.migrate.writers import arrays, pickles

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


@pytest.mark.parametrize("protocol", [2, 4])
def test_a_memo_on_disk_knows_what_one_in_memory_knows(protocol):
    items = [[str(number)] for number in range(6000)]
    blob = pickle.dumps([items, random.Random(0).sample(items, 3000)], protocol)

    def walked(memo):
        walk = Walk(new_context(Memory(blob)), memo, 0, len(blob)).run()
        assert walk.fault is None and memo.size > 12_000
        memo.forget_from(11_000)
        return [memo.span(slot) for slot in range(12_010)]

    assert walked(Memo(1024)) == walked(Memo())


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("is_shared", [False, True])
def test_runs_of_small_arrays_decode_as_the_stock_loader_has_them(protocol, is_shared, tmp_path):
    rng = random.Random(0)
    shapes = [(3,), (2, 2), (1, 2, 3), (300,), (), (0,), (2, 1, 1, 2), *((n,) for n in range(9))]
    dtypes = ["f4", "i8", "?", "U2", "M8[s]", "O"]
    value = [
        np.full(rng.choice(shapes), n % 2).astype(rng.choice(dtypes), order=rng.choice("CCF"))
        for n in range(3000)
    ]
    value += [np.float32(1.5), np.int8(3), *(value[::7] if is_shared else ())]
    path = write(tmp_path / "a.pkl", pickle.dumps(value, protocol))
    loaded = fixdata.load(path)
    assert same(loaded, unpickle(path))
    assert all(array.flags.writeable for array in loaded[:3000])
    assert (loaded[3003] is loaded[7]) if is_shared else len(loaded) == 3002
    fixdata.convert(path, "b.pkl", protocol=protocol)
    again = unpickle("b.pkl")
    assert same(again, unpickle(path)) and (not is_shared or again[3003] is again[7])


def test_digests_tell_near_values_apart():
    kind = fixdata.Global("lab", "Sample")
    values = [
        *(1, 1.0, True, np.int64(1), np.int32(1), "1", b"1", [1], (1,), {1}, 0.0, -0.0),
        *(np.zeros(4, "u1"), np.zeros((2, 2), "u1"), np.zeros(4, "i1"), np.ones(4, "u1")),
        *(
            np.zeros((2, 2), "u1").view(np.recarray),
            np.ma.zeros(4, "u1", fill_value=1),
            np.zeros(4, "O"),
        ),
        *(collections.deque([1]), collections.deque([1], 2), {"a": 1}, collections.Counter(a=1)),
        *(kind, fixdata.Placeholder(kind), fixdata.Placeholder(kind, state={"a": 1})),
        *(pd.DataFrame({"a": [1]}), pd.DataFrame({"a": [1]}, [5]), pd.DataFrame({"b": [1]})),
    ]
    digests = [fingerprint(value, 10**6) for value in values]
    assert None not in digests and len(set(digests)) == len(values)
    assert [fingerprint(pickle.loads(pickle.dumps(value)), 10**6) for value in values] == digests


def test_cycles_and_multiplying_references_have_no_digest():
    cycle, doubled = [], [0]
    cycle.append(cycle)
    for _ in range(60):
        doubled = [doubled, doubled]
    assert fingerprint(cycle, 10**6) is None
    assert fingerprint(doubled, 10**6) is None


@pytest.mark.parametrize("target", ["pkl", "joblib", "npz"])
def test_a_large_pickle_is_verified_by_digest_or_else_in_full(target, tmp_path, monkeypatch):
    monkeypatch.setattr(pickle_reader, "_LARGE_PICKLE", 1)
    for value in (steps(30), [Sample(1), Sample(2)], {"seen": set(range(0, 9000, 64)) - {64}}):
        source = write(tmp_path / "a.pkl", pickle.dumps(value))
        assert fixdata.convert(source, f"b.{target}", force=True).kept == len(value)
        fixdata.convert(f"b.{target}", "c.pkl", force=True)
        assert same(unpickle("c.pkl"), value)


def test_a_wrong_value_in_a_large_pickle_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(pickle_reader, "_LARGE_PICKLE", 1)
    wrong = steps(30)
    wrong[12]["state"][0, 0] = 5
    monkeypatch.setattr(pickles.Pickle, "write", lambda self, file, _: pickle.dump(wrong, file))
    with pytest.raises(fixdata.LossError, match="at 12/state does not come back"):
        fixdata.convert(write(tmp_path / "a.pkl", pickle.dumps(steps(30))), "b.pkl")


def all_that_is_known(blob, limit, learns):
    walk = Walk(new_context(Memory(blob)), Memo(), 0, limit, learns=learns).run()
    traits = ("kind", "start", "end", "count", "name", "height", "built", "is_reference", "slot")
    return (
        (walk.position, walk.trusted_end, walk.last_reference, walk.fault and walk.fault.reason),
        [[getattr(entry, trait) for trait in traits] for entry in (*walk.stack, *walk.items)],
        [walk.memo.span(slot) for slot in range(walk.memo.size)],
        [(name.name, name.calls, name.gets_state) for name in walk.context.names],
    ), walk.steps


def test_passing_like_arrays_in_one_step_changes_nothing_that_the_walk_finds():
    rng = random.Random(0)
    records = steps(12)
    blob = pickle.dumps([records, [Sample(1), Sample(2)], records[5]["state"]], 4)
    framed = pickle.dumps(steps(600), 4)
    whole = [all_that_is_known(framed, len(framed), learns) for learns in (True, False)]
    assert whole[0][0] == whole[1][0] and whole[0][1] < whole[1][1] / 2
    for limit in range(len(blob)):
        changed = bytearray(blob)
        changed[limit] = rng.choice(b"\0\x01hq\x94\x85Rb0}" + rng.randbytes(3))
        for data, end in ((blob, limit), (bytes(changed), len(blob))):
            assert all_that_is_known(data, end, True)[0] == all_that_is_known(data, end, False)[0]


@pytest.mark.usefixtures("small_pieces")
def test_rows_of_mapped_text_that_begins_empty():
    array = np.array(["", "ab"] * 1500, "U20")
    np.save("a.npy", array)
    fixdata.convert("a.npy", "a.parquet")
    assert same(fixdata.load("a.parquet"), array)


@pytest.mark.parametrize("is_stacked", [False, True])
def test_padding_between_fields_is_not_taken_from_memory(is_stacked):
    array = np.zeros(3000, np.dtype([("a", "u1"), ("b", "f8")], align=True))
    for size in (array.nbytes, 2 * array.nbytes):
        np.full(size, 255, "u1")  # for the next allocation to find
    fixdata.save([array, array] if is_stacked else array, "a.safetensors")
    assert not safetensors.numpy.load_file("a.safetensors")["arr_0"].any()


def test_a_raised_depth_limit_does_not_overflow_the_stack_of_c_code(tmp_path):
    cycle = collections.OrderedDict()
    cycle["a"] = cycle
    write(tmp_path / "old" / "cycle.pkl", pickle.dumps([bytes(range(256)) * 70_000, cycle]))
    write(tmp_path / "old" / "deep.pkl", b"\x80\x04" + b"]" * 60_000 + b"a" * 59_999 + b".")
    rows = reports("migrate", "old", "-o", "new", "--to", "pickle", "--max-depth", 100_000)
    assert [row["kept"] for row in rows] == [2, 1]
