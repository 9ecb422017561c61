"""How a cut pickle is to end: where the copy stops, and what is changed or added."""

from __future__ import annotations

import struct
from bisect import bisect_left
from dataclasses import dataclass, replace

from fixdata.core.source import Joined, Source
from fixdata.formats.pickles.bytes_value import BytesValue
from fixdata.formats.pickles.opcodes import CODE
from fixdata.formats.pickles.walk import Walk
from fixdata.repair.result import WHOLE_VALUE

_FRAME_HEADER = 9


@dataclass(frozen=True)
class Ending:
    r"""For the list `] ( K\x01 K\x02 K`, the copy stops before the torn K and APPENDS is added."""

    cut: int  # the input is copied up to here
    kept: int  # how many of `noun` it keeps, for the report
    noun: str = "item"
    tail: tuple[Source | bytes, ...] = ()  # what follows the copy, before STOP
    edits: tuple[tuple[int, int, bytes], ...] = ()  # ranges of the copy, and their new bytes
    partial: tuple[str, ...] = ()  # the paths of the values that lost a part
    lost: tuple[str, ...] = ()  # the paths of named things that are known to be gone
    unfit: str = ""  # a sentence, if an object lost part of its state
    warnings: tuple[str, ...] = ()
    maybe_in_tuple: tuple[str, ...] = ()  # paths of values that may have been a tuple's members
    shortens_records: bool = False  # a sequence was shortened, here or further in
    saved_to: int | None = None  # where the loss starts, if `tail` holds bytes from beyond `cut`

    def then(self, *pieces: Source | bytes) -> Ending:
        return replace(self, tail=(*self.tail, *pieces))

    def partial_at(self, path: str, *warnings: str) -> Ending:
        """Notes that the value at `path` has lost a part."""
        own = path or WHOLE_VALUE
        partial = self.partial if own in self.partial else (own, *self.partial)
        return replace(self, partial=partial, warnings=(*warnings, *self.warnings))

    @property
    def lost_from(self) -> int:
        return self.cut if self.saved_to is None else self.saved_to


def closed_pickle(walk: Walk, closed: Ending) -> Source:
    """The whole pickle, with its last frame's length corrected."""
    source, edits = walk.reader.source, list(closed.edits)
    if frames_before := bisect_left(walk.frames, closed.cut):
        frame = walk.frames[frames_before - 1]
        (declared,) = struct.unpack("<Q", source.read(frame + 1, 8))
        length = min(declared, closed.cut - frame - _FRAME_HEADER)
        edits.append((frame + 1, frame + _FRAME_HEADER, struct.pack("<Q", length)))
    pieces: list[Source | bytes] = []
    position = walk.start
    for start, end, new in sorted(edits):
        pieces += [source.slice(position, start), new]
        position = end
    return Joined([*pieces, source.slice(position, closed.cut), *closed.tail, CODE["STOP"]])


def replacing_bytes(
    walk: Walk, value: BytesValue, contents: Source, unchanged: int | None = None
) -> Ending:
    """Replaces a torn bytes value. The first `unchanged` bytes of `contents` are the input's."""
    tail: tuple[Source | bytes, ...] = (value.with_contents(contents),)
    if value.is_text:
        tail += (CODE["TUPLE" if value.follows_mark else "TUPLE2"], CODE["REDUCE"])
    used = contents.size if unchanged is None else unchanged
    saved_to = value.at + 1 + value.opcode.width + used if value.is_verbatim else walk.limit
    return Ending(value.at, 1, tail=tail, saved_to=saved_to)
