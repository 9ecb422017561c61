"""Lays out a zip archive around members whose packed bytes are copied as they are."""

import struct
from collections.abc import Iterable
from dataclasses import replace

from fixdata.core.compression import Codec, pack
from fixdata.core.source import Joined, Source, spool
from fixdata.formats.archives import zip_reader
from fixdata.formats.archives.archive import Member, crc32
from fixdata.formats.archives.zip_reader import ZIP64

_ALIGNMENT = 64  # torch.load(mmap=True) expects it
_VERSION = 45
_DATE = 33  # 1 January 1980, the first that a zip can hold


def new_member(name: str, contents: Source, codec: Codec | None = None) -> Member:
    packed = spool(pack(contents.chunks(), codec)) if codec else contents
    return Member(name, 0, 0, packed, codec, contents.size, crc32(contents))


def with_crc(member: Member) -> Member:
    contents = member.open()
    return replace(member, crc=crc32(contents), size=contents.size)


def archive_of(members: Iterable[Member]) -> Source:
    pieces: list[Source | bytes] = []
    directory, position = [], 0
    for member in members:
        name, packed, size = member.name.encode(), member.packed.size, member.size
        is_large = max(packed, size, position) >= ZIP64
        sizes = (ZIP64, ZIP64) if is_large else (packed, size)
        method = zip_reader.DEFLATED if member.codec else zip_reader.STORED
        shared = (_VERSION, zip_reader.UTF8_NAME, method, 0, _DATE, member.crc, *sizes, len(name))
        extra = struct.pack("<HHQQ", 1, 16, size, packed) if is_large else b""
        padding = (
            -(position + zip_reader.LOCAL_HEADER.size + len(name) + len(extra) + 4) % _ALIGNMENT
        )
        extra += b"FB" + struct.pack("<H", padding) + b"Z" * padding
        header = zip_reader.LOCAL_HEADER.pack(zip_reader.LOCAL, *shared, len(extra)) + name + extra

        extra = struct.pack("<HHQQQ", 1, 24, size, packed, position) if is_large else b""
        place = (len(extra), 0, 0, 0, 0, ZIP64 if is_large else position)
        entry = struct.pack("<4s6H3I5H2I", zip_reader.CENTRAL, _VERSION, *shared, *place)
        directory.append(entry + name + extra)
        pieces += [header, member.packed]
        position += len(header) + packed
    listing = b"".join(directory)
    return Joined([*pieces, listing, _end_records(len(directory), len(listing), position)])


def _end_records(count: int, size: int, start: int) -> bytes:
    records = b""
    if count >= 0xFFFF or start + size >= ZIP64:
        facts = (44, _VERSION, _VERSION, 0, 0, count, count, size, start)
        records = struct.pack("<4sQ2H2I4Q", b"PK\6\6", *facts)
        records += struct.pack("<4sIQI", b"PK\6\7", 0, start + size, 1)
    count = min(count, 0xFFFF)
    return records + struct.pack(
        "<4s4H2IH", zip_reader.END, 0, 0, count, count, min(size, ZIP64), min(start, ZIP64), 0
    )
