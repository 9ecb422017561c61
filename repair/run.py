"""Chooses the repair for a Finding, and writes it in the input's own wrapping."""

from __future__ import annotations

from dataclasses import replace
from typing import IO

from fixdata.core import zf
from fixdata.core.compression import pack
from fixdata.core.errors import DamagedError
from fixdata.formats import npy, npz
from fixdata.formats.pickles.stream import Pickles
from fixdata.formats.tfrecord.stream import Records
from fixdata.formats.torch import Checkpoint
from fixdata.repair.npz import repair_npz
from fixdata.repair.result import Repaired, RepairOptions, nothing_to_keep
from fixdata.repair.streams import repair_arrays, repair_pickles, repair_records
from fixdata.repair.torch import repair_checkpoint
from fixdata.sniff.finding import Finding

_CHECKSUMMED = ("tfrecord", "npz")


def repair_file(found: Finding, choices: RepairOptions) -> Repaired:
    layout = found.layout
    if layout is None:
        raise nothing_to_keep(f"this is {found.summary}")
    is_doubtful = found.unverified and not has_checksums(found)
    if is_doubtful and not layout.gaps and not choices.keep_partial:
        raise DamagedError(
            f"Some values may be wrong, and nothing shows which: {found.unverified}. "
            "--keep-partial writes them all, for you to check."
        )
    repaired = _by_layout(found, choices)
    own = {(gap.start, gap.end) for gap in layout.gaps}
    around = [gap for gap in found.gaps if gap.start == gap.end and (gap.start, gap.end) not in own]
    if repaired.damage and found.state == "truncated":
        repaired.damage[-1] = replace(repaired.damage[-1], reason=found.gaps[-1].reason)
        around = []
    repaired.damage = sorted([*repaired.damage, *around], key=lambda gap: gap.start)
    if is_doubtful:
        repaired.warnings.append(
            f"Check the values, the last ones most of all: {found.unverified}, and bytes before "
            "the break may have unpacked wrongly."
        )
    return repaired


def has_checksums(found: Finding) -> bool:
    is_zip = isinstance(found.layout, Checkpoint) and found.layout.archive is not None
    return is_zip or found.format in _CHECKSUMMED


def _by_layout(found: Finding, choices: RepairOptions) -> Repaired:
    match found.layout:
        case Pickles():
            return repair_pickles(found.layout, choices, found.inner)
        case Records():
            return repair_records(found.layout, choices)
        case npy.Arrays():
            return repair_arrays(found.layout, choices)
        case npz.Members():
            return repair_npz(found.layout, choices)
        case Checkpoint():
            return repair_checkpoint(found.layout, choices)
    raise nothing_to_keep()


def partial_bytes(found: Finding, repaired: Repaired, choices: RepairOptions, at_least: int) -> int:
    """How much more --keep-partial would keep; 0 where that is plainly below `at_least`."""
    lost = sum(gap.end - gap.start for gap in repaired.damage[-1:])
    if choices.keep_partial or lost < at_least or not isinstance(found.layout, Pickles):
        return 0
    try:
        return (
            repair_pickles(
                found.layout, replace(choices, keep_partial=True), found.inner
            ).source.size
            - repaired.source.size
        )
    except DamagedError:
        return 0


def write_repaired(found: Finding, repaired: Repaired, file: IO[bytes]) -> None:
    chunks = repaired.source.chunks()
    for codec in reversed(found.codecs):
        chunks = pack(chunks, codec)
    if found.is_zf and len(found.codecs) == 1:
        file.write(zf.header(repaired.source.size))
    file.writelines(chunks)
