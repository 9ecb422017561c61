"""What a survey learnt about a file: its items, its damage, and what to tell its owner.

A file's state is `intact`, `truncated` (the writing stopped early), `corrupt` (any other damage),
`no-data` (such as an empty file) or `unchecked`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fixdata.core.compression import Codec
from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.core.words import counted
from fixdata.formats.dtypes import StoredArray
from fixdata.formats.snippet import FileToLoad

HEAD = 4096  # how many bytes a format is recognised by
LARGE_FILE = 8 << 20  # a smaller file is quick to check in full


@dataclass(kw_only=True, repr=False, eq=False)
class Layout:
    """A format's module fills in the fields, and overrides the methods, that apply to it.

    Layouts are never compared or printed, and making those methods would slow every start.
    """

    source: Source
    format: str  # a name in the registry, or that of a look-alike
    gaps: list[Gap] = field(default_factory=list)  # the damaged ranges of bytes
    cut: bool = False  # the damage comes from writing that stopped
    count: int | None = None  # of the whole items, where the format is a series of them
    lost: list[str] = field(default_factory=list)  # the names of items of which nothing is left
    expected_size: int | None = None  # the least size that its own headers and lengths promise
    has_checksums: bool = False
    # In a damaged file, how far valid opcodes or checksums show the bytes to be right. It stays 0
    # for a format such as npy, in whose data any bytes are valid.
    confirmed_end: int = 0
    search_abandoned: bool = False  # the search for items after the damage took too long
    is_loadable: bool = True  # advice can offer lines of Python that load it
    is_record_stream: bool = False  # its first records can be read from its first bytes alone
    explanation: str = ""  # all that there is to tell the owner of a file that fixdata cannot read
    # Of the pickles in it:
    globals: set[tuple[str, str]] = field(default_factory=set)  # what they import
    protocols: list[int] = field(default_factory=list)  # that of the outermost first
    has_str2: bool = False  # Python 2's str, which may be text or bytes
    has_buffers: bool = False  # data that protocol 5 left to be stored elsewhere
    has_persistent_ids: bool = False

    @property
    def state(self) -> str:
        return "intact" if not self.gaps else "truncated" if self.cut else "corrupt"

    def summary(self, is_fully_read: bool) -> str:
        """One line on what the file holds. Unless `is_fully_read`, only its head was surveyed."""
        return counted(self.count or 0, "whole item")

    def advice(self, path: str) -> Iterable[str]:
        """Why the format's own loader may fail on this file, though it is intact."""
        return ()

    def requirements(self) -> list[str]:
        """What the format's own loader needs for this file, as pip writes it, pickles aside."""
        return []

    def doubts(self, path: str) -> Iterable[str]:
        """Warnings about a file that seems intact, but may have damage that no check can prove."""
        return ()

    def loader_snippet(self, file: FileToLoad) -> str | None:
        """Python that loads the file with the format's own loader, if that can."""
        return None

    def stored_arrays(self) -> StoredArray | dict[str, StoredArray] | None:
        """The file's one array, or its named arrays, if it holds nothing but plain numbers."""
        return None

    def metadata(self) -> dict[str, str]:
        """The text that is stored with those arrays."""
        return {}

    def is_one_array(self) -> bool:
        """Whether its value would fit a format that holds one array."""
        return False

    def skim(self, whole: Source, is_compressed: bool) -> Layout | None:
        """A layout of a large file, for which only its headers are read.

        This layout is of the file's first megabyte, and `whole` is all of it, unpacked on demand if
        `is_compressed`. None where headers are not enough, or a survey would be as quick.
        """
        return None

    def followed_by(self, others: Sequence[Layout]) -> Layout | None:
        """The layout of several sound files end to end, where that is how the format merges."""
        return None

    def note_codec(self, codec: Codec) -> None:
        """Is told the codec that the source was unpacked from, which can decide the format."""

    def add_pickles(self, inner: Layout) -> None:
        """Takes over what is known of pickles that lie inside this file."""
        self.globals |= inner.globals
        self.protocols += [number for number in inner.protocols if number not in self.protocols]
        self.has_str2 |= inner.has_str2
        self.has_buffers |= inner.has_buffers
        self.has_persistent_ids |= inner.has_persistent_ids


@dataclass(kw_only=True, repr=False, eq=False)
class Unchecked(Layout):
    """A file that is only recognised, so what is said of it is fixed by its first bytes.

    Its survey sets `expected_size`, or `cut` if the end is missing. The source may be only the head
    of a file, so it is for `sniff/lookalikes.py` to draw a verdict from those.
    """

    description: str
    verdict: str = "unchecked"  # its state

    @property
    def state(self) -> str:
        return self.verdict

    def summary(self, is_fully_read: bool) -> str:
        return self.description
