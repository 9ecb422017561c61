"""The least size that a file's headers promise, for formats that fixdata only recognises.

Each function gives None for a header that it does not understand, since doubt is not damage.
"""

import math
import re
import struct
from typing import IO

from fixdata.core.source import Source

_MOST_PARTS = 1000  # of a tar or a MATLAB file, whose headers are spread all over it
_TAR_BLOCK = 512


def of_sqlite(source: Source) -> int | None:
    """Pages times their size. Reference: sqlite.org/fileformat.html, section 1.3."""
    header = source.read(0, 100)
    if len(header) < 100:
        return 100
    page_size, changes, pages, valid_for = struct.unpack(">16xH6xII60xI4x", header)
    # Before 3.7.0, SQLite did not keep the count of pages up to date.
    return pages * (1 << 16 if page_size == 1 else page_size) if changes == valid_for else None


def of_hdf5(source: Source, start: int) -> int | None:
    """The superblock at `start` has the address of the file's end, two after its base address."""
    block = source.read(start, 96)
    if len(block) < 48:
        return start + 48
    version = block[8]
    width, first = (block[13], 24 + 4 * version) if version < 2 else (block[9], 12)
    if version > 3 or width not in (2, 4, 8):
        return None
    if len(block) < first + 4 * width:
        return start + first + 4 * width
    places = range(first, first + 4 * width, width)
    base, _, end, driver = (int.from_bytes(block[at : at + width], "little") for at in places)
    undefined = 256**width - 1
    is_spread_over_files = version < 2 and driver != undefined
    return None if end == undefined or is_spread_over_files else start + end - base


def of_matlab(source: Source) -> int | None:
    """In version 5, 128 bytes are followed by the variables, each behind its type and its size."""
    order, end = "<" if source.read(126, 2) == b"IM" else ">", 128
    for _ in range(_MOST_PARTS):
        if len(tag := source.read(end, 8)) < 8:
            break
        kind, size = struct.unpack(order + "II", tag)
        if kind not in (14, 15):  # a matrix, or a compressed one
            return None
        end += 8 + size
    return end


def of_tar(source: Source) -> int | None:
    """Each member is a block with its size in octal, and then its data in whole blocks."""
    end = 0
    for _ in range(_MOST_PARTS):
        header = source.read(end, _TAR_BLOCK)
        if 0 < len(header) < _TAR_BLOCK and header.strip(b"\0\n"):
            return end + _TAR_BLOCK
        size = re.fullmatch(rb" *([0-7]+)[ \0]*", header[124:136])
        if size is None or header[257:262] != b"ustar":
            return end
        has_data = header[156:157] not in b"123456"  # links, devices and folders have none
        end += _TAR_BLOCK + has_data * -(-int(size[1], 8) // _TAR_BLOCK) * _TAR_BLOCK
    # The other members would take long to visit, but a tar ends with a whole block of zeros.
    is_cut = source.size % _TAR_BLOCK and source.read(source.size - 64, 32).strip(b"\0")
    return max(end, source.size + -source.size % _TAR_BLOCK) if is_cut else end


# By type number: the bytes of a value in GGUF's metadata, and the values and bytes in a block of
# a tensor. Reference: gguf-py's constants.py.
_GGUF_VALUES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
_GGUF_U32, _GGUF_TEXT, _GGUF_ARRAY = 4, 8, 9
_GGUF_BLOCKS = {
    **{
        kind: (1, size)
        for kind, size in {0: 4, 1: 2, 24: 1, 25: 2, 26: 4, 27: 8, 28: 8, 30: 2}.items()
    },
    **{
        kind: (32, size)
        for kind, size in {2: 18, 3: 20, 6: 22, 7: 24, 8: 34, 20: 18, 39: 17}.items()
    },
    **{kind: (256, size) for kind, size in {10: 84, 11: 110, 12: 144, 13: 176, 14: 210}.items()},
    **{kind: (256, size) for kind, size in {16: 66, 17: 74, 18: 98, 19: 50, 21: 110}.items()},
    **{kind: (256, size) for kind, size in {22: 82, 23: 136, 29: 56, 34: 54, 35: 66}.items()},
}


def of_gguf(source: Source) -> int | None:
    """Metadata, then each tensor's shape, type and offset, then the tensors."""
    if source.read(4, 4) not in (b"\2\0\0\0", b"\3\0\0\0"):
        return None
    header = _GgufHeader(source.as_file(), source.size)
    try:
        return header.end_of_tensors()
    except EOFError:
        return header.position
    except KeyError:  # a type of value that is newer than this table
        return None


class _GgufHeader:
    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._size, self.position = file, size, 8

    def end_of_tensors(self) -> int:
        tensors, entries = self._number(8), self._number(8)
        alignment, end = 32, 0
        for _ in range(entries):
            is_alignment = self._take(self._number(8)) == b"general.alignment"
            if (kind := self._number(4)) == _GGUF_U32 and is_alignment:
                alignment = self._number(4) or 1
            else:
                self._skip_values(kind, 1)
        for _ in range(tensors):
            self._skip_values(_GGUF_TEXT, 1)
            count = math.prod(self._number(8) for _ in range(min(self._number(4), 8)))
            per_block, block_size = _GGUF_BLOCKS.get(self._number(4), (1, 0))
            end = max(end, self._number(8) + count // per_block * block_size)
        return self.position + (-self.position % alignment + end if end else 0)

    def _skip_values(self, kind: int, count: int) -> None:
        if kind == _GGUF_ARRAY:
            for _ in range(count):
                self._skip_values(self._number(4), self._number(8))
        elif kind == _GGUF_TEXT:
            for _ in range(count):
                length = self._number(8)
                self.position += length
        else:
            self.position += count * _GGUF_VALUES[kind]

    def _number(self, width: int) -> int:
        return int.from_bytes(self._take(width), "little")

    def _take(self, count: int) -> bytes:
        """Passes over `count` bytes, and gives the first few of them."""
        start, self.position = self.position, self.position + count
        if self.position > self._size:
            raise EOFError
        self._file.seek(start)
        return self._file.read(min(count, 64))
