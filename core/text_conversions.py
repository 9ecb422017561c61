"""Undoes what handling a binary file as text does to it. The caller must verify the result."""

import codecs
from collections.abc import Callable, Iterator

from fixdata.core.source import WINDOW, Source, spool


def undo_crlf(source: Source) -> Source | None:
    """Turns each `0d 0a` back into `0a`. None unless there is a `0a`, and each follows a `0d`."""
    first = source.find(b"\n", 0)
    if first < 1 or source.read(first - 1, 1) != b"\r":
        return None
    for start in range(1, source.size, WINDOW):
        data = source.read(start - 1, WINDOW + 1)
        if data.count(b"\n", 1) != data.count(b"\r\n"):
            return None
    return spool(_without_added_returns(source))


def _without_added_returns(source: Source) -> Iterator[bytes]:
    for start in range(0, source.size, WINDOW):
        data = source.read(start, WINDOW)
        is_split = data.endswith(b"\r") and source.read(start + WINDOW, 1) == b"\n"
        yield (data[:-1] if is_split else data).replace(b"\r\n", b"\n")


def undo_utf8(source: Source) -> Source | None:
    """Turns UTF-8 back into Latin-1: `c2 80` into a pickle's `80`, `c2 93` into npy's `93`."""
    if source.read(0, 2) not in (b"\xc2\x80", b"\xc2\x93"):
        return None
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        return spool(decoder.decode(chunk).encode("latin1") for chunk in source.chunks())
    except UnicodeError:
        return None


UNDOINGS: dict[str, Callable[[Source], Source | None]] = {
    "a text-mode write or copy turned each LF into CR LF": undo_crlf,
    "the file was read as Latin-1 text and saved as UTF-8": undo_utf8,
}
