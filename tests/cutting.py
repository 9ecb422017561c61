"""Cuts a file in many places, and checks what each repair gives back."""

import io

from helpers import same

import fixdata
from fixdata.core.source import Memory
from fixdata.repair.result import RepairOptions
from fixdata.repair.table import can_repair, repair_file, write_repaired
from fixdata.sniff.examine import examine


def repaired(blob, **choices):
    """The bytes that a repair would write; None if there are none. No file, so that it is quick."""
    found = examine(Memory(blob))
    if not can_repair(found):
        return None
    if not found.is_damaged:
        return blob
    try:
        repaired = repair_file(found, RepairOptions(**choices))
    except fixdata.DamagedError:
        return None
    file = io.BytesIO()
    write_repaired(found, repaired, file)
    assert examine(Memory(file.getvalue())).state == "intact"
    return file.getvalue()


def sampled_cuts(size):
    """Every byte near the two ends. The items between are like those, so fewer cuts do there."""
    return [cut for cut in range(size) if cut < 100 or size - cut < 200 or cut % 13 == 0]


def counts_by_cut(blob, items, read, cuts=None, tail=lambda lost: b""):
    """How many items come back from each cut. They must be the first ones, and never fewer."""
    counts = []
    for cut in cuts or sampled_cuts(len(blob)):
        result = repaired(blob[:cut] + tail(len(blob) - cut))
        found = [] if result is None else list(read(result))
        assert same(found, list(items[: len(found)])), f"cut at {cut}: {found[-1:]}"
        assert len(found) >= max(counts[-1:], default=0), f"cut at {cut} gives fewer"
        counts.append(len(found))
    return counts
