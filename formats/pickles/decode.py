# cython: boundscheck=False, wraparound=False
"""Turns a pickle that the walk has checked into inert values.

It makes built-in containers and atoms itself. What a name or a call stands for is up to a Builder,
and the plain one leaves them all as Globals and Placeholders.

A pickle can also make a call for its effect alone, and POP the result. `obj setter (obj, state)
REDUCE POP` is how cloudpickle finishes a function. Such a call becomes a follow-up of `obj`.

This file is compiled by Cython, and also runs as it is.
"""

from __future__ import annotations

import gc
import struct
from collections import Counter, OrderedDict, defaultdict, deque
from typing import Any

import cython

from fixdata.core.errors import DamagedError, InputError
from fixdata.core.limits import check_key
from fixdata.core.source import CHUNK, Source
from fixdata.formats.pickles import names, opcodes
from fixdata.formats.pickles.arguments import ArgumentReader
from fixdata.formats.pickles.array_opcodes import ArrayOpcodes
from fixdata.formats.pickles.opcodes import Action, Argument, Kind
from fixdata.formats.pickles.values import ITSELF, Global, PersistentId, Placeholder, Str2

ACTIONS = cython.declare(cython.uchar[256], opcodes.column("action"))
KINDS = cython.declare(cython.uchar[256], opcodes.column("kind"))
OPERANDS = cython.declare(cython.uchar[256], opcodes.column("operands"))
ARGUMENTS = cython.declare(cython.uchar[256], opcodes.column("argument"))
WIDTHS = cython.declare(cython.uchar[256], opcodes.column("width"))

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
TUPLE = cython.declare(cython.int, Kind.TUPLE)
LIST = cython.declare(cython.int, Kind.LIST)
DICT = cython.declare(cython.int, Kind.DICT)
STR2 = cython.declare(cython.int, Kind.STR2)
COUNTED = cython.declare(cython.int, Argument.COUNTED)
LINES = cython.declare(cython.int, Argument.LINES)
MARKED = cython.declare(cython.int, opcodes.MARKED)
# An argument is cut to this many bits, which hold any length or slot, so that it cannot overflow.
LOW_48 = cython.declare(cython.longlong, (1 << 48) - 1)

_DOUBLE = cython.declare(object, struct.Struct(">d").unpack_from)
_GLOBAL = cython.declare(object, Global)
_EMPTY_SHAPE = cython.declare(object, (0,))
_MAPPINGS = (dict, OrderedDict, defaultdict, Counter)
_MAY_HOLD_CALLS = (list, tuple, set, frozenset, deque, *_MAPPINGS)
# In Placeholder._slot: something else already holds this very object.
_REFERRED_TO = cython.declare(cython.int, -2)


class Builder:
    """Decides what the names in a pickle stand for."""

    def str2(self, raw: bytes) -> Any:
        return Str2(raw)

    def named(self, module: str, name: str) -> Any:
        return Global(module, name)

    def called(self, factory: Any, args: tuple[Any, ...], is_new: bool) -> Any:
        return Placeholder(factory, args, is_new=is_new)

    def with_state(self, target: Any, state: Any, decoder: Decoder) -> Any:
        """The object after its BUILD. It may be another object than `target`."""
        if type(target) is not Placeholder:
            raise InputError(f"The pickle gives a state to a {type(target).__name__}.")
        if target.state is not None:
            raise InputError(f"The pickle gives one {target.name} two states.")
        target.state = state
        return target

    def array(self, factory: Any, kind: Any, shape: Any, dtype: Any, data: Any) -> Any:
        """What `called` and `with_state` would make of an array in C order, or None to ask them."""
        return None

    def persistent(self, key: Any) -> Any:
        return PersistentId(key)

    def left_out(self, warning: str) -> None:
        """Is told of a call that has no place in the value."""


