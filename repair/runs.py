"""Repairs a file that is a series of independent items, by copying its runs of whole ones."""

from fixdata.core.report import Gap
from fixdata.core.source import Joined
from fixdata.formats.runs import Run, Runs
from fixdata.repair.result import Repaired, RepairOptions, nothing_to_keep


def repair(layout: Runs, options: RepairOptions) -> Repaired:
    repaired = copy_runs(layout, options, "record")[0]
    if not repaired.kept:
        raise nothing_to_keep("no record in it is whole")
    repaired.fits_schema = True
    return repaired


def copy_runs(layout: Runs, options: RepairOptions, noun: str) -> tuple[Repaired, list[Run]]:
    """The copy, which may be empty, and the runs in it."""
    source, runs, damage = layout.source, layout.runs, list(layout.gaps)
    if options.stop_at_damage and damage:
        first = damage[0]
        runs, damage = [run for run in runs[:1] if run.start < first.start], [first]
        if first.end < source.size:
            damage.append(Gap(first.end, source.size, "left out by --stop-at-damage"))
    copy = Joined(source.slice(run.start, run.end) for run in runs)
    return Repaired(copy, sum(run.count for run in runs), noun, damage), runs
