"""Takes a container apart into a JSON header and its children, and puts it together again.

deque([1, 2], maxlen=5) has the header {"type": "deque", "maxlen": 5}, no keys, and children [1, 2].
"""

import types
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from fixdata.formats.pickles import names
from fixdata.formats.pickles.values import Global, PersistentId, Placeholder
from fixdata.migrate.columns import leaves, tables
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.rebuild.numpy.arrays import object_array
from fixdata.migrate.rebuild.standard import default_factory


class Parts(NamedTuple):
    header: Header
    keys: Sequence[Any] | None  # None for a sequence
    children: Sequence[Any]


_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_MAPPINGS: dict[str, Any] = {"dict": dict, "OrderedDict": OrderedDict, "Counter": Counter}
PLAIN_HEADERS = {kind: {"type": name} for name, kind in (_SEQUENCES | _MAPPINGS).items()}
LIST, DICT = PLAIN_HEADERS[list], PLAIN_HEADERS[dict]
LONGEST_RECORD = 32  # a longer sequence is not split by position
MISSING: Any = object()  # stands for the child that a container lacks
MASKED_KEYS = ("data", "mask", "fill_value")
_OBJECT = Global("builtins", "object")
_MAY_BE_EMPTY = (types.NoneType, list, tuple)


def split(value: Any) -> Parts | None:
    """The parts of a container. None for a leaf, and for what only a pickle can hold."""
    kind = type(value)
    header: Header | None = PLAIN_HEADERS.get(kind)
    if kind is OrderedDict and vars(value):
        attributes = to_literal(vars(value))
        header = {"type": "OrderedDict", "attributes": attributes} if attributes else None
    elif kind is deque:
        header = {"type": "deque", "maxlen": value.maxlen}
    elif kind is defaultdict:
        header = {"type": "defaultdict", "factory": _name_of(value.default_factory)}
    elif kind is types.SimpleNamespace:
        header, value = {"type": "SimpleNamespace"}, vars(value)
    if header and isinstance(value, dict):
        return Parts(header, list(value), list(value.values()))
    if header:
        return Parts(header, None, value if kind in (list, tuple) else list(value))
    if kind is Placeholder:
        return _split_object(value)
    if kind is np.ma.MaskedArray:
        return Parts({"type": "masked"}, MASKED_KEYS, masked_parts(value))
    if kind is np.ndarray and value.dtype.kind in "OT":
        header = {"type": "objects" if value.dtype.kind == "O" else "strings"}
        shape = {} if value.ndim == 1 else {"shape": list(value.shape)}
        return Parts(header | shape, None, value.ravel().tolist())
    found: Parts | None = tables.split(value)
    return found


def masked_parts(array: Any) -> list[Any]:
    return [np.asarray(array.data), np.ma.getmaskarray(array), array.fill_value]


def is_tuple(header: Header) -> bool:
    """Named tuples count too."""
    return header["type"] == "tuple" or header.get("holds") == "args"


def is_record(header: Header, children: Sequence[Any]) -> bool:
    """Whether a sequence's members each have their own meaning, as in (state, action, reward)."""
    if not 0 < len(children) <= LONGEST_RECORD:
        return False
    if is_tuple(header):
        return True
    kinds = {(type(one), getattr(one, "dtype", None)) for one in children if one is not None}
    return len(kinds) > 1 and not kinds <= {(int, None), (float, None)}


def _name_of(factory: Any) -> list[str] | None:
    if isinstance(factory, Global):
        return [factory.module, factory.qualname]
    return factory and [factory.__module__, factory.__qualname__]


def _split_object(value: Placeholder) -> Parts | None:
    """An object that is only attributes, only entries, only items, or a named tuple."""
    made_from = value.made_from
    is_old_style = made_from is not None and made_from is not value.factory
    args = () if is_old_style and value.args[1:] == (_OBJECT, None) else value.args
    held = {"state": value.state, "entries": value.entries, "items": value.items, "args": args}
    used = [name for name, part in held.items() if type(part) not in _MAY_BE_EMPTY or part]
    is_call = args and not value.is_new  # of a function, for all that we know
    if made_from is None or value.kwargs or value.follow_ups or len(used) > 1 or is_call:
        return None
    if not value.is_new and not is_old_style and not used:
        return None
    how = "reconstructor" if is_old_style else "new" if value.is_new else "call"
    holds = used[0] if used else "state"
    header = {"type": "object", "class": _name_of(made_from), "made_by": how, "holds": holds}
    if holds in ("items", "args"):
        return Parts(header, None, held[holds])
    if holds == "entries":
        keys, children = zip(*value.entries, strict=True)
        # No dict has checked these keys, so they may be anything.
        are_keys = all(isinstance(key, str | bytes | int | float | None) for key in keys)
        return Parts(header, keys, children) if are_keys else None
    state = {} if value.state is None else value.state
    return Parts(header, list(state), list(state.values())) if type(state) is dict else None


