"""Parquet files, which begin and end with `PAR1`. parquet_batches.py reads them, with pyarrow."""

from dataclasses import dataclass

from fixdata.core.source import Source
from fixdata.formats.layout import HEAD, Unchecked
from fixdata.formats.snippet import FileToLoad
from fixdata.formats.text import as_plain_text

_MAGIC = b"PAR1"


@dataclass(kw_only=True)
class Table(Unchecked):
    format: str = "parquet"
    description: str = "a Parquet table"

    def requirements(self) -> list[str]:
        return ["pyarrow"]

    def loader_snippet(self, file: FileToLoad) -> str:
        return f"import pyarrow.parquet\ndata = pyarrow.parquet.read_table({file.path})"


def survey(source: Source) -> Table | None:
    head = source.read(0, HEAD)
    if head != _MAGIC and as_plain_text(head) is not None:
        return None
    # The footer's length lies before the closing magic.
    is_closed = source.size >= 12 and source.read(source.size - 4, 4) == _MAGIC
    return Table(source=source, cut=not is_closed)
