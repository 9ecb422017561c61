"""Repairs a file of pickles: whole ones are copied, and a cut one is closed after its last item."""

from dataclasses import replace

from fixdata.core.source import Joined
from fixdata.formats.pickles.pickle_file import PickleFile
from fixdata.formats.pickles.stream import Pickles
from fixdata.repair.pickles.closing import Closer
from fixdata.repair.pickles.ending import closed_pickle
from fixdata.repair.result import Repaired, RepairOptions, nothing_to_keep
from fixdata.repair.runs import copy_runs


def repair(layout: PickleFile, options: RepairOptions) -> Repaired:
    pickles, last = layout.outer, layout.outer.last_broken
    repaired = repair_pickles(pickles, options, layout.inner)
    # One whole pickle and then junk is not a stream; one and the start of another is.
    has_second = pickles.count == 1 and last is not None and last.steps > 2
    return replace(repaired, is_stream=pickles.count > 1 or has_second, may_keep_more=True)


def repair_pickles(
    pickles: Pickles, options: RepairOptions, inner: Pickles | None = None
) -> Repaired:
    """`inner` is the pickle in the file's one bytes value, if that has been walked already."""
    repaired, runs = copy_runs(pickles, options, "pickle")
    kept, damage = repaired.kept, repaired.damage
    if pickles.count == 1 and pickles.first is not None and runs and not pickles.gaps:
        repaired.kept, repaired.noun = pickles.first.stack[0].count or 1, "item"
    broken = pickles.first_broken if options.stop_at_damage else pickles.last_broken
    is_last = broken is not None and all(run.end <= broken.start for run in runs)
    if broken is None or not is_last or (pickles.count and not options.keep_partial):
        if not runs:
            raise nothing_to_keep("the damage begins before the end of the first saved value")
        return repaired

    closer = Closer(broken, options.keep_partial, inner_pickles=None if pickles.count else inner)
    closed = closer.close(str(kept) if runs else "", is_any_value=True)
    if closed is None:
        if runs:
            return repaired
        raise nothing_to_keep(*closer.obstacles[:1])
    repaired.source = Joined([repaired.source, closed_pickle(closer.walk, closed)])
    repaired.kept, repaired.noun = (kept + 1, "pickle") if runs else (closed.kept, closed.noun)
    repaired.partial = list(closed.partial)
    repaired.lost, repaired.unfit = list(closed.lost), closed.unfit
    repaired.warnings = [
        *closed.warnings,
        *(f"Part of the file is left out: {why}." for why in closer.obstacles),
    ]
    repaired.damage = [
        replace(gap, start=min(closed.lost_from, gap.end)) if gap.start == broken.start else gap
        for gap in damage
    ]
    return repaired
