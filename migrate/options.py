"""The options for reading an input, and the parsers of the flags' values."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from fixdata.core.errors import UsageError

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
