"""Zip archives, read with or without their directory.

Each member is a LOCAL header and its data. A writer that cannot seek puts the sizes and the CRC
behind the data, in a DESCRIPTOR. The directory comes last: a CENTRAL entry for each, then the END.
Reference: CPython's Lib/zipfile.py.
"""

import struct
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from fixdata.core.compression import DEFLATE
from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.formats.archives.archive import Archive, Member
from fixdata.formats.runs import written_end

LOCAL, DESCRIPTOR, CENTRAL, END = b"PK\3\4", b"PK\7\x08", b"PK\1\2", b"PK\5\6"
LOCAL_HEADER = struct.Struct("<4s5H3I2H")
_END_RECORD = struct.Struct("<12xIIH")
_ZIP64_END = struct.Struct("<40xQQ20x")  # with the locator that follows it
STORED, DEFLATED = 0, 8
ZIP64 = 0xFFFFFFFF
_LONGEST_END = 22 + 0xFFFF
_OTHER_ATTEMPT = "this part is left from another attempt to save the file"
NO_DIRECTORY = "the table of contents, which comes last, is missing or damaged"
_ENCRYPTED, _HAS_DESCRIPTOR, UTF8_NAME = 1, 8, 0x800


def has_directory(source: Source) -> bool:
    return END in source.read(max(0, source.size - _LONGEST_END), _LONGEST_END)


def read_archive(source: Source) -> Archive:
    return _from_directory(source) or _longest_attempt(source)


def ends_with_directory(source: Source) -> bool:
    """Whether nothing follows the END record, not even a comment."""
    return source.read(max(0, source.size - _END_RECORD.size), 4) == END


def end_before_zeros(source: Source) -> int | None:
    """Where a whole zip ends, if it starts the source and only zeros follow it."""
    zeros = source.zeros_start()
    if zeros == source.size or not has_directory(source.slice(0, zeros)):
        return None
    ends = (end for start, end in whole_archives(source) if start == 0)
    return next((end for end in ends if zeros <= end < source.size), None)


def whole_archives(source: Source) -> Iterator[tuple[int, int]]:
    """The start and end of each zip that lies in the source with its directory, by their ends.

    An END record has the directory's size, and its offset from the start of the same zip.
    """
    at = -1
    while (at := source.find(END, at + 1)) >= 0:
        record = source.read(at, _END_RECORD.size)
        if len(record) < _END_RECORD.size:
            return
        if LOCAL in source.read(at, len(record) + len(LOCAL) - 1):
            continue  # it is torn, and the start of another zip makes up its length
        size, offset, comment_size = _END_RECORD.unpack(record)
        directory_end, zip64 = at, source.read(max(0, at - _ZIP64_END.size), _ZIP64_END.size)
        if at >= _ZIP64_END.size and zip64.startswith(b"PK\6\6"):
            directory_end -= _ZIP64_END.size
            size, offset = _ZIP64_END.unpack(zip64)
        start, end = directory_end - size - offset, at + len(record) + comment_size
        if start >= 0 and end <= source.size and source.read(start, 4) == LOCAL:
            yield start, end


def _is_restart(source: Source, start: int) -> bool:
    """Whether the archive is begun again here, as against being stored in an outer one."""
    first, again = _local_header(source, 0), _local_header(source, start)
    return first is None or (again is not None and again.name == first.name)


def _longest_attempt(source: Source) -> Archive:
    """Attempts may hold different values under the same names, so they are never mixed."""
    first, starts, at = _local_header(source, 0), [0], LOCAL_HEADER.size
    name = source.read(at, len(first.name.encode())) if first else b""
    while name and (at := source.find(name, at + 1)) >= 0:
        if _is_restart(source, at - LOCAL_HEADER.size):
            starts.append(at - LOCAL_HEADER.size)
    start, end = max(pairwise([*starts, source.size]), key=lambda span: span[1] - span[0])
    found = replace(_from_local_headers(source.slice(0, end), start), source=source)
    others = [(0, start), (end, source.size)]
    found.gaps += [Gap(*span, _OTHER_ATTEMPT) for span in others if span[0] < span[1]]
    return found


