"""The header of an array in an npy file: magic, version, a length, and that much Python text.

    \\x93NUMPY \\x01\\x00 v\\x00 {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }   \\n

Reference: numpy's lib/_format_impl.py.
"""

import re
import warnings
from typing import Any, NamedTuple

from fixdata.core.limits import check_header
from fixdata.core.source import Source
from fixdata.formats.dtypes import ArrayLayout, Dtype, StoredArray, is_shape, plain_dtype

MAGIC = b"\x93NUMPY"
_NUMPY_INTEGER = re.compile(r"\b(?:np|numpy)\.u?int\d*\((\d+)\)")
_SHAPE = re.compile(r"'shape': *\(.*\)", re.DOTALL)


class HeaderError(ValueError):
    def __init__(self, reason: str, cut: bool = False) -> None:
        super().__init__(reason)
        self.cut = cut


class Header(NamedTuple):
    start: int
    data_start: int
    descr: Any
    layout: ArrayLayout
    has_numpy_integers: bool  # np.int64(3) in the shape, which np.load rejects

    @property
    def data_end(self) -> int:
        return self.data_start + self.layout.nbytes

    def stored_in(self, source: Source) -> StoredArray:
        data = source.slice(self.data_start, self.data_end)
        return StoredArray(self.descr, self.layout.shape, data, self.layout.fortran)


def read_header(source: Source, start: int) -> Header:
    from ast import literal_eval

    head = source.read(start, 12)
    if not MAGIC.startswith(head[:6]):
        raise HeaderError("bytes that are not an array")
    width = 2 if head[6:7] == b"\x01" else 4
    if len(head) < 8 + width:
        raise HeaderError("it stops before an array's data begins", cut=True)
    if head[6] not in (1, 2, 3):
        raise HeaderError(f"there is no npy version {head[6]}")
    length = int.from_bytes(head[8 : 8 + width], "little")
    data_start = start + 8 + width + length
    if data_start > source.size:
        raise HeaderError("it stops before an array's data begins", cut=True)
    check_header(length)
    raw = source.read(data_start - length, length)
    if not raw.endswith(b"\n"):
        raise HeaderError("the text that describes an array has the wrong length")
    try:
        text = raw.decode("utf-8" if head[6] == 3 else "latin1")
        plain = _SHAPE.sub(lambda shape: _plain_integers(shape[0]), text, count=1)
        with warnings.catch_warnings(action="ignore"):
            fields = literal_eval(plain)
        descr, fortran, shape = fields["descr"], fields["fortran_order"], fields["shape"]
        dtype = (isinstance(descr, str) and plain_dtype(descr)) or _structured(descr)
    except (ValueError, SyntaxError, TypeError, LookupError, RecursionError, MemoryError) as error:
        raise HeaderError("the text that describes an array is damaged") from error
    if not is_shape(shape) or type(fortran) is not bool or len(fields) != 3:
        raise HeaderError("the text that describes an array is damaged")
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
