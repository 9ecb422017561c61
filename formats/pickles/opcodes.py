"""Every pickle opcode: how its argument is laid out, and what it does to the stack."""

import codecs
import struct
from enum import IntEnum, auto
from typing import NamedTuple

BATCH = 1000  # picklers attach items this many at a time


class Kind(IntEnum):
    """What a value on the stack is, as far as the opcodes tell."""

    NONE = 1
    BOOL = auto()
    INT = auto()
    FLOAT = auto()
    TEXT = auto()
    STR2 = auto()  # Python 2's str: text or bytes
    BYTES = auto()
    TUPLE = auto()
    LIST = auto()
    DICT = auto()
    SET = auto()
    FROZENSET = auto()
    GLOBAL = auto()  # a class or a function
    CALL = auto()  # what a call made
    EXTERNAL = auto()  # a persistent id or an out-of-band buffer: its data is elsewhere
    MARK = auto()


class Action(IntEnum):
    """What an opcode does. Its operands are the values that it takes from the stack."""

    ATOM = 1  # pushes a value that has no parts, such as a number or a string
    EMPTY = auto()  # pushes an empty container
    MARK = auto()  # marks where the operands of a later opcode begin
    PUT = auto()  # stores the top value in a slot of the memo
    GET = auto()  # pushes the value in a slot of the memo
    COLLECT = auto()  # makes a container of the operands
    ATTACH = auto()  # adds the operands to the container below them
    CALL = auto()
    INSTANCE = auto()  # Python 2's way to call an old-style class
    BUILD = auto()  # gives an object its state
    GLOBAL = auto()  # pushes a class or a function, by its name
    EXTERNAL = auto()
    POP = auto()
    DUP = auto()
    NOTHING = auto()
    FRAME = auto()
    PROTO = auto()
    STOP = auto()


class Argument(IntEnum):
    FIXED = 0  # `width` bytes
    COUNTED = 1  # a length of `width` bytes, then that many
    LINES = 2  # `width` lines


MARKED = 255  # the operands are everything above the last MARK


class Opcode(NamedTuple):
    name: str
    code: bytes
    protocol: int
    action: Action
    kind: int = 0  # of the value that it makes or adds to
    operands: int = 0  # how many, or MARKED
    argument: Argument = Argument.FIXED
    width: int = 0


