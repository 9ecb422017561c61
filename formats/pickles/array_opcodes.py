"""The opcodes around a small array's data, which at protocol 4 are the same for every like array.

They are nine tenths of a file of small arrays, so the decoder takes them in one step.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple

_GET = rb"(h.|j....)"
_SIZE = rb"K.|M.."
_HEAD = re.compile(
    _GET + rb"K\x00\x85\x94" + _GET + rb"\x87\x94R\x94"  # _reconstruct's (ndarray, (0,), b"b")
    rb"\(K\x01((?:" + _SIZE + rb"){1,3})([\x85-\x87])\x94"  # the state's version and shape,
    + _GET + rb"\x89(C.|B....)",  # its dtype, that it is in C order, and the data's length
    re.DOTALL,
)  # fmt: skip
TAIL = b"\x94t\x94b"


class ArrayOpcodes(NamedTuple):
    head: bytes  # from after the reference to the function, up to the data
    size: int  # of the data
    args: tuple[Any, ...]
    shape: tuple[int, ...]
    dtype: Any


def _argument(opcode: bytes) -> int:
    return int.from_bytes(opcode[1:], "little")


def at(data: bytes, start: int, memo: list[Any]) -> ArrayOpcodes | None:
    found = _HEAD.match(data, start)
    if found is None:
        return None
    slots = [_argument(found[group]) for group in (1, 2, 5)]
    shape = tuple(map(_argument, re.findall(_SIZE, found[3], re.DOTALL)))
    if max(slots) >= len(memo) or len(shape) != found[4][0] - 0x84:
        return None
    kind, code, dtype = (memo[slot] for slot in slots)
    if type(code) is not bytes:
        return None
    return ArrayOpcodes(found[0], _argument(found[6]), (kind, (0,), code), shape, dtype)
