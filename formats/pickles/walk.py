# cython: boundscheck=False, wraparound=False
r"""The walk: goes through a pickle's opcodes, checks them, and tracks the stack that they build.

It builds no values. In `\x80\x02 ] ( K\x01 K\x02 e .`, which is [1, 2], the stack before the `e`
(APPENDS) has four entries: a list, a MARK and two integers. After it there is a list of 2 items.

This file is compiled by Cython, and also runs as it is. The loop and the stack are in one file
because the C compiler cannot inline a call into another.
"""

from __future__ import annotations

from array import array
from typing import Any

import cython

from fixdata.formats.pickles import opcodes
from fixdata.formats.pickles.arguments import LONGEST_NAME, ArgumentReader
from fixdata.formats.pickles.array_opcodes import ArrayOpcodes
from fixdata.formats.pickles.context import Context, Name
from fixdata.formats.pickles.fault import MISSING_MEMO, FaultError
from fixdata.formats.pickles.memo import Memo
from fixdata.formats.pickles.opcodes import Action, Argument, Kind

ACTIONS = cython.declare(cython.uchar[256], opcodes.column("action"))
KINDS = cython.declare(cython.uchar[256], opcodes.column("kind"))
OPERANDS = cython.declare(cython.uchar[256], opcodes.column("operands"))
ARGUMENTS = cython.declare(cython.uchar[256], opcodes.column("argument"))
WIDTHS = cython.declare(cython.uchar[256], opcodes.column("width"))
PROTOCOLS = cython.declare(cython.uchar[256], opcodes.column("protocol"))

# C copies of the constants that the loop compares with.
DO_ATOM = cython.declare(cython.int, Action.ATOM)
DO_EMPTY = cython.declare(cython.int, Action.EMPTY)
DO_MARK = cython.declare(cython.int, Action.MARK)
DO_PUT = cython.declare(cython.int, Action.PUT)
DO_GET = cython.declare(cython.int, Action.GET)
DO_COLLECT = cython.declare(cython.int, Action.COLLECT)
DO_ATTACH = cython.declare(cython.int, Action.ATTACH)
DO_CALL = cython.declare(cython.int, Action.CALL)
DO_BUILD = cython.declare(cython.int, Action.BUILD)
DO_STOP = cython.declare(cython.int, Action.STOP)
DO_FRAME = cython.declare(cython.int, Action.FRAME)
DO_PROTO = cython.declare(cython.int, Action.PROTO)
DO_GLOBAL = cython.declare(cython.int, Action.GLOBAL)
TEXT = cython.declare(cython.int, Kind.TEXT)
STR2 = cython.declare(cython.int, Kind.STR2)
BYTES = cython.declare(cython.int, Kind.BYTES)
TUPLE = cython.declare(cython.int, Kind.TUPLE)
DICT = cython.declare(cython.int, Kind.DICT)
GLOBAL = cython.declare(cython.int, Kind.GLOBAL)
CALL = cython.declare(cython.int, Kind.CALL)
MARK = cython.declare(cython.int, Kind.MARK)
COUNTED = cython.declare(cython.int, Argument.COUNTED)
LINES = cython.declare(cython.int, Argument.LINES)
MARKED = cython.declare(cython.int, opcodes.MARKED)
BATCH = cython.declare(cython.int, opcodes.BATCH)
# Every pickler checks that a length fits its field, so one beyond this is noise.
LONGEST = cython.declare(cython.ulonglong, (1 << 40) - 1)


