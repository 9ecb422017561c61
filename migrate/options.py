"""What a migration is asked for."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from fixdata.core.compression import CODECS, Codec
from fixdata.core.errors import UsageError
from fixdata.formats import registry
from fixdata.migrate.writers.table import TARGETS, Target

Pairs = Mapping[str, str] | Iterable[str] | str


@dataclass(frozen=True)
class Reading:
    """The options that say how inputs are read."""

    salvage: bool = False
    select: str | None = None
    encoding: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    decode: Mapping[str, str] = field(default_factory=dict)
    # For values handed to a caller: arrays are writable, and tensors are plain arrays.
    for_caller: bool = False
    as_stream: bool = False  # even if there is one pickle, it is one of several
    peek: bool = False  # the arrays of a large file stay in it, to be read only where looked at

    def __post_init__(self) -> None:
        if self.encoding not in (None, "bytes"):
            try:
                b"a".decode(self.encoding or "", "ignore")
            except LookupError:
                raise UsageError(f"--encoding {self.encoding} is not a text encoding.") from None
        for dtype in self.decode.values():
            import numpy as np

            try:
                is_number = np.dtype(dtype).kind in "biufc"
            except (TypeError, SyntaxError, ValueError):
                is_number = False
            if not is_number:
                raise UsageError(f"--decode needs a numeric dtype such as float32, not {dtype}.")


@dataclass(frozen=True)
class Writing:
    """The options that say how outputs are written."""

    to: str
    protocol: int | None = None
    compress: str | None = None
    shard_size: int | None = None
    allow_lossy: bool = False

    def __post_init__(self) -> None:
        if self.to not in TARGETS:
            raise UsageError(f"--to must be one of {', '.join(TARGETS)}; not {self.to}.")
        if self.protocol is not None and not self.target.is_pickle:
            raise UsageError(f"--protocol is for pickles, and {self.to} has none.")
        if self.protocol not in (None, *range(6)):
            raise UsageError("--protocol must be from 0 to 5.")
        allowed = self.target.codecs
        if self.compress is not None and self.compress not in allowed:
            choice = f"Choose from {', '.join(allowed)}." if allowed else "It has no compression."
            raise UsageError(f"A reader of {self.to} cannot open {self.compress}. {choice}")

    @property
    def target(self) -> Target:
        return TARGETS[self.to]

    @property
    def wrapping(self) -> Codec | None:
        """The codec that the whole file goes through."""
        return None if self.target.compresses_inside else CODECS.get(self.compress or "")

    @property
    def extension(self) -> str:
        if self.wrapping is None or registry.named(self.target.format).detects_codec:
            return self.target.extension
        return self.target.extension + self.wrapping.extension


def parse_pairs(given: Pairs | None, flag: str, form: str) -> dict[str, str]:
    if isinstance(given, Mapping):
        return dict(given)
    pairs = {}
    for text in [given] if isinstance(given, str) else given or ():
        left, _, right = text.rpartition("=")
        if not left or not right:
            raise UsageError(f"{flag} takes {form}, not {text}.")
        pairs[left] = right
    return pairs


def parse_size(given: int | str | None) -> int | None:
    if given is None:
        return None
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", str(given).strip().lower())
    power = " kmgt".index(found[2] or " ") if found else 0
    size = int(float(found[1]) * (1024 if found[3] else 1000) ** power) if found else 0
    if size < 1:
        raise UsageError(f"--shard-size takes a size such as 500kB or 2GiB, not {given}.")
    return size
