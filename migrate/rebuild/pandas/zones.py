"""The time zones of pandas values, from a pickle or from their name."""

import datetime
import re
from importlib import import_module
from typing import Any

from fixdata.formats.pickles.values import Placeholder
from fixdata.migrate.rebuild.context import RebuildContext, UnsupportedError
from fixdata.migrate.rebuild.optional import class_of, pandas, unsupported
from fixdata.migrate.rebuild.times import known_zone

_DATEUTIL = "dateutil/"


def _checked(key: str) -> str:
    """Zone libraries treat a key as a path to open, or as a package to import."""
    if known_zone(key) is None:
        raise UnsupportedError(f"the time zone {key[:60]!r}, which this system does not know")
    return key


def zone_named(name: str) -> Any:
    """The zone for a name such as UTC, +02:00, Europe/Paris or dateutil/Europe/Paris."""
    if name == "UTC":
        return datetime.UTC
    if re.fullmatch(r"[+-]\d\d:\d\d(:\d\d)?", name):
        return datetime.time.fromisoformat(f"00:00{name}").tzinfo
    if name.startswith(_DATEUTIL):
        return import_module("dateutil.tz").gettz(_checked(name.removeprefix(_DATEUTIL)))
    return pandas().DatetimeTZDtype(tz=_checked(name)).tz


def name_of_zone(zone: Any) -> str:
    """The name for `zone_named`, of a zone from the standard library, pytz or dateutil."""
    if key := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(key)
    if path := getattr(zone, "_filename", None):
        return _name_of_file(path)
    offset = zone.utcoffset(None)
    if offset is None:
        raise unsupported(zone)
    return datetime.time(tzinfo=datetime.timezone(offset)).isoformat()[8:] if offset else "UTC"


def _name_of_file(path: str) -> str:
    return _DATEUTIL + path.rpartition("zoneinfo/")[2]


def zone_of(context: RebuildContext, zone: Any) -> Any:
    """A pytz zone goes by its name: pandas 2 makes it pytz's again, and pandas 3 zoneinfo's."""
    if zone is None or isinstance(zone, datetime.tzinfo):
        return zone
    if not isinstance(zone, Placeholder):
        return zone_named(context.text(zone))
    if class_of(zone, "zoneinfo"):
        return known_zone(_checked(context.text(zone.args[0])))
    match class_of(zone, "pytz") or class_of(zone, "dateutil"):
        case "_UTC" | "tzutc":
            return datetime.UTC
        case "_p":
            return zone_named(context.text(zone.args[0]))
        case "FixedOffset":
            return datetime.timezone(datetime.timedelta(minutes=zone.args[0]))
        case "tzoffset":
            return datetime.timezone(context.fields(zone.state)["_offset"])
        case "tzfile":
            path = context.fields(zone.state)["_filename"] if zone.state else zone.args[0]
            return zone_named(_name_of_file(context.text(path)))
    raise unsupported(zone)
