"""Recipes for the standard library's data types."""

import datetime
import decimal
import fractions
import os
import pathlib
import re
import types
import uuid
from collections import Counter, OrderedDict, defaultdict, deque
from functools import partial
from typing import Any

from fixdata.core.limits import check_key
from fixdata.formats.pickles import names
from fixdata.formats.pickles.values import Global, Placeholder
from fixdata.migrate.rebuild.context import KEEP, ON_CALL, RebuildContext, expect, on_call, on_state
from fixdata.migrate.rebuild.times import known_zone

_ZONE_MAKER = Global("zoneinfo", "ZoneInfo._unpickle")
_LATIN_1 = ("latin1", "latin-1")
_FACTORIES: dict[str, Any] = {
    f"{kind.__module__}.{kind.__name__}": kind
    for kind in (list, dict, set, tuple, int, float, bool, str, bytes, deque, Counter, OrderedDict)
}


def default_factory(named: Global) -> Any:
    """A defaultdict's factory: the real class if it is a harmless one, or else only its name."""
    return _FACTORIES.get(named.canonical, named)


def _items(context: RebuildContext, items: Any) -> Any:
    expect(type(items) in (list, tuple), "its items are not a list")
    context.spend(8 * len(items))
    return items


def _numbers(values: tuple[Any, ...], *kinds: type) -> tuple[Any, ...]:
    expect(all(type(value) in kinds for value in values), "its arguments are not numbers")
    return values


def _keys(context: RebuildContext, items: Any = ()) -> Any:
    for item in _items(context, items):
        check_key(item)
    return items


ON_CALL["builtins.set"] = lambda context, *items: set(_keys(context, *items))
ON_CALL["builtins.frozenset"] = lambda context, *items: frozenset(_keys(context, *items))
ON_CALL["builtins.bytes"] = lambda context, *args: KEEP if args else b""
ON_CALL["builtins.complex"] = lambda context, *parts: complex(*_numbers(parts, int, float))
ON_CALL["builtins.range"] = lambda context, *parts: range(*_numbers(parts, int))
ON_CALL["builtins.slice"] = lambda context, *parts: slice(*parts)
ON_CALL["datetime.timedelta"] = lambda context, *parts: datetime.timedelta(*_numbers(parts, int))
ON_CALL["decimal.Decimal"] = lambda context, text: decimal.Decimal(context.text(text))
ON_CALL["types.SimpleNamespace"] = lambda context: types.SimpleNamespace()


@on_call(names.ENCODE)
def _encoded(context: RebuildContext, text: Any, encoding: Any = None) -> Any:
    """Below protocol 3, Python 3 writes b"\\xff" as the call encode("ÿ", "latin1")."""
    if type(text) is not str or encoding is None or context.text(encoding) not in _LATIN_1:
        return KEEP
    context.spend(len(text))
    return text.encode("latin1")


@on_call("builtins.bytearray")
def _bytearray(context: RebuildContext, data: Any = b"", encoding: Any = None) -> bytearray:
    raw = context.raw(data) if encoding is None else _encoded(context, data, encoding)
    context.spend(len(raw))
    return bytearray(raw)


@on_call("collections.deque")
def _deque(context: RebuildContext, items: Any = (), maxlen: Any = None) -> deque[Any]:
    return deque(_items(context, items), maxlen)


@on_call("collections.OrderedDict")
def _ordered_dict(context: RebuildContext, pairs: Any = ()) -> OrderedDict[Any, Any]:
    made: OrderedDict[Any, Any] = OrderedDict()
    for pair in _items(context, pairs):
        key, value = _items(context, pair)
        check_key(key)
        made[key] = value
    return made


@on_call("collections.defaultdict")
def _defaultdict(context: RebuildContext, factory: Any = None) -> Any:
    if factory is not None and not isinstance(factory, Global):
        return KEEP
    return defaultdict(factory and default_factory(factory))


@on_call("collections.Counter")
def _counter(context: RebuildContext, counts: Any) -> Counter[Any]:
    expect(type(counts) is dict, "its counts are not a dict")
    context.spend(16 * len(counts))
    return Counter(counts)


