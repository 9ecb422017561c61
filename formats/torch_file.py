"""A file of torch checkpoints: nearly always one, but torch.save can be called again on one file.

That is how torch.distributed.checkpoint writes a .distcp shard, with a zip for each tensor.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from fixdata.core.errors import InputError
from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.core.words import counted
from fixdata.formats import registry, torch
from fixdata.formats.archives import zip_reader
from fixdata.formats.archives.archive import Archive
from fixdata.formats.runs import Runs, only_blanks_from
from fixdata.formats.torch import Checkpoint

_PROBE = 64  # enough to tell whether a checkpoint starts
_LEGACY_START = b"\x80\x02\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19."  # at the default protocol
_MARKS = (b"_rebuild_tensor", zip_reader.LOCAL, _LEGACY_START)  # of what torch.save wrote
_MOST_FALSE_STARTS = 16
_MOST_GAPS = 100  # each can cost a search through the rest of the file


@dataclass(kw_only=True)
class Series(Runs):
    """Checkpoints end to end. Only their places are kept, because there may be thousands."""

    format: str = "torch"
    spans: list[tuple[int, int]] = field(default_factory=list)  # of the whole ones
    first_summary: str = ""
    is_second_begun: bool = False  # a damaged checkpoint follows a whole one

    def summary(self, is_fully_read: bool) -> str:
        many = counted(self.count, "whole checkpoint") if is_fully_read else "checkpoints"
        return f"{many} in a row" + (f"; the first: {self.first_summary}" if self.count else "")

    def advice(self, path: str) -> Iterator[str]:
        yield (
            "torch.save was called on this file more than once, and torch.load reads at most one "
            "of the checkpoints. fixdata reads them all, as records."
        )
        if path.endswith(".distcp"):
            yield (
                "It is one shard of a distributed checkpoint, and the tensors' names are in the "
                ".metadata file beside it. Give the whole folder to torch.distributed.checkpoint."
            )

    def requirements(self) -> list[str]:
        return [torch.requirement(is_zip=_is_zip(self.source))]

    def checkpoints(self) -> Iterator[Checkpoint]:
        """The whole ones."""
        return filter(None, (survey_one(self.source.slice(*span)) for span in self.spans))

    def add_piece(self, start: int, end: int, piece: Checkpoint | None) -> None:
        """`piece` is None for bytes that are no checkpoint."""
        if piece is not None:
            self.add_pickles(piece)
        if piece is not None and not piece.gaps:
            self.has_checksums = piece.has_checksums and (self.has_checksums or not self.count)
            self.first_summary = self.first_summary or piece.summary(is_fully_read=True)
            self.spans.append((start, end))
            self.add(start, end)
            self.expected_size = end
            return
        self.cut = end == self.source.size and (piece is None or piece.cut)
        self.expected_size = max(end, start + (piece.expected_size or 0 if piece else 0))
        reason = "these bytes are not a whole checkpoint"
        if piece is not None:
            flaw = "is unfinished" if piece.cut else "is damaged"
            reason = f"checkpoint number {self.count + len(self.gaps) + 1:,} in the file {flaw}"
        self.gaps.append(Gap(start, end, reason))
        self.is_second_begun |= piece is not None and self.count > 0


def survey(source: Source) -> Checkpoint | Series:
    """For a file that starts in the legacy layout."""
    first = _readable_legacy(source)
    end = _legacy_end(source, first)
    return _with_the_rest(source, end) if end < source.size else first or torch.survey(source)


def survey_archive(archive: Archive) -> Checkpoint | Series | None:
    if torch.folder_of(archive) is None:
        return None
    source = archive.source
    is_only_cut = archive.members[-1].cut
    if archive.gaps or not (is_only_cut or zip_reader.ends_with_directory(source)):
        end = _zip_end(source)
        if end < source.size:
            return _with_the_rest(source, end)
    return torch.survey_archive(archive)


def survey_one(source: Source) -> Checkpoint | None:
    """The checkpoint that fills the source, in either layout."""
    if _is_zip(source):
        return torch.survey_archive(zip_reader.read_archive(source))
    return torch.survey(source) if _is_legacy(source) else None


def _readable_legacy(source: Source) -> Checkpoint | None:
    """A torn checkpoint and the start of the next can read as nonsense, which is an error."""
    try:
        return torch.survey(source)
    except InputError:
        return None


def _with_the_rest(source: Source, end: int) -> Checkpoint | Series:
    """`end` is where the first checkpoint ends."""
    found, piece = Series(source=source), survey_one(source.slice(0, end))
    found.add_piece(0, end, piece)
    while end < source.size:
        start, rest = end, source.slice(end, source.size)
        if len(found.gaps) == _MOST_GAPS:
            found.search_abandoned = True
            found.add_piece(start, source.size, None)
            break
        end += _piece_end(rest)
        if end == source.size and not found.gaps and _is_harmless_ending(rest, found):
            if found.count == 1 and piece is not None:
                piece.unread = 0 if only_blanks_from(source, start) else rest.size
                return piece
        else:
            found.add_piece(start, end, survey_one(source.slice(start, end)))
    return found


def _is_harmless_ending(rest: Source, before: Series) -> bool:
    """Whether the file's last bytes are neither what is left of a checkpoint, nor in its way."""
    if before.count > 1:
        return only_blanks_from(rest, 0)
    if _starts_checkpoint(rest) or zip_reader.ends_with_directory(rest):
        return False
    if any(rest.find(mark, 0) >= 0 for mark in _MARKS):
        return False
    return not _is_zip(before.source) or zip_reader.has_directory(before.source)


