"""The members of an archive, and the one loop that checks their contents."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from fixdata.core.compression import Codec, unpack
from fixdata.core.errors import InputError
from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.formats.layout import Layout


@dataclass(frozen=True)
class Member:
    """A file in an archive. It lies, with its header, from `start` up to `end`."""

    name: str
    start: int
    end: int
    packed: Source
    codec: Codec | None
    size: int  # of the unpacked contents
    crc: int | None  # None where the writer did not record it
    cut: bool = False
    obstacle: str = ""  # why fixdata cannot read it, as a sentence

    def open(self) -> Source:
        """The contents, or as much of them as is there."""
        if self.obstacle:
            raise InputError(self.obstacle)
        return unpack(self.packed, self.codec).source if self.codec else self.packed


@dataclass
class Archive:
    source: Source
    members: list[Member] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)  # bytes that belong to no member
    has_directory: bool = True
    comment: bytes = b""

    def check(self, layout: Layout, folder: str = "") -> Iterator[tuple[Member, Source]]:
        """Gives each member that passes its CRC or is cut short, with its contents.

        The other members and the archive's own gaps are noted in `layout`, with names that are
        relative to `folder`. The caller may add gaps meanwhile; they are in order at the end.
        """
        layout.gaps, layout.has_checksums = list(self.gaps), True
        layout.cut = all(gap.end == self.source.size for gap in self.gaps)
        for member in self.members:
            contents = member.open()
            if member.cut or member.crc is None or crc32(contents) == member.crc:
                yield replace(member, size=contents.size), contents
            elif not self.has_directory and (zeros := self.source.zeros_start()) < member.end:
                # A power cut left zeros in place of its end.
                packed = member.packed.slice(0, member.packed.size - (member.end - zeros))
                shortened = replace(member, packed=packed, crc=None, cut=True)
                yield shortened, shortened.open()
            else:
                name = member.name.removeprefix(folder)
                layout.gaps.append(Gap(member.start, member.end, f"{name} fails its CRC"))
                layout.lost.append(name)
                layout.cut = False
        layout.gaps.sort(key=lambda gap: gap.start)


def crc32(source: Source) -> int:
    from zlib_ng import zlib_ng

    crc = 0
    for chunk in source.chunks():
        crc = zlib_ng.crc32(chunk, crc)
    return crc