def _without_repeats(popped: list[tuple[Any, Any]], fetched: Any) -> list[tuple[Any, Any]]:
    """Of (value, the value below it) pairs, those whose value may have had an effect.

    A pickler that finds a tuple or a call inside itself has written it twice. It pops the second
    call, or the members of the second tuple, and fetches the first from the memo.
    """
    is_tuple = type(fetched) in (tuple, frozenset)
    members = set(map(id, fetched)) if is_tuple and len(fetched) <= len(popped) else set()
    kept = []
    for value, below in popped:
        if value is below or id(value) in members:
            continue
        if type(value) is Placeholder:
            is_same_call = type(fetched) is Placeholder and _have_one_factory(value, fetched)
            if value.factory is ITSELF or not is_same_call:
                kept.append((value, below))
        elif type(value) in _MAY_HOLD_CALLS and not members and type(fetched) is not type(value):
            kept.append((value, below))
    return kept


def _have_one_factory(one: Placeholder, other: Placeholder) -> bool:
    return one.factory is other.factory or (
        type(one.factory) is type(other.factory) is Global and one.factory == other.factory
    )


@cython.final
@cython.cclass
class Decoder:
    """Reads the pickles of one source. The memo lasts until `forget` is called.

    Picklers put nearly every part of every value in the memo. Slots beyond the walk's
    `last_reference` are never asked for, so their values are not kept.
    """

    position = cython.declare(cython.longlong, visibility="public")
    _reader: ArgumentReader
    _builder: Builder
    # The builder's methods, looked up once.
    _called: Any
    _with_state: Any
    _array: Any
    _array_opcodes: ArrayOpcodes
    _memo: list[Any]
    _slots: cython.longlong  # how many memo slots are in use, kept or not
    _last_reference: cython.longlong
    _sparse: dict[Any, Any]  # slots that were filled out of order
    _stack: list[Any]
    _marks: list[Any]
    _protocol: cython.int
    # By id of a rebuilt value that has follow-ups: the Placeholder that stands for it from then on.
    _stand_ins: dict[Any, Any]
    # By place on the stack: a dict that was fetched from the memo onto a Placeholder.
    _fetched_dicts: dict[Any, Any]

    def __init__(self, source: Source, builder: Builder, last_reference: int = 1 << 62) -> None:
        self._reader, self._builder, self.position = ArgumentReader(source), builder, 0
        self._called, self._with_state = builder.called, builder.with_state
        self._array, self._last_reference = builder.array, last_reference
        self._array_opcodes = ArrayOpcodes()
        self.forget()

    @property
    def source(self) -> Source:
        return self._reader.source

    def beside(self, source: Source) -> Decoder:
        """A decoder with the same builder and a memo of its own."""
        return Decoder(source, self._builder)

    def forget(self) -> None:
        self._memo, self._sparse, self._slots = [], {}, 0
        self._stand_ins, self._fetched_dicts = {}, {}

    def load(self, start: int) -> Any:
        self.position, self._stack, self._marks, self._protocol = start, [], [], 0
        # A value only grows while it is read, so the collector would search it again and again.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return self._loop()
        except (ValueError, TypeError, LookupError, OverflowError) as error:
            raise DamagedError(
                f"The value before byte {self.position:,} cannot be read: {error}."
            ) from error
        finally:
            self._stack = []
            if was_collecting:
                gc.enable()

    @cython.cfunc
    def _loop(self) -> object:
        stack: list[Any] = self._stack
        reader: ArgumentReader = self._reader
        size: cython.longlong = reader.source.size
        at: cython.longlong
        body: cython.longlong
        end: cython.longlong
        number: cython.longlong
        code: cython.int
        action: cython.int
        width: cython.int
        index: cython.int
        while True:
            at = self.position
            if at < reader.start or (at + 9 > reader.end and reader.end < size):
                reader.load(at, CHUNK if reader.start < at <= reader.end + 4096 else 1 << 14)
            if at >= reader.end or at + WIDTHS[reader.data[at - reader.start]] >= reader.end:
                raise DamagedError("The file changed while it was being read.")
            code = reader.data[at - reader.start]
            action, width = ACTIONS[code], WIDTHS[code]
            number, body = 0, at + 1
            if ARGUMENTS[code] == LINES:
                end = reader.line_end(body)
                if width == 2:
                    end = reader.line_end(end + 1)
                if end < body:
                    raise DamagedError("The file changed while it was being read.")
                if action == DO_PUT or action == DO_GET:
                    number = int(reader.read(body, end))
                self.position = end + 1
            else:
                end = body + width
                for index in range(width):
                    number = (number << 8 | reader.data[end - 1 - index - reader.start]) & LOW_48
                if ARGUMENTS[code] == COUNTED:
                    body, end = end, end + number
                self.position = end

            if action == DO_PUT:
                self._put(self._slots if width == 0 else number, self._top())
            elif action == DO_ATOM:
                stack.append(self._atom(code, body, end, number))
            elif action == DO_GET:
                value = self._memo[number] if number < len(self._memo) else self._sparse[number]
                if type(value) is Placeholder:
                    value._slot = _REFERRED_TO
                elif type(value) is _GLOBAL and self._protocol >= 4:
                    value = self._array_or(value)
                elif self._stand_ins and id(value) in self._stand_ins:
                    value = self._stand_ins[id(value)]
                elif type(value) is dict and stack and type(self._top()) is Placeholder:
                    self._fetched_dicts[len(stack)] = value
                stack.append(value)
            elif code == 0x85:  # TUPLE1
                stack.append((stack.pop(),))
            elif action == DO_COLLECT or action == DO_EMPTY:
                stack.append(self._collect(code, self._operands(code)))
            elif action == DO_MARK:
                self._marks.append(len(stack))
            elif code == ord("R") and type(self._top()) is tuple:  # REDUCE
                value = stack.pop()
                stack.append(self._called(stack.pop(), value, False))
            elif action == DO_CALL:
                stack.append(self._call(code, self._operands(code)))
            elif action == DO_BUILD:
                self._build(stack.pop())
            elif action == DO_ATTACH:
                items = self._operands(code)
                if self._fetched_dicts:
                    self._reopen_dict()
                self._attach(code, self._top(), items)
            elif code == ord("."):  # STOP
                return stack.pop()
            elif code != 0x95:  # FRAME
                self._rare(code, reader.read(body, end), number)

    @cython.cfunc
    def _array_or(self, factory: Any) -> object:
        """Reads in one step the plain array that begins with this global, or returns the global."""
        found, memo = self._array_opcodes, self._memo
        if not found.match(self._reader, self.position) or found.fortran:
            return factory
        if max(found.class_slot, found.code_slot, found.dtype_slot) >= len(memo):
            return factory
        kind, code, dtype = memo[found.class_slot], memo[found.code_slot], memo[found.dtype_slot]
        shape, data = found.shape(), self._reader.read(found.data_start, found.data_end)
        array = self._array(factory, kind, shape, dtype, data) if type(code) is bytes else None
        if array is None:
            return factory
        if self._slots > self._last_reference:
            self._slots += 6 if shape else 5
        else:
            args, state = (kind, _EMPTY_SHAPE, code), (1, shape, dtype, False, data)
            for part in (_EMPTY_SHAPE, args, array, shape, data, state):
                if shape or part is not shape:  # the empty tuple fills no slot
                    self._put(self._slots, part)
        self.position = found.end
        return array

    @cython.cfunc
    def _reopen_dict(self) -> None:
        """dill fills a function's globals once the function exists, and that order must be kept."""
        place: cython.Py_ssize_t = len(self._stack) - 1
        if self._fetched_dicts.pop(place, None) is self._top():
            self._stack[place] = Placeholder(ITSELF, (self._top(),))

    @cython.cfunc
    def _top(self) -> object:
        if not self._stack:
            raise IndexError("the stack is empty")
        return self._stack[len(self._stack) - 1]

    @cython.cfunc
    def _operands(self, code: cython.int) -> list[Any]:
        size: cython.Py_ssize_t = len(self._stack)
        first: cython.Py_ssize_t = (
            self._marks.pop() if OPERANDS[code] == MARKED else size - OPERANDS[code]
        )
        if first < 0:
            raise IndexError("the stack is empty")
        taken = self._stack[first:size]
        del self._stack[first:size]
        return taken

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _put(self, slot: cython.longlong, value: object) -> cython.int:
        if type(value) is Placeholder:
            before: cython.longlong = value._slot
            value._slot = slot if before == -1 or before == slot else _REFERRED_TO
        if slot == 1 and not self._slots:  # Python 2's cPickle counts from 1
            self._put(0, None)
        is_next: cython.bint = slot == self._slots
        self._slots += is_next
        if slot > self._last_reference:
            return 0
        if is_next:
            self._memo.append(value)
        elif slot < self._slots:
            self._memo[slot] = value
        else:
            self._sparse[slot] = value
        return 0

    @cython.cfunc
    def _atom(
        self,
        code: cython.int,
        start: cython.longlong,
        end: cython.longlong,
        number: cython.longlong,
    ) -> object:
        # The most frequent ones, without a call to the general reader.
        if code == ord("K") or code == ord("M"):  # BININT1, BININT2
            return number
        if code == 0x88 or code == 0x89:  # NEWTRUE, NEWFALSE
            return code == 0x88
        if code == ord("J"):  # BININT, which is signed
            return number - (number >> 31 << 32)
        if code == ord("G"):  # BINFLOAT
            return _DOUBLE(self._reader.window, start - self._reader.start)[0]
        if code == ord("N"):
            return None
        if code == ord("C") or code == ord("B"):  # SHORT_BINBYTES, BINBYTES
            return self._reader.read(start, end)
        if code == 0x8C or code == ord("X"):  # SHORT_BINUNICODE, BINUNICODE
            return self._reader.read(start, end).decode("utf-8", "surrogatepass")
        value: Any = opcodes.atom(code, self._reader.read(start, end))
        return self._builder.str2(value) if KINDS[code] == STR2 else value

    @cython.cfunc
    def _check_keys(self, items: list[Any], step: cython.int) -> None:
        index: cython.Py_ssize_t = 0
        while index < len(items):
            if type(items[index]) is tuple:
                check_key(items[index])
            index += step

    @cython.cfunc
    def _collect(self, code: cython.int, items: list[Any]) -> object:
        if KINDS[code] == TUPLE:
            return tuple(items)
        if KINDS[code] == LIST:
            return items
        if KINDS[code] == DICT:
            made: dict[Any, Any] = {}
            self._attach(code, made, items)
            return made
        self._check_keys(items, 1)
        return set(items) if KINDS[code] == Kind.SET else frozenset(items)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _attach(self, code: cython.int, target: Any, items: list[Any]) -> cython.int:
        index: cython.Py_ssize_t
        kind = type(target)
        if KINDS[code] == DICT and kind in _MAPPINGS:
            self._check_keys(items, 2)
            for index in range(0, len(items) - 1, 2):
                target[items[index]] = items[index + 1]
        elif KINDS[code] == DICT and kind is Placeholder:
            target.entries += zip(items[::2], items[1::2], strict=True)
        elif KINDS[code] == LIST and (kind is list or kind is deque):
            target.extend(items)
        elif KINDS[code] == LIST and kind is Placeholder:
            target.items += items
        elif KINDS[code] == Kind.SET and kind is set:
            self._check_keys(items, 1)
            target.update(items)
        else:
            raise TypeError(f"items are added to a {kind.__name__}")
        return 0

    @cython.cfunc
    def _call(self, code: cython.int, operands: list[Any]) -> object:
        if len(operands) < 2 or type(operands[1]) is not tuple:
            raise TypeError("a call's arguments are not a tuple")
        if len(operands) == 3 and operands[2]:
            if type(operands[2]) is not dict:
                raise TypeError("a call's keyword arguments are not a dict")
            return Placeholder(operands[0], operands[1], operands[2], is_new=True)
        return self._called(operands[0], operands[1], code != ord("R"))

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def _build(self, state: object) -> cython.int:
        target: Any = self._top()
        built = self._with_state(target, state, self)
        if built is not target:
            slot: cython.longlong = target._slot
            if slot == _REFERRED_TO:
                raise InputError(f"A {target.name} holds itself, which fixdata cannot rebuild.")
            for call in target.follow_ups:
                self._leave_out(call)
            self._stack[len(self._stack) - 1] = built
            if slot >= 0:
                self._put(slot, built)
        return 0

    def _named(self, module: str, name: str) -> Any:
        if type(module) is not str or type(name) is not str:
            raise TypeError("a global's name is not text")
        if self._protocol < 3:
            module, name = names.python3_name(module, name)
        return self._builder.named(module, name)

    def _rare(self, code: int, argument: bytes, number: int) -> None:
        builder = self._builder
        opcode, stack = opcodes.BY_CODE[code], self._stack
        if opcode.action is Action.POP:
            self._pop(code)
            return
        operands = self._operands(code)
        if opcode.name in ("GLOBAL", "INST"):
            operands.insert(0, self._named(*argument.decode().split("\n")))
        if opcode.name == "GLOBAL":
            stack += operands
        elif opcode.name == "STACK_GLOBAL":
            stack.append(self._named(*operands))
        elif opcode.action is Action.GLOBAL:
            stack.append(Global(opcodes.EXTENSION_MODULE, str(number)))
        elif opcode.action is Action.INSTANCE:
            stack.append(builder.called(operands[0], tuple(operands[1:]), len(operands) == 1))
        elif opcode.name == "NEXT_BUFFER":
            raise InputError(
                "The pickle's arrays were saved out of band, and are not in this file."
            )
        elif opcode.action is Action.EXTERNAL:
            stack.append(builder.persistent(operands[0] if operands else argument.decode("ascii")))
        elif opcode.action is Action.DUP:
            if type(self._top()) is Placeholder:
                copied: Any = self._top()
                copied._slot = _REFERRED_TO
            stack.append(self._top())
        elif opcode.action is Action.PROTO:
            self._protocol = number

    def _pop(self, code: int) -> None:
        """Handles this POP or POP_MARK and those right after it, and keeps the calls among them."""
        stack = self._stack
        popped: list[tuple[Any, Any]] = []
        while True:
            if code == ord("1"):  # POP_MARK
                popped += [(value, None) for value in self._operands(code)]
            elif self._is_mark_on_top():
                self._marks.pop()
            else:
                value = stack.pop()
                popped.append(
                    (value, self._top() if stack and not self._is_mark_on_top() else None)
                )
            code = self._reader.read(self.position, self.position + 1)[0]
            if ACTIONS[code] != Action.POP:
                break
            self.position += 1
        fetched = self._fetched_next() if ACTIONS[code] == DO_GET else None
        for value, below in _without_repeats(popped, fetched):
            if type(below) is not Placeholder and self._is_about_top(value, below):
                below = self._stand_ins[id(stack[len(stack) - 1])] = Placeholder(ITSELF, (below,))
                stack[len(stack) - 1] = below
            if type(below) is not Placeholder:
                self._leave_out(value)
            elif type(below.follow_ups) is list:
                below.follow_ups.append(value)
            else:
                below.follow_ups = [value]

    def _is_mark_on_top(self) -> bool:
        return self._marks[len(self._marks) - 1 :] == [len(self._stack)]

    def _fetched_next(self) -> Any:
        """The value that the GET at the position is about to fetch."""
        code, start, end = self._reader.span(self.position)
        argument = self._reader.read(start, end)
        slot = int(argument) if ARGUMENTS[code] == LINES else int.from_bytes(argument, "little")
        return self._memo[slot] if 0 <= slot < len(self._memo) else self._sparse[slot]

    def _is_about_top(self, call: Any, below: Any) -> bool:
        """Whether a call, like a `state_setter`, is given the value that is left on the stack."""
        if type(call) is not Placeholder or not call.args or below is None or not self._stack:
            return False
        return call.args[0] is below and below is self._top()

    def _leave_out(self, value: Any) -> None:
        is_call = type(value) is Placeholder
        what = f"a call of {value.name}" if is_call else f"a {type(value).__name__}"
        self._builder.left_out(
            f"The file also holds {what} that is no part of its value. It was left out."
        )
