"""Python 2 had one type, str, for text and for bytes. This decides which each value becomes.

A str becomes text if it decodes. But where one has to stay bytes, so do the others in its column:
in [{"id": "ab"}, {"id": "\\xff"}] both ids become bytes.
"""

from typing import Any

from fixdata.formats.pickles import traversal
from fixdata.formats.pickles.values import Placeholder

# The keys that lead to a value, with _ANY_ITEM for a position in a list: (_ANY_ITEM, "id").
Column = tuple[object, ...]
_ANY_ITEM = ...


class Python2Strings:
    """Decodes the strs of one file, and remembers their bytes in case it has to go back."""

    def __init__(self, encoding: str | None) -> None:
        self._encoding = encoding
        # The strs that did decode, with their bytes, and those that did not. Both are by id.
        self.texts: dict[int, tuple[str, bytes]] = {}
        self.binaries: dict[int, bytes] = {}
        self.left_as_bytes = False  # whether to warn that some str did not decode

    def decode(self, raw: bytes) -> str | bytes:
        if self._encoding == "bytes":
            return raw
        try:
            text = raw.decode(self._encoding or "utf-8")
        except UnicodeError:
            self.binaries[id(raw)] = raw
            return raw
        self.texts[id(text)] = text, raw
        return text

    def raw(self, value: object) -> bytes | bytearray:
        """The bytes of an argument that is binary data, even if it was decoded as text."""
        if isinstance(value, bytes | bytearray):
            if len(value) > 1:  # shorter ones are shared, and may also stand as values
                self.binaries.pop(id(value), None)
            return value
        if id(value) not in self.texts:
            raise TypeError(f"its data is a {type(value).__name__}, not bytes")
        return self.texts[id(value)][1]

    def settle(self, value: Any) -> Any:
        """The finished value, in which no column mixes text with strs that had to stay bytes."""
        return self.with_bytes_in(self.binary_columns(value), value)

    def binary_columns(self, value: Any) -> set[Column]:
        """The columns in which some str did not decode."""
        columns: set[Column] = set()
        if self.binaries:
            _ColumnVisitor(self, columns, converts=False).of(value, ())
        self.left_as_bytes |= bool(columns)
        return columns

    def with_bytes_in(self, columns: set[Column], value: Any) -> Any:
        return _ColumnVisitor(self, columns, converts=True).of(value, ()) if columns else value

    def forget(self) -> None:
        self.texts, self.binaries = {}, {}


class _ColumnVisitor(traversal.Visitor):
    """Adds to the `binary` columns. With `converts`, it turns the text in them back into bytes."""

    def __init__(self, strings: Python2Strings, binary: set[Column], converts: bool) -> None:
        super().__init__()
        self._strings, self._binary, self._converts = strings, binary, converts

    def of(self, value: Any, column: Column) -> Any:
        if type(value) not in traversal.ATOMS:
            return self.visit(value, column)
        if id(value) in self._strings.binaries:
            self._binary.add(column)
        elif self._converts and column in self._binary and id(value) in self._strings.texts:
            return self._strings.texts[id(value)][1]
        return value

    def enter(self, value: Any, column: Column) -> Any:
        if isinstance(value, dict) and not self._strings.binaries.keys().isdisjoint(map(id, value)):
            self._strings.left_as_bytes = True
        children = [
            self.of(child, (*column, _column_key(value, key)))
            for key, child in traversal.children_of(value)
        ]
        return traversal.with_children(value, children, in_place=True) if self._converts else value


def _column_key(container: Any, key: Any) -> object:
    """Names, positions in a tuple and the columns of an array divide columns. Nothing else does."""
    if isinstance(key, str) or isinstance(container, tuple):
        return key
    is_in_array = type(key) is tuple and not isinstance(container, dict | Placeholder)
    return key[1:] if is_in_array else _ANY_ITEM