_A, _K, _FIXED, _COUNTED, _LINES = Action, Kind, Argument.FIXED, Argument.COUNTED, Argument.LINES
OPCODES = (
    Opcode("NONE", b"N", 0, _A.ATOM, _K.NONE),
    Opcode("NEWTRUE", b"\x88", 2, _A.ATOM, _K.BOOL),
    Opcode("NEWFALSE", b"\x89", 2, _A.ATOM, _K.BOOL),
    Opcode("INT", b"I", 0, _A.ATOM, _K.INT, 0, _LINES, 1),
    Opcode("LONG", b"L", 0, _A.ATOM, _K.INT, 0, _LINES, 1),
    Opcode("BININT", b"J", 1, _A.ATOM, _K.INT, 0, _FIXED, 4),
    Opcode("BININT1", b"K", 1, _A.ATOM, _K.INT, 0, _FIXED, 1),
    Opcode("BININT2", b"M", 1, _A.ATOM, _K.INT, 0, _FIXED, 2),
    Opcode("LONG1", b"\x8a", 2, _A.ATOM, _K.INT, 0, _COUNTED, 1),
    Opcode("LONG4", b"\x8b", 2, _A.ATOM, _K.INT, 0, _COUNTED, 4),
    Opcode("FLOAT", b"F", 0, _A.ATOM, _K.FLOAT, 0, _LINES, 1),
    Opcode("BINFLOAT", b"G", 1, _A.ATOM, _K.FLOAT, 0, _FIXED, 8),
    Opcode("UNICODE", b"V", 0, _A.ATOM, _K.TEXT, 0, _LINES, 1),
    Opcode("BINUNICODE", b"X", 1, _A.ATOM, _K.TEXT, 0, _COUNTED, 4),
    Opcode("SHORT_BINUNICODE", b"\x8c", 4, _A.ATOM, _K.TEXT, 0, _COUNTED, 1),
    Opcode("BINUNICODE8", b"\x8d", 4, _A.ATOM, _K.TEXT, 0, _COUNTED, 8),
    Opcode("STRING", b"S", 0, _A.ATOM, _K.STR2, 0, _LINES, 1),
    Opcode("BINSTRING", b"T", 1, _A.ATOM, _K.STR2, 0, _COUNTED, 4),
    Opcode("SHORT_BINSTRING", b"U", 1, _A.ATOM, _K.STR2, 0, _COUNTED, 1),
    Opcode("BINBYTES", b"B", 3, _A.ATOM, _K.BYTES, 0, _COUNTED, 4),
    Opcode("SHORT_BINBYTES", b"C", 3, _A.ATOM, _K.BYTES, 0, _COUNTED, 1),
    Opcode("BINBYTES8", b"\x8e", 4, _A.ATOM, _K.BYTES, 0, _COUNTED, 8),
    Opcode("BYTEARRAY8", b"\x96", 5, _A.ATOM, _K.BYTES, 0, _COUNTED, 8),
    Opcode("EMPTY_TUPLE", b")", 1, _A.COLLECT, _K.TUPLE),
    Opcode("EMPTY_LIST", b"]", 1, _A.EMPTY, _K.LIST),
    Opcode("EMPTY_DICT", b"}", 1, _A.EMPTY, _K.DICT),
    Opcode("EMPTY_SET", b"\x8f", 4, _A.EMPTY, _K.SET),
    Opcode("MARK", b"(", 0, _A.MARK, _K.MARK),
    Opcode("PUT", b"p", 0, _A.PUT, 0, 0, _LINES, 1),
    Opcode("BINPUT", b"q", 1, _A.PUT, 0, 0, _FIXED, 1),
    Opcode("LONG_BINPUT", b"r", 1, _A.PUT, 0, 0, _FIXED, 4),
    Opcode("MEMOIZE", b"\x94", 4, _A.PUT),
    Opcode("GET", b"g", 0, _A.GET, 0, 0, _LINES, 1),
    Opcode("BINGET", b"h", 1, _A.GET, 0, 0, _FIXED, 1),
    Opcode("LONG_BINGET", b"j", 1, _A.GET, 0, 0, _FIXED, 4),
    Opcode("TUPLE", b"t", 0, _A.COLLECT, _K.TUPLE, MARKED),
    Opcode("TUPLE1", b"\x85", 2, _A.COLLECT, _K.TUPLE, 1),
    Opcode("TUPLE2", b"\x86", 2, _A.COLLECT, _K.TUPLE, 2),
    Opcode("TUPLE3", b"\x87", 2, _A.COLLECT, _K.TUPLE, 3),
    Opcode("LIST", b"l", 0, _A.COLLECT, _K.LIST, MARKED),
    Opcode("DICT", b"d", 0, _A.COLLECT, _K.DICT, MARKED),
    Opcode("FROZENSET", b"\x91", 4, _A.COLLECT, _K.FROZENSET, MARKED),
    Opcode("APPEND", b"a", 0, _A.ATTACH, _K.LIST, 1),
    Opcode("APPENDS", b"e", 1, _A.ATTACH, _K.LIST, MARKED),
    Opcode("SETITEM", b"s", 0, _A.ATTACH, _K.DICT, 2),
    Opcode("SETITEMS", b"u", 1, _A.ATTACH, _K.DICT, MARKED),
    Opcode("ADDITEMS", b"\x90", 4, _A.ATTACH, _K.SET, MARKED),
    Opcode("REDUCE", b"R", 0, _A.CALL, _K.CALL, 2),
    Opcode("NEWOBJ", b"\x81", 2, _A.CALL, _K.CALL, 2),
    Opcode("NEWOBJ_EX", b"\x92", 4, _A.CALL, _K.CALL, 3),
    Opcode("OBJ", b"o", 1, _A.INSTANCE, _K.CALL, MARKED),
    Opcode("INST", b"i", 0, _A.INSTANCE, _K.CALL, MARKED, _LINES, 2),
    Opcode("BUILD", b"b", 0, _A.BUILD, 0, 1),
    Opcode("GLOBAL", b"c", 0, _A.GLOBAL, _K.GLOBAL, 0, _LINES, 2),
    Opcode("STACK_GLOBAL", b"\x93", 4, _A.GLOBAL, _K.GLOBAL, 2),
    Opcode("EXT1", b"\x82", 2, _A.GLOBAL, _K.GLOBAL, 0, _FIXED, 1),
    Opcode("EXT2", b"\x83", 2, _A.GLOBAL, _K.GLOBAL, 0, _FIXED, 2),
    Opcode("EXT4", b"\x84", 2, _A.GLOBAL, _K.GLOBAL, 0, _FIXED, 4),
    Opcode("PERSID", b"P", 0, _A.EXTERNAL, _K.EXTERNAL, 0, _LINES, 1),
    Opcode("BINPERSID", b"Q", 1, _A.EXTERNAL, _K.EXTERNAL, 1),
    Opcode("NEXT_BUFFER", b"\x97", 5, _A.EXTERNAL, _K.EXTERNAL),
    Opcode("READONLY_BUFFER", b"\x98", 5, _A.NOTHING),
    Opcode("POP", b"0", 0, _A.POP),
    Opcode("POP_MARK", b"1", 1, _A.POP, 0, MARKED),
    Opcode("DUP", b"2", 0, _A.DUP),
    Opcode("FRAME", b"\x95", 4, _A.FRAME, 0, 0, _FIXED, 8),
    Opcode("PROTO", b"\x80", 2, _A.PROTO, 0, 0, _FIXED, 1),
    Opcode("STOP", b".", 0, _A.STOP),
)
BY_CODE = {opcode.code[0]: opcode for opcode in OPCODES}
CODE = {opcode.name: opcode.code for opcode in OPCODES}
_UTF8_CODES = {one.code[0] for one in OPCODES if one.kind == _K.TEXT and one.argument is _COUNTED}
# The module of a global that a pickle gives only as a number from copyreg's registry.
EXTENSION_MODULE = "copyreg.extension"


