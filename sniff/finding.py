"""What examining a file found. Repair and migrate start from this."""

from __future__ import annotations

from dataclasses import dataclass

from fixdata.core.compression import Codec
from fixdata.core.report import Gap
from fixdata.formats import registry
from fixdata.formats.layout import Layout


@dataclass(frozen=True)
class Finding:
    """A Layout, and what lay around its bytes: compression, or the changes of a text-mode copy.

    `state` and `gaps` are those of the layout, together with any damage to that wrapping.
    """

    layout: Layout
    state: str
    gaps: list[Gap]
    codecs: tuple[Codec, ...] = ()  # the outermost first
    is_zf: bool = False  # see core/zf.py
    has_extra_zlib_streams: bool = False
    has_unusual_compression: bool = False  # it is sound, but the stock loaders cannot unpack it
    zeros_as_data: int = 0  # the zeros that end the compressed file, and were unpacked as data
    conversion: str = ""  # what a text-mode copy did to the file
    unpacking_fault: str = ""  # why some of the unpacked bytes are wrong, nobody knows which

    @classmethod
    def of(cls, layout: Layout) -> Finding:
        return cls(layout, layout.state, list(layout.gaps))

    @property
    def format(self) -> registry.Format:
        return registry.named(self.layout.format)

    @property
    def is_text(self) -> bool:
        return self.format.is_text or self.layout.format == registry.TEXT

    @property
    def is_damaged(self) -> bool:
        return self.state in ("truncated", "corrupt")

    @property
    def is_fully_read(self) -> bool:
        """Whether the survey went through all of the file."""
        return self.state != "unchecked"

    @property
    def compression(self) -> str | None:
        return self.codecs[0].name if self.codecs else None
