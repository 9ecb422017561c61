"""The members of an archive, and the one loop that checks their contents."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from fixdata.core.compression import Codec, unpack
from fixdata.core.errors import InputError
from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.formats.layout import Layout

_INDEX_ENTRY = 46  # what a zip's directory holds for each member, apart from its name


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
    promised_end: int = 0  # of a cut member, if its header says where it should end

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

    def least_size(self) -> int:
        """How long the file must once have been, with its members and an index that lists them."""
        if self.has_directory or not self.members:
            return self.source.size
        last = self.members[-1]
        end = max(last.promised_end, last.start + last.packed.size if last.cut else last.end)
        index = sum(_INDEX_ENTRY + len(member.name) for member in self.members)
        return max(self.source.size, end + index)

    def check(
        self, layout: Layout, folder: str = "", describe: Callable[[str], str] = str
    ) -> Iterator[tuple[Member, Source]]:
        """Gives each member that passes its CRC or is cut short, with its contents.

        The other members and the archive's own gaps are noted in `layout`, with names that are
        relative to `folder`; `describe` puts such a name in its owner's words. The caller may add
        gaps meanwhile; they are in order at the end.
        """
        layout.gaps, layout.has_checksums = list(self.gaps), True
        layout.cut = all(gap.end == self.source.size for gap in self.gaps)
        layout.expected_size = self.least_size()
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
                reason = f"{describe(name)} has changed since it was saved"
                layout.gaps.append(Gap(member.start, member.end, reason))
                layout.lost.append(name)
                layout.cut = False
        layout.gaps.sort(key=lambda gap: gap.start)


def crc32(source: Source) -> int:
    from zlib_ng import zlib_ng

    crc = 0
    for chunk in source.chunks():
        crc = zlib_ng.crc32(chunk, crc)
    return crc