@cython.final
@cython.freelist(256)
@cython.cclass
class Entry:
    """A value on the stack: its Kind, and the range of the opcodes that made it."""

    kind = cython.declare(cython.int, visibility="readonly")
    start = cython.declare(cython.longlong, visibility="readonly")
    end = cython.declare(cython.longlong, visibility="readonly")
    # How many items or pairs it holds. For a MARK, the index of the MARK before it.
    count = cython.declare(cython.Py_ssize_t, visibility="readonly")
    # The index in `Context.names` of the global that it is, calls or (a tuple) begins with; or -1.
    name = cython.declare(cython.Py_ssize_t, visibility="readonly")
    # How deeply tuples that need no MARK nest in this one: 1 for (1, 2), and 2 for ((1, 2), 3).
    tuple_depth = cython.declare(cython.int, visibility="readonly")
    # LIST, DICT or SET, if items were added to it as to one of those.
    filled_as = cython.declare(cython.int, visibility="readonly")
    # Whether its latest batch of items was short, which a pickler allows only for the last.
    had_last_batch = cython.declare(cython.bint, visibility="readonly")
    built = cython.declare(cython.bint, visibility="readonly")  # BUILD has given it its state
    is_reference = cython.declare(cython.bint, visibility="readonly")  # it came from the memo
    slot = cython.declare(cython.longlong, visibility="readonly")  # in the memo, or -1

    @cython.cfunc
    def copy(self) -> Entry:
        """The stack reuses its entries, so one that is to last must be copied."""
        new: Entry = Entry.__new__(Entry)
        new.kind, new.start, new.end, new.count = self.kind, self.start, self.end, self.count
        new.name, new.tuple_depth, new.filled_as = self.name, self.tuple_depth, self.filled_as
        new.had_last_batch, new.built = self.had_last_batch, self.built
        new.is_reference, new.slot = self.is_reference, self.slot
        return new


