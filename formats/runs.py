"""A file that is a row of items, as runs of whole items and the gaps between them."""

from __future__ import annotations

from dataclasses import dataclass, field

from fixdata.core.report import Gap

ZEROS = "a run of zeros"
# Data ends in a few zeros often enough. This many are taken for a power cut's.
LONG_ZERO_RUN = 64


@dataclass
class Run:
    start: int
    end: int
    count: int


@dataclass(kw_only=True)
class Row:
    """Every byte is in exactly one run or gap."""

    runs: list[Run] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    cut: bool = False  # the last gap is where the writing stopped
    count: int = 0  # of the items in all runs

    @property
    def state(self) -> str:
        if not self.gaps:
            return "intact"
        return "truncated" if self.cut and len(self.gaps) == 1 else "corrupt"

    def add(self, start: int, end: int, count: int = 1) -> None:
        self.count += count
        if self.runs and self.runs[-1].end == start:
            self.runs[-1].end = end
            self.runs[-1].count += count
        elif count:
            self.runs.append(Run(start, end, count))

    def before_damage(self) -> list[Run]:
        return [run for run in self.runs[:1] if not self.gaps or run.start < self.gaps[0].start]
