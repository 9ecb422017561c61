"""Looks inside walked values by replaying their opcodes, without building them."""

from dataclasses import dataclass

from fixdata.formats.dtypes import MOST_DIMENSIONS, ArrayLayout, Dtype, is_shape, plain_dtype
from fixdata.formats.pickles import names, opcodes
from fixdata.formats.pickles.opcodes import Kind
from fixdata.formats.pickles.walk import Entry, Walk

ATOMS = (Kind.NONE, Kind.BOOL, Kind.INT, Kind.FLOAT, Kind.TEXT, Kind.STR2, Kind.BYTES)
STRINGS = (Kind.TEXT, Kind.STR2)
_ATOM_CODES = {one.code[0] for one in opcodes.OPCODES if one.action is opcodes.Action.ATOM}
LONGEST_ATOM = 1024  # Python refuses to print a much longer integer
_HAS_OBJECTS = 1  # numpy's NPY_ITEM_REFCOUNT, among a dtype's flags


@dataclass(frozen=True)
class Parts:
    operands: list[Entry]  # of a call: the function, then its arguments as one tuple
    items: list[Entry]  # of a dict: keys and values in turn
    state: Entry | None


class View:
    """Answers questions about the entries of one walk. `most` limits how many parts it gives."""

    def __init__(self, walk: Walk) -> None:
        self.walk = walk
        self._context, self._memo = walk.context, walk.memo
        self._dtypes: dict[int, Dtype | None] = {}

    def _replay(self, entry: Entry, most: int, first_items_only: bool = False) -> Walk:
        start, end = self._memo.span(entry.slot) if entry.is_reference else (entry.start, entry.end)
        return Walk(self._context, self._memo, start, end, True, most).run(first_items_only)

    def resolved(self, entry: Entry) -> Entry:
        """The value that a reference stands for; the reference itself if that is large."""
        if not entry.is_reference or entry.kind == Kind.GLOBAL:
            return entry
        stack = self._replay(entry, 0).stack
        return stack[0] if len(stack) == 1 else entry

    def parts(self, entry: Entry, most: int = 24) -> Parts:
        walk = self.walk
        is_root = walk.fault is None and walk.position > walk.start and entry is walk.stack[0]
        if not is_root or most > 24:
            walk = self._replay(entry, most)
        return Parts(walk.operands, walk.items[:most], walk.state)

    def items(self, entry: Entry, most: int) -> list[Entry]:
        """The first items of a container. Stops replaying when it has them."""
        if entry.kind == Kind.GLOBAL or entry.kind in ATOMS:
            return []
        attached = entry.kind not in (Kind.TUPLE, Kind.FROZENSET) and entry.count > 0
        return self._replay(entry, most, attached).items

    def arguments(self, entry: Entry, most: int = 8) -> list[Entry]:
        operands = self.parts(entry, 2).operands if entry.kind == Kind.CALL else []
        return self.items(operands[1], most) if len(operands) == 2 else []

    def fields(self, entry: Entry, most: int = 12) -> dict[object, Entry]:
        """The first values of a dict, by their keys."""
        items = self.items(entry, 2 * most) if entry.kind == Kind.DICT else []
        return {self.key(key): value for key, value in zip(items[::2], items[1::2], strict=False)}

    def name(self, entry: Entry) -> str:
        """The canonical name of a global, or of what a call called; else empty."""
        number = self.resolved(entry).name if entry.kind in (Kind.GLOBAL, Kind.CALL) else -1
        if not 0 <= number < len(self._context.names):
            return ""
        known = self._context.names[number]
        return names.canonical(known.module, known.name)

    def class_name(self, entry: Entry) -> str:
        """As `name`, but sees through the helper that makes objects at protocols 0 and 1."""
        arguments = self.arguments(entry) if self.name(entry) == names.RECONSTRUCTOR else []
        return self.name(arguments[0] if arguments else entry)

    def span(self, entry: Entry) -> tuple[int, int, int]:
        """An atom's opcode, and the range of its argument."""
        at = self._memo.span(entry.slot)[0] if entry.is_reference else entry.start
        return self.walk.reader.span(at)

    def atom(self, entry: Entry) -> object:
        """A short number or string, a Python 2 str as text; `...` for anything else."""
        if entry.kind not in ATOMS:
            return ...
        code, start, end = self.span(entry)
        if end - start > LONGEST_ATOM or code not in _ATOM_CODES:
            return ...
        try:
            value = opcodes.atom(code, self.walk.reader.read(start, end))
        except ValueError:
            return ...
        if isinstance(value, bytes) and entry.kind == Kind.STR2:
            return value.decode("utf-8", "backslashreplace")
        return bytes(value) if isinstance(value, bytearray) else value

    def key(self, entry: Entry, depth: int = 2) -> object:
        """As `atom`, but also reads a short tuple of atoms, such as a shape."""
        if entry.kind == Kind.TUPLE and depth:
            items = self.items(entry, MOST_DIMENSIONS + 1)
            return tuple(self.key(item, depth - 1) for item in items)
        return self.atom(entry)

    def dtype(self, entry: Entry) -> Dtype | None:
        if not entry.is_reference:
            return self._dtype(entry)
        if entry.slot not in self._dtypes:
            self._dtypes[entry.slot] = self._dtype(entry)
        return self._dtypes[entry.slot]

    def _dtype(self, entry: Entry) -> Dtype | None:
        if self.name(entry) == names.STRING_DTYPE:
            return Dtype("str", 16, True)
        arguments, state = self.arguments(entry), self.parts(entry).state
        if self.name(entry) != names.DTYPE or not arguments or state is None:
            return None
        # The state is (version, byte order, subarray, names, fields, size, alignment, flags).
        fields = self.items(state, 9)
        known = plain_dtype(str(self.atom(arguments[0])))
        size = self.atom(fields[5]) if len(fields) > 5 else None
        if arguments[0].kind == Kind.GLOBAL and type(size) is int and size >= 0:
            known = Dtype(self.name(arguments[0]).rpartition(".")[2], size)  # such as bfloat16
        if known is None or len(fields) < 6:
            return known
        flags = self.atom(fields[7]) if len(fields) > 7 else 0
        return Dtype(
            "structured" if fields[3].kind == Kind.TUPLE else known.name,
            size if type(size) is int and size >= 0 else known.itemsize,
            known.has_objects or (type(flags) is int and bool(flags & _HAS_OBJECTS)),
        )

    def layout(self, shape: Entry, dtype: Entry, order: Entry) -> ArrayLayout | None:
        sizes, known = self.key(shape), self.dtype(dtype)
        if known is None or not isinstance(sizes, tuple) or not is_shape(sizes):
            return None
        return ArrayLayout(known, sizes, self.atom(order) in (True, "F"))

    def wrapper_layout(self, fields: dict[object, Entry]) -> ArrayLayout | None:
        """The layout of an array, from the state of joblib's NumpyArrayWrapper."""
        if not {"shape", "dtype", "order"} <= fields.keys():
            return None
        return self.layout(fields["shape"], fields["dtype"], fields["order"])

    def array(self, entry: Entry) -> ArrayLayout | None:
        """The layout of a finished array in any of its encodings; None for other values."""
        name = self.name(entry) if entry.kind == Kind.CALL else ""
        if name == names.FROM_BUFFER:
            arguments = self.arguments(entry)
            return self.layout(arguments[2], arguments[1], arguments[3]) if arguments[3:] else None
        state = (
            self.parts(entry).state if name in (names.RECONSTRUCT, names.INLINE_WRAPPER) else None
        )
        if state is None:
            return None
        if name == names.INLINE_WRAPPER:
            return self.wrapper_layout(self.fields(state))
        members = self.items(state, 5)
        return self.layout(*members[-4:-1]) if len(members) >= 4 else None
