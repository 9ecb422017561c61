"""torch checkpoints: a pickle, and the storages that its persistent ids name.

A storage is the flat data behind one or more tensors. Since torch 1.6 a checkpoint is a zip of
`FOLDER/data.pkl` and `FOLDER/data/KEY`. The legacy layout is five pickles (a magic number, a
version, facts on the machine, the value, the storages' keys), then each storage behind its length.
Reference: PyTorch's torch/serialization.py and caffe2/serialize/inline_container.cc.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any

from fixdata.core.errors import InputError
from fixdata.core.report import Gap
from fixdata.core.source import Memory, Source
from fixdata.core.words import counted
from fixdata.formats.archives import zip_reader
from fixdata.formats.archives.archive import Archive, Member
from fixdata.formats.layout import Layout
from fixdata.formats.pickles import stream, summary
from fixdata.formats.pickles.decode import Builder, Decoder
from fixdata.formats.pickles.values import Global, PersistentId
from fixdata.formats.runs import LONG_ZERO_RUN, trailing_zeros_warning
from fixdata.formats.snippet import FileToLoad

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
# With the storage classes, this is what torch.load(weights_only=True) is sure to accept.
_WEIGHTS = ("torch._utils.", "collections.OrderedDict", "torch.Size", "torch.device")
_VERSION_RECORDS = {"version", ".data/version"}
_ONLY_IN_TORCH_ZIPS = {"byteorder", ".format_version", "constants.pkl"}
_MISSING_TENSORS = "the saving stopped before all the tensors were written"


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


@dataclass(kw_only=True)
class Checkpoint(Layout):
    format: str = "torch"
    pickles: stream.Pickles = field(init=False)  # the value
    archive: Archive | None = None  # None in the legacy layout
    folder: str = ""
    whole: list[Member] = field(default_factory=list)
    preamble_end: int = 0  # the legacy layout's three pickles before the value
    value_end: int = 0  # and where its value ends, if that is whole
    unread: int = 0  # how many bytes follow the checkpoint; torch.load ignores them
    storages: dict[str, Storage] = field(default_factory=dict)
    data: dict[str, Source] = field(default_factory=dict)  # of the storages that are whole
    cut: bool = True
    is_script: bool = False
    is_big_endian: bool = False

    def summary(self, is_fully_read: bool) -> str:
        kind = "TorchScript model" if self.is_script else summary.of_pickles(self.pickles)
        return f"{kind}; {counted(len(self.storages), 'tensor storage')}"

    def advice(self, path: str) -> Iterator[str]:
        if self.is_script:
            yield "This is a TorchScript model, which holds code. torch.jit.load opens it."
        if any(storage.device != "cpu" for storage in self.storages.values()):
            yield "Its tensors are for a GPU. Without one, torch.load needs map_location='cpu'."

    def requirements(self) -> list[str]:
        return [requirement(is_zip=self.archive is not None)]

    def doubts(self, path: str) -> Iterator[str]:
        if self.archive is None and (warning := trailing_zeros_warning(self.source)):
            yield warning
        if self.unread:
            yield (
                f"The file ends in {counted(self.unread, 'byte')} that are not part of a "
                "checkpoint. Neither torch.load nor fixdata reads them."
            )

    def loader_snippet(self, file: FileToLoad) -> str | None:
        """Only where torch's own restricted loader will do."""
        names = map(".".join, self.globals)
        are_weights = all(name.startswith(_WEIGHTS) or name.endswith("Storage") for name in names)
        if file.codec or self.pickles.protocol != 2 or not are_weights or not find_spec("torch"):
            return None
        return (
            f"import torch\ndata = torch.load({file.path}, map_location='cpu', weights_only=True)"
        )

    def set_value(self, pickles: stream.Pickles) -> None:
        self.pickles, self.storages = pickles, storages_named_in(pickles)
        self.add_pickles(pickles)


def requirement(is_zip: bool) -> str:
    """The versions of torch that read a checkpoint in this layout."""
    return "torch>=1.6" if is_zip else "torch"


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


