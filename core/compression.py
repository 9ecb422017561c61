"""Whole-file compression. A cut or broken stream still gives all that decompresses."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import IO, Any, NamedTuple

from fixdata.core.limits import check_expansion
from fixdata.core.source import WINDOW, Source, spool

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_ZLIB = "zlib_ng.zlib_ng"  # zlib's interface and messages, at two or three times its speed
_FEED = 1 << 16
# A sound stream can end in this many zeros (an empty gzip member). More are a power cut's.
_TRAILER_ZEROS = 16


class _Inflater:
    """zlib, with the interface that the other decompressors share."""

    def __init__(self, window_bits: int) -> None:
        self._stream = import_module(_ZLIB).decompressobj(window_bits)
        self.needs_input, self.eof, self.unused_data = True, False, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        plain: bytes = self._stream.decompress(self._stream.unconsumed_tail + data, max_length)
        self.needs_input = len(plain) < max_length
        self.eof, self.unused_data = self._stream.eof, self._stream.unused_data
        return plain


def _deflater(window_bits: int) -> Any:
    return import_module(_ZLIB).compressobj(wbits=window_bits)


class _Lz4Compressor:
    def __init__(self) -> None:
        self._stream = import_module("lz4.frame").LZ4FrameCompressor(content_checksum=True)
        self._head: bytes = self._stream.begin()

    def compress(self, data: bytes) -> bytes:
        head, self._head = self._head, b""
        return head + bytes(self._stream.compress(data))

    def flush(self) -> bytes:
        return self._head + bytes(self._stream.flush())


def _lzma_compressor(container: str) -> Any:
    lzma = import_module("lzma")
    return lzma.LZMACompressor(getattr(lzma, container), preset=3)


def _zstd_compressor() -> Any:
    zstd = import_module(_ZSTD)
    return zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1})


class Codec(NamedTuple):
    name: str
    magic: bytes  # a regular expression
    extension: str
    module: str  # whose open() reads the file, where there is one
    decompressor: Callable[[], Any]
    compressor: Callable[[], Any]
    weak_magic: bool = False  # short enough for other files to start with by chance

    def starts(self, head: bytes) -> bool:
        return re.match(self.magic, head) is not None


CODECS = {
    codec.name: codec
    for codec in (
        Codec(
            "zlib",
            rb"\x78[\x01\x5e\x9c\xda]",
            ".z",
            "",
            lambda: _Inflater(15),
            lambda: _deflater(15),
            weak_magic=True,
        ),
        Codec(
            "gzip",
            rb"\x1f\x8b\x08",
            ".gz",
            "gzip",
            lambda: _Inflater(31),
            lambda: _deflater(31),
        ),
        Codec(
            "bz2",
            rb"BZh[1-9](1AY|\x17rE)",
            ".bz2",
            "bz2",
            lambda: import_module("bz2").BZ2Decompressor(),
            lambda: import_module("bz2").BZ2Compressor(),
        ),
        Codec(
            "xz",
            rb"\xfd7zXZ",
            ".xz",
            "lzma",
            lambda: import_module("lzma").LZMADecompressor(),
            lambda: _lzma_compressor("FORMAT_XZ"),
        ),
        Codec(
            "lzma",
            rb"\x5d\x00\x00",
            ".lzma",
            "lzma",
            lambda: import_module("lzma").LZMADecompressor(),
            lambda: _lzma_compressor("FORMAT_ALONE"),
            weak_magic=True,
        ),
        Codec(
            "lz4",
            rb"\x04\x22\x4d\x18",
            ".lz4",
            "lz4.frame",
            lambda: import_module("lz4.frame").LZ4FrameDecompressor(),
            _Lz4Compressor,
        ),
        Codec(
            "zstd",
            rb"\x28\xb5\x2f\xfd",
            ".zst",
            _ZSTD,
            lambda: import_module(_ZSTD).ZstdDecompressor(),
            _zstd_compressor,
        ),
    )
}
# What zip members use. It has no magic, so it never starts a file or a second stream.
DEFLATE = Codec("deflate", rb"(?!)", "", "", lambda: _Inflater(-15), lambda: _deflater(-15))


_ANY_MAGIC = b"|".join(b"(?P<%s>%s)" % (name.encode(), one.magic) for name, one in CODECS.items())


def detect(head: bytes) -> Codec | None:
    found = re.match(_ANY_MAGIC, head)
    return CODECS[found.lastgroup or ""] if found else None


class Unpacked(NamedTuple):
    source: Source
    state: str  # intact, truncated, corrupt, or restarted: cut, with a whole stream behind it
    reason: str
    packed_end: int  # where the last whole stream ends
    streams: int


def unpack(packed: Source, codec: Codec, most: int = sys.maxsize) -> Unpacked:
    """Decompresses every stream in a row, or stops soon after `most` bytes have come out."""
    run = _Unpacking(packed, codec, most)
    source = spool(run.chunks())
    is_broken = run.state != "intact" and source.size < most
    if is_broken and (restart := _restart(packed, codec, run.packed_end)):
        pieces = packed.slice(0, restart), packed.slice(restart, packed.size)
        runs = [_Unpacking(piece, codec, most) for piece in pieces]
        source = spool(chunk for run in runs for chunk in run.chunks())
        state = "corrupt" if runs[0].state == "corrupt" else "restarted"
        reason = f"the {codec.name} stream is torn, and another follows it"
        return Unpacked(source, state, reason, packed.size, run.streams + 2)
    return Unpacked(source, run.state, run.reason, run.packed_end, run.streams)


def _restart(packed: Source, codec: Codec, broken: int) -> int | None:
    """Where a later stream begins that is whole and ends with the file."""
    effort, zeros = 4 * packed.size + WINDOW, packed.zeros_start()
    for window in range(broken + 1, zeros, WINDOW) if codec is not DEFLATE else ():
        for match in re.finditer(codec.magic, packed.read(window, WINDOW + 16)):
            start = window + match.start()
            trial = _Unpacking(packed.slice(start, packed.size), codec, sys.maxsize, is_trial=True)
            effort -= 64 + sum(1 for _ in trial.chunks()) * _FEED
            if trial.state == "intact" and start + trial.packed_end >= zeros:
                return start
            if effort < 0:
                return None
    return None


class _Unpacking:
    def __init__(self, packed: Source, codec: Codec, most: int, is_trial: bool = False) -> None:
        self._packed, self._codec, self._most = packed, codec, most
        self._is_trial = is_trial
        self._zeros = packed.size if is_trial else packed.zeros_start()
        self._size = self._stream_start = 0
        self.state, self.reason = "intact", ""
        self.packed_end = self.streams = 0

    def chunks(self) -> Iterator[bytes]:
        while True:
            yield from self._one_stream()
            if self.state != "intact":
                return
            if not self._codec.starts(self._packed.read(self.packed_end, 16)):
                return

    def _one_stream(self) -> Iterator[bytes]:
        stream, position = self._codec.decompressor(), self.packed_end
        self._stream_start = self._size
        while not stream.eof and position < self._zeros and self._size < self._most:
            data = self._packed.read(position, min(_FEED, self._zeros - position))
            try:
                yield from self._drain(stream, data)
            except _BrokenStreamError as error:
                if not self._is_trial:
                    yield from self._up_to_the_error(position, data)
                self.state = "corrupt"
                self.reason = f"the {self._codec.name} stream is broken ({error})"
                return
            position += len(data)
        if not stream.eof and position == self._zeros:
            # Zeros decompress to something. It counts only if the stream then ends properly.
            data = self._packed.read(position, _TRAILER_ZEROS)
            position += len(data)
            try:
                rest = list(self._drain(stream, data))
            except _BrokenStreamError:
                rest = []
            if stream.eof:
                yield from rest
        if stream.eof:
            self.packed_end = position - len(stream.unused_data or b"")
            self.streams += 1
        else:
            self.state, self.reason = "truncated", f"the {self._codec.name} stream is cut short"

    def _up_to_the_error(self, position: int, data: bytes) -> Iterator[bytes]:
        """A decompressor drops the output of the call that fails, so approach it in small steps."""
        stream, given, self._size = self._codec.decompressor(), self._size, self._stream_start
        sound = self._packed.slice(self.packed_end, position).chunks()
        steps = (data[at : at + 1] for at in range(len(data)))
        try:
            for feed in (sound, steps):
                for piece in feed:
                    for plain in self._drain(stream, piece):
                        if self._size > given:
                            yield plain[-(self._size - given) :]
                            given = self._size
        except _BrokenStreamError:
            return

    def _drain(self, stream: Any, data: bytes) -> Iterator[bytes]:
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
    pass


class Packer:
    """A file to write to, which compresses into another."""

    def __init__(self, file: IO[bytes], codec: Codec) -> None:
        self._file, self._stream, self._size = file, codec.compressor(), 0

    def write(self, data: bytes) -> int:
        view = memoryview(data).cast("B")
        self._file.write(self._stream.compress(view))
        self._size += len(view)
        return len(view)

    def tell(self) -> int:
        return self._size

    def finish(self) -> None:
        self._file.write(self._stream.flush())


def pack(chunks: Iterable[bytes], codec: Codec | None) -> Iterator[bytes]:
    if codec is None:
        yield from chunks
        return
    stream = codec.compressor()
    for chunk in chunks:
        yield stream.compress(chunk)
    yield stream.flush()
