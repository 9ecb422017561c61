"""Recipes for the standard library's data types."""

from __future__ import annotations

import datetime
import decimal
import fractions
import os
import pathlib
import re
import types
import uuid
from collections import Counter, OrderedDict, defaultdict, deque
from typing import Any

from fixdata.core.limits import check_key
from fixdata.formats.pickles import names
from fixdata.formats.pickles.values import Global, Placeholder
from fixdata.migrate.rebuild.context import KEEP, ON_CALL, RebuildContext, expect, on_call, on_state

FACTORIES: dict[str, Any] = {
    f"{kind.__module__}.{kind.__name__}": kind
    for kind in (list, dict, set, tuple, int, float, bool, str, bytes, deque, Counter, OrderedDict)
}


def _items(context: RebuildContext, items: Any, hashed: bool = False) -> Any:
    expect(type(items) in (list, tuple), "its items are not a list")
    context.spend(8 * len(items))
    for item in items if hashed else ():
        check_key(item)
    return items


def _numbers(values: tuple[Any, ...], *kinds: type) -> tuple[Any, ...]:
    expect(all(type(value) in kinds for value in values), "its arguments are not numbers")
    return values


ON_CALL.update(
    {
        "builtins.set": lambda context, items=(): set(_items(context, items, hashed=True)),
        "builtins.frozenset": lambda context, items=(): frozenset(
            _items(context, items, hashed=True)
        ),
        "builtins.complex": lambda context, *parts: complex(*_numbers(parts, int, float)),
        "builtins.range": lambda context, *parts: range(*_numbers(parts, int)),
        "builtins.slice": lambda context, *parts: slice(*parts),
        "datetime.timedelta": lambda context, *parts: datetime.timedelta(*_numbers(parts, int)),
        "decimal.Decimal": lambda context, text: decimal.Decimal(context.text(text)),
        "types.SimpleNamespace": lambda context: types.SimpleNamespace(),
    }
)


@on_call(names.ENCODE)
def _encoded(context: RebuildContext, text: Any, encoding: Any = None) -> Any:
    if (
        type(text) is not str
        or encoding is None
        or context.text(encoding) not in ("latin1", "latin-1")
    ):
        return KEEP
    context.spend(len(text))
    return text.encode("latin1")


@on_call("builtins.bytes")
def _bytes(context: RebuildContext, *args: Any) -> Any:
    return KEEP if args else b""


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
    return defaultdict(factory and FACTORIES.get(factory.canonical, factory))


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
    if isinstance(zone, Placeholder):  # pytz or dateutil
        return Placeholder(Global("datetime", "datetime"), (bytes(context.raw(packed)), zone))
    high, low, month, day, hour, minute, second, *micro = context.raw(packed)
    clock = hour, minute, second, int.from_bytes(micro), zone
    return datetime.datetime(high << 8 | low, month & 127, day, *clock, fold=month >> 7)


@on_call("datetime.timezone")
def _timezone(context: RebuildContext, offset: Any, *name: Any) -> datetime.timezone:
    return datetime.timezone(offset, *map(context.text, name))


@on_state("uuid.UUID")
def _uuid(context: RebuildContext, target: Placeholder, state: Any) -> uuid.UUID:
    return uuid.UUID(int=_numbers((context.fields(state)["int"],), int)[0])


def _path_recipe(name: str) -> Any:
    is_windows = "Windows" in name
    pure = pathlib.PureWindowsPath if is_windows else pathlib.PurePosixPath

    def recipe(context: RebuildContext, *parts: Any) -> pathlib.PurePath:
        texts = [context.text(part) for part in parts]
        context.spend(sum(map(len, texts)))
        if name.startswith("Pure"):
            return pure(*texts)
        if is_windows == (os.name == "nt"):
            return pathlib.Path(*texts)
        context.warn(f"Each {name} became a {pure.__name__}, which loads on any system.")
        return pure(*texts)

    return recipe


for _name in ("PosixPath", "WindowsPath", "PurePosixPath", "PureWindowsPath"):
    on_call(f"pathlib.{_name}")(_path_recipe(_name))


def set_attributes(context: RebuildContext, target: Any, state: Any) -> Any:
    """A BUILD on a value that is already rebuilt, such as the `_metadata` of a state_dict."""
    fields = context.fields(state)
    expect(not fields or type(target) in (OrderedDict, types.SimpleNamespace), "it takes no state")
    for name, value in fields.items():
        expect(not hasattr(type(target), name) and not name.startswith("__"), f"it sets {name}")
        vars(target)[name] = value
    return target
