"""The compression formats: how each is recognised, and its library behind one interface."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import IO, Any, NamedTuple, cast

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_ZLIB = "zlib_ng.zlib_ng"  # zlib's interface and messages, at two or three times its speed
_WINDOW_BITS = {"zlib": 15, "gzip": 31, "deflate": -15}  # how zlib is told which header to use
# zstd and lz4 files may have frames for other programs: this magic, a length, and that many bytes.
_SKIPPABLE_FRAME = {bytes([first, 0x2A, 0x4D, 0x18]) for first in range(0x50, 0x60)}
# A zlib stream starts with its window size, nearly always 78, and a byte that makes the pair a
# multiple of 31.
_ZLIB_MAGIC = (
    rb"\x78[\x01\x5e\x9c\xda]|\x68[\x05\x43\x81\xde]|\x58[\x09\x47\x85\xc3]|\x48[\x0d\x4b\x89\xc7]"
    rb"|\x38[\x11\x4f\x8d\xcb]|\x28[\x15\x53\x91\xcf]|\x18[\x19\x57\x95\xd3]|\x08[\x1d\x5b\x99\xd7]"
)
_USUAL_ZSTD_WINDOW = 1 << 27  # zstd refuses a longer one, as from `zstd --long=30`, unless told


class Codec(NamedTuple):
    name: str
    magic: bytes  # a regular expression for the first bytes of a stream
    extension: str
    module: str  # the module whose open() reads such a file, if there is one
    weak_magic: bool = False  # the magic is so short that other files may start with it by chance
    # A block that did not shrink is stored as it is. Where no checksum follows the last block, a
    # sound stream can therefore end in as many zeros as a block has bytes.
    longest_last_block: int = 0

    def suits_stock_loaders(self, head: bytes) -> bool:
        """Whether the usual libraries open a stream that starts so, without being given options."""
        if self.name == "zlib":
            return head.startswith(b"\x78")
        return self.name != "zstd" or _zstd_window(head) <= _USUAL_ZSTD_WINDOW

    def decompressor(self) -> Any:
        """A new object with the interface of `bz2.BZ2Decompressor`."""
        if self.name in _WINDOW_BITS:
            return _ZlibDecompressor(_WINDOW_BITS[self.name])
        library = import_module(self.module)
        match self.name:
            case "bz2":
                return library.BZ2Decompressor()
            case "xz" | "lzma":
                return library.LZMADecompressor()
            case "lz4":
                return library.LZ4FrameDecompressor()
            case "zstd":
                window = library.DecompressionParameter.window_log_max
                return library.ZstdDecompressor(options={window: window.bounds()[1]})

    def compressor(self) -> Any:
        """A new object with the interface of `bz2.BZ2Compressor`."""
        if self.name in _WINDOW_BITS:
            return import_module(_ZLIB).compressobj(wbits=_WINDOW_BITS[self.name])
        library = import_module(self.module)
        match self.name:
            case "bz2":
                return library.BZ2Compressor()
            case "xz":
                return library.LZMACompressor(library.FORMAT_XZ, preset=3)
            case "lzma":
                return library.LZMACompressor(library.FORMAT_ALONE, preset=3)
            case "lz4":
                return _Lz4Compressor(library.LZ4FrameCompressor(content_checksum=True))
            case "zstd":
                checksum = library.CompressionParameter.checksum_flag
                return library.ZstdCompressor(options={checksum: 1})


CODECS = {
    codec.name: codec
    for codec in (
        Codec("zlib", _ZLIB_MAGIC, ".z", "", weak_magic=True),
        Codec("gzip", rb"\x1f\x8b\x08", ".gz", "gzip"),
        Codec("bz2", rb"BZh[1-9](1AY|\x17rE)", ".bz2", "bz2"),
        Codec("xz", rb"\xfd7zXZ", ".xz", "lzma"),
        Codec("lzma", rb"\x5d\x00\x00", ".lzma", "lzma", weak_magic=True),
        Codec("lz4", rb"\x04\x22\x4d\x18", ".lz4", "lz4.frame", longest_last_block=4 << 20),
        Codec("zstd", rb"\x28\xb5\x2f\xfd", ".zst", _ZSTD, longest_last_block=1 << 17),
    )
}
# Zip members use bare deflate. It has no magic, so its pattern is one that never matches.
DEFLATE = Codec("deflate", rb"(?!)", "", "", longest_last_block=1 << 16)
_ANY_MAGIC = b"|".join(b"(?P<%s>%s)" % (name.encode(), one.magic) for name, one in CODECS.items())


def detect(head: bytes) -> Codec | None:
    """The codec of a file that starts with these bytes: gzip for `1f 8b 08`."""
    start = 0
    while length := skippable_length(head[start : start + 8]):
        start += length
    found = re.match(_ANY_MAGIC, head[start:])
    return CODECS[found.lastgroup or ""] if found else None


def skippable_length(head: bytes) -> int:
    """The size of the skippable frame that starts with these eight bytes, or 0 if none does."""
    return 8 + int.from_bytes(head[4:8], "little") if head[:4] in _SKIPPABLE_FRAME else 0


def _zstd_window(head: bytes) -> int:
    """How far back a frame may refer, from its header. See RFC 8878, section 3.1.1.1."""
    flags, window = head[4:6].ljust(2, b"\0")
    if flags & 0x20:  # as far as the contents are long; that follows the dictionary's number
        start = 5 + (0, 1, 2, 4)[flags & 3]
        return int.from_bytes(head[start : start + (1 << (flags >> 6))], "little")
    return (8 + (window & 7)) << (7 + (window >> 3))


def pack(chunks: Iterable[bytes], codec: Codec) -> Iterator[bytes]:
    """Compresses the chunks into one stream."""
    stream = codec.compressor()
    yield from map(stream.compress, chunks)
    yield stream.flush()


@contextmanager
def packing(file: IO[bytes], codec: Codec | None) -> Iterator[IO[bytes]]:
    """A file to write to, whose bytes reach `file` compressed, or as they are without a codec."""
    if codec is None:
        yield file
        return
    stream = codec.compressor()
    yield cast("IO[bytes]", _Packer(file, stream))
    file.write(stream.flush())


class _Packer:
    def __init__(self, file: IO[bytes], stream: Any) -> None:
        self._file, self._stream, self._size = file, stream, 0

    def write(self, data: bytes) -> int:
        view = memoryview(data).cast("B")
        self._file.write(self._stream.compress(view))
        self._size += len(view)
        return len(view)

    def tell(self) -> int:
        return self._size


class _ZlibDecompressor:
    """zlib hands back the input that it has not used, where the other libraries keep it."""

    def __init__(self, window_bits: int) -> None:
        self._stream = import_module(_ZLIB).decompressobj(window_bits)
        self.needs_input, self.eof, self.unused_data = True, False, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        plain: bytes = self._stream.decompress(self._stream.unconsumed_tail + data, max_length)
        self.needs_input = len(plain) < max_length
        self.eof, self.unused_data = self._stream.eof, self._stream.unused_data
        return plain


class _Lz4Compressor:
    """lz4 gives its header in a call of its own, where the others give it with the first data."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._header = stream, bytes(stream.begin())

    def compress(self, data: bytes) -> bytes:
        header, self._header = self._header, b""
        return header + bytes(self._stream.compress(data))

    def flush(self) -> bytes:
        return self._header + bytes(self._stream.flush())
