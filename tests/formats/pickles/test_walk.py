"""The walk over a pickle's opcodes: its shortcuts change nothing that it finds."""

import pickle
import pickletools
import random

import pytest
from helpers import Sample, steps

from fixdata.core.source import Memory
from fixdata.formats.pickles.inline import new_context
from fixdata.formats.pickles.opcodes import OPCODES
from fixdata.formats.pickles.walk import Memo, Walk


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


def all_that_is_known(blob, limit, learns):
    walk = Walk(new_context(Memory(blob)), Memo(), 0, limit, learns=learns).run()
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
    whole = [all_that_is_known(framed, len(framed), learns) for learns in (True, False)]
    assert whole[0][0] == whole[1][0] and whole[0][1] < whole[1][1] / 2
    for limit in range(len(blob)):
        changed = bytearray(blob)
        changed[limit] = rng.choice(b"\0\x01hq\x94\x85Rb0}" + rng.randbytes(3))
        for data, end in ((blob, limit), (bytes(changed), len(blob))):
            assert all_that_is_known(data, end, True)[0] == all_that_is_known(data, end, False)[0]


def test_opcode_table_agrees_with_pickletools():
    ours = {(opcode.name, opcode.code, opcode.protocol) for opcode in OPCODES}
    assert ours == {(op.name, op.code.encode("latin1"), op.proto) for op in pickletools.opcodes}
