"""Decompresses a file. A stream that is cut or broken still gives all that comes before that."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from fixdata.core.compression.codecs import DEFLATE, Codec, skippable_length
from fixdata.core.limits import check_expansion
from fixdata.core.source import WINDOW, Source, spool

_INPUT_STEP = 1 << 16  # compressed bytes that go to the decompressor at a time
# A sound stream can end in this many zeros (an empty gzip member). More were left by a power cut.
_TRAILER_ZEROS = 16


class Unpacked(NamedTuple):
    source: Source
    state: str  # intact, truncated, corrupt, or restarted (cut, and then a whole stream follows)
    reason: str
    packed_end: int  # where the last whole stream ends in the compressed bytes
    streams: int  # how many follow one another, as after `cat a.gz b.gz`
    suits_stock_loaders: bool = True
    zeros_as_data: int = 0  # how many of the zeros that end the compressed bytes were unpacked

    def fault_in(self, packed: Source) -> str:
        """What is wrong with the file that this came from, if anything."""
        if self.state == "intact" and self.packed_end < packed.zeros_start():
            return "other bytes follow the compressed stream"
        return self.reason


def unpack(packed: Source, codec: Codec, most: int = sys.maxsize) -> Unpacked:
    """Decompresses one stream after another. Stops soon after `most` bytes have come out."""
    run = _Unpacking(packed, codec, most)
    source = spool(run.chunks())
    is_broken = run.state != "intact" and source.size < most
    if is_broken and (restart := _find_restart(packed, codec, run.packed_end)):
        pieces = packed.slice(0, restart), packed.slice(restart, packed.size)
        runs = [_Unpacking(piece, codec, most) for piece in pieces]
        source = spool(chunk for run in runs for chunk in run.chunks())
        state = "corrupt" if runs[0].state == "corrupt" else "restarted"
        reason = f"the {codec.name} stream is torn, and another follows it"
        return Unpacked(source, state, reason, packed.size, run.streams + 2)
    if run.has_hole and run.state == "intact":
        reason = "zeros lie between its compressed parts, where one may be missing"
        return Unpacked(source, "restarted", reason, run.packed_end, run.streams)
    return Unpacked(
        source, run.state, run.reason, run.packed_end, run.streams, run.is_usual, run.zeros_as_data
    )


def verify(packed: Source, codec: Codec) -> tuple[int, str, str]:
    """Decompresses all and keeps nothing. Gives the size, state and reason as `unpack` would."""
    run = _Unpacking(packed, codec, sys.maxsize)
    size = sum(map(len, run.chunks()))
    return size, run.state, run.reason


def _find_restart(packed: Source, codec: Codec, broken: int) -> int | None:
    """Finds a whole stream that was appended after the one at `broken`, and ends the file."""
    budget, zeros = 4 * packed.size + WINDOW, packed.zeros_start()
    first_byte = packed.read(0, 1)
    for window in range(broken + 1, zeros, WINDOW) if codec is not DEFLATE else ():
        for match in re.finditer(codec.magic, packed.read(window, WINDOW + 16)):
            if codec.weak_magic and match[0][:1] != first_byte:
                continue  # one writer keeps to one window size, and the others match by chance
            start = window + match.start()
            trial = _Unpacking(packed.slice(start, packed.size), codec, sys.maxsize, is_trial=True)
            budget -= 64 + sum(1 for _ in trial.chunks()) * _INPUT_STEP
            if trial.state == "intact" and start + trial.packed_end >= zeros:
                return start
            if budget < 0:
                return None
    return None


def _leading_zeros(data: bytes) -> int:
    return len(data) - len(data.lstrip(b"\0"))


class _Unpacking:
    """One pass over compressed bytes. A trial only asks if they are whole, and salvages nothing."""

    def __init__(self, packed: Source, codec: Codec, most: int, is_trial: bool = False) -> None:
        self._packed, self._codec, self._most = packed, codec, most
        self._is_trial = is_trial
        self._zeros_start = packed.size if is_trial else packed.zeros_start()
        self._size = self._stream_start = 0
        self.state, self.reason = "intact", ""
        self.packed_end = self.streams = self.zeros_as_data = 0
        self.is_usual = True  # the stock loaders can unpack it
        self.has_hole = False  # zeros lie between two streams

    def chunks(self) -> Iterator[bytes]:
        while self.state == "intact":
            self._skip_filling()
            head = self._packed.read(self.packed_end, 32)
            if self.streams and not re.match(self._codec.magic, head):
                return
            self.is_usual &= self._codec.suits_stock_loaders(head)
            yield from self._one_stream()

    def _skip_filling(self) -> None:
        """Passes over what a format allows between its streams."""
        packed, name = self._packed, self._codec.name
        if name in ("zstd", "lz4"):
            while length := skippable_length(packed.read(self.packed_end, 8)):
                if self.packed_end + length > packed.size:
                    self._note_cut()
                    return
                self.packed_end += length
        elif self.streams and self.packed_end < self._zeros_start and name in ("xz", "gzip"):
            start = self.packed_end
            while zeros := _leading_zeros(packed.read(self.packed_end, 4096)):
                self.packed_end += zeros
            if name == "xz" and (self.packed_end - start) % 4 == 0:
                self.is_usual &= self.packed_end == start  # Python's lzma stops at this padding
            else:  # a crash while appending leaves zeros in place of a stream
                self.has_hole |= self.packed_end > start

    def _note_cut(self) -> None:
        self.state, self.reason = "truncated", f"the {self._codec.name} stream is cut short"

    def _one_stream(self) -> Iterator[bytes]:
        stream, position = self._codec.decompressor(), self.packed_end
        self._stream_start = self._size
        while not stream.eof and position < self._zeros_start and self._size < self._most:
            data = self._packed.read(position, min(_INPUT_STEP, self._zeros_start - position))
            try:
                yield from self._decompress(stream, data)
            except _BrokenStreamError as error:
                if not self._is_trial:
                    yield from self._replay_to_error(position, data)
                self.state = "corrupt"
                self.reason = f"the {self._codec.name} stream is broken ({error})"
                return
            position += len(data)
        if stream.eof:
            self._note_end(stream, position)
        elif self._size < self._most:
            yield from self._trailing_zeros(stream)
        else:
            self._note_cut()

    def _trailing_zeros(self, stream: Any) -> Iterator[bytes]:
        """The zeros that end a file decompress to junk, unless they are the stream's proper end.

        They are if the stream ends within a few of them, or exactly where the file does.
        """
        start, count = self._zeros_start, self._packed.size - self._zeros_start
        if count > self._codec.longest_last_block + _TRAILER_ZEROS:
            count = _TRAILER_ZEROS
        most, self._most, rest = self._most, sys.maxsize, []
        with suppress(_BrokenStreamError):
            rest = list(self._decompress(stream, bytes(count)))
        self._most = most
        unused = len(stream.unused_data or b"")
        if stream.eof and (not unused or count - unused <= _TRAILER_ZEROS):
            yield from rest
            self.zeros_as_data = count - unused
            self._note_end(stream, start + count)
        else:
            self._note_cut()

    def _note_end(self, stream: Any, position: int) -> None:
        self.packed_end = position - len(stream.unused_data or b"")
        self.streams += 1

    def _replay_to_error(self, position: int, data: bytes) -> Iterator[bytes]:
        """A call that fails loses its output, so this starts again and feeds `data` bytewise."""
        stream, yielded, self._size = self._codec.decompressor(), self._size, self._stream_start
        sound = self._packed.slice(self.packed_end, position).chunks()
        steps = (data[at : at + 1] for at in range(len(data)))
        with suppress(_BrokenStreamError):
            for piece in chain(sound, steps):
                for plain in self._decompress(stream, piece):
                    if self._size > yielded:
                        yield plain[-(self._size - yielded) :]
                        yielded = self._size

    def _decompress(self, stream: Any, data: bytes) -> Iterator[bytes]:
        while not stream.eof and self._size < self._most:
            try:
                plain = stream.decompress(data, WINDOW)
            except Exception as error:  # each library has its own class; lz4's is RuntimeError
                raise _BrokenStreamError(str(error).rpartition(": ")[2].lower()) from error
            self._size += len(plain)
            check_expansion(self._packed.size, self._size, "Decompression")
            yield plain
            if not plain or (stream.needs_input and len(plain) < WINDOW):
                return
            data = b""


class _BrokenStreamError(Exception):
    """The decompressor refused its input."""
