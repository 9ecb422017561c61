"""A view of compressed bytes that unpacks them only as far as they are read."""

import sys

from fixdata.core.compression import Codec, unpack
from fixdata.core.source import Memory, Source


class UnpackedOnDemand(Source):
    """Its size is not known, so a read beyond the real end comes back short."""

    size = sys.maxsize

    def __init__(self, packed: Source, codec: Codec) -> None:
        self._packed, self._codec = packed, codec
        self._unpacked: Source = Memory(b"")
        self._asked = 0

    def read(self, start: int, count: int) -> bytes:
        if start + count > self._asked:
            # Each round starts from the first byte, so each goes several times as far.
            self._asked = max(start + count, 4 * self._asked)
            self._unpacked = unpack(self._packed, self._codec, most=self._asked).source
        return self._unpacked.read(start, count)
