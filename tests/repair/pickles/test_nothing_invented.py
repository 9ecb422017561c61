"""A repair holds only items of the original, or warns about the very place."""

import collections
import pickle
import types

import numpy as np
import pytest
from helpers import same
from hypothesis import example, given, settings
from hypothesis import strategies as st
from prefixes import check_cut, repair_of

ATOMS = st.none() | st.integers(0, 300) | st.sampled_from([0.5, True, "a", "b", "two words", b"x"])
KEYS = st.sampled_from(["a", "b", "c d", 1, 2, (1, 2), ("a", (3,))])
VALUES = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.lists(inner, max_size=5),
        st.lists(inner, max_size=5).map(tuple),
        st.dictionaries(KEYS, inner, max_size=4),
        st.sets(KEYS, max_size=3),
    ),
    max_leaves=8,
)
# Each is a function that makes the record with a given number.
SHAPES = st.recursive(
    st.sampled_from([lambda n: n, lambda n: n + 0.5, lambda n: f"text {n}"]),
    lambda inner: st.builds(
        lambda hold, fields: lambda n: hold([field(n) for field in fields]),
        st.sampled_from([tuple, list, lambda fields: dict(zip("abcd", fields, strict=False))]),
        st.lists(inner, min_size=1, max_size=4),
    ),
    max_leaves=5,
)


@settings(max_examples=20)
@given(VALUES, st.booleans())
@example({"train": ([1, 2, 3, 4], [5, 6])}, False)
@example([1, 2, 3, 4, (5, 6)], False)
@example([[], (1, 2, 3, 4, 5)], False)
def test_any_value_at_every_protocol_and_cut(value, keep_partial):
    for protocol in range(6):
        blob = pickle.dumps(value, protocol)
        for cut in range(len(blob)):
            check_cut(value, blob[:cut], keep_partial=keep_partial)


def check_last_record(records, protocol, hold=list):
    """Every cut in the last record gives the records before it: no fewer, and nothing else."""
    blob = pickle.dumps(hold(records), protocol)
    for cut in range(len(pickle.dumps(hold(records[:-1]), protocol)), len(blob)):
        kept, repaired = repair_of(blob[:cut])
        assert same(kept, hold(records[:-1])) or same(kept, hold(records)), (cut, kept)
        assert not any("last items" in warning for warning in repaired.warnings), cut


def numbered(records):
    return {f"key {index}": record for index, record in enumerate(records)}


@settings(max_examples=15)
@given(SHAPES, st.sampled_from([list, numbered]))
def test_like_records_need_no_warning(shape, hold):
    for protocol in range(6):
        check_last_record([shape(number) for number in range(10)], protocol, hold)


@pytest.mark.parametrize("protocol", [1, 2, 4])
@pytest.mark.parametrize(
    "shape",
    [
        lambda n: {"pos": (n, n + 0.5)},
        lambda n: (f"t{n}", {"entities": [(0, n, "PER")] * (1 + n % 2)}),
        lambda n: types.SimpleNamespace(pos=(n, (n + 1, n + 2))),
        lambda n: collections.OrderedDict(pos=(n, n + 1, n + 2)),
        lambda n: {"pair": (np.full(1, n), np.full(1, n + 0.5))},
    ],
)
def test_the_pieces_of_an_unfinished_record_are_not_items(shape, protocol):
    check_last_record([shape(number) for number in range(10)], protocol)


def test_a_lone_tuple_of_arrays_keeps_its_place():
    features, labels = np.arange(60.0).reshape(20, 3) + 0.1, np.arange(20) + 0.1
    blob = pickle.dumps({"train": (features, labels)}, 4)
    kept, _ = repair_of(blob[:-40])
    assert same(kept, {"train": (features, labels[:16])})
    kept, repaired = repair_of(blob[:500])
    assert same(kept["train"], features[: len(kept["train"])])
    assert '"train" was part of a tuple' in repaired.warnings[-1]


def test_long_keys_that_begin_alike_are_not_repeats():
    table = {(*[0] * 70, number): number for number in range(20)}
    assert repair_of(pickle.dumps(table, 4)[:-20])[0] == dict(list(table.items())[:19])


def test_an_empty_list_among_mixed_items_is_an_item():
    row = ["run1", [], 0.1, 32, "adam", "x" * 5000]
    kept, repaired = repair_of(pickle.dumps(row, 4)[:-500])
    assert kept == row[:5] and "Check the last items" in repaired.warnings[0]


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize("size", [1, 3])
def test_the_attributes_of_an_ordered_dict_make_no_tuple(size, protocol):
    model = collections.OrderedDict((f"w{number}", number) for number in range(size))
    model._metadata = {f"layer {number}": {"version": 1} for number in range(4)}
    blob = pickle.dumps({"epoch": 1, "model": model}, protocol)
    for cut in range(blob.index(b"_metadata"), len(blob)):
        assert repair_of(blob[:cut])[0] == {"epoch": 1, "model": model}, cut


def test_a_dict_in_a_tuple_with_an_ordered_dict_stays_a_member():
    model, log = collections.OrderedDict(a=1, b=2), list(range(100))
    kept, _ = repair_of(pickle.dumps((model, {"log": log}), 4)[:-45])
    assert kept == (model, {"log": log[:80]})
