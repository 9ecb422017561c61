"""The walk over a pickle's opcodes: its shortcuts change nothing that it finds."""

import pickle
import pickletools
import random

import numpy as np
import pytest
from helpers import Sample, same, steps

import fixdata
from fixdata.core.source import Memory
from fixdata.formats.pickles.inline import new_context
from fixdata.formats.pickles.memo import Memo
from fixdata.formats.pickles.opcodes import OPCODES
from fixdata.formats.pickles.walk import Walk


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


def all_that_is_known(blob, limit, whole_arrays):
    walk = Walk(new_context(Memory(blob)), Memo(), 0, limit, whole_arrays=whole_arrays).run()
    traits = (
        "kind",
        "start",
        "end",
        "count",
        "name",
        "tuple_depth",
        "built",
        "is_reference",
        "slot",
    )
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
    whole = [all_that_is_known(framed, len(framed), whole_arrays) for whole_arrays in (True, False)]
    assert whole[0][0] == whole[1][0] and whole[0][1] < whole[1][1] / 2
    for limit in range(len(blob)):
        changed = bytearray(blob)
        changed[limit] = rng.choice(b"\0\x01hq\x94\x85Rb0}" + rng.randbytes(3))
        for data, end in ((blob, limit), (bytes(changed), len(blob))):
            assert all_that_is_known(data, end, True)[0] == all_that_is_known(data, end, False)[0]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(), (2,), (300,), (2, 3), (2, 1, 3), (2, 1, 3, 2)])
def test_arrays_of_any_shape_are_taken_in_one_step_and_fill_their_memo_slots(
    shape, order, tmp_path
):
    rng = np.random.default_rng(0)
    arrays = [np.array(rng.random(shape), order=order) for _ in range(20)]
    value = [*arrays, "after the arrays", *arrays[::-3], "after the arrays"]
    blob = pickle.dumps(value, 4)
    quick, slow = (all_that_is_known(blob, len(blob), whole) for whole in (True, False))
    assert quick[0] == slow[0] and quick[1] < slow[1] / 2
    (tmp_path / "arrays.pkl").write_bytes(blob)
    assert same(fixdata.load(tmp_path / "arrays.pkl"), value)


def test_the_build_found_the_pxd_files():
    """Without them Cython makes ordinary classes, which work but are many times as slow."""
    assert not hasattr(Memo(), "__dict__")


def test_opcode_table_agrees_with_pickletools():
    ours = {(opcode.name, opcode.code, opcode.protocol) for opcode in OPCODES}
    assert ours == {(op.name, op.code.encode("latin1"), op.proto) for op in pickletools.opcodes}
