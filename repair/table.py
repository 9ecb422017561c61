"""Chooses the repair for a Finding, and writes it in the input's own wrapping."""

from dataclasses import replace
from importlib import import_module
from typing import IO

from fixdata.core import zf
from fixdata.core.compression import pack
from fixdata.core.errors import DamagedError
from fixdata.core.source import Source
from fixdata.repair.result import Repaired, RepairOptions
from fixdata.sniff.examine import examine
from fixdata.sniff.finding import Finding

# The module that repairs each format, with `repair(layout, options) -> Repaired`.
REPAIRS = {
    "npy": "fixdata.repair.npy",
    "npz": "fixdata.repair.npz",
    "pickle": "fixdata.repair.pickles.stream",
    "joblib": "fixdata.repair.pickles.stream",
    "tfrecord": "fixdata.repair.runs",
    "torch": "fixdata.repair.torch_file",
}


def can_repair(found: Finding) -> bool:
    return found.layout.format in REPAIRS and not found.layout.explanation


def repair_file(found: Finding, options: RepairOptions) -> Repaired:
    layout = found.layout
    is_doubtful = found.unpacking_fault and not layout.has_checksums
    if is_doubtful and not layout.gaps and not options.keep_partial:
        raise DamagedError(
            f"Some values may be wrong, and nothing shows which: {found.unpacking_fault}. "
            "--keep-partial writes them all, for you to check."
        )
    repaired: Repaired = import_module(REPAIRS[layout.format]).repair(layout, options)
    # The format's repair knows nothing of damage to the wrapping, whose gaps have no length.
    own = {(gap.start, gap.end) for gap in layout.gaps}
    around = [gap for gap in found.gaps if gap.start == gap.end and (gap.start, gap.end) not in own]
    if repaired.damage and found.state == "truncated":
        repaired.damage[-1] = replace(repaired.damage[-1], reason=found.gaps[-1].reason)
        around = []
    repaired.damage = sorted([*repaired.damage, *around], key=lambda gap: gap.start)
    if is_doubtful:
        repaired.warnings.append(
            f"Check the values, the last ones most of all: {found.unpacking_fault}, and bytes "
            "before the break may have unpacked wrongly."
        )
    return repaired


def checked_repair(written: Source) -> Finding:
    found = examine(written)
    if found.state != "intact":
        raise DamagedError("What is complete in the file does not make a valid file.")
    return found


def partial_bytes(found: Finding, repaired: Repaired, options: RepairOptions, at_least: int) -> int:
    """How much more --keep-partial would keep; 0 where that is plainly below `at_least`."""
    lost = sum(gap.end - gap.start for gap in repaired.damage[-1:])
    if options.keep_partial or lost < at_least or not repaired.may_keep_more:
        return 0
    try:
        with_partial = repair_file(found, replace(options, keep_partial=True))
    except DamagedError:
        return 0
    return with_partial.source.size - repaired.source.size


def write_repaired(found: Finding, repaired: Repaired, file: IO[bytes]) -> None:
    chunks = repaired.source.chunks()
    for codec in reversed(found.codecs):
        chunks = pack(chunks, codec)
    if found.is_zf and len(found.codecs) == 1:
        file.write(zf.header(repaired.source.size))
    file.writelines(chunks)
