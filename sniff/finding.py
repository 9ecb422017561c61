"""What examining a file found. Repair and migrate start from this."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from fixdata.core.compression import Codec
    from fixdata.core.report import Gap
    from fixdata.core.source import Source
    from fixdata.formats.npy import Arrays
    from fixdata.formats.npz import Members
    from fixdata.formats.pickles.stream import Pickles
    from fixdata.formats.tfrecord.stream import Records
    from fixdata.formats.torch import Checkpoint

    Layout = Pickles | Records | Arrays | Members | Checkpoint

DATA_FORMATS = ("npy", "npz", "pickle", "joblib", "tfrecord", "torch")
DAMAGED = ("truncated", "corrupt")


@dataclass(frozen=True)
class Finding:
    format: str
    state: str
    source: Source  # unpacked, and with a text conversion undone
    layout: Layout | None = None
    gaps: list[Gap] = field(default_factory=list)
    codecs: tuple[Codec, ...] = ()  # the outermost first
    is_zf: bool = False
    extra_zlib_streams: bool = False
    inner: Pickles | None = None  # in a pickle whose value is only bytes
    summary: str = ""  # of a look-alike
    advice: str = ""  # likewise
    member: str = ""  # the one data file in an ordinary zip
    conversion: str = ""  # what a text-mode copy did to the file
    unverified: str = ""  # why some of the unpacked bytes are wrong, nobody knows which

    @property
    def is_damaged(self) -> bool:
        return self.state in DAMAGED

    @property
    def compression(self) -> str | None:
        return self.codecs[0].name if self.codecs else None

    # The layout by its kind. Asking with `isinstance` would import every format for every file.

    @property
    def stream(self) -> Pickles | None:
        return cast("Pickles", self.layout) if self.format in ("pickle", "joblib") else None

    @property
    def records(self) -> Records | None:
        return cast("Records", self.layout) if self.format == "tfrecord" else None

    @property
    def arrays(self) -> Arrays | None:
        return cast("Arrays", self.layout) if self.format == "npy" else None

    @property
    def members(self) -> Members | None:
        return cast("Members", self.layout) if self.format == "npz" else None

    @property
    def checkpoint(self) -> Checkpoint | None:
        return cast("Checkpoint", self.layout) if self.format == "torch" else None

    @property
    def pickles(self) -> list[Pickles]:
        """Every walked pickle layer, the outermost first."""
        if stream := self.stream:
            return [stream, self.inner] if self.inner else [stream]
        if self.arrays and self.arrays.objects:
            return [self.arrays.objects]
        return [self.checkpoint.pickles] if self.checkpoint else []

    @property
    def globals(self) -> set[tuple[str, str]]:
        if of_numpy := self.arrays or self.members:
            return of_numpy.globals
        return {name for layer in self.pickles for name in layer.globals}

    @property
    def has_str2(self) -> bool:
        if self.members:
            return self.members.has_str2
        return any(layer.has_str2 for layer in self.pickles)
