"""torch checkpoints: a pickle, and the storages that its persistent ids name.

Reference: PyTorch's torch/serialization.py and caffe2/serialize/inline_container.cc.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any

from fixdata.core.errors import InputError
from fixdata.core.report import Gap
from fixdata.core.source import Memory, Source
from fixdata.core.words import counted
from fixdata.formats.archives.zip_reader import Archive, Member
from fixdata.formats.pickles import stream
from fixdata.formats.pickles.decode import Builder, Decoder
from fixdata.formats.pickles.values import Global, PersistentId
from fixdata.formats.runs import LONG_ZERO_RUN

# Storage classes, with their dtype's name and size. An untyped storage counts bytes.
ELEMENTS = {
    "DoubleStorage": ("float64", 8),
    "FloatStorage": ("float32", 4),
    "HalfStorage": ("float16", 2),
    "BFloat16Storage": ("bfloat16", 2),
    "LongStorage": ("int64", 8),
    "IntStorage": ("int32", 4),
    "ShortStorage": ("int16", 2),
    "CharStorage": ("int8", 1),
    "ByteStorage": ("uint8", 1),
    "BoolStorage": ("bool", 1),
    "ComplexDoubleStorage": ("complex128", 16),
    "ComplexFloatStorage": ("complex64", 8),
    "QInt8Storage": ("int8", 1),
    "QUInt8Storage": ("uint8", 1),
    "QInt32Storage": ("int32", 4),
    "QUInt4x2Storage": ("uint8", 1),
    "QUInt2x4Storage": ("uint8", 1),
    "UntypedStorage": ("uint8", 1),
}


@dataclass(frozen=True)
class Storage:
    key: str
    dtype: str
    itemsize: int
    count: int
    device: str
    offset: int = 0  # of a legacy view into the storage

    @property
    def nbytes(self) -> int:
        return self.count * self.itemsize


def text(value: object) -> str:
    return value.decode("latin1") if isinstance(value, bytes) else str(value)


def storage_of(key: Any) -> Storage | None:
    """What a persistent id says, if it is a storage's."""
    if type(key) is not tuple or len(key) < 5 or key[0] not in ("storage", b"storage"):
        return None
    _, kind, name, device, count, *rest = key
    are_plain = isinstance(name, str | bytes | int) and isinstance(device, str | bytes)
    if not isinstance(kind, Global) or kind.qualname not in ELEMENTS or not are_plain:
        raise InputError("The checkpoint has a kind of storage that fixdata does not know.")
    view = rest[0] if rest and type(rest[0]) is tuple and len(rest[0]) == 3 else (name, 0, count)
    if not all(type(number) is int and number >= 0 for number in (count, view[1])):
        raise InputError("The checkpoint has a storage without a size.")
    return Storage(text(name), *ELEMENTS[kind.qualname], count, text(device), view[1])


@dataclass
class Checkpoint:
    source: Source
    pickles: stream.Pickles  # the value
    archive: Archive | None = None  # None in the legacy layout
    folder: str = ""
    whole: list[Member] = field(default_factory=list)
    preamble_end: int = 0  # the legacy layout's three pickles before the value
    storages: dict[str, Storage] = field(default_factory=dict)
    data: dict[str, Source] = field(default_factory=dict)  # of the storages that are whole
    gaps: list[Gap] = field(default_factory=list)
    cut: bool = True
    is_script: bool = False
    is_big_endian: bool = False

    @property
    def state(self) -> str:
        return "intact" if not self.gaps else "truncated" if self.cut else "corrupt"


class _StorageLister(Builder):
    def __init__(self) -> None:
        self.storages: dict[str, Storage] = {}

    def persistent(self, key: Any) -> Any:
        if storage := storage_of(key):
            self.storages.setdefault(storage.key, storage)
        return PersistentId(key)


def storages_named_in(pickles: stream.Pickles) -> dict[str, Storage]:
    lister = _StorageLister()
    if pickles.first is not None:
        Decoder(pickles.source, lister).load(pickles.first.start)
    return lister.storages


def _one_pickle(source: Source, start: int = 0) -> stream.Pickles:
    return stream.survey(source, start, most=1, resume=False)


def folder_of(archive: Archive) -> str | None:
    """The folder that holds the checkpoint, if this zip is one."""
    names = [member.name for member in archive.members]
    folder = names[0].partition("/")[0] + "/" if names else ""
    has_storages = any(re.fullmatch(re.escape(folder) + r"data/\d+", name) for name in names)
    return folder if folder + "data.pkl" in names or (has_storages and archive.gaps) else None


