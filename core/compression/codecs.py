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


class Codec(NamedTuple):
    name: str
    magic: bytes  # a regular expression for the first bytes of a stream
    extension: str
    module: str  # the module whose open() reads such a file, if there is one
    weak_magic: bool = False  # the magic is so short that other files may start with it by chance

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
                return library.ZstdDecompressor()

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
        Codec("zlib", rb"\x78[\x01\x5e\x9c\xda]", ".z", "", weak_magic=True),
        Codec("gzip", rb"\x1f\x8b\x08", ".gz", "gzip"),
        Codec("bz2", rb"BZh[1-9](1AY|\x17rE)", ".bz2", "bz2"),
        Codec("xz", rb"\xfd7zXZ", ".xz", "lzma"),
        Codec("lzma", rb"\x5d\x00\x00", ".lzma", "lzma", weak_magic=True),
        Codec("lz4", rb"\x04\x22\x4d\x18", ".lz4", "lz4.frame"),
        Codec("zstd", rb"\x28\xb5\x2f\xfd", ".zst", _ZSTD),
    )
}
# Zip members use bare deflate. It has no magic, so its pattern is one that never matches.
DEFLATE = Codec("deflate", rb"(?!)", "", "")
_ANY_MAGIC = b"|".join(b"(?P<%s>%s)" % (name.encode(), one.magic) for name, one in CODECS.items())


def detect(head: bytes) -> Codec | None:
    """The codec of a file that starts with these bytes: gzip for `1f 8b 08`."""
    found = re.match(_ANY_MAGIC, head)
    return CODECS[found.lastgroup or ""] if found else None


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