def column(field: str) -> list[int]:
    """One field of the table, indexed by opcode byte, for the compiled loops. 0 is no opcode."""
    return [int(getattr(BY_CODE[code], field)) if code in BY_CODE else 0 for code in range(256)]


def atom(code: int, data: bytes) -> object:
    """The value of an ATOM opcode, given its argument without length or line end.

    A Python 2 str comes back as bytes. Raises ValueError on a malformed argument.
    """
    if code in _UTF8_CODES:
        return data.decode("utf-8", "surrogatepass")
    opcode = BY_CODE[code]
    as_line = opcode.argument is Argument.LINES
    match opcode.kind:
        case Kind.INT if as_line:
            return data == b"01" if data in (b"00", b"01") else int(data.removesuffix(b"L"), 0)
        case Kind.INT:
            signed = opcode.name not in ("BININT1", "BININT2")
            return int.from_bytes(data, "little", signed=signed)
        case Kind.FLOAT:
            return float(data) if as_line else struct.unpack(">d", data)[0]
        case Kind.TEXT:
            return data.decode("raw-unicode-escape")
        case Kind.STR2 if as_line:
            return codecs.escape_decode(data[1:-1])[0]
        case Kind.BOOL:
            return opcode.name == "NEWTRUE"
        case Kind.NONE:
            return None
    return bytearray(data) if opcode.name == "BYTEARRAY8" else data