def folder_of(archive: Archive) -> str | None:
    """The folder that holds a checkpoint's members. None if the zip is not a checkpoint."""
    if not archive.members:
        return None
    first = archive.members[0]
    folder = first.name.partition("/")[0] + "/"
    members = {
        one.name.removeprefix(folder): one for one in archive.members if one.name.startswith(folder)
    }
    value = members.get("data.pkl")
    has_storages = any(re.fullmatch(r"data/\d+", name) for name in members)
    if value is None and not (has_storages and archive.gaps):
        return None
    # Any zip may hold a data.pkl, so something else must show that torch wrote this one.
    after_name = first.start + zip_reader.LOCAL_HEADER.size + len(first.name.encode())
    is_padded = archive.source.read(after_name, 2) == b"FB"
    if is_padded or members.keys() & (_VERSION_RECORDS | _ONLY_IN_TORCH_ZIPS):
        return folder
    if value is None or value.obstacle or (archive.has_directory and not has_storages):
        return None
    return folder if stream.one_pickle(value.open()).has_persistent_ids else None


def _in_plain_words(member_name: str) -> str:
    if member_name.startswith("data/"):
        return "the data of a tensor"
    if member_name == "data.pkl":
        return "the part that names and shapes the tensors"
    return f"torch's own note {member_name}"


def survey_archive(archive: Archive) -> Checkpoint | None:
    if (folder := folder_of(archive)) is None:
        return None
    # torch can be told not to compute CRCs, and then writes zeros.
    archive.members = [one if one.crc else replace(one, crc=None) for one in archive.members]
    found = Checkpoint(source=archive.source, archive=archive, folder=folder)
    contents: dict[str, Source] = {}
    for member, unpacked in archive.check(found, folder, _in_plain_words):
        name = member.name.removeprefix(folder)
        contents[name] = unpacked
        if member.cut:
            reason = f"it ends in the middle of {_in_plain_words(name)}"
            found.gaps.append(Gap(member.start, member.end, reason))
        elif not name.startswith("data/"):
            found.whole.append(member)

    found.is_script = "constants.pkl" in contents or any(n.startswith("code/") for n in contents)
    found.is_loadable = not found.is_script  # its code is its content
    found.is_big_endian = "byteorder" in contents and contents["byteorder"].read(0, 3) == b"big"
    found.set_value(stream.one_pickle(contents.get("data.pkl", Memory(b""))))
    for key, storage in found.storages.items():
        data = contents.get(f"data/{key}")
        if data is not None and data.size >= storage.nbytes:
            found.data[key] = data.slice(0, storage.nbytes)
    size = archive.source.size
    if not found.gaps:
        if found.pickles.first is None:
            found.gaps.append(Gap(0, size, f"{_in_plain_words('data.pkl')} is damaged"))
        elif len(found.data) < len(found.storages):
            found.gaps.append(Gap(size, size, _MISSING_TENSORS))
        elif not contents.keys() & _VERSION_RECORDS:
            reason = "the version number, which torch writes last, is missing"
            found.gaps.append(Gap(size, size, reason))
    if found.gaps and found.cut and not any(member.codec for member in archive.members):
        whole_end = max((member.end for member in archive.members if not member.cut), default=0)
        found.expected_size = max(archive.least_size(), whole_end + _missing_bytes(found))
    return found


def _missing_bytes(found: Checkpoint) -> int:
    """The size of the storages that are not whole."""
    return sum(one.nbytes for key, one in found.storages.items() if key not in found.data)


def survey(source: Source) -> Checkpoint:
    """For the legacy layout."""
    preamble = stream.survey(source, most=3, resume=False)
    start = preamble.runs[0].end if preamble.count == 3 else source.size
    found = Checkpoint(source=source, preamble_end=start)
    found.set_value(stream.one_pickle(source, start))
    value = found.pickles.first
    listing = stream.one_pickle(source, value.position if value else source.size)
    if value:
        found.value_end = value.position
        storages_start = listing.first.position if listing.first else value.position
        found.expected_size = storages_start + _missing_bytes(found) + 8 * len(found.storages)
    if listing.first is None:
        broken = next((part for part in (preamble, found.pickles, listing) if part.gaps), None)
        end = source.size
        found.gaps = broken.gaps if broken else [Gap(end, end, _MISSING_TENSORS)]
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
            cut = "it ends in the middle of the tensors' data"
            reason = cut if found.cut else "the data of a tensor is not where it should be"
            found.gaps.append(Gap(start, source.size, reason))
            break
        places[key] = position + 8, end
        position = end
    found.data = {key: source.slice(*place) for key, place in places.items()}
    if not found.gaps and len(found.data) < len(found.storages):
        found.gaps.append(Gap(source.size, source.size, _MISSING_TENSORS))
