"""What a repair is asked for, and what it gives."""

from dataclasses import dataclass, field
from typing import Any

from fixdata.core.errors import DamagedError
from fixdata.core.report import Gap
from fixdata.core.source import Source

WHOLE_VALUE = "/"  # the path of the outermost container


@dataclass(frozen=True)
class RepairOptions:
    stop_at_damage: bool = False
    keep_partial: bool = False


@dataclass
class Repaired:
    source: Source  # a valid file, before compression
    kept: int
    noun: str  # what `kept` counts
    damage: list[Gap]
    partial: list[str] = field(default_factory=list)  # the paths of values that lost a part
    warnings: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)  # the paths of named things that are gone
    # A sentence on why the output cannot do the input's job, as with a model that lost a part.
    unfit: str = ""
    fits_schema: bool = False  # a schema beside the input is true of the output too
    is_stream: bool = False  # its items are records, even if only one is left
    may_keep_more: bool = False  # --keep-partial may find something in the unfinished item

    def add_losses(self, part: Any) -> None:
        """Takes over what is said of one part: another Repaired, or the Ending of a pickle."""
        self.partial += part.partial
        self.warnings += part.warnings
        self.lost += part.lost
        self.unfit = self.unfit or part.unfit


def nothing_to_keep(why: str = "no item in it is complete") -> DamagedError:
    return DamagedError(f"Nothing can be kept: {why}.")
