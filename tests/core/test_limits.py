"""Files that ask for too much are refused, and the flags raise the limits."""

import collections
import pickle
import struct
import sys
import threading
import zlib

import pytest
from helpers import reports, write

import fixdata
from fixdata.core.limits import Limits


def test_one_thread_does_not_take_the_recursion_room_of_another():
    before, entered, leave = sys.getrecursionlimit(), threading.Event(), threading.Event()

    def first():
        with Limits().applied():
            entered.set()
            leave.wait()

    thread = threading.Thread(target=first)
    thread.start()
    entered.wait()
    with Limits().applied():
        room = sys.getrecursionlimit()
        leave.set()
        thread.join()
        assert sys.getrecursionlimit() == room > before
    assert sys.getrecursionlimit() == before


def test_a_raised_depth_limit_does_not_overflow_the_stack_of_c_code(tmp_path):
    cycle = collections.OrderedDict()
    cycle["a"] = cycle
    write(tmp_path / "old" / "cycle.pkl", pickle.dumps([bytes(range(256)) * 70_000, cycle]))
    write(tmp_path / "old" / "deep.pkl", b"\x80\x04" + b"]" * 60_000 + b"a" * 59_999 + b".")
    rows = reports("migrate", "old", "-o", "new", "--to", "pickle", "--max-depth", 100_000)
    assert [row["kept"] for row in rows] == [2, 1]


def doubling(kind, levels):
    value = kind([0])
    for _ in range(levels):
        value = kind([value, value])
    return pickle.dumps(value, 2)


BOMBS = {
    "deep": (lambda: b"\x80\x02" + b"]" * 50_000 + b"a" * 49_999 + b".", "`max_depth`"),
    "deep key": (lambda: b"\x80\x02})" + b"\x85" * 500_000 + b"Ns.", "`max_depth`"),
    "doubling": (lambda: doubling(list, 60), "`max_expansion`"),
    "doubling key": (lambda: b"\x80\x02}" + doubling(tuple, 60)[2:-1] + b"Ns.", "`max_expansion`"),
    "header": (
        lambda: b"\x93NUMPY\x02\x00" + struct.pack("<I", 2**21) + b"(" * 2**21,
        "`max_header`",
    ),
    "declared length": (lambda: b"\x80\x04\x8e" + struct.pack("<Q", 2**50) + b"abc.", "cut short"),
    "bytearray": (
        lambda: b"\x80\x02c__builtin__\nbytearray\n\x8a\x05\0\0\0\0\x01\x85R.",
        "not bytes",
    ),
    "long number": (lambda: b"L" + b"9" * 5_000_000 + b"L\n.", "cannot be read"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_refusal_names_its_cause(name, tmp_path):
    make, words = BOMBS[name]
    with pytest.raises(fixdata.InputError, match=words):
        fixdata.convert(write(tmp_path / "a.pkl", make()), "a.jsonl")


def test_flags_raise_the_limits(tmp_path):
    path = write(tmp_path / "a.pkl", b"\x80\x02" + b"]" * 1200 + b"a" * 1199 + b".")
    assert "--max-depth" in reports("migrate", path, "-o", "a.npz", status=1)[0]["error"]
    assert reports("migrate", path, "-o", "b.pkl", "--max-depth", "2000")[0]["output"]
    stream = zlib.compressobj(1)
    chunks = [b"\x80\x04B" + struct.pack("<I", 300 << 20), *[bytes(1 << 20)] * 300, b"."]
    path = write(tmp_path / "a.z", b"".join(map(stream.compress, chunks)) + stream.flush())
    with pytest.raises(fixdata.LimitError, match="`max_expansion`"):
        fixdata.identify(path, max_expansion=100)
    assert fixdata.identify(path).state == "intact"


def test_wild_memo_index_costs_nothing(tmp_path):
    assert fixdata.load(
        write(tmp_path / "a.pkl", b"\x80\x02]r\xff\xff\xff\x7fj\xff\xff\xff\x7f\x86.")
    ) == ([], [])
