"""From flags, or the keyword arguments named like them, to checked settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields

from fixdata.core.errors import UsageError
from fixdata.core.limits import Limits
from fixdata.formats import extensions
from fixdata.migrate.options import (
    COMPRESSED_INSIDE,
    Pairs,
    Reading,
    Writing,
    parse_pairs,
    parse_size,
)


def limits_from(given: Mapping[str, int]) -> Limits:
    for name in given.keys() - {field.name for field in fields(Limits)}:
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
    named = extensions.suggested_codec(output) if output and to not in COMPRESSED_INSIDE else None
    return Writing(to, protocol, compress or named, parse_size(shard_size), allow_lossy)
