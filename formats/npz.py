"""npz files: a zip of npy members. A sound zip can hold a short array, so each is checked."""

from __future__ import annotations

from dataclasses import dataclass, field

from fixdata.core.report import Gap
from fixdata.formats import npy
from fixdata.formats.archives.zip_reader import STORED, Archive, Member
from fixdata.formats.dtypes import ArrayLayout

SUFFIX = ".npy"


@dataclass
class Members:
    archive: Archive
    whole: list[Member] = field(default_factory=list)
    flawed: list[Member] = field(default_factory=list)  # their bytes are right as far as they go
    lost: list[str] = field(default_factory=list)
    layouts: dict[str, ArrayLayout] = field(default_factory=dict)  # of the whole arrays
    gaps: list[Gap] = field(default_factory=list)
    globals: set[tuple[str, str]] = field(default_factory=set)
    has_objects: bool = False
    has_str2: bool = False
    longest_header: int = 0
    cut: bool = True  # all of the damage comes from writing that stopped

    @property
    def state(self) -> str:
        return "intact" if not self.gaps else "truncated" if self.cut else "corrupt"


def key_of(member: Member) -> str:
    return member.name.removesuffix(SUFFIX)


def is_npz(archive: Archive) -> bool:
    arrays = sum(member.name.endswith(SUFFIX) for member in archive.members)
    return arrays * 2 >= len(archive.members) and (arrays > 0 or archive.has_directory)


def survey(archive: Archive) -> Members:
    found = Members(archive, gaps=list(archive.gaps))
    found.cut = all(gap.end == archive.source.size for gap in archive.gaps)
    for listed in archive.members:
        member, contents = archive.checked(listed)
        if contents is None:
            found.lost.append(key_of(member))
            found.gaps.append(Gap(member.start, member.end, f"{member.name} fails its CRC"))
            found.cut = False
        elif member.name.endswith(SUFFIX):
            _add_array(found, member, npy.survey(contents))
        elif member.cut:
            found.lost.append(member.name)
            found.gaps.append(Gap(member.start, member.end, f"{member.name} is cut short"))
        else:
            found.whole.append(member)
    found.gaps.sort(key=lambda gap: gap.start)
    return found


def _add_array(found: Members, member: Member, arrays: npy.Arrays) -> None:
    found.globals |= arrays.globals
    found.has_objects |= arrays.objects is not None
    found.has_str2 |= arrays.objects is not None and arrays.objects.has_str2
    found.longest_header = max(found.longest_header, arrays.longest_header)
    if arrays.count and arrays.first is not None:
        found.layouts[key_of(member)] = arrays.first.layout
    if arrays.count and not arrays.gaps and not member.cut:
        found.whole.append(member)
        return
    found.flawed.append(member)
    if arrays.count and member.cut:
        found.gaps.append(Gap(member.end, member.end, "the zip's directory is missing"))
        return
    reason = arrays.gaps[0].reason if arrays.gaps else "the array is missing"
    start = member.start
    if arrays.flawed and arrays.state == "truncated":  # its first rows are not lost
        lost = arrays.source.size - arrays.gaps[0].start if member.method == STORED else 0
        start = member.end - lost
    found.gaps.append(Gap(start, member.end, f"in {member.name}, {reason}"))
    found.cut &= arrays.state != "corrupt"
