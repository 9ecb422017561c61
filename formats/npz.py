"""npz files: a zip of npy members. A sound zip can hold a short array, so each is checked."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import islice

from fixdata.core.compression import unpack
from fixdata.core.on_demand import UnpackedOnDemand
from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.core.words import listed
from fixdata.formats import npy
from fixdata.formats.archives import zip_reader
from fixdata.formats.archives.archive import Archive, Member
from fixdata.formats.dtypes import ArrayLayout, StoredArray
from fixdata.formats.npy_header import HeaderError, read_header
from fixdata.formats.snippet import FileToLoad

SUFFIX = ".npy"
_MOST_NAMED = 8
_LONGEST_SKIMMED_HEADER = 1 << 14


@dataclass(kw_only=True, repr=False, eq=False)
class Members(npy.ForNumpyLoad):
    format: str = "npz"
    archive: Archive
    whole: list[Member] = field(default_factory=list)
    flawed: list[Member] = field(default_factory=list)  # their bytes are right as far as they go
    layouts: dict[str, ArrayLayout] = field(default_factory=dict)  # of the whole arrays
    skimmed: dict[str, StoredArray] | None = None

    def summary(self, is_fully_read: bool) -> str:
        shown = [f"{key}: {array}" for key, array in islice(self.layouts.items(), _MOST_NAMED)]
        return listed(shown, total=len(self.layouts)) or "no whole array"

    def loader_snippet(self, file: FileToLoad) -> str | None:
        return self.lines_around(file, "data = dict({})")

    def stored_arrays(self) -> dict[str, StoredArray] | None:
        return self.skimmed

    def skim(self, whole: Source, is_compressed: bool) -> Members | None:
        """Only if every member is an array of numbers that is as long as its header says."""
        if is_compressed or (archive := zip_reader.read_archive(whole)).gaps:
            return None
        arrays, layouts = {}, {}
        for member in archive.members:
            if member.obstacle:
                return None
            head, codec = member.packed.slice(0, _LONGEST_SKIMMED_HEADER), member.codec
            try:
                header = read_header(unpack(head, codec, 1).source if codec else head, 0)
            except HeaderError:
                return None
            is_sound = header.data_end == member.size and not header.has_numpy_integers
            if header.layout.dtype.has_objects or not is_sound:
                return None
            key = key_of(member.name)
            data = UnpackedOnDemand(member.packed, codec) if codec else member.packed
            arrays[key], layouts[key] = header.stored_in(data), header.layout
        return Members(source=whole, archive=archive, layouts=layouts, skimmed=arrays or None)


def key_of(member_name: str) -> str:
    return member_name.removesuffix(SUFFIX)


def survey_archive(archive: Archive) -> Members | None:
    arrays = sum(member.name.endswith(SUFFIX) for member in archive.members)
    if arrays * 2 < len(archive.members) or not (arrays or archive.has_directory):
        return None
    found = Members(source=archive.source, archive=archive)
    for member, contents in archive.check(found):
        if member.name.endswith(SUFFIX):
            _add_array(found, member, npy.survey(contents))
        elif member.cut:
            found.lost.append(member.name)
            found.gaps.append(Gap(member.start, member.end, f"{member.name} is cut short"))
        else:
            found.whole.append(member)
    found.count, found.lost = len(found.layouts), [key_of(name) for name in found.lost]
    return found


def _add_array(found: Members, member: Member, arrays: npy.Arrays) -> None:
    found.globals |= arrays.globals
    found.has_objects |= arrays.has_objects
    found.has_str2 |= arrays.has_str2
    found.longest_header = max(found.longest_header, arrays.longest_header)
    if arrays.count and arrays.first is not None:
        found.layouts[key_of(member.name)] = arrays.first.layout
    if arrays.count and not arrays.gaps and not member.cut:
        found.whole.append(member)
        return
    found.flawed.append(member)
    if arrays.count and member.cut:
        found.gaps.append(Gap(member.end, member.end, "the list of contents at its end is missing"))
        return
    reason = arrays.gaps[0].reason if arrays.gaps else "the array is missing"
    start, missing = member.start, (arrays.expected_size or 0) - arrays.source.size
    if missing > 0 and member.codec is None:
        found.expected_size = max(found.expected_size or 0, found.source.size + missing)
    if arrays.flawed and arrays.state == "truncated":  # its first rows are not lost
        lost = arrays.source.size - arrays.gaps[0].start if member.codec is None else 0
        start = member.end - lost
    found.gaps.append(Gap(start, member.end, f"in {key_of(member.name)}, {reason}"))
    found.cut &= arrays.state != "corrupt"
