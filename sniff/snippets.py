"""Python lines that load a file and leave its contents in `data`."""

import re

from fixdata.core.paths import is_remote, local_path
from fixdata.formats.snippet import FileToLoad
from fixdata.sniff.finding import Finding
from fixdata.sniff.needs import needs_of


def lines_with_fixdata(path: str, salvage: bool = False) -> str:
    return f"import fixdata\ndata = fixdata.load({local_path(path)!r}{', salvage=True' * salvage})"


def lines_that_load(found: Finding, path: str) -> str | None:
    """With the format's own loader where that is safe and sure to work, or else with fixdata."""
    layout, row, path = found.layout, found.format, local_path(path)
    if not layout.is_loadable or layout.has_buffers or (found.codecs and not row.finds_damage):
        return None
    if not is_remote(path):
        stock = _loader_snippet(found, repr(path))
    elif re.search(r"[*?[]|::", path):  # fsspec would take it for a glob or a chain
        stock = None
    elif stock := _loader_snippet(found, "path"):
        stock = f"import fsspec\npath = fsspec.open_local({'simplecache::' + path!r})\n{stock}"
    can_read = row.is_readable and not layout.explanation
    return stock or (lines_with_fixdata(path, found.is_damaged) if can_read else None)


def _loader_snippet(found: Finding, path_source: str) -> str | None:
    is_safe = needs_of(found.layout.globals).suit_a_stock_loader
    if not is_safe or found.is_damaged or len(found.codecs) > 1 or found.has_unusual_compression:
        return None
    codec = found.codecs[0] if found.codecs else None
    file = FileToLoad(
        path_source, codec, found.is_zf, found.has_extra_zlib_streams, found.is_fully_read
    )
    return found.layout.loader_snippet(file)
