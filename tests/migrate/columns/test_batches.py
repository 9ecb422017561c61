"""Records as columns give what the same records give one at a time."""

import copy

from helpers import same, steps
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import KINDS, RECORDS

from fixdata.migrate.columns import fields
from fixdata.migrate.columns.batches import Loose, Members, in_step, unpacked
from fixdata.migrate.columns.loss import Losses
from fixdata.migrate.columns.packing import packed
from fixdata.migrate.verify.compare import are_same_batches


def inferred(batches):
    losses = Losses("parquet", allowed=True)
    form = fields.infer(batches, losses)
    facts = ("seen", "is_utf8", "is_float32", "is_finite", "lowest", "highest", "path")
    each = [[getattr(field, fact) for fact in facts] for field in form.everywhere()]
    return form.to_json(), each, losses.warnings


@settings(max_examples=100)
@given(RECORDS, st.integers(0, 6))
def test_packing_changes_neither_the_values_nor_their_form(records, middle):
    batch = packed(records)
    middle = min(middle, len(batch))
    halves = [batch.part(0, middle), batch.part(middle, len(batch))]
    assert same(list(unpacked(halves)), records)
    assert inferred(halves) == inferred([Loose(records)])


@settings(max_examples=80)
@given(KINDS.flatmap(lambda kind: st.tuples(*[st.lists(kind, min_size=2, max_size=2)] * 2)))
def test_batches_are_the_same_only_if_their_values_are(pair):
    one, other = pair
    assert are_same_batches(packed(one), packed(copy.deepcopy(one)))
    assert same(one, other) or not are_same_batches(packed(one), packed(other))


def test_alike_records_are_packed_all_the_way_down():
    batch = packed(steps(5))
    assert isinstance(batch, Members)
    assert batch.columns["state"].array.shape == (5, 2, 2)
    assert batch.columns["frames"].items.array.shape == (10, 3)
    assert not any(isinstance(column, Loose) for column in batch.columns.values())


def test_batches_of_other_lengths_are_brought_in_step():
    def batches(*lengths):
        numbers = iter(range(99))
        return iter([Loose([next(numbers) for _ in range(length)]) for length in lengths])

    pairs = [(a.values(), b.values()) for a, b in in_step(batches(3, 0, 2), batches(1, 5))]
    assert pairs == [([0], [0]), ([1, 2], [1, 2]), ([3, 4], [3, 4]), ([], [5])]