def _from_directory(source: Source) -> Archive | None:
    import zipfile

    try:
        with zipfile.ZipFile(source.as_file()) as archive:
            infos = sorted(archive.infolist(), key=lambda info: info.header_offset)
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError, OverflowError):
        return None
    start = infos[0].header_offset if infos else 0
    if start < 0 or not (_is_restart(source, start) if infos else source.read(0, 4) == END):
        return None
    found, position = Archive(source, comment=archive.comment), 0
    if start:
        found.gaps.append(Gap(0, min(start, source.size), _OTHER_ATTEMPT))
    for info in infos:
        header = _local_header(source, info.header_offset)
        if info.header_offset < position:
            return None  # members that overlap are how a small zip is made to unpack to terabytes
        if header is None or header.name != info.orig_filename:
            end = min(source.size, info.header_offset + LOCAL_HEADER.size + info.compress_size)
            reason = f"the start of {info.filename} is damaged"
            found.gaps.append(Gap(min(info.header_offset, end), end, reason))
            continue
        position = header.data_start + info.compress_size
        # The directory has the sizes and the CRC even where the local header does not.
        facts = info.flag_bits, info.compress_type, info.CRC, info.compress_size, info.file_size
        listed = _Header(info.filename, *facts, header.data_start)
        found.members.append(listed.member(source, info.header_offset, min(position, source.size)))
    return found


class _Header(NamedTuple):
    name: str
    flags: int
    method: int
    crc: int
    packed_size: int
    size: int
    data_start: int

    def member(self, source: Source, start: int, end: int) -> Member:
        problem = "not stored or deflated" if self.method not in (STORED, DEFLATED) else ""
        problem = "encrypted" if self.flags & _ENCRYPTED else problem
        obstacle = problem and f"The zip member {self.name} is {problem}. Unzip it first."
        packed = source.slice(self.data_start, self.data_start + self.packed_size)
        codec = DEFLATE if self.method == DEFLATED else None
        return Member(self.name, start, end, packed, codec, self.size, self.crc, obstacle=obstacle)


def _local_header(source: Source, start: int) -> _Header | None:
    head = source.read(max(start, 0), LOCAL_HEADER.size)
    if len(head) < LOCAL_HEADER.size or not head.startswith(LOCAL):
        return None
    _, _, flags, method, _, _, crc, packed, size, name_size, extra_size = LOCAL_HEADER.unpack(head)
    rest = source.read(start + LOCAL_HEADER.size, name_size + extra_size)
    if len(rest) < name_size + extra_size:
        return None
    if ZIP64 in (packed, size):
        size, packed = next(_zip64_sizes(rest[name_size:]), (size, packed))
    name = rest[:name_size].decode("utf-8" if flags & UTF8_NAME else "cp437", "replace")
    if "\0" in name:
        return None
    return _Header(name, flags, method, crc, packed, size, start + LOCAL_HEADER.size + len(rest))


def _zip64_sizes(extra: bytes) -> Iterator[tuple[int, int]]:
    while len(extra) >= 20:
        kind, length, size, packed = struct.unpack_from("<HHQQ", extra)
        if kind == 1:
            yield size, packed
        extra = extra[4 + length :]


def _from_local_headers(source: Source, position: int) -> Archive:
    found = Archive(source, has_directory=False)
    while position < source.size and source.read(position, 4) != CENTRAL:
        header = _local_header(source, position)
        if header is None:
            resumed = source.find(LOCAL, position + 1)
            if resumed < 0:
                break
            found.gaps.append(
                Gap(position, resumed, "these bytes belong to none of the files in the archive")
            )
            position = resumed
        else:
            found.members.append(_member(source, position, header))
            position = found.members[-1].end
    if not (found.members and found.members[-1].cut):
        found.gaps.append(Gap(position, source.size, NO_DIRECTORY))
    return found


def _member(source: Source, start: int, header: _Header) -> Member:
    data_start = header.data_start
    is_empty = source.read(data_start, 4) in (LOCAL, CENTRAL)
    end = data_start + header.packed_size
    if header.flags & _HAS_DESCRIPTOR and not is_empty:
        if described := _descriptor(source, data_start):
            crc, packed, size, end = described
            return header._replace(crc=crc, packed_size=packed, size=size).member(
                source, start, end
            )
    # A size of zero before data means that the writer was killed before it filled the size in.
    elif end <= source.size and (header.packed_size or is_empty):
        return header.member(source, start, end)
    data_end = written_end(source)
    torn = header._replace(packed_size=data_end - data_start, size=0)
    member = torn.member(source, start, source.size)
    promised_end = 0 if header.flags & _HAS_DESCRIPTOR else end
    return replace(member, crc=None, cut=True, promised_end=promised_end)


def _descriptor(source: Source, data_start: int) -> tuple[int, int, int, int] | None:
    """The CRC, packed size and size that follow a member's data, and where they end."""
    at = data_start
    while (at := source.find(DESCRIPTOR, at)) >= 0:
        record = source.read(at, 28)
        for layout in ("<4xIQQ", "<4xIII"):
            length = struct.calcsize(layout)
            if len(record) >= length:
                crc, packed, size = struct.unpack_from(layout, record)
                follows = record[length : length + 2]
                if packed == at - data_start and (length == 16 or b"PK".startswith(follows)):
                    return crc, packed, size, at + length
        at += 1
    return None
