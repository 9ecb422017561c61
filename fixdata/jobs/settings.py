"""From flags, or the keyword arguments named like them, to checked settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields

from fixdata.core import extensions
from fixdata.core.errors import UsageError
from fixdata.core.limits import Limits
from fixdata.core.output import Guard
from fixdata.migrate.options import Pairs, Reading, parse_pairs, parse_size
from fixdata.migrate.writers.table import TARGETS, Writing
from fixdata.repair.result import RepairOptions


@dataclass(frozen=True)
class Settings:
    """The options of a job, which are the same for every file of a batch."""

    limits: Limits = field(default_factory=Limits)
    quick: bool = False
    choices: RepairOptions = field(default_factory=RepairOptions)
    reading: Reading = field(default_factory=Reading)
    writing: Writing | None = None
    guard: Guard = field(default_factory=Guard)
    dry_run: bool = False
    resume: bool = False
    explains: bool = True  # False where the advice on a sound file would not be shown

    def __post_init__(self) -> None:
        if self.reading.decode and self.writing and self.writing.target.copies_records:
            raise UsageError(
                f"--decode has no use with --to {self.writing.to}, which copies payloads unchanged."
            )

    @property
    def extension(self) -> str | None:
        """Of the outputs; None where the format stays."""
        return self.writing.extension if self.writing else None


def limits_from(given: Mapping[str, int]) -> Limits:
    for name in given.keys() - {limit.name for limit in fields(Limits)}:
        raise UsageError(f"There is no option {name}.")
    return Limits(**given)


def reading_from(
    salvage: bool,
    select: str | None,
    encoding: str | None = None,
    rename: Pairs | None = None,
    decode: Pairs | None = None,
    for_caller: bool = False,
) -> Reading:
    renames = parse_pairs(rename, "--rename", "OLD=NEW")
    dtypes = parse_pairs(decode, "--decode", "GLOB=DTYPE")
    return Reading(salvage, select, encoding, renames, dtypes, for_caller)


def writing_from(
    to: str,
    output: str | None,
    protocol: int | None = None,
    compress: str | None = None,
    shard_size: int | str | None = None,
    allow_lossy: bool = False,
) -> Writing:
    """A file named `a.pkl.gz` is compressed without being told."""
    is_wrapped = to in TARGETS and not TARGETS[to].compresses_inside
    named = extensions.suggested_codec(output) if output and is_wrapped else None
    return Writing(to, protocol, compress or named, parse_size(shard_size), allow_lossy)
