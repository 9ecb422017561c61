"""Parquet files, which begin and end with `PAR1`. parquet_batches.py reads them, with pyarrow."""

from dataclasses import dataclass

from fixdata.core.source import Source
from fixdata.formats.layout import Unchecked
from fixdata.formats.snippet import FileToLoad


@dataclass(kw_only=True)
class Table(Unchecked):
    format: str = "parquet"
    description: str = "a Parquet table"

    def requirements(self) -> list[str]:
        return ["pyarrow"]

    def loader_snippet(self, file: FileToLoad) -> str:
        return f"import pyarrow.parquet\ndata = pyarrow.parquet.read_table({file.path})"


def survey(source: Source) -> Table:
    return Table(source=source)