def survey_zip(archive: Archive, folder: str) -> Checkpoint:
    size = archive.source.size
    found = Checkpoint(archive.source, _one_pickle(Memory(b"")), archive, folder)
    found.gaps = list(archive.gaps)
    found.cut = all(gap.end == size for gap in archive.gaps)
    contents: dict[str, Source] = {}
    members: dict[str, Member] = {}
    for listed in archive.members:
        # torch can be told not to compute CRCs, and then writes zeros.
        member, data = archive.checked(listed if listed.crc else replace(listed, crc=None))
        name = member.name.removeprefix(folder)
        if data is None:
            found.gaps.append(Gap(member.start, member.end, f"{name} fails its CRC"))
            found.cut = False
            continue
        contents[name], members[name] = data, member
        if member.cut:
            found.gaps.append(Gap(member.start, member.end, f"{name} is cut short"))
        elif not name.startswith("data/"):
            found.whole.append(member)

    found.is_script = "constants.pkl" in contents or any(n.startswith("code/") for n in contents)
    found.is_big_endian = "byteorder" in contents and contents["byteorder"].read(0, 3) == b"big"
    found.pickles = _one_pickle(contents.get("data.pkl", Memory(b"")))
    found.storages = storages_named_in(found.pickles)
    for key, storage in found.storages.items():
        data = contents.get(f"data/{key}")
        if data is not None and data.size >= storage.nbytes:
            found.data[key] = data.slice(0, storage.nbytes)
    if not found.gaps:
        missing = len(found.storages) - len(found.data)
        if found.pickles.first is None:
            found.gaps.append(Gap(0, size, "data.pkl is not a whole pickle"))
        elif missing:
            found.gaps.append(Gap(size, size, f"the zip lacks {counted(missing, 'storage')}"))
        elif not contents.keys() & {"version", ".data/version"}:
            found.gaps.append(Gap(size, size, "the zip lacks its version record"))
    found.gaps.sort(key=lambda gap: gap.start)
    return found


def survey_legacy(source: Source) -> Checkpoint:
    preamble = stream.survey(source, most=3, resume=False)
    start = preamble.runs[0].end if preamble.count == 3 else source.size
    found = Checkpoint(source, _one_pickle(source, start), preamble_end=start)
    value = found.pickles.first
    listing = _one_pickle(source, value.position if value else source.size)
    found.storages = storages_named_in(found.pickles)
    if listing.first is None:
        broken = next((part for part in (preamble, found.pickles, listing) if part.gaps), None)
        end = source.size
        found.gaps = broken.gaps if broken else [Gap(end, end, "the storages are missing")]
        found.cut = broken.cut if broken else True
        return found
    keys = Decoder(source, Builder()).load(listing.first.start)
    if type(keys) is not list or not all(isinstance(key, str | bytes | int) for key in keys):
        raise InputError("The checkpoint's list of storages is not a list of names.")
    _read_legacy_storages(found, [text(key) for key in keys], listing.first.position)
    return found


def _read_legacy_storages(found: Checkpoint, keys: list[str], position: int) -> None:
    source = found.source
    places: dict[str, tuple[int, int]] = {}
    for key in keys:
        storage, count = found.storages.get(key), source.read(position, 8)
        end = position + 8 + (storage.nbytes if storage else 0)
        if storage is None or int.from_bytes(count, "little") != storage.count or end > source.size:
            zeros = source.zeros_start()
            found.cut = end > source.size or zeros <= position + 8
            # Damage that reaches this count may have begun in the storage before it.
            is_power_cut = source.size - zeros >= LONG_ZERO_RUN or len(count) == 8
            if is_power_cut and zeros <= position:
                places = {key: place for key, place in places.items() if place[1] <= zeros}
            elif not found.cut and places:
                places.popitem()
            start = max((place[1] for place in places.values()), default=position)
            reason = "a storage is cut short" if found.cut else "a storage has the wrong size"
            found.gaps.append(Gap(start, source.size, reason))
            break
        places[key] = position + 8, end
        position = end
    found.data = {key: source.slice(*place) for key, place in places.items()}
    if not found.gaps and len(found.data) < len(found.storages):
        found.gaps.append(Gap(source.size, source.size, "some storages are missing"))
