"""Files that are given a data file's name and are something else."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from fixdata.core.compression import Codec
from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.core.words import counted, shortened
from fixdata.formats import registry
from fixdata.formats.layout import HEAD, Layout, Unchecked
from fixdata.formats.registry import TEXT, UNKNOWN, starts_with_tar_header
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
    (rb"\x89PNG\r\n|\xff\xd8\xff", "a picture", "Open it with PIL.Image.open."),
    (rb"\0\x05\x16\x07", "macOS metadata about another file", "Use the file without ._ in front."),
)
_FETCH_AGAIN = (
    "The end of the file is missing, and fixdata cannot repair this kind of file. Download or copy "
    "it again. If this is the original, the program that wrote it was interrupted: run it again."
)
_REPLACE = (
    "The file is damaged, and fixdata cannot repair this kind of file. Download or copy it again."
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
    if sized := _with_stated_size(source, head):
        return sized
    for pattern, summary, advice in _OTHER_BINARIES:
        if re.match(pattern, head):
            return _binary(source, summary, advice)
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


def _binary(source: Source, summary: str, advice: str, **rest: Any) -> Unchecked:
    return _other(source, UNKNOWN, summary, f"This is {summary}. {advice}", **rest)


def _with_stated_size(source: Source, head: bytes) -> Unchecked | None:
    """The formats whose headers show how long the file should be."""
    from fixdata.formats import stated_sizes

    if head.startswith(b"ARROW1\0\0"):
        is_closed = source.size > 16 and source.read(source.size - 6, 6) == b"ARROW1"
        advice = "Open it with pyarrow.feather.read_table."
        return _binary(source, "an Arrow or Feather file", advice, cut=not is_closed)
    # Another program's header, such as MATLAB's, may come before that of HDF5.
    hdf5 = next((at for at in (0, 512, 1024, 2048) if head.startswith(_HDF5, at)), None)
    if starts_with_tar_header(head):
        advice = "Unpack it with tar, then sniff the files in it."
        return _binary(source, "a tar archive", advice, expected_size=stated_sizes.of_tar(source))
    if hdf5 is not None:
        summary, advice = "an HDF5 file", "Open it with h5py, or with Keras if it is a saved model."
        if head.startswith(b"MATLAB 7.3"):
            summary = "a MATLAB 7.3 file"
            advice = "It is HDF5 inside, which scipy.io.loadmat cannot read. Open it with h5py."
        size = stated_sizes.of_hdf5(source, hdf5)
        return replace(_binary(source, summary, advice, expected_size=size), format="hdf5")
    if head.startswith(b"MATLAB 5.0 MAT-file") and head[126:128] in (b"IM", b"MI", b""):
        advice, size = "Open it with scipy.io.loadmat.", stated_sizes.of_matlab(source)
        return _binary(source, "a MATLAB file", advice, expected_size=size)
    if head.startswith(b"SQLite format 3\0"):
        advice, size = "Open it with sqlite3.", stated_sizes.of_sqlite(source)
        return _binary(source, "an SQLite database", advice, expected_size=size)
    if head.startswith(b"GGUF") and b"\0" in head[4:8]:  # its version follows
        advice, size = "Open it with the gguf package or llama.cpp.", stated_sizes.of_gguf(source)
        return _binary(source, "a GGUF model", advice, expected_size=size)
    return None


def checked_for_a_cut(layout: Layout, size: int) -> Layout:
    """Gives a verdict on a file that is only recognised, if it is seen to be cut.

    `size` is that of the file, of which the layout's source may be only the head.
    """
    if not isinstance(layout, Unchecked):
        return layout
    expected = layout.expected_size or 0
    if expected > size:
        reason = f"it should have at least {counted(expected, 'byte')}"
    elif layout.cut and layout.source.size == size:
        reason = "the table of contents, which comes last, is missing"
    else:
        return layout
    return damaged(layout, "truncated", Gap(size, size, reason))


def damaged(layout: Unchecked, state: str, gap: Gap) -> Unchecked:
    advice = _FETCH_AGAIN if state == "truncated" else _REPLACE
    return replace(layout, verdict=state, gaps=[gap], is_loadable=False, explanation=advice)


def as_server_reply(text: Layout) -> Layout:
    """A short text may be what a server said in place of sending the file."""
    if not isinstance(text, Unchecked) or text.source.size > HEAD:
        return text
    from fixdata.sniff.server_replies import complaint_in

    if (complaint := complaint_in(decoded(text.source.read(0, HEAD)))) is None:
        return text
    advice = (
        "A download saved the server's error message in place of the data. Check the link, and "
        "whether it needs a login or has expired. Then download the file again."
    )
    summary = f'an error message from a server: "{shortened(complaint)}"'
    return replace(text, description=summary, explanation=advice, verdict="no-data")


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


class _Unknown(Unchecked):
    def advice(self, path: str) -> Iterator[str]:
        if registry.named(registry.suggested_format(path)).holds == "one array":
            yield (
                "If ndarray.tofile wrote it, it is bare numbers without a header. numpy.fromfile "
                "reads those, when it is told their dtype."
            )


def unknown(source: Source) -> Unchecked:
    from fixdata.sniff.bare_values import likely_dtype

    if dtype := likely_dtype(source):
        advice = (
            f"This looks like bare {dtype} numbers without a header, as ndarray.tofile writes "
            f"them. numpy.fromfile(path, '{dtype}') reads such a file. The dtype is a guess, and "
            "the shape is not stored: the program that wrote it knows both."
        )
        return _other(source, UNKNOWN, f"bare numbers, probably {dtype}", advice)
    summary = f"bytes that begin {source.read(0, 8).hex(' ')}"
    advice = "This is none of the formats that fixdata knows. Find out which program wrote it."
    return _Unknown(source=source, format=UNKNOWN, description=summary, explanation=advice)
