"""Looks at as little of a large file as is needed to show how it begins."""

from dataclasses import replace

from fixdata.core.on_demand import UnpackedOnDemand
from fixdata.core.source import WINDOW, Source
from fixdata.sniff.examine import examine, glance
from fixdata.sniff.finding import Finding

_HEADS = (WINDOW, 8 * WINDOW, 64 * WINDOW)


def skim(source: Source, records: int | None, must_have_all: bool) -> Finding | None:
    """An unchecked Finding; None where the file's start is not enough, or is damaged.

    A stream of records is cut off behind the first `records`, if that is not None. Unless
    `must_have_all`, it may have fewer when they are very large.
    """
    first = glance(source)
    if len(first.codecs) > 1 or first.is_zf:
        return None
    whole = UnpackedOnDemand(source, first.codecs[0]) if first.codecs else source
    if skimmed := first.layout.skim(whole, bool(first.codecs)):
        return replace(first, layout=skimmed)
    if not first.layout.is_record_stream or records is None:
        return None
    for size in _HEADS:
        if not whole.read(size, 1):
            break
        head = examine(whole.slice(0, size))
        is_only_cut = head.state != "corrupt" and len(head.gaps) < 2
        if not is_only_cut or type(head.layout) is not type(first.layout):
            break
        # One record alone would be taken for the whole value.
        needed = 2 if size == _HEADS[-1] and not must_have_all else max(2, records)
        if (head.layout.count or 0) >= needed:
            return replace(first, layout=replace(head.layout, format=first.layout.format))
    return None
