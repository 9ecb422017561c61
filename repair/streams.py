"""Repairs files that are a row of items: pickles, TFRecord records and npy arrays."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace

from fixdata.formats import npy
from fixdata.formats.pickles import stream
from fixdata.formats.pickles.view import View
from fixdata.formats.report import Gap
from fixdata.formats.runs import Row, Run
from fixdata.formats.source import Joined, Source
from fixdata.formats.tfrecord.stream import Records
from fixdata.formats.words import child_path, counted
from fixdata.repair.closed import bytes_of
from fixdata.repair.closing import Closer
from fixdata.repair.mended import WHOLE_VALUE, Choices, Mended, nothing_to_keep


def _chosen(row: Row, size: int, choices: Choices) -> tuple[list[Run], list[Gap]]:
    if not choices.stop_at_damage or not row.gaps:
        return row.runs, list(row.gaps)
    first = row.gaps[0]
    rest = [Gap(first.end, size, "left out by --stop-at-damage")] if first.end < size else []
    return row.before_damage(), [first, *rest]


def _copied(source: Source, runs: list[Run]) -> list[Source]:
    return [source.slice(run.start, run.end) for run in runs]


def mend_records(records: Records, choices: Choices) -> Mended:
    runs, damage = _chosen(records, records.source.size, choices)
    if not runs:
        raise nothing_to_keep("no record passes its checks")
    kept = sum(run.count for run in runs)
    return Mended(Joined(_copied(records.source, runs)), kept, "record", damage)


def mend_pickles(
    pickles: stream.Pickles, choices: Choices, inner: stream.Pickles | None = None
) -> Mended:
    """`inner` is the pickle in the file's one bytes value, if that has been walked already."""
    source = pickles.source
    runs, damage = _chosen(pickles, source.size, choices)
    kept = sum(run.count for run in runs)
    mended = Mended(Joined(_copied(source, runs)), kept, "pickle", damage)
    if pickles.count == 1 and pickles.first is not None and runs and not pickles.gaps:
        mended.kept, mended.noun = pickles.first.stack[0].count or 1, "item"
    broken = pickles.first_broken if choices.stop_at_damage else pickles.last_broken
    is_last = broken is not None and all(run.end <= broken.start for run in runs)
    if broken is None or not is_last or (pickles.count and not choices.keep_partial):
        if not runs:
            raise nothing_to_keep("no pickle before the damage is complete")
        return mended

    closer = Closer(broken, choices.keep_partial, walked=None if pickles.count else inner)
    closed = closer.close(str(kept) if runs else "")
    if closed is None:
        if runs:
            return mended
        raise nothing_to_keep(*closer.obstacles[:1])
    mended.source = Joined([mended.source, bytes_of(closer.walk, closed)])
    mended.kept, mended.noun = (kept + 1, "pickle") if runs else (closed.kept, closed.noun)
    mended.partial = list(closed.partial)
    mended.warnings = [
        *closed.warnings,
        *(f"An array is left out: {why}." for why in closer.obstacles),
    ]
    mended.damage = [
        replace(gap, start=min(closed.lost_from, gap.end)) if gap.start == broken.start else gap
        for gap in damage
    ]
    return mended


def mend_arrays(arrays: npy.Arrays, choices: Choices, path: str = "") -> Mended:
    source = arrays.source
    runs, damage = _chosen(arrays, source.size, choices)
    parts = {run.start: source.slice(run.start, run.end) for run in runs}
    mended = Mended(source, sum(run.count for run in runs), "array", damage)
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
        mended.partial += one.partial
        mended.warnings += one.warnings
        mended.kept, mended.noun = (one.kept, one.noun) if is_alone else (mended.kept + 1, "array")
        if one.damage:
            start = flawed.header.data_start + one.damage[0].start
            damage[-1] = replace(damage[-1], start=start)
    if not parts:
        raise nothing_to_keep("no row of an array is complete")
    mended.source = Joined(parts[start] for start in sorted(parts))
    return mended


def _rows(source: Source, flawed: npy.Flawed, path: str) -> Mended:
    header, old = flawed.header, flawed.header.layout
    new = old.with_rows(flawed.rows) if old.shape else old
    data = source.slice(header.data_start, header.data_start + new.nbytes)
    mended = Mended(Joined([npy.header_bytes(header.descr, new), data]), new.rows, new.row_noun, [])
    name = f"The array {path}" if path else "The array"
    if new.rows < old.rows:
        mended.partial = [path or WHOLE_VALUE]
        mended.warnings = [f"{name} keeps {new.rows:,} of its {counted(old.rows, old.row_noun)}."]
    elif new.rows > old.rows:
        mended.warnings = [
            f"{name} now has {counted(new.rows, new.row_noun)}: the bytes after the {old.rows:,} "
            "that its header counted were taken for more of them. Check the last ones."
        ]
    return mended


def _objects(flawed: npy.Flawed, choices: Choices, path: str) -> Mended | None:
    broken = flawed.objects.first_broken if flawed.objects else None
    closer = Closer(broken, choices.keep_partial) if broken else None
    closed = closer.close(path) if closer else None
    if closer is None or closed is None:
        return None
    body = bytes_of(closer.walk, closed)
    walk = stream.survey(body).first
    layout = View(walk).array(walk.stack[0]) if walk else None
    if layout is None:
        return None
    header = npy.header_bytes(
        flawed.header.descr, replace(flawed.header.layout, shape=layout.shape)
    )
    lost = [Gap(closed.lost_from, closed.lost_from, "")]
    return Mended(
        Joined([header, body]),
        closed.kept,
        closed.noun,
        lost,
        [*closed.partial],
        [*closed.warnings],
    )
