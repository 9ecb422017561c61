"""Repairs a file of torch checkpoints. Where there are several, each is whole or absent."""

from contextlib import suppress

from fixdata.core.errors import DamagedError
from fixdata.core.source import Joined, Source
from fixdata.core.words import counted
from fixdata.formats.torch import Checkpoint
from fixdata.formats.torch_file import Series, survey_one
from fixdata.repair import torch
from fixdata.repair.result import Repaired, RepairOptions, nothing_to_keep
from fixdata.repair.runs import copy_runs


def repair(layout: Checkpoint | Series, options: RepairOptions) -> Repaired:
    if isinstance(layout, Series):
        return _of_series(layout, options)
    return torch.repair(layout, options)


def _of_series(series: Series, options: RepairOptions) -> Repaired:
    repaired, runs = copy_runs(series, options, "checkpoint")
    pieces: dict[int, Source] = {run.start: series.source.slice(run.start, run.end) for run in runs}
    left_out = 0
    for gap in series.gaps[:1] if options.stop_at_damage else series.gaps:
        if (damaged := survey_one(series.source.slice(gap.start, gap.end))) is None:
            continue
        if options.keep_partial or not runs:
            with suppress(DamagedError):
                part = torch.repair(damaged, options)
                pieces[gap.start] = part.source
                repaired.warnings += part.warnings
                number = str(_whole_before(series, gap.start) + len(repaired.partial))
                repaired.partial.append(number)
                repaired.unfit = repaired.unfit or part.unfit
                repaired.lost += [f"{number}/{path}" for path in part.lost]
        left_out += gap.start not in pieces
    if not pieces:
        raise nothing_to_keep("no checkpoint in it is complete")
    if left_out:
        hint = "" if options.keep_partial else " --keep-partial keeps what is whole inside."
        repaired.warnings.append(
            "torch.save was called on this file more than once. "
            f"Left out: {counted(left_out, 'incomplete checkpoint')}.{hint}"
        )
    repaired.source = Joined(pieces[start] for start in sorted(pieces))
    # One checkpoint behind a torn one is a second attempt to save the same thing.
    repaired.is_stream = len(pieces) > 1 or series.count > 1 or series.is_second_begun
    return repaired


def _whole_before(series: Series, position: int) -> int:
    return sum(run.count for run in series.runs if run.start < position)
