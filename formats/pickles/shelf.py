"""The `.dat` file of a shelve, as dbm.dumb writes it: each value is a pickle that starts a block.

Zeros fill each value's last block. The keys and the values' places are in the `.dir` file beside
it, so values that were deleted or replaced still lie here, and no byte may move.

Reference: CPython's Lib/dbm/dumb.py.
"""

from dataclasses import dataclass

from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.formats.layout import Unchecked
from fixdata.formats.pickles.stream import SHELF_BLOCK, one_pickle
from fixdata.formats.snippet import FileToLoad


@dataclass(kw_only=True)
class Shelf(Unchecked):
    format: str = "pickle"
    description: str = "the values of a shelve"
    explanation: str = (
        "This is the .dat file of a shelve, which fixdata does not repair or convert. Keep it with "
        "its .dir file, which has the keys, and give shelve.open their name without the extension."
    )

    def loader_snippet(self, file: FileToLoad) -> str:
        return (
            "import os\nimport shelve\n"
            f"with shelve.open(os.path.splitext({file.path})[0], 'r') as shelf:\n"
            "    data = dict(shelf)"
        )


def survey(source: Source) -> Shelf:
    found, position = Shelf(source=source), 0
    while position < source.size:
        value = one_pickle(source, position)
        if value.first is None and value.cut and source.read(position, 1) == b"\x80":
            found.gaps = [Gap(position, source.size, "the last value is unfinished")]
            found.verdict = "truncated"
        found.add_pickles(value)
        end = value.first.position if value.first else position + 1
        position = end + -end % SHELF_BLOCK
    return found
