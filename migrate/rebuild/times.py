"""Dates with a time of day as text, and the time zones that this system knows.

The text is ISO 8601, followed as in RFC 9557 by what that has no place for:
2024-11-03T01:30:00-05:00[America/New_York][_fold=1]. The name of a fixed offset is not kept.
"""

import re
from datetime import datetime, time, tzinfo
from functools import cache
from typing import TypeVar
from zoneinfo import ZoneInfo, available_timezones

_Time = TypeVar("_Time", datetime, time)
_TEXT = r"([^[]*)(?:\[([^]=]+)\])?(\[_fold=1\])?"
_known_keys = cache(available_timezones)


def known_zone(key: str) -> ZoneInfo | None:
    """A key from a file is checked first: ZoneInfo takes it for a path, or a package to import."""
    return ZoneInfo(key) if key in _known_keys() else None


def has_suffix(value: datetime | time) -> bool:
    """Whether its text is more than ISO 8601."""
    return bool(value.fold or (isinstance(value.tzinfo, ZoneInfo) and value.tzinfo.key))


def to_text(value: datetime | time) -> str:
    text, zone = value.isoformat(), value.tzinfo
    if isinstance(zone, ZoneInfo) and zone.key:
        text += f"[{zone.key}]"
    if value.fold:
        text += "[_fold=1]"
    return text


def from_text(kind: type[_Time], text: str) -> _Time:
    found = re.fullmatch(_TEXT, text) if "[" in text else None
    if found is None:
        return kind.fromisoformat(text)
    plain, key, fold = found.groups()
    value = kind.fromisoformat(plain)
    zone: tzinfo | None = value.tzinfo
    if key and (zone := known_zone(key)) is None:
        raise ValueError(f"this system does not know the time zone {key[:60]!r}")
    return value.replace(tzinfo=zone, fold=int(bool(fold)))
