"""Files that are given a data file's name and are something else."""

from __future__ import annotations

import codecs
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.core.words import counted, listed
from fixdata.formats.extensions import suggested_format
from fixdata.sniff.finding import DATA_FORMATS, Finding

if TYPE_CHECKING:
    from fixdata.formats.archives.zip_reader import Archive

HEAD = 4096
_HDF5 = b"\x89HDF\r\n\x1a\n"
# A safetensors file can begin like a pickle, with a length whose upper bytes are zeros.
_PICKLE_OR_NPY = re.compile(rb"\x80[\x02-\x05](?!.{2}\0{4}\{)|\x93NUMPY", re.DOTALL)
_HTML = (
    r"(?is)"
    r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*<(!doctype html|html|head|body|script|meta|title)\b"
)
_JSON = r"""\s*(\{\s*("[^"\n]*"\s*:|\})|\[\s*(["\[\]{]|-?[\d.e]+\s*[,\]]|true|false|null))"""
_CONTROL = r"[\x00-\x08\x0e-\x1a\x1c-\x1f]"
_REPLACED = "\N{REPLACEMENT CHARACTER}"
_RUINED_START = f"{_REPLACED}[\x02-\x05]|{_REPLACED}?NUMPY[\x01-\x03]\0|\x1f{_REPLACED}\x08"
_OTHER_BINARIES = (
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", "Open it with scipy.io.loadmat."),
    (rb".{257}ustar", "a tar archive", "Unpack it with tar, then sniff the files in it."),
    (rb"SQLite format 3\0", "an SQLite database", "Open it with sqlite3."),
    (rb"ARROW1", "an Arrow or Feather file", "Open it with pyarrow.feather.read_table."),
    (rb"GGUF", "a GGUF model", "Open it with the gguf package or llama.cpp."),
    (rb"\x89PNG\r\n|\xff\xd8\xff", "a picture", "Open it with PIL.Image.open."),
    (rb"\0\x05\x16\x07", "macOS metadata about another file", "Use the file without ._ in front."),
)


def _other(source: Source, name: str, summary: str, advice: str = "") -> Finding:
    return Finding(name, "unchecked", source, summary=summary, advice=advice)


def _no_data(source: Source, name: str, summary: str, advice: str) -> Finding:
    return Finding(name, "no-data", source, summary=summary, advice=advice)


def by_signature(source: Source, head: bytes) -> Finding | None:
    if not head:
        cause = "The file is empty: it was opened for writing, and nothing was saved."
        return _no_data(
            source, "empty", "no bytes", f"{cause} Look for a backup or an earlier copy."
        )
    if _PICKLE_OR_NPY.match(head):
        return None
    for pattern, summary, advice in _OTHER_BINARIES:
        if re.match(pattern, head, re.DOTALL) and _HDF5 not in head:
            return _other(source, "unknown", summary, f"This is {summary}. {advice}")
    if _HDF5 in (head[:8], head[512:520], head[1024:1032], head[2048:2056]):
        advice = "This is an HDF5 file. Open it with h5py, or with Keras if it is a saved model."
        return _other(source, "hdf5", "an HDF5 file", advice)
    if head.startswith(b"PAR1"):
        return _other(source, "parquet", "a Parquet table")
    if re.match(rb'.{4}\0{4}\{\s*["}]', head, re.DOTALL):
        return _other(source, "safetensors", "safetensors weights")
    text = _as_text(head) or ""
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


def _as_text(head: bytes, errors: str = "strict") -> str | None:
    try:
        return codecs.getincrementaldecoder("utf-8-sig")(errors).decode(head)
    except UnicodeDecodeError:
        return None


def ruined_by_decoding(source: Source, head: bytes) -> Finding | None:
    text = _as_text(head) or ""
    if not re.match(_RUINED_START, text) and not (text.count(_REPLACED) > 3 and "\0" in text):
        return None
    advice = (
        "This binary file was read as UTF-8 text and saved again, which replaced many bytes. "
        "That cannot be repaired. Copy or download the original again, in binary mode."
    )
    gap = Gap(0, source.size, "a UTF-8 decode replaced bytes throughout")
    summary = "a binary file ruined by a text conversion"
    return Finding("unknown", "corrupt", source, gaps=[gap], summary=summary, advice=advice)


def all_zeros(source: Source) -> Finding:
    advice = (
        "Every byte is zero: room was reserved for the file, and a crash or a power cut came "
        "before the data reached the disk. Look for a backup or an earlier copy."
    )
    return _no_data(source, "zeros", "nothing but zeros", advice)


def as_text(source: Source, head: bytes) -> Finding | None:
    text = _as_text(head, "replace") or ""
    if re.search(_CONTROL, text) or text.count(_REPLACED) * 4 > len(text):
        return None
    if re.match(_JSON, text):
        advice = "This is JSON. Open it with json.load, or line by line if it is JSON Lines."
        return _other(source, "json", "JSON text", advice)
    first_line = text.strip().partition("\n")[0].strip()[:60]
    advice = "This is plain text. If it is a table, numpy.loadtxt or pandas.read_csv reads it."
    return _other(source, "text", f'text that begins "{first_line}"', advice)


def other_zip(archive: Archive) -> Finding:
    names = [member.name for member in archive.members if not member.name.endswith("/")]
    advice = f"This is an ordinary zip archive that holds {listed(names, 5) or 'nothing'}. "
    advice += "Unzip it, then load or sniff what was inside."
    summary = f"a zip of {counted(len(names), 'file')}"
    if archive.has_directory:
        data = [
            name for name in names if suggested_format(name) in DATA_FORMATS and "/._" not in name
        ]
        found = _other(archive.source, "zip", summary, advice)
        return replace(found, member=data[0]) if len(data) == 1 else found
    advice = "This zip archive has no directory, so it is probably cut short. Download it again."
    return _other(archive.source, "zip", summary, f"{advice} It begins with {listed(names, 5)}.")


def unknown(source: Source) -> Finding:
    summary = f"bytes that begin {source.read(0, 8).hex(' ')}"
    advice = "This is none of the formats that fixdata knows. Find out which program wrote it."
    return _other(source, "unknown", summary, advice)
