"""Writes pickles in which Globals and Placeholders are again what they stand for.

The C pickler imports each name that it writes, so this extends the one written in Python.
"""

import pickle
import struct
from _compat_pickle import REVERSE_IMPORT_MAPPING, REVERSE_NAME_MAPPING
from collections.abc import Iterable, Sequence
from types import FunctionType
from typing import Any, ClassVar, NoReturn

from fixdata.core.errors import LossError
from fixdata.core.limits import c_can_recurse
from fixdata.formats.pickles.names import portable
from fixdata.formats.pickles.opcodes import BATCH, EXTENSION_MODULE
from fixdata.formats.pickles.values import ITSELF, Global, PersistentId, Placeholder, Str2

_FRAME_SIZE = 1 << 16  # a larger value lies between frames
PythonPickler: Any = pickle._Pickler


class _NotBuiltInError(Exception):
    pass


class _BuiltInsOnly(pickle.Pickler):
    def reducer_override(self, value: Any) -> NoReturn:
        raise _NotBuiltInError


class _NullFile:
    def write(self, data: bytes) -> None:
        pass


def is_built_in(value: Any, protocol: int) -> bool:
    """Whether its pickle names nothing, so that the C pickler can write it, ten times as fast."""
    if not c_can_recurse():
        return False
    try:
        _BuiltInsOnly(_NullFile(), protocol).dump(value)
    except (_NotBuiltInError, RecursionError):
        return False
    return True


class InertPickler(PythonPickler):  # type: ignore[misc]
    """Numbers the memo slots itself, so that it need not keep all that it has written."""

    dispatch: ClassVar[dict[type, Any]] = {
        kind: save
        for kind, save in PythonPickler.dispatch.items()
        if getattr(save, "__module__", None) == "pickle"  # importing dill adds its own
    }

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._globals: dict[tuple[str, str], Global] = {}
        self._slots = 0

    def unused_slot(self) -> bytes:
        """The opcode that stores a value to which nothing will refer."""
        self._slots += 1
        return bytes(self.put(self._slots - 1))

    def memoize(self, obj: Any) -> None:
        self.memo[id(obj)] = self._slots, obj
        self.write(self.unused_slot())

    def save_passing(self, obj: Any) -> None:
        """Writes a value that was made only to be written, and does not keep it alive."""
        self.save(obj)
        self.memo.pop(id(obj), None)

    def save_chunks(self, size: int, chunks: Iterable[bytes]) -> None:
        """Writes one bytes value, to which nothing will refer. It needs protocol 3 or later."""
        if size < 256:
            head = pickle.SHORT_BINBYTES + bytes([size])
        elif size < 2**32:
            head = pickle.BINBYTES + struct.pack("<I", size)
        else:
            head = pickle.BINBYTES8 + struct.pack("<Q", size)
        if size < _FRAME_SIZE:
            self.write(head + b"".join(chunks))
        else:
            for chunk in chunks:
                self._write_large_bytes(head, chunk)
                head = b""
        self.write(self.unused_slot())

    def save_global(self, obj: Any, name: str | None = None) -> None:
        full_name = getattr(obj, "__module__", None) or "", name or obj.__qualname__
        if portable(*full_name) == full_name:
            super().save_global(obj, name)
        else:
            self.save(Global(*full_name))

    def _save_inert_global(self, named: Global) -> None:
        module, name = portable(named.module, named.qualname)
        first = self._globals.setdefault((module, name), named)
        if id(first) in self.memo:
            self.write(self.get(self.memo[id(first)][0]))
            return
        if module == EXTENSION_MODULE:
            self.write(pickle.EXT4 + struct.pack("<I", int(name)))
        elif self.proto >= 4:
            self.save(module)
            self.save(name)
            self.write(pickle.STACK_GLOBAL)
        elif "." in name:
            outer, _, inner = name.rpartition(".")
            self.save_reduce(getattr, (Global(module, outer), inner))
        elif "\n" in module + name:
            raise LossError("A name with a line break in it needs --protocol 4.")
        else:
            if self.proto < 3:
                renamed = REVERSE_IMPORT_MAPPING.get(module, module), name
                module, name = REVERSE_NAME_MAPPING.get((module, name), renamed)
            self.write(pickle.GLOBAL + f"{module}\n{name}\n".encode())
        self.memoize(first)

    def _save_placeholder(self, value: Placeholder) -> None:
        if value.factory is ITSELF:
            self.save(value.args[0])
        else:
            self._save_call(value)
        if id(value) in self.memo:  # its own arguments led back to it, and it is written
            self.write(pickle.POP + self.get(self.memo[id(value)][0]))
            return
        self.memoize(value)
        self._attach([(item,) for item in value.items], pickle.APPEND, pickle.APPENDS)
        self._attach(value.entries, pickle.SETITEM, pickle.SETITEMS)
        if value.state is not None:
            self.save(value.state)
            self.write(pickle.BUILD)
        for call in value.follow_ups:
            self.save(call)
            self.write(pickle.POP)

    def _save_call(self, value: Placeholder) -> None:
        factory, args = value.factory, value.args
        parts: tuple[Any, ...]
        if not value.is_new:
            parts, opcode = (factory, args), pickle.REDUCE
        elif value.kwargs and self.proto >= 4:
            parts, opcode = (factory, args, value.kwargs), pickle.NEWOBJ_EX
        elif value.kwargs:
            parts = Global("copyreg", "__newobj_ex__"), (factory, args, value.kwargs)
            opcode = pickle.REDUCE
        elif self.proto >= 2:
            parts, opcode = (factory, args), pickle.NEWOBJ
        else:
            parts, opcode = (Global("copyreg", "__newobj__"), (factory, *args)), pickle.REDUCE
        for part in parts:
            self.save(part)
        self.write(opcode)

    def _attach(self, groups: Sequence[tuple[Any, ...]], one: bytes, many: bytes) -> None:
        """Writes items or pairs in batches, which end in the opcode for `one` or for `many`."""
        step = BATCH if self.bin else 1
        for start in range(0, len(groups), step):
            batch = groups[start : start + step]
            if len(batch) > 1:
                self.write(pickle.MARK)
            for group in batch:
                for part in group:
                    self.save(part)
            self.write(many if len(batch) > 1 else one)

    def _save_persistent(self, value: PersistentId) -> None:
        self.save(value.key)
        self.write(pickle.BINPERSID)

    def _save_str2(self, value: Str2) -> None:
        if len(value) < 256:
            self.write(pickle.SHORT_BINSTRING + bytes([len(value)]) + value)
        else:
            self.write(pickle.BINSTRING + struct.pack("<i", len(value)) + value)
        self.memoize(value)

    dispatch[type] = PythonPickler.save_type
    dispatch[dict] = PythonPickler.save_dict
    dispatch[FunctionType] = save_global
    dispatch[Global] = _save_inert_global
    dispatch[Placeholder] = _save_placeholder
    dispatch[PersistentId] = _save_persistent
    dispatch[Str2] = _save_str2
