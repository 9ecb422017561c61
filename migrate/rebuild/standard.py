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

from fixdata.formats.limits import check_key
from fixdata.formats.pickles import names
from fixdata.formats.pickles.values import Global, Placeholder
from fixdata.migrate.rebuild.workshop import KEEP, ON_CALL, Workshop, expect, on_call, on_state

FACTORIES: dict[str, Any] = {
    f"{kind.__module__}.{kind.__name__}": kind
    for kind in (list, dict, set, tuple, int, float, bool, str, bytes, deque, Counter, OrderedDict)
}


def _items(shop: Workshop, items: Any, hashed: bool = False) -> Any:
    expect(type(items) in (list, tuple), "its items are not a list")
    shop.spend(8 * len(items))
    for item in items if hashed else ():
        check_key(item)
    return items


def _numbers(values: tuple[Any, ...], *kinds: type) -> tuple[Any, ...]:
    expect(all(type(value) in kinds for value in values), "its arguments are not numbers")
    return values


ON_CALL.update(
    {
        "builtins.set": lambda shop, items=(): set(_items(shop, items, hashed=True)),
        "builtins.frozenset": lambda shop, items=(): frozenset(_items(shop, items, hashed=True)),
        "builtins.complex": lambda shop, *parts: complex(*_numbers(parts, int, float)),
        "builtins.range": lambda shop, *parts: range(*_numbers(parts, int)),
        "builtins.slice": lambda shop, *parts: slice(*parts),
        "datetime.timedelta": lambda shop, *parts: datetime.timedelta(*_numbers(parts, int)),
        "decimal.Decimal": lambda shop, text: decimal.Decimal(shop.text(text)),
        "types.SimpleNamespace": lambda shop: types.SimpleNamespace(),
    }
)


@on_call(names.ENCODE)
def _encoded(shop: Workshop, text: Any, encoding: Any = None) -> Any:
    if (
        type(text) is not str
        or encoding is None
        or shop.text(encoding) not in ("latin1", "latin-1")
    ):
        return KEEP
    shop.spend(len(text))
    return text.encode("latin1")


@on_call("builtins.bytes")
def _bytes(shop: Workshop, *args: Any) -> Any:
    return KEEP if args else b""


@on_call("builtins.bytearray")
def _bytearray(shop: Workshop, data: Any = b"", encoding: Any = None) -> bytearray:
    raw = shop.raw(data) if encoding is None else _encoded(shop, data, encoding)
    shop.spend(len(raw))
    return bytearray(raw)


@on_call("collections.deque")
def _deque(shop: Workshop, items: Any = (), maxlen: Any = None) -> deque[Any]:
    return deque(_items(shop, items), maxlen)


@on_call("collections.OrderedDict")
def _ordered_dict(shop: Workshop, pairs: Any = ()) -> OrderedDict[Any, Any]:
    made: OrderedDict[Any, Any] = OrderedDict()
    for pair in _items(shop, pairs):
        key, value = _items(shop, pair)
        check_key(key)
        made[key] = value
    return made


@on_call("collections.defaultdict")
def _defaultdict(shop: Workshop, factory: Any = None) -> Any:
    if factory is not None and not isinstance(factory, Global):
        return KEEP
    return defaultdict(factory and FACTORIES.get(factory.canonical, factory))


@on_call("collections.Counter")
def _counter(shop: Workshop, counts: Any) -> Counter[Any]:
    expect(type(counts) is dict, "its counts are not a dict")
    shop.spend(16 * len(counts))
    return Counter(counts)


@on_call("fractions.Fraction")
def _fraction(shop: Workshop, *parts: Any) -> fractions.Fraction:
    if len(parts) == 2:
        shop.spend(sum(part.bit_length() for part in _numbers(parts, int)) ** 2 >> 12)
        return fractions.Fraction(*parts)
    expect(re.fullmatch(r"-?\d+(/\d+)?", shop.text(parts[0])), "it is not a fraction")
    return fractions.Fraction(shop.text(parts[0]))


@on_call("datetime.date")
def _date(shop: Workshop, packed: Any) -> datetime.date:
    high, low, month, day = shop.raw(packed)
    return datetime.date(high << 8 | low, month, day)


@on_call("datetime.time")
def _time(shop: Workshop, packed: Any, zone: Any = None) -> Any:
    if isinstance(zone, Placeholder):
        return Placeholder(Global("datetime", "time"), (bytes(shop.raw(packed)), zone))
    hour, minute, second, *micro = shop.raw(packed)
    return datetime.time(hour & 127, minute, second, int.from_bytes(micro), zone, fold=hour >> 7)


@on_call("datetime.datetime")
def _datetime(shop: Workshop, packed: Any, zone: Any = None) -> Any:
    if isinstance(zone, Placeholder):  # pytz or dateutil
        return Placeholder(Global("datetime", "datetime"), (bytes(shop.raw(packed)), zone))
    high, low, month, day, hour, minute, second, *micro = shop.raw(packed)
    clock = hour, minute, second, int.from_bytes(micro), zone
    return datetime.datetime(high << 8 | low, month & 127, day, *clock, fold=month >> 7)


@on_call("datetime.timezone")
def _timezone(shop: Workshop, offset: Any, *name: Any) -> datetime.timezone:
    return datetime.timezone(offset, *map(shop.text, name))


@on_state("uuid.UUID")
def _uuid(shop: Workshop, target: Placeholder, state: Any) -> uuid.UUID:
    return uuid.UUID(int=_numbers((shop.fields(state)["int"],), int)[0])


def _path_recipe(name: str) -> Any:
    is_windows = "Windows" in name
    pure = pathlib.PureWindowsPath if is_windows else pathlib.PurePosixPath

    def recipe(shop: Workshop, *parts: Any) -> pathlib.PurePath:
        texts = [shop.text(part) for part in parts]
        shop.spend(sum(map(len, texts)))
        if name.startswith("Pure"):
            return pure(*texts)
        if is_windows == (os.name == "nt"):
            return pathlib.Path(*texts)
        shop.warn(f"Each {name} became a {pure.__name__}, which loads on any system.")
        return pure(*texts)

    return recipe


for _name in ("PosixPath", "WindowsPath", "PurePosixPath", "PureWindowsPath"):
    on_call(f"pathlib.{_name}")(_path_recipe(_name))


def set_attributes(shop: Workshop, target: Any, state: Any) -> Any:
    """A BUILD on a value that is already rebuilt, such as the `_metadata` of a state_dict."""
    fields = shop.fields(state)
    expect(not fields or type(target) in (OrderedDict, types.SimpleNamespace), "it takes no state")
    for name, value in fields.items():
        expect(not hasattr(type(target), name) and not name.startswith("__"), f"it sets {name}")
        vars(target)[name] = value
    return target
