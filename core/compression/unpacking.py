"""Decompresses a file. A stream that is cut or broken still gives all that comes before that."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from fixdata.core.compression.codecs import DEFLATE, Codec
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
    return Unpacked(source, run.state, run.reason, run.packed_end, run.streams)


def _find_restart(packed: Source, codec: Codec, broken: int) -> int | None:
    """Finds a whole stream that was appended after the one at `broken`, and ends the file."""
    budget, zeros = 4 * packed.size + WINDOW, packed.zeros_start()
    for window in range(broken + 1, zeros, WINDOW) if codec is not DEFLATE else ():
        for match in re.finditer(codec.magic, packed.read(window, WINDOW + 16)):
            start = window + match.start()
            trial = _Unpacking(packed.slice(start, packed.size), codec, sys.maxsize, is_trial=True)
            budget -= 64 + sum(1 for _ in trial.chunks()) * _INPUT_STEP
            if trial.state == "intact" and start + trial.packed_end >= zeros:
                return start
            if budget < 0:
                return None
    return None


class _Unpacking:
    """One pass over compressed bytes. A trial only asks if they are whole, and salvages nothing."""

    def __init__(self, packed: Source, codec: Codec, most: int, is_trial: bool = False) -> None:
        self._packed, self._codec, self._most = packed, codec, most
        self._is_trial = is_trial
        self._zeros_start = packed.size if is_trial else packed.zeros_start()
        self._size = self._stream_start = 0
        self.state, self.reason = "intact", ""
        self.packed_end = self.streams = 0

    def chunks(self) -> Iterator[bytes]:
        magic = self._codec.magic
        yield from self._one_stream()
        while self.state == "intact" and re.match(magic, self._packed.read(self.packed_end, 16)):
            yield from self._one_stream()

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
        if not stream.eof and position == self._zeros_start:
            # Trailing zeros decompress to junk, unless they are the stream's proper end.
            data = self._packed.read(position, _TRAILER_ZEROS)
            position += len(data)
            with suppress(_BrokenStreamError):
                rest = list(self._decompress(stream, data))
                if stream.eof:
                    yield from rest
        if stream.eof:
            self.packed_end = position - len(stream.unused_data or b"")
            self.streams += 1
        else:
            self.state, self.reason = "truncated", f"the {self._codec.name} stream is cut short"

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
