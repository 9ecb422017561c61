"""Python 2 had one type for text and for bytes. This decides which each value becomes."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from fixdata.formats.pickles.values import Placeholder

Column = tuple[object, ...]
_ANY_ITEM = ...


class Python2Strings:
    def __init__(self, encoding: str | None) -> None:
        self._encoding = encoding
        # By id, with the value itself so that the id stays taken.
        self._texts: dict[int, tuple[str, bytes]] = {}
        self._binaries: dict[int, bytes] = {}
        self.left_as_bytes = False

    def decode(self, raw: bytes) -> str | bytes:
        if self._encoding == "bytes":
            return raw
        try:
            text = raw.decode(self._encoding or "utf-8")
        except UnicodeError:
            self._binaries[id(raw)] = raw
            return raw
        self._texts[id(text)] = text, raw
        return text

    def raw(self, value: object) -> bytes | bytearray:
        if isinstance(value, bytes | bytearray):
            if len(value) > 1:  # shorter ones are shared, and may also stand as values
                self._binaries.pop(id(value), None)
            return value
        if id(value) not in self._texts:
            raise TypeError(f"its data is a {type(value).__name__}, not bytes")
        return self._texts[id(value)][1]

    def settle(self, value: Any) -> Any:
        """Where one str of a list or column has to be bytes, makes the others bytes too."""
        return self.with_bytes_in(self.binary_columns(value), value)

    def binary_columns(self, value: Any) -> set[Column]:
        columns: set[Column] = set()
        if self._binaries:
            self._visit(value, (), {}, columns, convert=False)
        self.left_as_bytes |= bool(columns)
        return columns

    def with_bytes_in(self, columns: set[Column], value: Any) -> Any:
        return self._visit(value, (), {}, columns, convert=True) if columns else value

    def forget(self) -> None:
        self._texts, self._binaries = {}, {}

    def _visit(
        self, value: Any, column: Column, seen: dict[int, Any], binary: set[Column], convert: bool
    ) -> Any:
        if isinstance(value, str | bytes):
            if id(value) in self._binaries:
                binary.add(column)
            elif convert and column in binary and id(value) in self._texts:
                return self._texts[id(value)][1]
            return value
        if id(value) in seen:
            return seen[id(value)][1]
        seen[id(value)] = value, value

        def visit(item: Any, key: object = _ANY_ITEM) -> Any:
            return self._visit(item, (*column, key), seen, binary, convert)

        if isinstance(value, list | deque):
            items = [visit(item) for item in value]
            value.clear()
            value.extend(items)
        elif isinstance(value, dict):
            for key, item in list(value.items()):
                if id(key) in self._binaries:
                    self.left_as_bytes = True
                value[key] = visit(item, key if isinstance(key, str) else _ANY_ITEM)
        elif isinstance(value, tuple | frozenset):
            is_record = isinstance(value, tuple)
            items = [visit(item, at if is_record else _ANY_ITEM) for at, item in enumerate(value)]
            if any(new is not old for new, old in zip(items, value, strict=True)):
                seen[id(value)] = value, type(value)(items)
        elif isinstance(value, set):
            items = [visit(item) for item in value]
            value.clear()
            value.update(items)
        elif isinstance(value, np.ndarray) and value.dtype == object:
            for place, item in np.ndenumerate(value):
                value[place] = visit(item, place[1:])
        elif isinstance(value, Placeholder):
            value.args, value.state = visit(value.args, "args"), visit(value.state, "state")
            value.items = visit(value.items)
            value.entries = [(key, visit(item, _name(key))) for key, item in value.entries]
        return seen[id(value)][1]


def _name(key: object) -> object:
    return key if isinstance(key, str) else _ANY_ITEM
