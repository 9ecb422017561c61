"""Files that are given a data file's name and are something else."""

import re
from functools import partial
from typing import Any

from fixdata.core.compression import Codec
from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.core.words import counted
from fixdata.formats.layout import Layout, Unchecked
from fixdata.formats.registry import TEXT, UNKNOWN
from fixdata.formats.text import REPLACED, as_plain_text, decoded

ZEROS = "zeros"
_HDF5 = b"\x89HDF\r\n\x1a\n"
_HTML = (
    r"(?is)"
    r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*<(!doctype html|html|head|body|script|meta|title)\b"
)
# How a pickle, an npy file and a gzip stream begin once their high bytes have been replaced.
_RUINED_START = f"{REPLACED}[\x02-\x05]|{REPLACED}?NUMPY[\x01-\x03]\0|\x1f{REPLACED}\x08"
_OTHER_BINARIES = (
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", "Open it with scipy.io.loadmat."),
    (rb".{257}ustar", "a tar archive", "Unpack it with tar, then sniff the files in it."),
    (rb"SQLite format 3\0", "an SQLite database", "Open it with sqlite3."),
    (rb"ARROW1", "an Arrow or Feather file", "Open it with pyarrow.feather.read_table."),
    (rb"GGUF", "a GGUF model", "Open it with the gguf package or llama.cpp."),
    (rb"\x89PNG\r\n|\xff\xd8\xff", "a picture", "Open it with PIL.Image.open."),
    (rb"\0\x05\x16\x07", "macOS metadata about another file", "Use the file without ._ in front."),
)


def _other(source: Source, name: str, summary: str, advice: str, **rest: Any) -> Unchecked:
    return Unchecked(source=source, format=name, description=summary, explanation=advice, **rest)


_no_data = partial(_other, verdict="no-data")


def by_signature(source: Source, head: bytes) -> Unchecked | None:
    if not head:
        cause = "The file is empty: it was opened for writing, and nothing was saved."
        return _no_data(
            source, "empty", "no bytes", f"{cause} Look for a backup or an earlier copy."
        )
    for pattern, summary, advice in _OTHER_BINARIES:
        if re.match(pattern, head, re.DOTALL) and _HDF5 not in head:
            return _other(source, UNKNOWN, summary, f"This is {summary}. {advice}")
    if _HDF5 in (head[:8], head[512:520], head[1024:1032], head[2048:2056]):
        advice = "This is an HDF5 file. Open it with h5py, or with Keras if it is a saved model."
        return _other(source, "hdf5", "an HDF5 file", advice)
    text = decoded(head)
    if text.startswith("version https://git-lfs.github.com/spec/"):
        size = re.search(r"^size (\d{1,20})", text, re.MULTILINE)
        summary = "a pointer to a file" + (f" of {counted(int(size[1]), 'byte')}" if size else "")
        advice = "This is a Git LFS pointer, not the data. In its repository, run: git lfs pull"
        return _no_data(source, "git-lfs-pointer", summary, advice)
    if re.match(_HTML, head.decode("utf-8-sig", "replace")):
        title = re.search(r"<title[^>]*>([^<]{1,80})", text, re.IGNORECASE)
        summary = "a web page" + (f': "{" ".join(title[1].split())}"' if title else "")
        advice = (
            "A download saved a web page (a login, an error or a preview) in place of the data. "
            "Download it again from the direct link to the file."
        )
        return _no_data(source, "html", summary, advice)
    return None


def ruined_by_decoding(source: Source, head: bytes) -> Unchecked | None:
    text = decoded(head)
    if not re.match(_RUINED_START, text) and not (text.count(REPLACED) > 3 and "\0" in text):
        return None
    advice = (
        "This binary file was read as UTF-8 text and saved again, which replaced many bytes. "
        "That cannot be repaired. Copy or download the original again, in binary mode."
    )
    gap = Gap(0, source.size, "a UTF-8 decode replaced bytes throughout")
    summary = "a binary file ruined by a text conversion"
    return _other(source, UNKNOWN, summary, advice, verdict="corrupt", gaps=[gap])


def as_zeros(source: Source) -> Unchecked | None:
    if source.zeros_start() > 0:
        return None
    advice = (
        "Every byte is zero: room was reserved for the file, and a crash or a power cut came "
        "before the data reached the disk. Look for a backup or an earlier copy."
    )
    return _no_data(source, ZEROS, "nothing but zeros", advice)


def as_text(source: Source, head: bytes) -> Unchecked | None:
    if (text := as_plain_text(head)) is None:
        return None
    first_line = text.strip().partition("\n")[0].strip()[:60]
    advice = "This is plain text. If it is a table, numpy.loadtxt or pandas.read_csv reads it."
    return _other(source, TEXT, f'text that begins "{first_line}"', advice)


def broken_stream(inside: Layout, codec: Codec) -> Unchecked:
    held = f" of {inside.summary(is_fully_read=True)}" if inside.source.size else ""
    advice = "Too little of the stream can be unpacked to tell what it held."
    return _other(inside.source, UNKNOWN, f"a {codec.name} stream{held}", advice)


def unknown(source: Source) -> Unchecked:
    summary = f"bytes that begin {source.read(0, 8).hex(' ')}"
    advice = "This is none of the formats that fixdata knows. Find out which program wrote it."
    return _other(source, UNKNOWN, summary, advice)
