"""Repairs files that are a row of items: pickles, TFRecord records and npy arrays."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace

from fixdata.core.report import Gap
from fixdata.core.source import Joined, Source
from fixdata.core.words import child_path, counted
from fixdata.formats import npy
from fixdata.formats.pickles import stream
from fixdata.formats.pickles.view import View
from fixdata.formats.runs import Row, Run
from fixdata.formats.tfrecord.stream import Records
from fixdata.repair.pickles.closing import Closer
from fixdata.repair.pickles.ending import closed_pickle
from fixdata.repair.result import WHOLE_VALUE, Repaired, RepairOptions, nothing_to_keep


def _chosen(row: Row, size: int, choices: RepairOptions) -> tuple[list[Run], list[Gap]]:
    if not choices.stop_at_damage or not row.gaps:
        return row.runs, list(row.gaps)
    first = row.gaps[0]
    rest = [Gap(first.end, size, "left out by --stop-at-damage")] if first.end < size else []
    return row.before_damage(), [first, *rest]


def _copied(source: Source, runs: list[Run]) -> list[Source]:
    return [source.slice(run.start, run.end) for run in runs]


def repair_records(records: Records, choices: RepairOptions) -> Repaired:
    runs, damage = _chosen(records, records.source.size, choices)
    if not runs:
        raise nothing_to_keep("no record passes its checks")
    kept = sum(run.count for run in runs)
    return Repaired(Joined(_copied(records.source, runs)), kept, "record", damage)


def repair_pickles(
    pickles: stream.Pickles, choices: RepairOptions, inner: stream.Pickles | None = None
) -> Repaired:
    """`inner` is the pickle in the file's one bytes value, if that has been walked already."""
    source = pickles.source
    runs, damage = _chosen(pickles, source.size, choices)
    kept = sum(run.count for run in runs)
    repaired = Repaired(Joined(_copied(source, runs)), kept, "pickle", damage)
    if pickles.count == 1 and pickles.first is not None and runs and not pickles.gaps:
        repaired.kept, repaired.noun = pickles.first.stack[0].count or 1, "item"
    broken = pickles.first_broken if choices.stop_at_damage else pickles.last_broken
    is_last = broken is not None and all(run.end <= broken.start for run in runs)
    if broken is None or not is_last or (pickles.count and not choices.keep_partial):
        if not runs:
            raise nothing_to_keep("no pickle before the damage is complete")
        return repaired

    closer = Closer(broken, choices.keep_partial, inner_pickles=None if pickles.count else inner)
    closed = closer.close(str(kept) if runs else "")
    if closed is None:
        if runs:
            return repaired
        raise nothing_to_keep(*closer.obstacles[:1])
    repaired.source = Joined([repaired.source, closed_pickle(closer.walk, closed)])
    repaired.kept, repaired.noun = (kept + 1, "pickle") if runs else (closed.kept, closed.noun)
    repaired.partial = list(closed.partial)
    repaired.warnings = [
        *closed.warnings,
        *(f"An array is left out: {why}." for why in closer.obstacles),
    ]
    repaired.damage = [
        replace(gap, start=min(closed.lost_from, gap.end)) if gap.start == broken.start else gap
        for gap in damage
    ]
    return repaired


def repair_arrays(arrays: npy.Arrays, choices: RepairOptions, path: str = "") -> Repaired:
    source = arrays.source
    runs, damage = _chosen(arrays, source.size, choices)
    parts = {run.start: source.slice(run.start, run.end) for run in runs}
    repaired = Repaired(source, sum(run.count for run in runs), "array", damage)
    for flawed in arrays.flawed:
        if choices.stop_at_damage and flawed.header.start > arrays.gaps[0].start:
            break
        index = bisect_left(arrays.starts, flawed.header.start) + len(parts) - len(runs)
        is_alone = len(arrays.flawed) == 1 and not arrays.count
        place = path if is_alone else child_path(path, index)
        one = _objects(flawed, choices, place) if flawed.objects else _rows(source, flawed, place)
        if one is None:
            continue
        parts[flawed.header.start] = one.source
        repaired.partial += one.partial
        repaired.warnings += one.warnings
        repaired.kept, repaired.noun = (
            (one.kept, one.noun) if is_alone else (repaired.kept + 1, "array")
        )
        if one.damage:
            start = flawed.header.data_start + one.damage[0].start
            damage[-1] = replace(damage[-1], start=start)
    if not parts:
        raise nothing_to_keep("no row of an array is complete")
    repaired.source = Joined(parts[start] for start in sorted(parts))
    return repaired


def _rows(source: Source, flawed: npy.Flawed, path: str) -> Repaired:
    header, old = flawed.header, flawed.header.layout
    new = old.with_rows(flawed.rows) if old.shape else old
    data = source.slice(header.data_start, header.data_start + new.nbytes)
    repaired = Repaired(
        Joined([npy.header_bytes(header.descr, new), data]), new.rows, new.row_noun, []
    )
    name = f"The array {path}" if path else "The array"
    if new.rows < old.rows:
        repaired.partial = [path or WHOLE_VALUE]
        repaired.warnings = [f"{name} keeps {new.rows:,} of its {counted(old.rows, old.row_noun)}."]
    elif new.rows > old.rows:
        repaired.warnings = [
            f"{name} now has {counted(new.rows, new.row_noun)}: the bytes after the {old.rows:,} "
            "that its header counted were taken for more of them. Check the last ones."
        ]
    return repaired


def _objects(flawed: npy.Flawed, choices: RepairOptions, path: str) -> Repaired | None:
    broken = flawed.objects.first_broken if flawed.objects else None
    closer = Closer(broken, choices.keep_partial) if broken else None
    closed = closer.close(path) if closer else None
    if closer is None or closed is None:
        return None
    body = closed_pickle(closer.walk, closed)
    walk = stream.survey(body).first
    layout = View(walk).array(walk.stack[0]) if walk else None
    if layout is None:
        return None
    header = npy.header_bytes(
        flawed.header.descr, replace(flawed.header.layout, shape=layout.shape)
    )
    lost = [Gap(closed.lost_from, closed.lost_from, "")]
    return Repaired(
        Joined([header, body]),
        closed.kept,
        closed.noun,
        lost,
        [*closed.partial],
        [*closed.warnings],
    )
