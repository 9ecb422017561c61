r"""Finds where the next pickle of a stream begins after damage.

A pickle begins with PROTO, as in `\x80\x04`, or else with the same two bytes as the first one. But
a bytes value may hold whole pickles too, and those are not to be taken for the stream's own.
"""

import re
from collections.abc import Callable, Iterator

from fixdata.core.source import WINDOW, Source
from fixdata.formats.pickles.opcodes import BY_CODE, CODE, OPCODES, Action, Argument, Kind
from fixdata.formats.pickles.walk import Walk

_PROTO = re.compile(rb"\x80[\x02-\x05]")
_BYTES_OPCODES = [
    opcode
    for opcode in OPCODES
    if opcode.kind in (Kind.BYTES, Kind.STR2) and opcode.argument is Argument.COUNTED
]
_EFFORT = 8  # the search walks at most this many times the file's size
_PICKLES_IN_TENSOR = 5  # the bytes of a pickled torch tensor hold this many in a row


class Search:
    def __init__(self, source: Source, end: int, trial: Callable[[int], Walk]) -> None:
        """`end` is where any trailing zeros begin. `trial` walks a pickle and records nothing."""
        self._source, self._end, self._trial = source, end, trial
        self.effort = _EFFORT * source.size + WINDOW

    def after(self, broken: Walk, first: Walk | None, shared_memo: bool) -> int | None:
        """Where the pickle after `broken` starts. `first` is the first whole one, if any."""
        torn = BY_CODE.get(int.from_bytes(self._source.read(broken.position, 1)))
        if first is None and torn in _BYTES_OPCODES and broken.steps and not broken.stack:
            return None  # the file's one value is torn, and any pickle found would be part of it
        # A torn value swallows what was appended after it, so search from before the fault.
        position = max(broken.start + 1, 0 if first else broken.trusted_end - WINDOW)
        for start in self._candidates(position, first or broken):
            if start < position:
                continue
            if self.effort < 0:
                break
            position = self._end_of_value(start, broken)
            if position == start and self._belongs(self._walk(start), broken, first, shared_memo):
                return start
        return None

    def _walk(self, start: int) -> Walk:
        walk = self._trial(start)
        self.effort -= walk.position - start
        return walk

    def _candidates(self, position: int, model: Walk) -> Iterator[int]:
        pattern = _PROTO
        if model.steps and not model.declares_protocol:
            pattern = re.compile(re.escape(self._source.read(model.start, 2)))
        for start in range(position, self._end, WINDOW):
            for match in pattern.finditer(self._source.read(start, WINDOW + 1)):
                yield start + match.start()

    def _end_of_value(self, start: int, broken: Walk) -> int:
        """If a bytes value's data begins here, where the pickles in it end; otherwise `start`."""
        before = broken.reader.read(max(0, start - 9), start)
        for opcode in _BYTES_OPCODES:
            if before[-1 - opcode.width :][:1] != opcode.code:
                continue
            end = start + int.from_bytes(before[-opcode.width :], "little")
            following = BY_CODE.get(int.from_bytes(self._source.read(min(end, self._end), 1)))
            if following is not None and following.action is Action.PUT:
                return end
            if broken.position in (start - 1 - opcode.width, end):
                return self._end_of_pickles(start, _PICKLES_IN_TENSOR, min(end, self._end))[0]
        return start

    def _end_of_pickles(self, start: int, most: int, end: int) -> tuple[int, int]:
        """Where up to `most` whole pickles in a row end, and how many they are."""
        count = 0
        while count < most and start < end and (walk := self._walk(start)).fault is None:
            if walk.position > end:
                break
            start, count = walk.position, count + 1
        return start, count

    def _is_inside_text(self, walk: Walk) -> bool:
        """Below protocol 3 bytes are written as UTF-8, in which PROTO reads c2 80."""
        around = self._source.read(walk.start - 1, min(walk.position - walk.start + 2, WINDOW))
        return around[0] == 0xC2 and around[2:-1].isascii() and around[-1] != CODE["PROTO"][0]

    def _belongs(self, walk: Walk, broken: Walk, first: Walk | None, shared_memo: bool) -> bool:
        """Whether a candidate is one of the stream's own pickles, and not part of a value."""
        if walk.fault is not None or self._is_inside_text(walk):
            return False
        model = first or broken
        if not walk.declares_protocol and not shared_memo and walk.first_slot != model.first_slot:
            return False
        if any(known.has_inline_data for known in walk.context.names):
            # joblib writes an array of objects as a pickle of its own, right after a BUILD.
            is_array = self._source.read(walk.start - 1, 1) == CODE["BUILD"]
            return not is_array and walk.position >= self._end
        if walk.protocol != model.protocol:
            end, count = self._end_of_pickles(walk.start, _PICKLES_IN_TENSOR + 1, self._source.size)
            return walk.steps > 2 and (end >= self._end or count > _PICKLES_IN_TENSOR)
        if first is not None and walk.stack[0].kind == first.stack[0].kind:
            return True
        following = self._source.read(walk.position, 2)
        is_followed = following == self._source.read(walk.start, 2)[: len(following)]
        is_sure = walk.steps > 2 if first is None else walk.declares_protocol
        return is_sure and (is_followed or walk.position >= self._end)
