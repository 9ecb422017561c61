"""Views of compressed bytes that unpack them only when they are read."""

import sys
from functools import cached_property

from fixdata.core.compression import Codec, unpack
from fixdata.core.errors import DamagedError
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


class UnpackedAtFirstUse(Source):
    """All of the unpacked bytes, for a file that may never be read. A broken stream is an error."""

    def __init__(self, packed: Source, codec: Codec) -> None:
        self._packed, self._codec = packed, codec

    @cached_property
    def _whole(self) -> Source:
        unpacked = unpack(self._packed, self._codec)
        if fault := unpacked.fault_in(self._packed):
            raise DamagedError(f"The file is damaged: {fault}. Download or copy it again.")
        return unpacked.source

    @cached_property
    def size(self) -> int:  # type: ignore[override]
        return self._whole.size

    def read(self, start: int, count: int) -> bytes:
        return self._whole.read(start, count)
