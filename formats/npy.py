"""npy files: a header and an array's bytes, once or several times in a row.

An array of Python objects has a pickle in place of those bytes.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from fixdata.core.commands import migrate_command
from fixdata.core.limits import NUMPY_MAX_HEADER
from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.core.words import counted
from fixdata.formats.dtypes import StoredArray
from fixdata.formats.layout import LARGE_FILE, Layout
from fixdata.formats.npy_header import MAGIC, Header, HeaderError, read_header
from fixdata.formats.runs import (
    LONG_ZERO_RUN,
    ZEROS,
    Runs,
    only_blanks_from,
    trailing_zeros_warning,
    written_end,
)
from fixdata.formats.snippet import FileToLoad

if TYPE_CHECKING:
    from fixdata.formats.pickles.stream import Pickles

_OTHER_DATA = re.compile(rb"\x80[\x02-\x05]|PK\x03\x04|[\t\r\n -~]*\Z")


class Flawed(NamedTuple):
    """An array of which something can be kept: `rows` rows, or what its pickle still holds."""

    header: Header
    rows: int
    objects: Pickles | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class ForNumpyLoad(Layout):
    """What npy and npz files have in common: the options that numpy.load needs for them."""

    has_objects: bool = False
    longest_header: int = 0

    def advice(self, path: str) -> Iterator[str]:
        if self.globals:
            command = migrate_command(path, ".npz", label="plain")
            yield (
                "It holds Python objects, so numpy.load needs allow_pickle=True, which can run "
                f"code. To convert it to plain arrays, run: {command}"
            )
        if self.longest_header > NUMPY_MAX_HEADER:
            yield "Its header is longer than numpy.load accepts without max_header_size."

    def requirements(self) -> list[str]:
        return ["numpy"]

    def lines_around(self, file: FileToLoad, template: str, must_open: bool = False) -> str | None:
        """`template` has `{}` where the call to numpy.load belongs."""
        if self.has_str2:
            return None
        options = ", allow_pickle=True" if self.has_objects else ""
        if self.longest_header > NUMPY_MAX_HEADER:
            options += f", max_header_size={self.longest_header}"
        if file.codec or must_open:
            return file.opened("numpy", template.format(f"numpy.load(file{options})"))
        return "import numpy\n" + template.format(f"numpy.load({file.path}{options})")


@dataclass(kw_only=True, repr=False, eq=False)
class Arrays(Runs, ForNumpyLoad):
    format: str = "npy"
    first: Header | None = None
    starts: array[int] = field(default_factory=lambda: array("q"))  # of the whole arrays
    flawed: list[Flawed] = field(default_factory=list)
    objects: Pickles | None = None  # the pickle of the first array of objects

    def summary(self, is_fully_read: bool) -> str:
        if self.first is None:
            return "no readable header"
        first = str(self.first.layout)
        walk = self.objects.first if self.objects else None
        if walk is not None and self.first.layout.shape == ():
            from fixdata.formats.pickles.summary import of_wrapped_object

            if held := of_wrapped_object(walk):
                first += f" that holds a {held}"
        return first if self.count < 2 else f"{self.count:,} arrays in a row; the first: {first}"

    def advice(self, path: str) -> Iterator[str]:
        if self.count > 1:
            yield f"The file holds {self.count:,} arrays in a row; numpy.load gives the first."
        yield from super().advice(path)

    def doubts(self, path: str) -> Iterator[str]:
        warning, header = trailing_zeros_warning(self.source), self.first
        if warning and (header is None or self.count > 1 or header.layout.outer_axis):
            yield warning
        elif warning and header:
            rows = header.layout.rows_in(self.source.zeros_start() - header.data_start)
            if rows:  # an array that is zero from its first row was most likely meant to be
                select = migrate_command(path, ".npy", "--select", f":{rows}", label="rows")
                yield f"{warning} To keep the rows before them, run: {select}"

    def loader_snippet(self, file: FileToLoad) -> str | None:
        if self.count > 1:
            return self.lines_around(file, f"data = [{{}} for _ in range({self.count})]", True)
        return self.lines_around(file, "data = {}")

    def stored_arrays(self) -> StoredArray | None:
        is_one = self.count == 1 and not self.has_objects
        return self.first.stored_in(self.source) if self.first and is_one else None

    def skim(self, whole: Source, is_compressed: bool) -> Arrays | None:
        first = self.first
        if not is_compressed or not first or self.has_objects or first.data_end <= LARGE_FILE:
            return None
        return Arrays(source=whole, first=first, count=1, longest_header=self.longest_header)


def survey(source: Source) -> Arrays:
    found, position = Arrays(source=source), 0
    while position < source.size:
        if found.count and only_blanks_from(source, position):
            found.add(position, source.size, 0)
            break
        try:
            header = read_header(source, position)
        except HeaderError as error:
            end = _next_array(source, position + 1)
            is_zeros = end == source.size and source.zeros_start() < position + LONG_ZERO_RUN
            reason = f"the file ends in {ZEROS}" if is_zeros and not error.cut else str(error)
            _lose(found, position, end, reason, error.cut or is_zeros)
            position = end
            continue
        found.first = found.first or header
        found.longest_header = max(found.longest_header, header.data_start - header.start)
        position = (_objects if header.layout.dtype.has_objects else _numbers)(found, header)
    return found


def _next_array(source: Source, start: int) -> int:
    at = source.find(MAGIC, start)
    return source.size if at < 0 else at


def _lose(found: Arrays, start: int, end: int, reason: str, cut: bool = False) -> None:
    found.gaps.append(Gap(start, end, reason))
    found.cut = cut and end == found.source.size


def _keep(found: Arrays, header: Header, end: int) -> int:
    found.add(header.start, end)
    found.starts.append(header.start)
    return end


def _objects(found: Arrays, header: Header) -> int:
    from fixdata.formats.pickles import stream

    source = found.source
    pickles = stream.one_pickle(source.slice(header.data_start, source.size))
    found.objects, found.has_objects = found.objects or pickles, True
    found.add_pickles(pickles)
    if pickles.first is not None:
        return _keep(found, header, header.data_start + pickles.first.position)
    found.flawed.append(Flawed(header, 0, pickles))
    reason = pickles.gaps[0].reason if pickles.gaps else "the array's data is missing"
    if not pickles.cut and pickles.gaps:  # its own reason counts from the pickle's start
        reason = "the array's objects are damaged"
    fault = header.data_start + pickles.fault_position
    _lose(found, fault, source.size, reason, pickles.cut or not pickles.gaps)
    found.expected_size = pickles.expected_size and header.data_start + pickles.expected_size
    return source.size


def _numbers(found: Arrays, header: Header) -> int:
    source, layout, end = found.source, header.layout, header.data_end
    following = source.read(end, len(MAGIC))
    found.expected_size = max(end, found.expected_size or 0)
    if end > source.size or not (MAGIC.startswith(following) or only_blanks_from(source, end)):
        return _wrong_size(found, header)
    if header.has_numpy_integers:
        found.flawed.append(Flawed(header, layout.rows))
        _lose(found, header.start, header.data_start, "the shape holds np.int64(...), not numbers")
        return end
    return _keep(found, header, end)


def _wrong_size(found: Arrays, header: Header) -> int:
    """The array does not end where the file does, or where the next array starts."""
    source, layout = found.source, header.layout
    end = _next_array(source, header.data_start)
    data_end = written_end(source.slice(0, end))
    rows = layout.rows_in(data_end - header.data_start)
    rows_end = header.data_start + layout.with_rows(rows).nbytes if layout.shape else header.start
    if data_end < header.data_end and end != header.data_end:
        of_all = f"only {rows:,} of an array's {counted(layout.rows, layout.row_noun)} are there"
        reason = of_all if layout.shape else "an array's data is missing"
        _lose(found, rows_end if rows else header.start, end, reason, cut=True)
    elif rows > layout.rows and _are_more_rows(source, header, data_end, rows_end):
        reason = (
            f"the header counts {counted(layout.rows, layout.row_noun)}, but {rows:,} are there"
        )
        _lose(found, header.start, header.data_start, reason)
        if rows_end < end:
            _lose(found, rows_end, end, f"the last {layout.row_noun} is cut short")
    else:
        return _keep(found, header, header.data_end)
    if rows:
        found.flawed.append(Flawed(header, rows))
    return end


def _are_more_rows(source: Source, header: Header, data_end: int, rows_end: int) -> bool:
    """Whether what follows the counted rows is more of them, and not text or another file."""
    extra = source.read(header.data_end, 4096)
    if header.layout.dtype.name != "bytes" and len(extra) > 8 and _OTHER_DATA.match(extra):
        return False
    return rows_end == data_end or header.layout.rows == 0 or len(extra) == 4096
