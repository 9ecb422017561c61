"""A TFRecord file as runs of sound records and the gaps between them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from fixdata.core.report import Gap
from fixdata.core.source import CHUNK, WINDOW, Joined, Source
from fixdata.formats.layout import Layout
from fixdata.formats.runs import ZEROS, Runs
from fixdata.formats.snippet import FileToLoad
from fixdata.formats.tfrecord import description, features
from fixdata.formats.tfrecord.features import Block, Payloads, payloads_of
from fixdata.formats.tfrecord.frames import BAD_HEADER, HEADER, OVERHEAD, Frames

# The search for the next record checks at most this many times the file's size.
_SEARCH_EFFORT = 8
_ALL_RECORDS_UP_TO, _SAMPLED_RECORDS = 20_000, 1000


@dataclass(kw_only=True, repr=False, eq=False)
class Records(Runs):
    format: str = "tfrecord"
    has_checksums: bool = True
    is_record_stream: bool = True
    parts: Sequence[Records] = ()  # the files that were merged into this

    def blocks(self, most_records: int | None = None) -> Iterator[Block]:
        frames, left = Frames(self.source), most_records or self.count
        for run in self.runs:
            for data, spans in frames.blocks(run.start, run.end, CHUNK):
                yield data, spans[: 2 * left]
                left -= len(spans) // 2
                if left <= 0:
                    return

    def payloads(self) -> Iterator[bytes]:
        return chain.from_iterable(map(payloads_of, self.blocks()))

    @cached_property
    def inspected(self) -> Payloads:
        """What all the records hold."""
        parts = [part.inspected for part in self.parts]
        can_join = parts and all(part.message == features.EXAMPLE for part in parts)
        return features.joined(parts) if can_join else features.inspect(self.blocks())

    @cached_property
    def _sample(self) -> Payloads:
        if self.count <= _ALL_RECORDS_UP_TO:
            return self.inspected
        return features.inspect(self.blocks(_SAMPLED_RECORDS))

    def summary(self, is_fully_read: bool) -> str:
        return description.summary(self._sample, self.count if is_fully_read else None)

    def requirements(self) -> list[str]:
        return ["tensorflow"]

    def loader_snippet(self, file: FileToLoad) -> str | None:
        return description.lines_for(file, self._sample, self.count)

    def followed_by(self, others: Sequence[Layout]) -> Records | None:
        files = [self, *(other for other in others if isinstance(other, Records))]
        if len(files) <= len(others):
            return None
        joined = Records(source=Joined(file.source for file in files), parts=files)
        joined.add(0, joined.source.size, sum(file.count for file in files))
        return joined


def search(source: Source) -> Records | None:
    frames = Frames(source)
    start = frames.next_header(0, 4 * WINDOW)
    return survey(source) if start >= 0 and frames.run(start, start + 1)[1] > 0 else None


def survey(source: Source) -> Records:
    found, frames, size = Records(source=source), Frames(source), source.size
    searcher, position = _Search(frames, size), 0
    while position < size:
        end, count = frames.run(position, size)
        found.add(position, end, count)
        if end == size:
            break
        length = frames.declared_length(end)
        position = searcher.next_record(end, length)
        reason, is_cut = _cause(source, end, length, position)
        found.gaps.append(Gap(end, position, reason))
        found.cut = is_cut
        if is_cut and length != BAD_HEADER:
            found.expected_size = end + length + OVERHEAD
    found.search_abandoned = searcher.effort < 0
    found.confirmed_end = found.gaps[0].start + HEADER if found.gaps else size
    return found


def _cause(source: Source, start: int, length: int, resumed: int) -> tuple[str, bool]:
    """Why the record at `start` is lost, and whether the writing stopped there."""
    end = start + (HEADER if length == BAD_HEADER else length + OVERHEAD)
    if resumed == source.size:
        zeros = source.zeros_start()
        if end > source.size and source.size - zeros < OVERHEAD:
            return "the last record is unfinished", True
        if zeros < end:
            return f"the file ends in {ZEROS} from byte {max(zeros, start):,}", True
    if length == BAD_HEADER:
        is_zeros = not source.read(start, HEADER).strip(b"\0")
        return ZEROS if is_zeros else "the start of a record is damaged", False
    if resumed < min(end, source.size):
        return "one record is unfinished, and others were written after it", False
    return "a record does not match its checksum", False


class _Search:
    def __init__(self, frames: Frames, size: int) -> None:
        self._frames, self._size = frames, size
        self.effort = _SEARCH_EFFORT * size + WINDOW

    def next_record(self, bad: int, length: int) -> int:
        """Where the next sound record after a bad one starts; the file's size if none does."""
        position = bad + 1
        # While headers are sound, they say which bytes are payload, where records may be stored.
        payload_end = bad if length == BAD_HEADER else bad + length + OVERHEAD
        while self.effort >= 0 and (start := self._frames.next_header(position, self._size)) >= 0:
            end, count = self._frames.run(start, max(payload_end, start + 1))
            if count and (end >= payload_end or (end == self._size and start != bad + HEADER)):
                return start
            declared_end = start + self._frames.declared_length(start) + OVERHEAD
            if start >= payload_end:
                bad, payload_end = start, declared_end
            self.effort -= max(end, declared_end) - start
            position = max(end, start + 1)
        return self._size