@on_call("fractions.Fraction")
def _fraction(context: RebuildContext, *parts: Any) -> fractions.Fraction:
    if len(parts) == 2:
        context.spend(sum(part.bit_length() for part in _numbers(parts, int)) ** 2 >> 12)
        return fractions.Fraction(*parts)
    expect(re.fullmatch(r"-?\d+(/\d+)?", context.text(parts[0])), "it is not a fraction")
    return fractions.Fraction(context.text(parts[0]))


@on_call("datetime.date")
def _date(context: RebuildContext, packed: Any) -> datetime.date:
    """2020-01-02 is packed as the bytes 07 e4 01 02."""
    high, low, month, day = context.raw(packed)
    return datetime.date(high << 8 | low, month, day)


@on_call("datetime.time")
def _time(context: RebuildContext, packed: Any, zone: Any = None) -> Any:
    if isinstance(zone, Placeholder):
        return Placeholder(Global("datetime", "time"), (bytes(context.raw(packed)), zone))
    hour, minute, second, *micro = context.raw(packed)
    return datetime.time(hour & 127, minute, second, int.from_bytes(micro), zone, fold=hour >> 7)


@on_call("datetime.datetime")
def _datetime(context: RebuildContext, packed: Any, zone: Any = None) -> Any:
    if isinstance(zone, Placeholder):  # pytz, dateutil, or a zone that this system lacks
        return Placeholder(Global("datetime", "datetime"), (bytes(context.raw(packed)), zone))
    high, low, month, day, hour, minute, second, *micro = context.raw(packed)
    clock = hour, minute, second, int.from_bytes(micro), zone
    return datetime.datetime(high << 8 | low, month & 127, day, *clock, fold=month >> 7)


@on_call("datetime.timezone")
def _timezone(context: RebuildContext, offset: Any, *name: Any) -> datetime.timezone:
    return datetime.timezone(offset, *map(context.text, name))


@on_call(names.GETATTR)
def _zone_maker(context: RebuildContext, *args: Any) -> Any:
    """A ZoneInfo is pickled as `getattr(ZoneInfo, "_unpickle")(key, is_cached)`."""
    is_zone = len(args) == 2 and type(args[0]) is Global and args[0].canonical == names.ZONE_INFO
    return _ZONE_MAKER if is_zone and type(args[1]) is str and args[1] == "_unpickle" else KEEP


@on_call(names.ZONE_INFO, _ZONE_MAKER.name)
def _zone(context: RebuildContext, key: Any, is_cached: Any = True) -> Any:
    key = context.text(key)
    return known_zone(key) or Placeholder(Global("zoneinfo", "ZoneInfo"), (key,))


@on_state("uuid.UUID")
def _uuid(context: RebuildContext, target: Placeholder, state: Any) -> uuid.UUID:
    return uuid.UUID(int=_numbers((context.fields(state)["int"],), int)[0])


def _path(name: str, context: RebuildContext, *parts: Any) -> pathlib.PurePath:
    is_windows = "Windows" in name
    pure = pathlib.PureWindowsPath if is_windows else pathlib.PurePosixPath
    texts = [context.text(part) for part in parts]
    context.spend(sum(map(len, texts)))
    if not name.startswith("Pure"):
        if is_windows == (os.name == "nt"):
            return pathlib.Path(*texts)
        context.warn(f"Each {name} became a {pure.__name__}, which loads on any system.")
    return pure(*texts)


for _name in ("PosixPath", "WindowsPath", "PurePosixPath", "PureWindowsPath"):
    ON_CALL[f"pathlib.{_name}"] = partial(_path, _name)


def set_attributes(context: RebuildContext, target: Any, state: Any) -> Any:
    """Gives state to a value that is already rebuilt, such as `_metadata` to a state_dict."""
    fields = context.fields(state)
    expect(not fields or type(target) in (OrderedDict, types.SimpleNamespace), "it takes no state")
    for name, value in fields.items():
        expect(not hasattr(type(target), name) and not name.startswith("__"), f"it sets {name}")
        vars(target)[name] = value
    return target
