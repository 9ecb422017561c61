"""The JSON Lines target."""

import base64
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from fixdata.migrate.columns import leaves
from fixdata.migrate.columns.fields import MISSING, Field
from fixdata.migrate.columns.parts import noun_of
from fixdata.migrate.writers.base import RecordWriter

_NATIVE = ("none", "bool", "int", "float", "str", "list", "dict", "mixed")
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_LARGEST_INTEGER = 10**4000  # Python refuses to read or write much longer ones


@dataclass
class JsonLines(RecordWriter):
    def __post_init__(self) -> None:
        self._form = self._infer(holds_mixed=True)
        for field in self._form.everywhere():
            is_binary = field.kind in leaves.BINARIES or field.header.get("dtype", "  ")[1] == "S"
            if is_binary and not field.is_utf8:
                field.spelling = "base64"
            if max(field.highest, -field.lowest) >= _LARGEST_INTEGER:
                field.give_up(self.losses, "is an integer of thousands of digits")
        is_plain = all(
            field.kind in _NATIVE
            and field.is_finite
            and (field.by_position or all(key == name for key, name in field.names.items()))
            for field in self._form.everywhere()
        )
        self.sidecar = self._schema(self._form, is_plain)

    def _line(self, record: Any) -> bytes:
        text = json.dumps(self._plain(self._form, record), ensure_ascii=False, allow_nan=False)
        # These are line ends to some readers, and a lone surrogate is not UTF-8.
        for character in "\x85\u2028\u2029":
            text = text.replace(character, f"\\u{ord(character):04x}")
        return text.encode("utf-8", "backslashreplace") + b"\n"

    def size_of(self, record: Any) -> int:
        return len(self._line(record))

    def write(self, file: IO[bytes], records: Iterable[Any]) -> None:
        for record in records:
            file.write(self._line(record))

    def _plain(self, field: Field, value: Any) -> Any:
        kind = field.kind
        if value is None or kind == "none":
            return None
        if kind == "mixed":
            return self._mixed(field, value)
        if field.item is not None:
            return [self._plain(field.item, item) for item in field.parts_of(value)]
        if field.fields is not None:
            held = zip(
                field.names.values(), field.fields.values(), field.parts_of(value), strict=True
            )
            plain = {name: self._plain(f, child) for name, f, child in held if child is not MISSING}
            return list(plain.values()) if field.by_position else plain
        if kind in ("array", "scalar"):
            return _listed(field, np.asarray(value))
        return (
            leaves.to_text(field.header, value) if kind in leaves.AS_TEXT else _atom(field, value)
        )

    def _mixed(self, field: Field, value: Any) -> Any:
        """JSON's own types can share a field. Comparing the output finds what this changes."""
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            value = value.tolist()
        if isinstance(value, list | tuple):
            return [self._mixed(field, item) for item in value]
        if isinstance(value, dict):
            return {str(key): self._mixed(field, item) for key, item in value.items()}
        if isinstance(value, str | float | None) or (
            isinstance(value, int) and abs(value) < _LARGEST_INTEGER
        ):
            return _atom(field, value)
        self.losses.note(field.path, f"is in a field of several types, with {noun_of(value)}")
        return None


def _atom(field: Field, value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else _NOT_FINITE[repr(value)]
    if isinstance(value, bytes | bytearray):
        return (base64.b64encode(value) if field.spelling == "base64" else value).decode()
    if isinstance(value, complex):
        return [_atom(field, value.real), _atom(field, value.imag)]
    return [_atom(field, item) for item in value] if isinstance(value, list) else value


def _listed(field: Field, array: Any) -> Any:
    kind = array.dtype.kind
    if kind in "biuU":
        return array.tolist()
    if kind in "mM":
        return (array.astype("i8") if kind == "m" else array.astype(str)).tolist()
    if kind == "S" or (kind == "V" and array.dtype.isbuiltin != 2):
        return _atom(Field(spelling="base64") if kind == "V" else field, array.tolist())
    array = array.astype("c16" if kind == "c" else "f8")
    return (
        array.tolist() if kind != "c" and np.isfinite(array).all() else _atom(field, array.tolist())
    )
