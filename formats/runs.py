"""The layout of a file that is a series of items: runs of whole ones, with gaps between them."""

from dataclasses import dataclass, field

from fixdata.core.source import Source
from fixdata.formats.layout import Layout

ZEROS = "a run of zeros"
# Data ends in a few zeros often enough. This many are taken for a power cut's.
LONG_ZERO_RUN = 64
_SUSPICIOUS_ZEROS = 4096


@dataclass
class Run:
    """`count` whole items, one straight after the other."""

    start: int
    end: int
    count: int


@dataclass(kw_only=True, repr=False, eq=False)
class Runs(Layout):
    """Every byte is in exactly one run or gap."""

    runs: list[Run] = field(default_factory=list)
    count: int = 0

    @property
    def state(self) -> str:
        if not self.gaps:
            return "intact"
        # Here `cut` speaks of the last gap alone.
        return "truncated" if self.cut and len(self.gaps) == 1 else "corrupt"

    def add(self, start: int, end: int, count: int = 1) -> None:
        self.count += count
        if self.runs and self.runs[-1].end == start:
            self.runs[-1].end = end
            self.runs[-1].count += count
        elif count:
            self.runs.append(Run(start, end, count))


def written_end(source: Source) -> int:
    """Where the data ends, if a long run of zeros at the end is taken for a power cut's."""
    zeros = source.zeros_start()
    return zeros if source.size - zeros >= LONG_ZERO_RUN else source.size


def only_blanks_from(source: Source, position: int) -> bool:
    """Editors and shells add a line end to a file, and loaders never read it."""
    return source.size - position <= 8 and source.read(position, 8).isspace()


def trailing_zeros_warning(source: Source) -> str | None:
    """Where data comes last and has no checksum, a power cut looks like data that is zero."""
    zeros = source.size - source.zeros_start()
    if zeros < _SUSPICIOUS_ZEROS:
        return None
    return (
        f"The last {zeros:,} bytes are zeros. If your data does not end in zeros, the writing was "
        "interrupted. Nothing in this kind of file can tell which it is."
    )