def join(header: Header, keys: Sequence[Any] | None, children: Sequence[Any]) -> Any:
    """The reverse of `split`."""
    kind = header["type"]
    if kind in _SEQUENCES:
        return _SEQUENCES[kind](children)
    if kind == "deque":
        return deque(children, header["maxlen"])
    if kind in ("objects", "strings"):
        array = object_array(children).reshape(header.get("shape", -1))
        return array if kind == "objects" else array.astype(np.dtypes.StringDType())
    if kind == "object":
        return _join_object(header, keys or (), children)
    if kind == "masked":
        return np.ma.MaskedArray(children[0], children[1], fill_value=children[2])
    if kind not in (*_MAPPINGS, "defaultdict", "SimpleNamespace"):
        return tables.join(header, keys or (), children)
    entries = dict(zip(keys or (), children, strict=True))
    if kind == "SimpleNamespace":
        return types.SimpleNamespace(**entries)
    if kind == "defaultdict":
        return defaultdict(
            header["factory"] and default_factory(Global(*header["factory"])), entries
        )
    made = entries if kind == "dict" else _MAPPINGS[kind](entries)
    if "attributes" in header:
        vars(made).update(from_literal(header["attributes"]))
    return made


def join_present(header: Header, keys: Iterable[Any], children: Sequence[Any]) -> Any:
    """As `join`, without the children that are MISSING."""
    present = [child is not MISSING for child in children]
    return join(header, list(compress(keys, present)), list(compress(children, present)))


def _join_object(header: Header, keys: Sequence[Any], children: Sequence[Any]) -> Placeholder:
    kind = Global(*header["class"])
    if header["made_by"] == "reconstructor":
        made = Placeholder(Global(*names.RECONSTRUCTOR.split(".")), (kind, _OBJECT, None))
    else:
        made = Placeholder(kind, is_new=header["made_by"] == "new")
    match header["holds"]:
        case "items":
            made.items = list(children)
        case "args":
            made.args = tuple(children)
        case "entries":
            made.entries = list(zip(keys, children, strict=True))
        case _:
            made.state = dict(zip(keys, children, strict=True)) or None
    return made


def to_literal(value: Any) -> Any:
    """A small value, such as a key, as JSON. None if it cannot be."""
    if type(value) in (str, int, bool):
        return value
    header = leaves.header_of(value)
    if header is None:
        parts = split(value)
        if parts is None:
            return None
        keys = [to_literal(key) for key in parts.keys or ()]
        children = [to_literal(child) for child in parts.children]
        if any(literal is None for literal in keys + children):
            return None
        return parts.header | ({} if parts.keys is None else {"keys": keys}) | {"of": children}
    if header["type"] == "array":
        return header | {"shape": list(value.shape), "hex": value.tobytes().hex()}
    if header["type"] == "scalar":
        return header | {"hex": value.tobytes().hex()}
    if header["type"] in leaves.BINARIES:
        return header | {"hex": bytes(value).hex()}
    return header if value is None else header | {"text": leaves.to_text(header, value)}


def from_literal(literal: Any) -> Any:
    if not isinstance(literal, dict):
        return literal
    kind = literal["type"]
    if "of" in literal:
        keys = [from_literal(key) for key in literal["keys"]] if "keys" in literal else None
        return join(literal, keys, [from_literal(child) for child in literal["of"]])
    if kind in ("array", "scalar"):
        array = np.frombuffer(bytearray.fromhex(literal["hex"]), leaves.dtype_of(literal))
        return leaves.in_class(literal, array.reshape(literal.get("shape", ())), False)
    if kind in leaves.BINARIES:
        return leaves.BINARIES[kind](bytes.fromhex(literal["hex"]))
    if kind in leaves.NUMBERS:
        return leaves.NUMBERS[kind](literal["text"])
    return None if kind == "none" else leaves.from_text(literal, literal["text"])


def key_text(key: Any) -> str:
    """A key as part of a name or a path."""
    return key.decode("utf-8", "backslashreplace") if isinstance(key, bytes) else str(key)


def noun_of(value: Any) -> str:
    """What a message calls the value."""
    if isinstance(value, Global):
        return f"the class or function {value.name}"
    if isinstance(value, Placeholder):
        finished = " and finished by other calls" if value.follow_ups else ""
        return f"an object made by {value.name}{finished}"
    if isinstance(value, PersistentId):
        return "a reference to data outside the file"
    if isinstance(value, np.ndarray):
        return f"an array of dtype {value.dtype}"
    return f"a value of type {type(value).__name__}"