@cython.final
@cython.cclass
class Walk:
    """One pass over the pickle that begins at `start`, reading nothing from `limit` on.

    A replay goes over the opcodes of one value again, to see its parts. It changes no memo.
    """

    context = cython.declare(Context, visibility="readonly")
    reader = cython.declare(ArgumentReader, visibility="readonly")
    memo = cython.declare(Memo, visibility="readonly")
    start = cython.declare(cython.longlong, visibility="readonly")
    limit = cython.declare(cython.longlong, visibility="readonly")
    # Where the walk stopped: after STOP, or at the start of the opcode that raised `fault`.
    position = cython.declare(cython.longlong, visibility="readonly")
    fault: FaultError | None = cython.declare(object, visibility="readonly")  # type: ignore[assignment]
    steps = cython.declare(cython.longlong, visibility="readonly")  # opcodes, or whole arrays
    protocol = cython.declare(cython.int, visibility="readonly")
    declares_protocol = cython.declare(cython.bint, visibility="readonly")
    # Where each FRAME opcode is.
    frames: Any = cython.declare(object, visibility="readonly")
    has_str2 = cython.declare(cython.bint, visibility="readonly")
    # A Python 2 str beyond ASCII that is not the data of an array or a date.
    has_wide_str2 = cython.declare(cython.bint, visibility="readonly")
    has_buffers = cython.declare(cython.bint, visibility="readonly")
    has_persistent_ids = cython.declare(cython.bint, visibility="readonly")
    # Whether items followed a short batch, so that `Entry.had_last_batch` proves nothing.
    has_irregular_batches = cython.declare(cython.bint, visibility="readonly")
    # The first memo slot that was filled, and the highest that was referred to; or -1.
    first_slot = cython.declare(cython.longlong, visibility="readonly")
    last_reference = cython.declare(cython.longlong, visibility="readonly")
    # The parts of the outermost value: what made it, its first `most_parts` items, and its state.
    operands: list[Entry] = cython.declare(list, visibility="readonly")
    items: list[Entry] = cython.declare(list, visibility="readonly")
    state: Entry | None = cython.declare(Entry, visibility="readonly")

    _stack: list[Any]  # of entries, which Cython would check at each use if it were told so
    _top: cython.Py_ssize_t  # how many entries are in use
    _last_mark: cython.Py_ssize_t  # the index of the last MARK, or -1
    _frame_end: cython.longlong
    _zone_arguments: cython.longlong  # where the latest (ZoneInfo, "_unpickle") begins, or -1
    _replay: cython.bint
    _most_parts: cython.Py_ssize_t
    _array: ArrayOpcodes | None  # None if arrays are walked an opcode at a time
    # Where the last four opcodes began, the latest first.
    _recent1: cython.longlong
    _recent2: cython.longlong
    _recent3: cython.longlong
    _recent4: cython.longlong

    def __init__(
        self,
        context: Context,
        memo: Memo,
        start: int,
        limit: int,
        replay: bool = False,
        most_parts: int = 24,
        whole_arrays: bool = True,
    ) -> None:
        self.context, self.reader, self.memo = context, context.reader, memo
        self.start, self.limit, self._replay, self._most_parts = start, limit, replay, most_parts
        self.position, self.fault, self.steps, self.frames = start, None, 0, array("q")
        self.protocol, self.declares_protocol, self.has_irregular_batches = 0, False, False
        self.has_str2 = self.has_buffers = self.has_persistent_ids = self.has_wide_str2 = False
        self.first_slot = self.last_reference = self._zone_arguments = -1
        self.operands, self.items, self.state = [], [], None
        self._stack, self._top, self._last_mark, self._frame_end = [], 0, -1, 0
        self._array = ArrayOpcodes.__new__(ArrayOpcodes) if whole_arrays and not replay else None
        self._recent1 = self._recent2 = self._recent3 = self._recent4 = start

    @property
    def has_references(self) -> bool:
        return self.last_reference >= 0

    @property
    def stack(self) -> list[Entry]:
        return self._stack[: self._top]

    @property
    def trusted_end(self) -> int:
        """Noise can pass for a few opcodes before the walk notices. This is before those."""
        return self._recent4

    def run(self, first_items_only: bool = False) -> Walk:
        try:
            self._loop(first_items_only)
        except FaultError as fault:
            fault.promised_end = max(fault.promised_end, self._frame_end)
            self.fault = fault.with_traceback(None)
        return self

    @cython.cfunc
    def _loop(self, first_items_only: cython.bint) -> None:
        # The loop waits on memory more than on anything else, so it keeps what it can in locals.
        window: bytes = b""
        data: cython.p_const_uchar = window
        window_start: cython.longlong = 0
        window_end: cython.longlong = 0
        limit: cython.longlong = self.limit
        # An opcode lies from `at` to `end`. Its argument is `number`, or begins at `body`.
        at: cython.longlong
        body: cython.longlong
        end: cython.longlong = self.position
        number: cython.ulonglong
        code: cython.int
        action: cython.int
        width: cython.int
        index: cython.int
        while True:
            at = end
            if at >= limit:
                if self._replay:
                    return
                raise FaultError("the pickle has no end", True)
            if at + 9 > window_end:
                self.reader.move_to(at)
                window = self.reader.window
                data, window_start, window_end = window, self.reader.start, self.reader.end
            code = data[at - window_start]
            if code == 0x94 and self.protocol >= 4:  # MEMOIZE, a quarter of all opcodes
                end = at + 1
                self._put(self.memo.size, end, True)
                self._passed(at, end)
                continue
            action, width = ACTIONS[code], WIDTHS[code]
            if action == 0:
                raise FaultError(f"byte 0x{code:02x} is not a pickle opcode")

            number, body = 0, at + 1
            if ARGUMENTS[code] == LINES:
                end = self.reader.check_lines(code, body, limit)
                if action == DO_PUT or action == DO_GET:
                    number = self.reader.slot_number(body, end - 1)
            else:
                end = body + width
                if end > limit:
                    raise FaultError("an opcode is cut short", True)
                if width == 1:
                    number = data[body - window_start]
                else:
                    for index in range(width):
                        number = number << 8 | data[end - 1 - index - window_start]
                if ARGUMENTS[code] == COUNTED:
                    body = end
                    end += min(number, LONGEST)
            if at < self._frame_end < end:
                raise FaultError("a value runs over the end of its frame")
            if end > limit:
                raise FaultError("a value is cut short", True, end)
            if PROTOCOLS[code] > self.protocol and not self.declares_protocol:
                self.protocol = PROTOCOLS[code]

            if action == DO_PUT:
                self._put(self.memo.size if width == 0 else number, end, width == 0)
            elif action == DO_ATOM:
                if KINDS[code] == TEXT and ARGUMENTS[code] == COUNTED:
                    self.reader.check_text(body, end)
                elif KINDS[code] == STR2:
                    self._note_str2(code, body, end)
                self._push(KINDS[code], at, end)
            elif action == DO_GET:
                is_global: cython.bint = self._get(number, at, end) == GLOBAL
                if is_global and self.protocol >= 4 and self._pass_array(end):
                    end = self.position
                    continue
            elif action == DO_COLLECT or action == DO_EMPTY:
                self._collect(code, at, end)
            elif action == DO_MARK:
                self._push(MARK, at, end).count = self._last_mark
                self._last_mark = self._top - 1
            elif action == DO_CALL:
                self._call(code, end)
            elif action == DO_BUILD:
                end = self._build(end)
            elif action == DO_ATTACH:
                self._attach(code, end)
                if first_items_only and len(self.items) >= self._most_parts:
                    return
            elif action == DO_STOP:
                self._stop(end)
                return
            else:
                self._rare(code, at, end, number)
            self._passed(at, end)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _passed(self, at: cython.longlong, end: cython.longlong) -> cython.int:
        self._recent4, self._recent3 = self._recent3, self._recent2
        self._recent2, self._recent1 = self._recent1, at
        self.steps += 1
        self.position = end
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _pass_array(self, start: cython.longlong) -> cython.bint:
        """If the global on the stack begins an array, does all that the array's opcodes would."""
        entry: Entry = self._at(self._top - 1)
        found, memo = self._array, self.memo
        if found is None or not self._name(entry.name).makes_arrays:
            return False
        if self._top == 1 or self.first_slot < 0 or memo.frozen:
            return False
        if not found.match(self.reader, start):
            return False
        end: cython.longlong = found.end
        if end > self.limit or entry.start < self._frame_end < end:
            return False
        if not (
            memo.kind(found.class_slot)
            and memo.kind(found.code_slot)
            and memo.kind(found.dtype_slot)
        ):
            return False
        self.last_reference = max(
            self.last_reference, found.class_slot, found.code_slot, found.dtype_slot
        )
        memo.store(memo.size, TUPLE, found.zero_start, 4)
        memo.store(memo.size, TUPLE, start, found.state_start - 2 - start)
        entry.kind, entry.end, entry.slot = CALL, end, memo.size
        entry.built, entry.is_reference = True, False
        memo.store(memo.size, CALL, entry.start, end - entry.start)
        if found.dimensions:
            shape_start: cython.longlong = found.state_start + 3
            memo.store(memo.size, TUPLE, shape_start, found.shape_end - shape_start)
        memo.store(memo.size, BYTES, found.bytes_start, found.data_end + 1 - found.bytes_start)
        memo.store(memo.size, TUPLE, found.state_start, end - 1 - found.state_start)
        function: Name = self._name(entry.name)
        function.calls += 1
        function.gets_state = True
        # The array ends in four opcodes of one byte each.
        self._recent3, self._recent2, self._recent1 = end - 4, end - 3, end - 2
        self._passed(end - 1, end)
        return True

    @cython.cfunc
    def _note_str2(self, code: cython.int, start: cython.longlong, end: cython.longlong) -> None:
        self.has_str2 = True
        if self.has_wide_str2:
            return
        head = self.reader.read(start, min(end, start + 4096))
        if head.isascii() and not (code == ord("S") and b"\\x" in head):
            return
        # Raw data comes right after its dtype, or as the argument of a date's class.
        before: Entry
        for before in self._stack[max(0, self._top - 2) : self._top]:
            if before.kind == GLOBAL or (before.kind == CALL and before.is_reference):
                return
            if before.name >= 0 and self._name(before.name).name == "dtype":
                return
        self.has_wide_str2 = True

    @cython.cfunc
    @cython.inline
    def _name(self, index: cython.Py_ssize_t) -> Name:
        return cython.cast(Name, self.context.names[index])

    @cython.cfunc
    @cython.inline
    def _at(self, index: cython.Py_ssize_t) -> Entry:
        return cython.cast(Entry, self._stack[index])

    @cython.cfunc
    @cython.inline
    def _push(self, kind: cython.int, start: cython.longlong, end: cython.longlong) -> Entry:
        if self._top == len(self._stack):
            self._stack.append(Entry.__new__(Entry))
        entry: Entry = self._at(self._top)
        self._top += 1
        entry.kind, entry.start, entry.end = kind, start, end
        entry.count, entry.name, entry.slot = 0, -1, -1
        entry.tuple_depth = entry.filled_as = 0
        entry.had_last_batch = entry.built = entry.is_reference = False
        return entry

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _first_operand(self, count: cython.int) -> cython.Py_ssize_t:
        """Where on the stack the operands of an opcode that takes `count` of them begin."""
        if count == MARKED:
            if self._last_mark < 0:
                raise FaultError("an opcode needs a MARK that is not there")
            return self._last_mark + 1
        if self._top - count <= self._last_mark:
            raise FaultError("an opcode needs more values than there are")
        return self._top - count

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _drop_from(self, index: cython.Py_ssize_t) -> cython.int:
        if self._last_mark >= index:
            self._last_mark = self._at(index).count
        self._top = index
        return 0

    @cython.cfunc
    @cython.inline
    def _replace(
        self, code: cython.int, first: cython.Py_ssize_t, at: cython.longlong, end: cython.longlong
    ) -> Entry:
        """Swaps the operands, and their MARK, for the value that they make."""
        base: cython.Py_ssize_t = first - 1 if OPERANDS[code] == MARKED else first
        start: cython.longlong = self._at(base).start if base < self._top else at
        if base == 0:
            self.operands, self.items, self.state = [], [], None
            self._keep_parts(self.operands if ACTIONS[code] != DO_COLLECT else self.items, first)
        self._drop_from(base)
        return self._push(KINDS[code], start, end)

    @cython.cfunc
    def _keep_parts(self, parts: list[Entry], first: cython.Py_ssize_t) -> None:
        while first < self._top and len(parts) < self._most_parts:
            parts.append(self._at(first).copy())
            first += 1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _update_memo(self, entry: Entry) -> cython.int:
        if entry.slot >= 0 and not entry.is_reference and not self._replay:
            place: cython.longlong = entry.name if entry.kind == GLOBAL else entry.start & LONGEST
            self.memo.store(entry.slot, entry.kind, place, entry.end - entry.start)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _put(
        self, slot: cython.longlong, end: cython.longlong, is_memoize: cython.bint
    ) -> cython.int:
        entry: Entry = self._at(self._first_operand(1))
        entry.end = end
        if self._replay or (is_memoize and self.memo.frozen):
            return 0
        if not is_memoize:
            self.context.has_numbered_slots = True
        if self.first_slot < 0:
            self.first_slot = slot
        if entry.is_reference:
            self.memo.copy(entry.slot, slot)
        else:
            entry.slot = slot
            self._update_memo(entry)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _get(self, slot: cython.longlong, at: cython.longlong, end: cython.longlong) -> cython.int:
        """Pushes a reference to a stored value, and returns its Kind."""
        kind: cython.int = self.memo.kind(slot)
        if not kind:
            raise FaultError(MISSING_MEMO)
        entry: Entry = self._push(kind, at, end)
        entry.slot, entry.is_reference = slot, True
        self.last_reference = max(self.last_reference, slot)
        if kind == GLOBAL:
            entry.name = self.memo.place(slot)
            self._count_use(entry.name)
        return kind

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _item_count(self, code: cython.int, first: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """How many items, or pairs for a dict, lie on the stack from `first` up."""
        if KINDS[code] != DICT:
            return self._top - first
        if (self._top - first) & 1:
            raise FaultError("a key without a value")
        return (self._top - first) >> 1

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _collect(self, code: cython.int, at: cython.longlong, end: cython.longlong) -> cython.int:
        first: cython.Py_ssize_t = self._first_operand(OPERANDS[code])
        count: cython.Py_ssize_t = self._item_count(code, first)
        tuple_depth: cython.int = 0
        index: cython.Py_ssize_t
        if OPERANDS[code] != MARKED:
            for index in range(first, self._top):
                tuple_depth = max(tuple_depth, self._at(index).tuple_depth + 1)
        name: cython.Py_ssize_t = -1
        if count and KINDS[code] == TUPLE and self._at(first).kind == GLOBAL:
            name = self._at(first).name
        is_for_zone: cython.bint = count == 2 and name >= 0 and self._names_zone_maker(first)
        entry: Entry = self._replace(code, first, at, end)
        entry.count, entry.tuple_depth, entry.name = count, tuple_depth, name
        if is_for_zone:
            self._zone_arguments = entry.start
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _names_zone_maker(self, first: cython.Py_ssize_t) -> cython.bint:
        """Whether the two entries from `first` are ZoneInfo and "_unpickle"."""
        text: Entry = self._at(first + 1)
        if self._replay or not self._name(self._at(first).name).is_zone_class:
            return False
        # After a GET, any opcode but a FRAME could have put another text in that memo slot.
        is_frame: cython.bint = self.reader.read(self._recent1, self._recent1 + 1) == b"\x95"
        if text.is_reference and text.start != (self._recent2 if is_frame else self._recent1):
            return False
        try:
            return self._name_part(text) == "_unpickle"
        except FaultError:
            return False

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _attach(self, code: cython.int, end: cython.longlong) -> cython.int:
        first: cython.Py_ssize_t = self._first_operand(OPERANDS[code])
        below: cython.Py_ssize_t = first - 2 if OPERANDS[code] == MARKED else first - 1
        kind: cython.int = KINDS[code]
        if below < 0 or (self._at(below).kind != kind and self._at(below).kind != CALL):
            raise FaultError("items without a container")
        count: cython.Py_ssize_t = self._item_count(code, first)
        target: Entry = self._at(below)
        if below == 0:
            self._keep_parts(self.items, first)
        self._drop_from(below + 1)
        if target.had_last_batch and target.filled_as == kind:
            self.has_irregular_batches = True
        target.count += count
        target.end, target.filled_as = end, kind
        target.had_last_batch = self.protocol > 0 and count < BATCH
        if target.name >= 0:
            self._name(target.name).filled_as = kind
        self._update_memo(target)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _call(self, code: cython.int, end: cython.longlong) -> cython.int:
        first: cython.Py_ssize_t = self._first_operand(OPERANDS[code])
        callee: Entry = self._at(first)
        if callee.kind < GLOBAL or self._at(first + 1).kind != TUPLE:
            raise FaultError("a call without a function or its arguments")
        name: cython.Py_ssize_t = callee.name if callee.kind == GLOBAL else -1
        # Protocols 0 and 1 make an object by a helper, and give it the class as an argument.
        argument: cython.Py_ssize_t = self._at(first + 1).name
        if argument >= 0 and name >= 0 and self._at(first + 1).start == self._zone_arguments:
            function: Name = self._name(name)
            function.zone_lookups += function.is_getattr
        if argument >= 0 and name >= 0 and self._name(argument).has_inline_data:
            name = argument if self._name(name).name == "_reconstructor" else name
        self._replace(code, first, 0, end).name = self._count_call(name)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _count_use(self, name: cython.Py_ssize_t) -> cython.int:
        if 0 <= name < len(self.context.names) and not self._replay:
            used: Name = self._name(name)
            used.uses += 1
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-2, check=False)
    def _count_call(self, name: cython.Py_ssize_t) -> cython.Py_ssize_t:
        if name >= 0 and not self._replay:
            callee: Name = self._name(name)
            callee.calls += 1
        return name

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _build(self, end: cython.longlong) -> cython.longlong:
        """Returns where the next opcode is, which is after the raw data of a joblib array."""
        below: cython.Py_ssize_t = self._first_operand(2)
        target: Entry = self._at(below)
        if target.kind < GLOBAL:
            raise FaultError("a state without an object")
        if target.kind == CALL and target.name >= 0:
            callee: Name = self._name(target.name)
            callee.gets_state = True
            if callee.has_inline_data:
                if end < self._frame_end:
                    raise FaultError("an array inside a frame")
                end = self.context.skip_inline(self, self._at(below + 1), end)
        if below == 0:
            self.state = self._at(1).copy()
        self._top -= 1
        target.end, target.built = end, True
        self._update_memo(target)
        return end

    @cython.cfunc
    def _stop(self, end: cython.longlong) -> None:
        if self._top != 1 or self._last_mark >= 0:
            raise FaultError("the pickle stops before its value is whole")
        if end < self._frame_end:
            raise FaultError("the pickle stops inside a frame")
        self.position = end

    @cython.cfunc
    def _rare(
        self, code: cython.int, at: cython.longlong, end: cython.longlong, number: cython.ulonglong
    ) -> None:
        """Handles the opcodes that are too few to matter for speed."""
        opcode = opcodes.BY_CODE[code]
        action: cython.int = ACTIONS[code]
        first: cython.Py_ssize_t = self._first_operand(OPERANDS[code])
        if action == DO_FRAME:
            if at < self._frame_end or number > LONGEST:
                raise FaultError("a frame of the wrong length")
            if not self._replay:
                self._frame_end = end + number
                self.frames.append(at)
        elif action == DO_PROTO:
            if at != self.start:
                raise FaultError("another pickle starts inside this one")
            if number > 5:
                raise FaultError(f"there is no protocol {number}")
            self.protocol, self.declares_protocol = number, True
        elif action == DO_GLOBAL:
            name = self._read_global(code, first, at, end, number)
            self._replace(code, first, at, end).name = name
        elif action == Action.INSTANCE:
            if opcode.name == "INST":
                name = self._read_global(code, first, at, end, number)
            elif first < self._top and self._at(first).kind == GLOBAL:
                name = self._at(first).name
            else:
                raise FaultError("an instance without a class")
            self._replace(code, first, at, end).name = self._count_call(name)
        elif action == Action.EXTERNAL:
            self.has_buffers |= opcode.name == "NEXT_BUFFER"
            self.has_persistent_ids |= opcode.name != "NEXT_BUFFER"
            self._replace(code, first, at, end)
        elif action == Action.POP:
            if first == 0:
                raise FaultError("an opcode needs more values than there are")
            self._drop_from(first - 1)
        elif action == Action.DUP:
            original: Entry = self._at(self._first_operand(1))
            self._push(original.kind, at, end).name = original.name
            if original.kind == GLOBAL:
                self._count_use(original.name)
        else:  # READONLY_BUFFER
            self._at(self._first_operand(1)).end = end

    @cython.cfunc
    def _read_global(self, code: cython.int, first: int, at: int, end: int, number: int) -> int:
        """The index in `Context.names` of the global that an opcode names."""
        if ARGUMENTS[code] == LINES:
            module, name, _ = self.reader.read(at + 1, end).decode("utf-8", "replace").split("\n")
        elif OPERANDS[code]:
            module, name = self._name_part(self._at(first)), self._name_part(self._at(first + 1))
        else:
            module, name = opcodes.EXTENSION_MODULE, str(number)
        dotted = f"{module}.{name}"
        if not module or not name or not dotted.isprintable() or "\ufffd" in dotted:
            raise FaultError("a global without a proper name")
        index: cython.Py_ssize_t = self.context.index_of(module, name)
        self._count_use(index)
        return index

    @cython.cfunc
    def _name_part(self, entry: Entry) -> str:
        if entry.is_reference and self.context.has_numbered_slots:
            # No pickler does this. The slot may have held another text, so vouch for no name.
            self.context.index_of("(unclear)", "name")
        if entry.kind == TEXT:
            at = self.memo.place(entry.slot) if entry.is_reference else entry.start
            code, start, end = self.reader.span(at)
            if KINDS[code] == TEXT and end - start <= LONGEST_NAME:
                return self.reader.read(start, end).decode("utf-8", "replace")
        raise FaultError("a global whose name is not text")
