"""One pickle, cut anywhere."""

import bisect
import collections
import datetime
import decimal
import io
import itertools
import pickle
import types

import joblib
import numpy as np
import pytest
from cutting import counts_by_cut, repaired, sampled_cuts
from helpers import LEGACY, Sample, Transition, joblib_bytes, said, same, steps, unpickle, write

import fixdata

PROTOCOLS = range(6)
COUNT = 7
ITEMS = {
    "dicts": steps(COUNT),
    "ints": list(range(300, 300 + COUNT)),
    "floats": [index / 3 for index in range(1, COUNT + 1)],
    "words": [f"word{index}" for index in range(COUNT)],
    "bytes": [bytes([200 + index]) * 3 for index in range(COUNT)],
    "pairs": [(index + 1, index + 2) for index in range(COUNT)],
    "triples": [(f"id {index}", index / 3, np.full(2, index + 1)) for index in range(COUNT)],
    "some None": [None if index == 2 else (index, f"n {index}") for index in range(COUNT)],
    "long tuples": [(index, "a", 0.5, None, True) for index in range(COUNT)],
    "objects": [Sample(index) for index in range(COUNT)],
    "namespaces": [types.SimpleNamespace(a=index, b=["x", index]) for index in range(COUNT)],
    "named tuples": [Transition(np.full(2, index + 1), index, 0.5) for index in range(COUNT)],
    "arrays": [np.full((2, 2), index + 1, "u1") for index in range(COUNT)],
    "dates": [datetime.date(2020, 1, index + 1) for index in range(COUNT)],
    "decimals": [decimal.Decimal(index) / 4 for index in range(COUNT)],
    "scalars": [np.float32(index + 0.1) for index in range(COUNT)],
}
# What else than a list may hold the items, and how to get them out.
HOLDERS = {
    "deque": (lambda items: collections.deque(items, 99), list),
    "numbered": (lambda items: dict(enumerate(items)), lambda value: value.values()),
    "under a key": (lambda items: {"epoch": 3, "log": items}, lambda value: value.get("log", [])),
    "in an object": (
        lambda items: types.SimpleNamespace(epoch=3, log=items),
        lambda value: getattr(value, "log", []),
    ),
}


@pytest.mark.parametrize(
    ("kind", "protocol"),
    [
        *itertools.product(ITEMS, [0, 1, 2, 4]),
        # Protocols 3 and 5 differ from 2 and 4 only in how they write bytes and buffers.
        *itertools.product(["bytes", "arrays", "triples", "scalars", "dates"], [3, 5]),
    ],
)
def test_list_cut_anywhere(kind, protocol):
    items = ITEMS[kind]
    counts = counts_by_cut(pickle.dumps(items, protocol), items, pickle.loads)
    assert counts[-1] == COUNT and set(counts) >= set(range(4, COUNT))


# Each holder meets each kind once, and each of them meets each protocol.
@pytest.mark.parametrize(
    ("holder", "kind", "protocol"),
    [
        (holder, kind, [4, 2, 0][(row + column) % 3])
        for row, holder in enumerate(HOLDERS)
        for column, kind in enumerate(["dicts", "triples", "objects", "ints"])
    ],
)
def test_other_holders_cut_anywhere(holder, kind, protocol):
    hold, take = HOLDERS[holder]
    blob = pickle.dumps(hold(ITEMS[kind]), protocol)
    counts = counts_by_cut(blob, ITEMS[kind], lambda result: take(pickle.loads(result)))
    assert counts[-1] == COUNT and set(counts) >= set(range(4, COUNT))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_set(protocol):
    items = set(range(1000, 1020))
    blob = pickle.dumps(items, protocol)
    results = [repaired(blob[:cut]) for cut in range(len(blob))]
    found = [pickle.loads(result) for result in results if result]
    assert all(type(part) is set and part <= items for part in found) and found[-1] == items
    assert len({len(part) for part in found}) > 15


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("kind", [dict, collections.OrderedDict, collections.Counter])
def test_mapping_of_words(kind, protocol):
    value = kind({f"word {index}": index + 1 for index in range(12)})
    blob = pickle.dumps(value, protocol)

    def read(result):
        assert type(pickle.loads(result)) is kind
        return pickle.loads(result).items()

    assert counts_by_cut(blob, list(value.items()), read)[-1] == 12


def assert_grows_by_one_key(kept, whole):
    """Later cuts gain the keys one at a time and in order, and the last cut gives them all."""
    stages = [keys for keys, _ in itertools.groupby(map(list, kept))]
    assert stages == [list(whole)[:count] for count in range(len(whole) + 1)]
    assert same(kept[-1], whole)


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_settings_keep_only_values_that_were_written(protocol):
    value = {
        "name": "run", "shape": (3, 4), "errors": [], "dtype": np.float32, "rate": 0.5,
        "mean": np.ones(()), "when": datetime.date(2020, 1, 2), "note": None, "size": (1, 2, 3),
    }  # fmt: skip
    blob = pickle.dumps(value, protocol)
    kept = [pickle.loads(repaired(blob[:cut]) or b"}.") for cut in range(len(blob))]
    for cut, settings in enumerate(kept):
        for key, found in settings.items():
            expected = value[key][: len(found)] if isinstance(found, tuple) else value[key]
            assert same(found, expected), (cut, key)
    assert_grows_by_one_key(kept, value)


