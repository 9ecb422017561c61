# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""The opcode walk: checks one pickle and tracks the shape of its stack, building no values.

This file is compiled by Cython, and also runs as it is.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Sequence
from typing import Any

import cython

from fixdata.core.source import CHUNK, WINDOW, Source
from fixdata.formats.pickles import opcodes
from fixdata.formats.pickles.names import INLINE_WRAPPER, canonical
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

# A memo cell packs a kind (5 bits), the length of the value's opcodes (18 bits; 0 if it does not
# fit) and their start (40 bits). For a global, its number in `Context.names` replaces the start.
KIND_MASK = cython.declare(cython.longlong, (1 << 5) - 1)
LENGTH_MASK = cython.declare(cython.longlong, (1 << 18) - 1)
START_MASK = cython.declare(cython.longlong, (1 << 40) - 1)
PAGE_BITS = cython.declare(cython.int, 9)

MOST_PATTERNS = cython.declare(cython.int, 8)
SECTOR = cython.declare(cython.int, 512)
LONGEST_NAME = 4096
_NUMBER = re.compile(rb"-?[0-9]+L?")
_FLOAT = re.compile(rb"[-+]?([0-9.]+(e[-+]?[0-9]+)?|inf|nan)")


class FaultError(Exception):
    """The bytes stop being a pickle here."""

    def __init__(self, reason: str, cut: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.cut = reason, cut


MISSING_MEMO = "a reference to a value that was never stored"
WINDOWS_LINE_END = "a line that ends in CR LF"


@cython.final
@cython.freelist(256)
@cython.cclass
class Entry:
    """A value on the stack: its kind, and the range of the opcodes that made it."""

    kind = cython.declare(cython.int, visibility="readonly")
    start = cython.declare(cython.longlong, visibility="readonly")
    end = cython.declare(cython.longlong, visibility="readonly")
    # Items or pairs held. For a MARK, the index of the MARK before it.
    count = cython.declare(cython.Py_ssize_t, visibility="readonly")
    # The number of the global, of the one that was called, or of a tuple's first member; or -1.
    name = cython.declare(cython.Py_ssize_t, visibility="readonly")
    # How deeply tuples that need no MARK nest in this one.
    tuple_depth = cython.declare(cython.int, visibility="readonly")
    # The Kind that items were attached as: LIST, DICT or SET.
    filled_as = cython.declare(cython.int, visibility="readonly")
    had_last_batch = cython.declare(cython.bint, visibility="readonly")
    built = cython.declare(cython.bint, visibility="readonly")
    is_reference = cython.declare(cython.bint, visibility="readonly")
    slot = cython.declare(cython.longlong, visibility="readonly")  # in the memo, or -1

    @cython.cfunc
    def take(self, other: Entry) -> Entry:
        self.kind, self.start, self.end = other.kind, other.start, other.end
        self.count, self.name, self.tuple_depth = other.count, other.name, other.tuple_depth
        self.filled_as, self.had_last_batch, self.built = (
            other.filled_as,
            other.had_last_batch,
            other.built,
        )
        self.is_reference, self.slot = other.is_reference, other.slot
        return self


@cython.final
@cython.cclass
class Memo:
    """Where each stored value lies, at eight bytes a value. Most of a long one is on disk."""

    _store: Any
    _cells: Any = cython.declare(cython.longlong[::1])  # type: ignore[misc]
    _capacity: cython.longlong
    _most: cython.longlong
    _spill: Any
    _pages: Any = cython.declare(cython.longlong[::1])  # type: ignore[misc]
    _far: dict[Any, Any]
    size = cython.declare(cython.longlong, visibility="readonly")
    # After lost MEMOIZE opcodes, the numbers of later values cannot be known.
    frozen = cython.declare(cython.bint, visibility="public")

    def __init__(self, most_in_memory: int = 1 << 22) -> None:
        """`most_in_memory` is a power of two, and at least a page."""
        self._store = self._cells = array("q", bytes(8 * 128))
        self._capacity, self._most, self._spill = 128, most_in_memory, None
        self.size, self._far, self.frozen = 0, {}, False

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _index(self, slot: cython.longlong) -> cython.Py_ssize_t:
        if self._spill is None:
            return slot
        index: cython.Py_ssize_t = slot & (self._most - 1)
        line: cython.Py_ssize_t = index >> PAGE_BITS
        if self._pages[line] != slot >> PAGE_BITS:
            self._spill.swap(line, self._pages[line], slot >> PAGE_BITS)
            self._pages[line] = slot >> PAGE_BITS
        return index

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def get(self, slot: cython.longlong) -> cython.longlong:
        cell: cython.longlong = self._cells[self._index(slot)] if 0 <= slot < self.size else 0
        if cell:
            return cell
        return self._far.get(slot, 0)  # type: ignore[no-any-return]

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def put(self, slot: cython.longlong, cell: cython.longlong) -> cython.int:
        if slot > self.size + 1:  # picklers count up from 0 or 1; a wild index costs no memory
            self._far[slot] = cell
            return 0
        if slot >= self._capacity:
            self._grow()
        self._cells[self._index(slot)] = cell
        self.size = max(self.size, slot + 1)
        return 0

    def _grow(self) -> None:
        if self._capacity < self._most:
            self._cells = array("q", [0])  # an array cannot grow while a view holds it
            more = min(7 * self._capacity, self._most - self._capacity, 1 << 18)
            self._store.frombytes(bytes(8 * more))
            self._cells, self._capacity = self._store, len(self._store)
        else:
            from fixdata.formats.pickles.spill import Spill

            self._spill = Spill(self._store, 1 << PAGE_BITS)
            self._pages, self._capacity = array("q", range(self._most >> PAGE_BITS)), 1 << 62

    def span(self, slot: int) -> tuple[int, int]:
        """The range of a stored value's opcodes. It is empty if the value is large."""
        cell: cython.longlong = self.get(slot)
        return cell >> 23, (cell >> 23) + (cell >> 5 & LENGTH_MASK)

    def forget_from(self, slot: int) -> None:
        while self.size > slot:
            self.size -= 1
            self._cells[self._index(self.size)] = 0


@cython.final
@cython.cclass
class Name:
    """A global that the file refers to, and how the file has used it."""

    module = cython.declare(str, visibility="readonly")
    name = cython.declare(str, visibility="readonly")
    calls = cython.declare(cython.longlong, visibility="readonly")
    gets_state = cython.declare(cython.bint, visibility="readonly")
    filled_as = cython.declare(cython.int, visibility="readonly")
    has_inline_data = cython.declare(cython.bint, visibility="readonly")

    def __init__(self, module: str, name: str) -> None:
        self.module, self.name = module, name
        self.calls, self.gets_state, self.filled_as = 0, False, 0
        self.has_inline_data = canonical(module, name) == INLINE_WRAPPER


@cython.final
@cython.cclass
class Pattern:
    """An object that was walked, such as a small array: `head`, `size` bytes of data, and `tail`.

    Its opcodes touch nothing around it. So the same ones around other data do the same again, and
    the walk passes them in one step. Places are counted from the object's start.
    """

    head: bytes
    size: cython.Py_ssize_t
    tail: bytes
    name: cython.Py_ssize_t
    cells = cython.declare(cython.longlong[8])  # type: ignore[misc, valid-type]
    slots: cython.int  # how many of the cells it stores
    own_slot: cython.int
    recent = cython.declare(cython.longlong[4])  # type: ignore[misc, valid-type]


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def _holds(window: bytes, start: cython.Py_ssize_t, part: bytes) -> cython.bint:
    """As `startswith`, which would make a Python integer of `start`."""
    data: cython.p_const_uchar = window
    wanted: cython.p_const_uchar = part
    index: cython.Py_ssize_t = 0
    size: cython.Py_ssize_t = len(part)
    if start + size > len(window):
        return False
    while index < size and data[start + index] == wanted[index]:
        index += 1
    return index == size


@cython.final
@cython.cclass
class Context:
    """What all walks over one source share.

    `skip_inline(walk, state, position)` gives the end of the array data that joblib puts after a
    wrapper's BUILD.
    """

    names: list[Name] = cython.declare(list, visibility="readonly")
    _source: Source
    _skip_inline: Callable[..., int]
    _numbers: dict[tuple[str, str], Any]
    window: bytes
    data: cython.p_const_uchar  # the window, without a check at each byte
    window_start: cython.longlong
    window_end: cython.longlong

    def __init__(self, source: Source, skip_inline: Callable[..., int]) -> None:
        self._source, self._skip_inline = source, skip_inline
        self.names, self._numbers = [], {}
        self.window, self.window_start, self.window_end = b"", 0, 0
        self.data = self.window

    @property
    def source(self) -> Source:
        return self._source

    @cython.cfunc
    def window_at(self, start: cython.longlong) -> bytes:
        """Moves the window, unless it holds the opcode at `start` and a fixed argument."""
        if self.window_start <= start < self.window_end and (
            start + 9 <= self.window_end or self.window_end == self._source.size
        ):
            return self.window
        # A jump over a large value suggests that another follows, so read little.
        nearby: cython.bint = self.window_start <= start <= self.window_end + 4096
        size = min(max(len(self.window) * 4, 1 << 16), CHUNK) if nearby else 1 << 14
        self.window = self._source.read(start, size)
        self.data = self.window
        self.window_start, self.window_end = start, start + len(self.window)
        return self.window

    @cython.ccall
    def read(self, start: cython.longlong, end: cython.longlong) -> bytes:
        if self.window_start <= start and end <= self.window_end:
            return self.window[start - self.window_start : end - self.window_start]
        return self._source.read(start, end - start)

    @cython.ccall
    def line_end(self, start: cython.longlong) -> cython.longlong:
        """Where the next LF is, or -1."""
        at: cython.longlong = start
        if start >= self.window_start:
            while at < self.window_end:
                if self.data[at - self.window_start] == 10:
                    return at
                at += 1
        return self._source.find(b"\n", at)

    @cython.ccall
    def argument_span(self, at: int) -> tuple[int, int, int]:
        """The opcode at a place that was walked, and its argument's range."""
        head: bytes = self.read(at, at + 9)
        code: cython.int = ord(head[:1])
        start = at + 1 + WIDTHS[code]
        if ARGUMENTS[code] == LINES:
            return code, at + 1, self.line_end(at + 1)
        if ARGUMENTS[code] != COUNTED:
            return code, at + 1, start
        return code, start, start + int.from_bytes(head[1 : 1 + WIDTHS[code]], "little")

    @cython.ccall
    def number_of(self, module: str, name: str) -> int:
        if (module, name) not in self._numbers:
            self._numbers[module, name] = len(self.names)
            self.names.append(Name(module, name))
        return self._numbers[module, name]  # type: ignore[no-any-return]

    def forget_names_from(self, number: int) -> None:
        for known in self.names[number:]:
            del self._numbers[known.module, known.name]
        del self.names[number:]


@cython.final
@cython.cclass
class Walk:
    """One pass over the pickle that begins at `start`, reading nothing from `limit` on.

    A replay goes over the opcodes of one value again, to see its parts. It changes no memo.
    """

    context = cython.declare(Context, visibility="readonly")
    memo = cython.declare(Memo, visibility="readonly")
    start = cython.declare(cython.longlong, visibility="readonly")
    limit = cython.declare(cython.longlong, visibility="readonly")
    # After STOP; or the start of the opcode that failed.
    position = cython.declare(cython.longlong, visibility="readonly")
    protocol = cython.declare(cython.int, visibility="readonly")
    declares_protocol = cython.declare(cython.bint, visibility="readonly")
    has_str2 = cython.declare(cython.bint, visibility="readonly")
    # A Python 2 str beyond ASCII that is not the data of an array or a date.
    has_wide_str2 = cython.declare(cython.bint, visibility="readonly")
    has_buffers = cython.declare(cython.bint, visibility="readonly")
    has_persistent_ids = cython.declare(cython.bint, visibility="readonly")
    last_reference = cython.declare(cython.longlong, visibility="readonly")  # highest slot, or -1
    has_irregular_batches = cython.declare(cython.bint, visibility="readonly")
    first_slot = cython.declare(cython.longlong, visibility="readonly")
    steps = cython.declare(cython.longlong, visibility="readonly")  # opcodes, or patterns of them
    # The first parts of the bottom value: what made it, what was attached to it, and its state.
    operands: list[Entry] = cython.declare(list, visibility="readonly")
    items: list[Entry] = cython.declare(list, visibility="readonly")

    _state: Entry | None
    _fault: FaultError | None
    _frames: Any
    _stack: list[Entry]
    _top: cython.Py_ssize_t  # how many entries are in use
    _last_mark: cython.Py_ssize_t  # the index of the last MARK, or -1
    _frame_end: cython.longlong
    _replay: cython.bint
    _most_parts: cython.Py_ssize_t
    # Where the last four opcodes began, the latest first.
    _recent1: cython.longlong
    _recent2: cython.longlong
    _recent3: cython.longlong
    _recent4: cython.longlong
    # For patterns: the latest bytes value, and the ends of the latest call and of the latest
    # opcode that no pattern may hold.
    _patterns: list[Pattern]
    _patience: cython.int  # how many more to learn, unless they prove useful
    _data_start: cython.longlong
    _data_end: cython.longlong
    _call_end: cython.longlong
    _unusual_end: cython.longlong

    def __init__(
        self,
        context: Context,
        memo: Memo,
        start: int,
        limit: int,
        replay: bool = False,
        most_parts: int = 24,
        learns: bool = True,
    ) -> None:
        self.context, self.memo, self.start, self.limit = context, memo, start, limit
        self._replay, self._most_parts = replay, most_parts
        self.position, self._fault, self.steps, self.first_slot = start, None, 0, -1
        self.protocol, self.declares_protocol, self.has_irregular_batches = 0, False, False
        self.has_str2 = self.has_buffers = self.has_persistent_ids = self.has_wide_str2 = False
        self.last_reference = -1
        self._frames, self.operands, self.items, self._state = array("q"), [], [], None
        self._stack, self._top, self._last_mark, self._frame_end = [], 0, -1, 0
        self._recent1 = self._recent2 = self._recent3 = self._recent4 = start
        self._patterns, self._patience = [], MOST_PATTERNS if learns and not replay else 0
        self._data_start = self._data_end = self._call_end = self._unusual_end = start

    @property
    def fault(self) -> FaultError | None:
        return self._fault

    @property
    def has_references(self) -> bool:
        return self.last_reference >= 0

    @property
    def state(self) -> Entry | None:
        return self._state

    @property
    def frames(self) -> Sequence[int]:
        """Where each FRAME opcode is."""
        return self._frames  # type: ignore[no-any-return]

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
            self._fault = fault.with_traceback(None)
        return self

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _loop(self, first_items_only: cython.bint) -> cython.int:
        # The loop waits on memory more than on anything else, so it keeps what it can in locals.
        window: bytes = b""
        data: cython.p_const_uchar = window
        first: cython.longlong = 0
        last: cython.longlong = 0
        limit: cython.longlong = self.limit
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
                    return 0
                raise FaultError("the pickle has no end", True)
            if at + 9 > last:
                window = self.context.window_at(at)
                data, first, last = window, self.context.window_start, self.context.window_end
            code = data[at - first]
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
                end = self._lines(code, body)
                if action == DO_PUT or action == DO_GET:
                    number = self._decimal(body, end - 1)
            else:
                end = body + width
                if end > limit:
                    raise FaultError("an opcode is cut short", True)
                for index in range(width):
                    number = number << 8 | data[end - 1 - index - first]
                if ARGUMENTS[code] == COUNTED:
                    body = end
                    # Every pickler checks that a length fits, so a wilder one is noise.
                    end += min(number, cython.cast(cython.ulonglong, START_MASK))
            if at < self._frame_end < end:
                raise FaultError("a value runs over the end of its frame")
            if end > limit:
                raise FaultError("a value is cut short", True)
            if PROTOCOLS[code] > self.protocol and not self.declares_protocol:
                self.protocol = PROTOCOLS[code]

            if action == DO_PUT:
                self._put(self.memo.size if width == 0 else number, end, width == 0)
                self._unusual_end = end
                if self._patterns:  # what they refer to may have changed
                    self._patterns = []
            elif action == DO_ATOM:
                if KINDS[code] == TEXT and ARGUMENTS[code] == COUNTED:
                    self._check_text(body, end)
                elif KINDS[code] == STR2:
                    self._note_str2(code, body, end)
                elif KINDS[code] == BYTES:
                    self._data_start, self._data_end = body, end
                self._push(KINDS[code], at, end)
            elif action == DO_GET:
                if self._patterns and self._repeat(window, at - first, at):
                    end = self.position
                    continue
                self._get(number, at, end)
            elif action == DO_COLLECT or action == DO_EMPTY:
                self._collect(code, at, end)
            elif action == DO_MARK:
                self._push(MARK, at, end).count = self._last_mark
                self._last_mark = self._top - 1
            elif action == DO_CALL:
                self._call(code, end)
                self._unusual_end, self._call_end = max(self._unusual_end, self._call_end), end
            elif action == DO_BUILD:
                end = self._build(end)
                if self._patience:
                    self._learn(at, end)
                self._unusual_end = end
            elif action == DO_ATTACH:
                self._attach(code, end)
                self._unusual_end = end
                if first_items_only and len(self.items) >= self._most_parts:
                    return 0
            elif self._rare(code, at, end, number):
                self.position = end
                return 0
            else:
                self._unusual_end = end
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
    def _learn(self, at: cython.longlong, end: cython.longlong) -> cython.int:
        """Makes a pattern of the object whose BUILD is at `at`, if it can be one."""
        made: Entry = self._at(self._top - 1)
        start: cython.longlong = made.start
        if not self._unusual_end <= start < min(self._data_start, self._call_end):
            return 0
        if made.slot < 0 or made.name < 0 or end != at + 1 or end - start > 4096:
            return 0
        if cython.cast(Name, self.context.names[made.name]).has_inline_data:
            return 0
        first: cython.longlong = made.slot
        while first and self.memo.get(first - 1) >> 23 >= start:
            first -= 1
        if self.memo.size - first > 8:
            return 0
        pattern: Pattern = Pattern()
        pattern.head = self.context.read(start, self._data_start)
        pattern.tail = self.context.read(self._data_end, end)
        pattern.size, pattern.name = self._data_end - self._data_start, made.name
        pattern.slots, pattern.own_slot = self.memo.size - first, made.slot - first
        cells: Any = [self.memo.get(first + index) - (start << 23) for index in range(8)]
        recent: Any = [
            at - start,
            self._recent1 - start,
            self._recent2 - start,
            self._recent3 - start,
        ]
        pattern.cells, pattern.recent = cells, recent
        others = [one for one in self._patterns if cython.cast(Pattern, one).head != pattern.head]
        self._patterns = [pattern, *others[: MOST_PATTERNS - 1]]
        self._patience -= 1
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _repeat(self, window: bytes, index: cython.Py_ssize_t, at: cython.longlong) -> cython.bint:
        """Passes the object at `at`, which is `index` in the window, if a pattern fits it."""
        pattern: Pattern
        for pattern in self._patterns:
            if _holds(window, index, pattern.head):
                break
        else:
            return False
        to_tail: cython.Py_ssize_t = len(pattern.head) + pattern.size
        end: cython.longlong = at + to_tail + len(pattern.tail)
        if end > self.limit or at < self._frame_end < end or not self._top:
            return False
        if not _holds(window, index + to_tail, pattern.tail):
            return False
        made: Entry = self._push(CALL, at, end)
        made.name, made.slot, made.built = pattern.name, self.memo.size + pattern.own_slot, True
        for index in range(pattern.slots):
            self.memo.put(self.memo.size, pattern.cells[index] + (at << 23))
        cython.cast(Name, self.context.names[pattern.name]).calls += 1
        self._recent1, self._recent2 = at + pattern.recent[0], at + pattern.recent[1]
        self._recent3, self._recent4 = at + pattern.recent[2], at + pattern.recent[3]
        self.position = self._unusual_end = end
        self.steps += 1
        self._patience = MOST_PATTERNS
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _lines(self, code: cython.int, start: cython.longlong) -> cython.longlong:
        """The end of an argument that is one or two lines, after checking the first."""
        stop: cython.longlong = self.context.line_end(start)
        end: cython.longlong = stop
        if WIDTHS[code] == 2 and stop >= 0:
            end = self.context.line_end(stop + 1)
        if end < 0 or end >= self.limit:
            raise FaultError("a line is cut short", True)
        if end - start > SECTOR:
            line = self.context.read(start, min(end, start + 16 * WINDOW))
            # Only older picklers leave a NUL in text unescaped, and none does in a quoted string.
            if bytes(SECTOR) in line and (code == ord("S") or b"\\u0000" in line):
                raise FaultError("a run of zeros inside a line")
        if code == ord("V") or code == ord("P"):
            return end + 1
        last = self.context.read(stop - 1, stop)
        if last == b"\r":
            raise FaultError(WINDOWS_LINE_END)
        if code == ord("S"):
            sound = (
                last in b"'\"" and stop - start > 1 and self.context.read(start, start + 1) == last
            )
        elif ACTIONS[code] == DO_ATOM:
            pattern = _FLOAT if code == ord("F") else _NUMBER
            sound = pattern.fullmatch(self.context.read(start, min(stop, start + 400))) is not None
        else:
            sound = end - start <= LONGEST_NAME
        if not sound:
            raise FaultError(f"a malformed {opcodes.BY_CODE[code].name} line")
        return end + 1

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _decimal(self, start: cython.longlong, end: cython.longlong) -> cython.longlong:
        digits = self.context.read(start, end)
        if not digits.isdigit() or len(digits) > 12:
            raise FaultError("a malformed memo index")
        return int(digits)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _check_text(self, start: cython.longlong, end: cython.longlong) -> cython.int:
        context: Context = self.context
        at: cython.longlong = start
        if end - start > WINDOW:
            return 0
        if context.window_start <= at and end <= context.window_end:
            while at < end and context.data[at - context.window_start] < 128:
                at += 1
        if at < end:
            try:
                context.read(at, end).decode("utf-8", "surrogatepass")
            except UnicodeDecodeError:
                raise FaultError("text that is not UTF-8") from None
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _note_str2(
        self, code: cython.int, start: cython.longlong, end: cython.longlong
    ) -> cython.int:
        self.has_str2 = True
        if self.has_wide_str2:
            return 0
        head = self.context.read(start, min(end, start + 4096))
        if head.isascii() and not (code == ord("S") and b"\\x" in head):
            return 0
        # Raw data comes right after its dtype, or as the argument of a date's class.
        before: Entry
        for before in self._stack[max(0, self._top - 2) : self._top]:
            if before.kind == GLOBAL or (before.kind == CALL and before.is_reference):
                return 0
            if before.name >= 0 and self.context.names[before.name].name == "dtype":
                return 0
        self.has_wide_str2 = True
        return 0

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
            self.operands, self.items, self._state = [], [], None
            self._note(self.operands if ACTIONS[code] != DO_COLLECT else self.items, first)
        self._drop_from(base)
        return self._push(KINDS[code], start, end)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _note(self, parts: list[Entry], first: cython.Py_ssize_t) -> cython.int:
        while first < self._top and len(parts) < self._most_parts:
            parts.append(Entry().take(self._at(first)))
            first += 1
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _remember(self, entry: Entry) -> cython.int:
        if entry.slot < 0 or entry.is_reference or self._replay:
            return 0
        length: cython.longlong = entry.end - entry.start
        place: cython.longlong = entry.name if entry.kind == GLOBAL else entry.start & START_MASK
        if length > LENGTH_MASK:
            length = 0
        return self.memo.put(entry.slot, place << 23 | length << 5 | entry.kind)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _put(self, slot: cython.longlong, end: cython.longlong, implied: cython.bint) -> cython.int:
        entry: Entry = self._at(self._first_operand(1))
        entry.end = end
        if self._replay or (implied and self.memo.frozen):
            return 0
        if self.first_slot < 0:
            self.first_slot = slot
        if entry.is_reference:
            self._unusual_end = end
            return self.memo.put(slot, self.memo.get(entry.slot))
        entry.slot = slot
        return self._remember(entry)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def _get(self, slot: cython.longlong, at: cython.longlong, end: cython.longlong) -> cython.int:
        cell: cython.longlong = self.memo.get(slot)
        if cell == 0:
            raise FaultError(MISSING_MEMO)
        entry: Entry = self._push(cell & KIND_MASK, at, end)
        entry.slot, entry.is_reference = slot, True
        self.last_reference = max(self.last_reference, slot)
        if entry.kind == GLOBAL:
            entry.name = cell >> 23
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _collect(self, code: cython.int, at: cython.longlong, end: cython.longlong) -> cython.int:
        first: cython.Py_ssize_t = self._first_operand(OPERANDS[code])
        count: cython.Py_ssize_t = self._top - first
        tuple_depth: cython.int = 0
        index: cython.Py_ssize_t
        if KINDS[code] == DICT:
            if count & 1:
                raise FaultError("a key without a value")
            count >>= 1
        elif OPERANDS[code] != MARKED:
            for index in range(first, self._top):
                tuple_depth = max(tuple_depth, self._at(index).tuple_depth + 1)
        lead: cython.Py_ssize_t = -1
        if count and KINDS[code] == TUPLE and self._at(first).kind == GLOBAL:
            lead = self._at(first).name
        entry: Entry = self._replace(code, first, at, end)
        entry.count, entry.tuple_depth, entry.name = count, tuple_depth, lead
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _attach(self, code: cython.int, end: cython.longlong) -> cython.int:
        marked: cython.bint = OPERANDS[code] == MARKED
        first: cython.Py_ssize_t = self._first_operand(OPERANDS[code])
        below: cython.Py_ssize_t = first - 2 if marked else first - 1
        count: cython.Py_ssize_t = self._top - first
        kind: cython.int = KINDS[code]
        if below < 0 or (self._at(below).kind != kind and self._at(below).kind != CALL):
            raise FaultError("items without a container")
        if kind == DICT:
            if count & 1:
                raise FaultError("a key without a value")
            count >>= 1
        target: Entry = self._at(below)
        if below == 0:
            self._note(self.items, first)
        self._drop_from(below + 1)
        if target.had_last_batch and target.filled_as == kind:
            self.has_irregular_batches = True
        target.count += count
        target.end, target.filled_as = end, kind
        target.had_last_batch = self.protocol > 0 and count < BATCH
        if target.name >= 0:
            cython.cast(Name, self.context.names[target.name]).filled_as = kind
        return self._remember(target)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _call(self, code: cython.int, end: cython.longlong) -> cython.int:
        first: cython.Py_ssize_t = self._first_operand(OPERANDS[code])
        callee: Entry = self._at(first)
        if callee.kind < GLOBAL or self._at(first + 1).kind != TUPLE:
            raise FaultError("a call without a function or its arguments")
        name: cython.Py_ssize_t = callee.name if callee.kind == GLOBAL else -1
        lead: cython.Py_ssize_t = self._at(first + 1).name
        # Protocols 0 and 1 make an object by a helper, and give it the class as an argument.
        if lead >= 0 and name >= 0 and cython.cast(Name, self.context.names[lead]).has_inline_data:
            name = lead if self.context.names[name].name == "_reconstructor" else name
        return self._called(code, first, name, end)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _called(
        self,
        code: cython.int,
        first: cython.Py_ssize_t,
        name: cython.Py_ssize_t,
        end: cython.longlong,
    ) -> cython.int:
        self._replace(code, first, 0, end).name = name
        if name >= 0 and not self._replay:
            cython.cast(Name, self.context.names[name]).calls += 1
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _build(self, end: cython.longlong) -> cython.longlong:
        below: cython.Py_ssize_t = self._first_operand(2)
        target: Entry = self._at(below)
        if target.kind < GLOBAL:
            raise FaultError("a state without an object")
        if target.kind == CALL and target.name >= 0:
            callee: Name = cython.cast(Name, self.context.names[target.name])
            callee.gets_state = True
            if callee.has_inline_data:
                if end < self._frame_end:
                    raise FaultError("an array inside a frame")
                end = self.context._skip_inline(self, self._at(below + 1), end)
        if below == 0:
            self._state = Entry().take(self._at(1))
        self._top -= 1
        target.end, target.built = end, True
        self._remember(target)
        return end

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _rare(
        self, code: cython.int, at: cython.longlong, end: cython.longlong, number: cython.ulonglong
    ) -> cython.bint:
        """The opcodes that are too few to matter for speed. True after STOP."""
        opcode = opcodes.BY_CODE[code]
        action: cython.int = ACTIONS[code]
        first: cython.Py_ssize_t = self._first_operand(OPERANDS[code])
        if action == DO_STOP:
            if self._top != 1 or self._last_mark >= 0:
                raise FaultError("the pickle stops before its value is whole")
            if end < self._frame_end:
                raise FaultError("the pickle stops inside a frame")
            return True
        if action == DO_FRAME:
            if at < self._frame_end or number > cython.cast(cython.ulonglong, START_MASK):
                raise FaultError("a frame of the wrong length")
            if not self._replay:
                self._frame_end = end + number
                self._frames.append(at)
        elif action == DO_PROTO:
            if at != self.start:
                raise FaultError("another pickle starts inside this one")
            if number > 5:
                raise FaultError(f"there is no protocol {number}")
            self.protocol, self.declares_protocol = number, True
        elif action == DO_GLOBAL:
            name = self._named(code, first, at, end, number)
            self._replace(code, first, at, end).name = name
        elif action == Action.INSTANCE:
            if opcode.name == "INST":
                self._called(code, first, self._named(code, first, at, end, number), end)
            elif first < self._top and self._at(first).kind == GLOBAL:
                self._called(code, first, self._at(first).name, end)
            else:
                raise FaultError("an instance without a class")
        elif action == Action.EXTERNAL:
            if opcode.name == "NEXT_BUFFER":
                self.has_buffers = True
            else:
                self.has_persistent_ids = True
            self._replace(code, first, at, end)
        elif action == Action.POP:
            if first == 0:
                raise FaultError("an opcode needs more values than there are")
            self._drop_from(first - 1)
        elif action == Action.DUP:
            original: Entry = self._at(self._first_operand(1))
            self._push(original.kind, at, end).name = original.name
        else:  # READONLY_BUFFER
            self._at(self._first_operand(1)).end = end
        return False

    @cython.cfunc
    def _named(self, code: cython.int, first: int, at: int, end: int, number: int) -> int:
        if ARGUMENTS[code] == LINES:
            module, name, _ = self.context.read(at + 1, end).decode("utf-8", "replace").split("\n")
        elif OPERANDS[code]:
            module, name = self._name_part(self._at(first)), self._name_part(self._at(first + 1))
        else:
            module, name = opcodes.EXTENSION_MODULE, str(number)
        dotted = f"{module}.{name}"
        if not module or not name or not dotted.isprintable() or "\ufffd" in dotted:
            raise FaultError("a global without a proper name")
        return self.context.number_of(module, name)

    @cython.cfunc
    def _name_part(self, entry: Entry) -> str:
        if entry.kind == TEXT:
            at = self.memo.span(entry.slot)[0] if entry.is_reference else entry.start
            code, start, end = self.context.argument_span(at)
            if KINDS[code] == TEXT and end - start <= LONGEST_NAME:
                return self.context.read(start, end).decode("utf-8", "replace")
        raise FaultError("a global whose name is not text")