def _piece_end(source: Source) -> int:
    """Where the first checkpoint ends, or else the damage with which the source starts."""
    if _is_legacy(source):
        return _legacy_end(source, _readable_legacy(source))
    if _is_zip(source):
        return _zip_end(source)
    legacy = source.find(_LEGACY_START, 1)
    return _zip_end(source.slice(0, legacy) if legacy > 0 else source)


def _zip_end(source: Source) -> int:
    for start, end in zip_reader.whole_archives(source):
        if start == 0:
            return end
        if _is_boundary(source, end):  # otherwise it is a zip that a checkpoint holds as data
            return start
    return source.size


def _legacy_end(source: Source, first: Checkpoint | None) -> int:
    """A checkpoint that is torn seems to go on into the next, since its data has no checksum."""
    end = _sound_end(first) or source.size
    if _sound_end(first) and _is_boundary(source, end):
        return end
    searched, at = source.slice(0, end + len(_LEGACY_START) - 1), 0
    for _ in range(_MOST_FALSE_STARTS):
        if (at := searched.find(_LEGACY_START, at + 1)) < 0:
            break
        # A checkpoint may hold another as bytes. No third one follows straight after that.
        if length := _sound_end(_readable_legacy(source.slice(at, source.size))):
            if _is_boundary(source, at + length):
                return at
        elif first and 0 < first.value_end <= at:
            return at
    return end


def _sound_end(legacy: Checkpoint | None) -> int | None:
    return legacy.expected_size if legacy and not legacy.gaps else None


def _is_boundary(source: Source, position: int) -> bool:
    return position == source.size or _starts_checkpoint(source.slice(position, source.size))


def _starts_checkpoint(source: Source) -> bool:
    """Even one of which only a few bytes were written, and perhaps zeros after them."""
    head = source.read(0, _PROBE).rstrip(b"\0")
    is_stub = bool(head) and (_LEGACY_START.startswith(head) or zip_reader.LOCAL.startswith(head))
    return is_stub or _is_zip(source) or _is_legacy(source)


def _is_zip(source: Source) -> bool:
    return source.read(0, 4) == zip_reader.LOCAL


def _is_legacy(source: Source) -> bool:
    return re.match(registry.LEGACY_TORCH, source.read(0, _PROBE), re.DOTALL) is not None