@pytest.mark.parametrize("protocol", [0, 1, 2, 4])
@pytest.mark.parametrize("dumps", [pickle.dumps, pickle._dumps], ids=["C", "Python"])
def test_around_the_end_of_a_batch(dumps, protocol):
    items = [(index, f"n{index}") for index in range(1001)]
    blob = dumps(items, protocol)
    counts = counts_by_cut(blob, items, pickle.loads, range(len(blob) - 60, len(blob)))
    assert set(counts) >= {999, 1000, 1001}


def test_every_finished_item_comes_back_across_frames():
    items = steps(2500)
    blob = pickle.dumps(items, 4)
    for index in (999, 1000, 1001, 2499):
        cut = blob.index(b"step %d" % index)
        assert same(pickle.loads(repaired(blob[:cut])), items[:index])
        assert same(pickle._loads(repaired(blob[:cut])), items[:index])


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("size", [30, 1000])
def test_tuple_of_lists(protocol, size, tmp_path):
    images = [np.full((2, 1 + index % 3), 7, "u1") for index in range(size)]
    names = [f"{index}.png" for index in range(size)]
    value = images, names, [f"test {index}" for index in range(20)], names[:20]
    blob = pickle.dumps(value, protocol)
    report = fixdata.salvage(write(tmp_path / "cache.pkl", blob[: blob.index(b"test 12") + 2]))
    assert same(unpickle(report.output), (images, names, value[2][:12]))
    assert report.partial == ["/", "2"] and "tuple that now has 3 members" in said(report)


@pytest.mark.parametrize("protocol", range(5))
@pytest.mark.parametrize("order", "CF")
def test_array_keeps_whole_rows(protocol, order):
    table = np.asarray(np.random.default_rng(0).random((6, 4)), order=order)
    turn = np.transpose if order == "F" else np.asarray
    counts = counts_by_cut(
        pickle.dumps(table, protocol), list(turn(table)), lambda result: turn(pickle.loads(result))
    )
    assert set(counts) == set(range(len(turn(table)) + 1))


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_array_of_objects_keeps_whole_rows(protocol):
    table = np.array([[f"text {row}", row + 1] for row in range(8)], object)
    counts = counts_by_cut(pickle.dumps(table, protocol), list(table), pickle.loads)
    assert set(counts) >= set(range(2, 9))


def test_protocol_5_array_says_where_its_bytes_are(tmp_path):
    table = np.arange(1, 20_000, dtype="f8") / 7
    blob = pickle.dumps(table, 5)
    with pytest.raises(
        fixdata.DamagedError, match=f"start at byte {blob.index(table[:4].tobytes())}"
    ):
        fixdata.salvage(write(tmp_path / "a.pkl", blob[:100_000]))


@pytest.mark.parametrize("outer", PROTOCOLS)
@pytest.mark.parametrize("inner", [0, 2, 4])
def test_pickle_inside_bytes(outer, inner):
    items = ITEMS["long tuples"]
    blob = pickle.dumps(pickle.dumps(collections.deque(items, 99), inner), outer)

    def read(result):
        found = pickle.loads(pickle.loads(result))
        assert found.maxlen == 99
        return found

    assert set(counts_by_cut(blob, items, read)) >= set(range(2, COUNT + 1))


@pytest.mark.parametrize("protocol", [0, 2, 4])
@pytest.mark.parametrize("kind", ["dicts", "floats", "arrays"])
def test_tail_of_zeros(kind, protocol):
    blob = pickle.dumps(ITEMS[kind], protocol)
    counts = counts_by_cut(
        blob, ITEMS[kind], pickle.loads, sampled_cuts(len(blob))[20:], tail=bytes
    )
    assert counts[-1] == COUNT


@pytest.mark.parametrize(("kind", "given_up"), [("dicts", 1), ("floats", 4)])
def test_noise_after_the_cut_is_not_taken_for_items(kind, given_up):
    """The last few items before the noise may be given up, since the noise may begin in them."""
    items = steps(20) if kind == "dicts" else [index / 7 for index in range(200)]
    blob, rng = pickle.dumps(items, 2), np.random.default_rng(0)
    # A shorter list is the same bytes, and then APPENDS and STOP.
    ends = [len(pickle.dumps(items[: index + 1], 2)) - 2 for index in range(len(items))]
    for cut in range(200, len(blob) - 30, 7):
        found = pickle.loads(repaired(blob[:cut] + rng.bytes(3000)) or b"].")
        assert same(found, items[: len(found)]), cut
        assert len(found) >= bisect.bisect_right(ends, cut) - given_up, cut


