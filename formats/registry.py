"""Every format that fixdata knows, as one row each.

A format's module is imported only for a file that may have that format, because most of a small
job's time is start-up. The module offers:

- `survey(source)`, which goes through the file's structure without loading its values, and gives a
  Layout, or None if the file is something else after all;
- `search(source)`, which does the same for a file whose first bytes were destroyed, if the row has
  a `search_order`;
- `survey_archive(archive)`, which does the same for a zip, if the row says `is_kind_of_zip`.
"""

import importlib
import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, NamedTuple

from fixdata.core.extensions import split_name
from fixdata.core.source import Memory
from fixdata.formats.tfrecord.frames import BAD_HEADER, Frames

# What a report calls a file that is none of the formats, nor anything else that fixdata can name.
TEXT, UNKNOWN = "text", "unknown"
UNRECOGNISED = TEXT, UNKNOWN
_import_module = cache(importlib.import_module)  # it is asked for each file of a batch
# Before it was a zip, a checkpoint began with a pickle of one fixed number.
LEGACY_TORCH = rb"(\x80.(\x95.{8})?\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19|L119547037146038801333356L?\n)\."


class Format(NamedTuple):
    name: str
    extensions: tuple[str, ...] = ()  # the usual one first
    starts: Callable[[bytes], object] | None = None  # whether a file with this head may be one
    module: str = ""
    noun: str = ""  # as in "this is ..."
    loader: str = ""  # the library call that people load it with
    is_readable: bool = True  # fixdata reads its values, so a job on a folder takes such files
    finds_damage: bool = True  # its survey checks the file; otherwise it only recognises it
    is_kind_of_zip: bool = False
    is_text: bool = False
    search_order: int = 0  # the lowest is searched for first; 0 for never
    holds: Literal["anything", "one array", "arrays or records"] = "arrays or records"
    codecs: tuple[str, ...] = ()  # those that its loader can unpack
    detects_codec: bool = False  # its loader unpacks them without being told
    # Its loader sees to the protocol, persistent ids and Python 2 strings of the pickles inside.
    loader_hides_pickles: bool = False
    lends_extension_to: tuple[str, ...] = ()  # files of these formats are not misnamed with it
    name_part: str = ""  # text that suggests the format anywhere in a file's name

    def import_module(self) -> Any:
        return _import_module(self.module)


def starting_with(pattern: bytes) -> Callable[[bytes], object]:
    return lambda head: re.match(pattern, head, re.DOTALL)


def _starts_with_record(head: bytes) -> bool:
    """Whether the first eight bytes are followed by their CRC, as a TFRecord's length is."""
    return Frames(Memory(head)).declared_length(0) != BAD_HEADER


def starts_with_tar_header(head: bytes) -> bool:
    """Whether the first 512 bytes say `ustar`, and add up to the checksum that is among them."""
    if head[257:262] != b"ustar":
        return False
    stated = re.fullmatch(rb" *([0-7]+)[ \0]*", head[148:156])
    return stated is not None and int(stated[1], 8) == sum(head[:148] + b" " * 8 + head[156:512])


def _starts_with_pickle(head: bytes) -> bool:
    """Protocols 0 and 1 have no magic: they start with any opcode that makes a value.

    So can the first name in a tar.
    """
    return bool(re.match(rb"[(\])}FGI-NPS-VXc\x80-\x96]", head)) and not starts_with_tar_header(
        head
    )


# The first row that recognises a file decides. TFRecord and safetensors files start with a length,
# which can look like any magic, so they come before pickle, zip and the codecs.
FORMATS = [
    Format(
        "tfrecord",
        (".tfrecord", ".tfrecords", ".tfrec"),
        _starts_with_record,
        "fixdata.formats.tfrecord.stream",
        "a TFRecord file",
        "tf.data.TFRecordDataset",
        search_order=2,
        codecs=("zlib", "gzip"),
        name_part=".tfevents.",
    ),
    Format(
        "npy",
        (".npy",),
        lambda head: len(head) > 1 and b"\x93NUMPY".startswith(head[:6]),
        "fixdata.formats.npy",
        "an npy file",
        "numpy.load",
        holds="one array",
    ),
    Format(
        "parquet",
        (".parquet", ".pq"),
        lambda head: head.startswith(b"PAR1"),
        "fixdata.formats.parquet",
        "a Parquet file",
        "pyarrow.parquet.read_table",
        finds_damage=False,
    ),
    Format(
        "safetensors",
        (".safetensors",),
        starting_with(rb'.{4}\0{4}\{\s*["}]'),
        "fixdata.formats.safetensors",
        "a safetensors file",
        "safetensors' load_file",
        finds_damage=False,
    ),
    Format(
        "torch",
        (".pt", ".pth", ".ckpt"),
        starting_with(LEGACY_TORCH),
        "fixdata.formats.torch_file",
        "a torch checkpoint",
        "torch.load",
        is_kind_of_zip=True,
        loader_hides_pickles=True,
    ),
    Format(
        "npz",
        (".npz",),
        None,
        "fixdata.formats.npz",
        "an npz archive",
        "numpy.load",
        is_kind_of_zip=True,
    ),
    Format(
        "zip",
        (".zip",),
        lambda head: head.startswith((b"PK\3\4", b"PK\5\6")),
        "fixdata.formats.archives.zip_file",
        is_readable=False,
        finds_damage=False,
        search_order=1,
    ),
    Format(
        "pickle",
        (".pkl", ".pickle", ".pck", ".pcl", ".p", ".pk", ".cpkl"),
        _starts_with_pickle,
        "fixdata.formats.pickles.pickle_file",
        "a pickle",
        "pickle.load",
        search_order=3,
        holds="anything",
    ),
    Format(  # the survey of a pickle gives this format where it finds joblib's arrays
        "joblib",
        (".joblib", ".jbl"),
        noun="a joblib file",
        loader="joblib.load",
        holds="anything",
        codecs=("zlib", "gzip", "bz2", "xz", "lzma", "lz4"),
        detects_codec=True,
        lends_extension_to=("pickle",),
    ),
    Format(
        "json",
        (".json",),
        starting_with(rb"(\xef\xbb\xbf)?\s*[{\[]"),
        "fixdata.formats.json_text",
        is_readable=False,
        finds_damage=False,
        is_text=True,
    ),
    # Rows that only say what a name suggests. The content of JSON lines is reported as JSON.
    Format(
        "jsonl",
        (".jsonl", ".ndjson"),
        finds_damage=False,
        is_text=True,
        lends_extension_to=("json",),
    ),
    Format("hdf5", (".h5", ".hdf5"), is_readable=False, finds_damage=False),
    Format("html", (".html", ".htm"), is_readable=False, finds_damage=False),
]


def named(name: str | None) -> Format:
    """The row of a format. Any other name, such as `zeros`, gets a row that can do nothing."""
    for row in FORMATS:
        if row.name == name:
            return row
    return Format(name or UNKNOWN, is_readable=False, finds_damage=False)


def suggested_format(path: str) -> str | None:
    """The format that a file's name suggests. It never decides what an input is."""
    name = os.path.basename(path)
    extension = split_name(name)[1].lower()
    if "-of-" in extension:  # a shard, as in train.tfrecord-00003-of-00010
        extension = re.sub(r"-\d+-of-\d+$", "", extension)
    for row in FORMATS:
        if extension in row.extensions or (row.name_part and row.name_part in name):
            return row.name
    return None
