"""The `.dat` file of a shelve, as dbm.dumb writes it: each value is a pickle that starts a block.

Zeros fill each value's last block. The keys and the values' places are in the `.dir` file beside
it, so values that were deleted or replaced still lie here, and no byte may move.

Reference: CPython's Lib/dbm/dumb.py.
"""

from dataclasses import dataclass

from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.formats.layout import Unchecked
from fixdata.formats.pickles.stream import SHELF_BLOCK, Pickles, one_pickle
from fixdata.formats.snippet import FileToLoad


@dataclass(kw_only=True)
class Shelf(Unchecked):
    format: str = "pickle"
    description: str = "the values of a shelve"
    explanation: str = (
        "This is the .dat file of a shelve. Keep it with its .dir file, which has the keys, and "
        "open it with shelve only if you trust both. If that file is lost, migrate can read the "
        "values, without their keys and with any that were deleted. Add --salvage to do so."
    )
    # The reader of pickles takes these two.
    outer: Pickles
    inner: None = None

    def loader_snippet(self, file: FileToLoad) -> str:
        return (
            "import os\nimport shelve\n"
            f"with shelve.open(os.path.splitext({file.path})[0], 'r') as shelf:\n"
            "    data = dict(shelf)"
        )


def survey(source: Source) -> Shelf | None:
    """None if a pickle starts in the middle of a block, so that this is a damaged stream."""
    values, position = Pickles(source=source), 0
    found = Shelf(source=source, outer=values)
    while position < source.size:
        value = one_pickle(source, position)
        found.add_pickles(value)
        if walk := value.first:
            if walk.position % SHELF_BLOCK and _starts_pickle(source, walk.position):
                return None
            values.add(position, walk.position)
            values.starts.append(position)
            values.last_reference = max(values.last_reference, walk.last_reference)
            values.has_wide_str2 |= walk.has_wide_str2
        elif value.cut and source.read(position, 1) == b"\x80":
            found.gaps = [Gap(position, source.size, "the last value is unfinished")]
            found.verdict = "truncated"
        end = walk.position if walk else position + 1
        position = end + -end % SHELF_BLOCK
    return found


def _starts_pickle(source: Source, position: int) -> bool:
    """The rest of a replaced value can pass for a bare pickle, so a protocol or memo must show."""
    walk = one_pickle(source, position).first
    return walk is not None and (walk.declares_protocol or walk.first_slot >= 0)