@pytest.mark.parametrize(
    ("kind", "protocol"), [("dicts", 4), *itertools.product(["arrays", "triples"], [1, 2, 4])]
)
def test_joblib_cut_anywhere(kind, protocol):
    items = ITEMS[kind][:5]
    blob = joblib_bytes(items, protocol=protocol)
    counts = counts_by_cut(blob, items, lambda result: joblib.load(io.BytesIO(result)))
    assert set(counts) >= {2, 3, 4, 5}


@pytest.mark.parametrize("dtype", ["f8", object])
def test_joblib_array_keeps_whole_rows(dtype):
    table = np.random.default_rng(0).random((6, 3)).astype(dtype)
    counts = counts_by_cut(
        joblib_bytes({"table": table, "n": 1}),
        list(table),
        lambda result: joblib.load(io.BytesIO(result)).get("table", []),
    )
    assert set(counts) >= set(range(2, 7))


@pytest.mark.parametrize("codec", ["zlib", "gzip", "bz2", "xz", "lzma", "lz4"])
def test_compressed_joblib_cut_anywhere(codec):
    items = ITEMS["dicts"][:4]
    blob = joblib_bytes(items, compress=(codec, 3))
    assert counts_by_cut(blob, items, lambda result: joblib.load(io.BytesIO(result)))[-1] == 4


def test_python2_pickle():
    blob = (LEGACY / "batch_p2.pkl").read_bytes()
    found = pickle.loads(repaired(blob[: blob.index(b"img_12")]), encoding="latin1")
    assert found["filenames"] == [f"img_{index}.png" for index in range(12)]


def test_class_need_not_be_importable(tmp_path):
    blob = pickle.dumps(ITEMS["objects"], 2).replace(b"helpers", b"missing")
    report = fixdata.salvage(write(tmp_path / "a.pkl", blob[: blob.index(b"sample 5")]))
    assert [item.state["name"] for item in fixdata.load(report.output)][-1] == "sample 4"


def test_keep_partial_and_the_report(tmp_path):
    items = steps(30)
    blob = pickle.dumps({"epoch": 3, "log": items}, 4)
    path = write(tmp_path / "log.pkl", blob[: blob.index(b"step 20") + 30])
    report = fixdata.salvage(path)
    assert (report.output, report.kept) == (str(tmp_path / "log.repaired.pkl"), 20)
    assert report.partial == ["/", "log"] and "no checksum" in said(report)
    (gap,) = report.damage
    assert blob.index(b"step 19") < gap.start < blob.index(b"step 20") < gap.end == report.size
    more = fixdata.salvage(path, tmp_path / "more.pkl", keep_partial=True)
    assert unpickle(more.output)["log"][20] == {"id": "step 20"} and "log/20" in more.partial


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_tuples_as_keys(protocol):
    table = {(index, index + 1): [0.1 * index, 0.2] for index in range(12)}
    blob = pickle.dumps(table, protocol)
    kept = [pickle.loads(repaired(blob[:cut]) or b"}.") for cut in range(len(blob))]
    for cut, found in enumerate(kept):
        assert all(table[key][: len(value)] == value for key, value in found.items()), cut
    assert_grows_by_one_key(kept, table)


def test_arrays_of_one_shape_are_records():
    vectors = {f"word {index}": np.full(300, index + 0.1) for index in range(5)}
    blob = pickle.dumps(vectors, 4)
    assert list(pickle.loads(repaired(blob[: blob.index(b"word 3") + 1000]))) == list(vectors)[:3]


def test_joblib_torn_and_written_again():
    blob = joblib_bytes([*steps(9), np.array([None, 1])])
    assert repaired(blob[:900] + blob) == blob


def test_output_named_as_another_format_is_pointed_out(tmp_path):
    path = write(tmp_path / "a.pkl", pickle.dumps(steps(3))[:-9])
    assert "`to` converts" in said(fixdata.salvage(path, "a.npz"))


@pytest.mark.parametrize("protocol", [0, 2, 4])
@pytest.mark.parametrize("kind", [tuple, list])
def test_records_under_names(kind, protocol):
    items = [kind([np.full(2, index + 0.1), index, "label"]) for index in range(5)]
    blob = pickle.dumps({f"key {index}": item for index, item in enumerate(items)}, protocol)
    cuts = range(blob.index(b"key 1") + 6, len(blob))
    assert counts_by_cut(blob, items, lambda result: pickle.loads(result).values(), cuts)[-1] >= 4


def test_empty_dict_before_the_cut_value_gets_a_warning(tmp_path):
    blob = pickle.dumps({"epoch": 1, "notes": {}, "log": steps(20)})
    assert "may have been an empty dict" in said(fixdata.salvage(write(tmp_path / "a", blob[:-90])))


def test_second_of_two_nested_pickles_is_not_mistaken_for_the_first():
    first, second = (pickle.dumps([f"{name} {at}" for at in range(20)]) for name in "ab")
    blob = pickle.dumps((first, second))
    kept, torn = pickle.loads(repaired(blob[: blob.index(b"b 15")]))
    assert kept == first and pickle.loads(torn) == pickle.loads(second)[:15]
