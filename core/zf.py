"""How joblib compressed files before 0.10: `ZF`, the unpacked length, and a zlib stream.

The length is hex text padded with spaces, as in `ZF0x1a4              `.
"""

import re

from fixdata.core.source import Source

_HEADER = re.compile(rb"ZF0x[0-9a-f]+L? +")
_HEADER_SIZE = 21


def stream_of(source: Source) -> Source | None:
    """The zlib stream, if this is a ZF file."""
    header = _HEADER.match(source.read(0, _HEADER_SIZE + 1))
    return source.slice(header.end(), source.size) if header else None


def header(unpacked_size: int) -> bytes:
    return f"ZF{unpacked_size:#x}".ljust(_HEADER_SIZE).encode()
