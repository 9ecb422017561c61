"""npy files: a header and an array's bytes, once or several times in a row.

Reference: numpy's lib/_format_impl.py.
"""

from __future__ import annotations

import re
import warnings
from array import array
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from fixdata.core.limits import check_header
from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.core.words import counted
from fixdata.formats import signatures
from fixdata.formats.dtypes import ArrayLayout, Dtype, is_shape, plain_dtype
from fixdata.formats.runs import LONG_ZERO_RUN, ZEROS, Row

if TYPE_CHECKING:
    from fixdata.formats.pickles.stream import Pickles

MAGIC = signatures.NPY
_NUMPY_INTEGER = re.compile(r"\b(?:np|numpy)\.u?int\d*\((\d+)\)")
_SHAPE = re.compile(r"'shape': *\(.*\)", re.DOTALL)
_OTHER_DATA = re.compile(rb"\x80[\x02-\x05]|PK\x03\x04|[\t\r\n -~]*\Z")


class HeaderError(ValueError):
    def __init__(self, reason: str, cut: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.cut = reason, cut


class Header(NamedTuple):
    start: int
    data_start: int
    descr: Any
    layout: ArrayLayout
    has_numpy_integers: bool  # np.int64(3) in the shape, which np.load rejects

    @property
    def data_end(self) -> int:
        return self.data_start + self.layout.nbytes


def read_header(source: Source, start: int) -> Header:
    from ast import literal_eval

    head = source.read(start, 12)
    if not MAGIC.startswith(head[:6]):
        raise HeaderError("bytes that are not an array")
    width = 2 if head[6:7] == b"\x01" else 4
    if len(head) < 8 + width:
        raise HeaderError("an array's header is cut short", cut=True)
    if head[6] not in (1, 2, 3):
        raise HeaderError(f"there is no npy version {head[6]}")
    length = int.from_bytes(head[8 : 8 + width], "little")
    data_start = start + 8 + width + length
    if data_start > source.size:
        raise HeaderError("an array's header is cut short", cut=True)
    check_header(length)
    raw = source.read(data_start - length, length)
    if not raw.endswith(b"\n"):
        raise HeaderError("an array's header does not end where it says")
    try:
        text = raw.decode("utf-8" if head[6] == 3 else "latin1")
        plain = _SHAPE.sub(lambda shape: _plain_integers(shape[0]), text, count=1)
        with warnings.catch_warnings(action="ignore"):
            fields = literal_eval(plain)
        descr, fortran, shape = fields["descr"], fields["fortran_order"], fields["shape"]
        dtype = (isinstance(descr, str) and plain_dtype(descr)) or _structured(descr)
    except (ValueError, SyntaxError, TypeError, LookupError, RecursionError, MemoryError) as error:
        raise HeaderError("an array's header cannot be read") from error
    if not is_shape(shape) or type(fortran) is not bool or len(fields) != 3:
        raise HeaderError("an array's header cannot be read")
    has_numpy_integers = _NUMPY_INTEGER.search(text[text.rfind("'shape'") :]) is not None
    return Header(start, data_start, descr, ArrayLayout(dtype, shape, fortran), has_numpy_integers)


def _plain_integers(shape: str) -> str:
    return re.sub(r"(?<=\d)L", "", _NUMPY_INTEGER.sub(r"\1", shape))


def _structured(descr: Any) -> Dtype:
    from numpy.lib.format import descr_to_dtype

    dtype = descr_to_dtype(descr)
    return Dtype("structured" if dtype.names else dtype.name, dtype.itemsize, dtype.hasobject)


def header_bytes(descr: Any, layout: ArrayLayout) -> bytes:
    """In the oldest version that can hold it, as numpy chooses."""
    text = repr({"descr": descr, "fortran_order": layout.fortran, "shape": layout.shape})
    is_latin1 = all(ord(character) < 256 for character in text)
    body = text.encode("latin1" if is_latin1 else "utf-8")
    version = 3 if not is_latin1 else 1 if len(body) < 65_000 else 2
    width = 2 if version == 1 else 4
    body += b" " * (-(8 + width + len(body) + 1) % 64) + b"\n"
    return MAGIC + bytes([version, 0]) + len(body).to_bytes(width, "little") + body


class Flawed(NamedTuple):
    """An array of which something can be kept: `rows` rows, or what its pickle still holds."""

    header: Header
    rows: int
    objects: Pickles | None = None


@dataclass(kw_only=True)
class Arrays(Row):
    source: Source
    first: Header | None = None
    starts: array[int] = field(default_factory=lambda: array("q"))
    flawed: list[Flawed] = field(default_factory=list)
    objects: Pickles | None = None  # the pickle of the first array of objects
    globals: set[tuple[str, str]] = field(default_factory=set)
    longest_header: int = 0


def survey(source: Source) -> Arrays:
    found, position = Arrays(source=source), 0
    while position < source.size:
        try:
            header = read_header(source, position)
        except HeaderError as error:
            end = _next_array(source, position + 1)
            is_zeros = end == source.size and source.zeros_start() < position + LONG_ZERO_RUN
            reason = f"the file ends in {ZEROS}" if is_zeros and not error.cut else error.reason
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
    pickles = stream.survey(source.slice(header.data_start, source.size), most=1, resume=False)
    found.objects = found.objects or pickles
    found.globals.update(pickles.globals)
    if pickles.first is not None:
        return _keep(found, header, header.data_start + pickles.first.position)
    found.flawed.append(Flawed(header, 0, pickles))
    reason = pickles.gaps[0].reason if pickles.gaps else "the array's pickle is missing"
    _lose(found, header.start, source.size, reason, pickles.cut or not pickles.gaps)
    return source.size


def _numbers(found: Arrays, header: Header) -> int:
    source, layout, end = found.source, header.layout, header.data_end
    following = source.read(end, len(MAGIC))
    if end > source.size or not MAGIC.startswith(following):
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
    zeros = source.slice(0, end).zeros_start()
    data_end = zeros if end - zeros >= LONG_ZERO_RUN else end
    rows = layout.rows_in(data_end - header.data_start)
    rows_end = header.data_start + layout.with_rows(rows).nbytes if layout.shape else header.start
    if data_end < header.data_end and end != header.data_end:
        of_all = f"{rows:,} of its {counted(layout.rows, layout.row_noun)} are whole"
        reason = "an array is cut short" + (f": {of_all}" if layout.shape else "")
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
