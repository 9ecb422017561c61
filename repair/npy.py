"""Repairs an npy file: whole arrays are copied, and a flawed one gets a header that fits it."""

from bisect import bisect_left
from dataclasses import replace

from fixdata.core.report import Gap
from fixdata.core.source import Joined, Source
from fixdata.core.words import child_path, counted
from fixdata.formats import npy
from fixdata.formats.npy_header import header_bytes
from fixdata.formats.pickles import stream
from fixdata.formats.pickles.view import View
from fixdata.repair.pickles.closing import Closer
from fixdata.repair.pickles.ending import closed_pickle
from fixdata.repair.result import WHOLE_VALUE, Repaired, RepairOptions, nothing_to_keep
from fixdata.repair.runs import copy_runs


def repair(arrays: npy.Arrays, options: RepairOptions, path: str = "") -> Repaired:
    """`path` is the array's key, if the file is a member of an npz."""
    repaired, runs = copy_runs(arrays, options, "array")
    source, damage = arrays.source, repaired.damage
    parts = {run.start: source.slice(run.start, run.end) for run in runs}
    for flawed in arrays.flawed:
        if options.stop_at_damage and flawed.header.start > arrays.gaps[0].start:
            break
        index = bisect_left(arrays.starts, flawed.header.start) + len(parts) - len(runs)
        is_alone = len(arrays.flawed) == 1 and not arrays.count
        place = path if is_alone else child_path(path, index)
        one = (
            _with_whole_objects(flawed, options, place)
            if flawed.objects
            else _with_whole_rows(source, flawed, place)
        )
        if one is None:
            continue
        parts[flawed.header.start] = one.source
        repaired.add_losses(one)
        repaired.kept, repaired.noun = (
            (one.kept, one.noun) if is_alone else (repaired.kept + 1, "array")
        )
        if one.damage:
            start = flawed.header.data_start + one.damage[0].start
            damage[-1] = replace(damage[-1], start=start)
    if not parts:
        raise nothing_to_keep("no array has a whole row")
    repaired.source = Joined(parts[start] for start in sorted(parts))
    return repaired


def _with_whole_rows(source: Source, flawed: npy.Flawed, path: str) -> Repaired:
    header, old = flawed.header, flawed.header.layout
    new = old.with_rows(flawed.rows) if old.shape else old
    data = source.slice(header.data_start, header.data_start + new.nbytes)
    repaired = Repaired(Joined([header_bytes(header.descr, new), data]), new.rows, new.row_noun, [])
    name = f"The array {path}" if path else "The array"
    if new.rows < old.rows:
        repaired.partial = [path or WHOLE_VALUE]
        repaired.warnings = [
            f"{name} has only {new.rows:,} of its {counted(old.rows, old.row_noun)}."
        ]
    elif new.rows > old.rows:
        repaired.warnings = [
            f"{name} now has {counted(new.rows, new.row_noun)}: the bytes after the {old.rows:,} "
            "that its header counted were taken for more of them. Check the last ones."
        ]
    return repaired


def _with_whole_objects(flawed: npy.Flawed, options: RepairOptions, path: str) -> Repaired | None:
    broken = flawed.objects.first_broken if flawed.objects else None
    closer = Closer(broken, options.keep_partial) if broken else None
    closed = closer.close(path) if closer else None
    if closer is None or closed is None:
        return None
    body = closed_pickle(closer.walk, closed)
    walk = stream.survey(body).first
    layout = View(walk).array(walk.stack[0]) if walk else None
    if layout is None:
        return None
    header = header_bytes(flawed.header.descr, replace(flawed.header.layout, shape=layout.shape))
    damage = [Gap(closed.lost_from, closed.lost_from, "")]
    repaired = Repaired(Joined([header, body]), closed.kept, closed.noun, damage)
    repaired.add_losses(closed)
    return repaired
