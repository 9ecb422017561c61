"""Guesses the dtype of numbers that were written without a header, as by `ndarray.tofile`.

Bytes of any other kind, read as numbers, give absurdly large and small ones.
"""

import struct
from itertools import islice

from fixdata.core.source import Source
from fixdata.formats.layout import HEAD

_FEWEST, _MOST = 12, 40  # how many values are judged, apart from zeros and NaN
# The first that fits is taken: its name, its code for `struct`, and the sizes that are believable.
_DTYPES = (
    ("int64", "q", 1, 1 << 31),
    ("int32", "i", 1, 1 << 20),
    ("float32", "f", 1e-12, 1e12),
    ("float64", "d", 1e-20, 1e20),
)


def likely_dtype(source: Source) -> str | None:
    middle = source.size // 16 * 8  # the start may be all zeros
    sample = source.read(0, min(HEAD, middle)) + source.read(middle, HEAD)
    for name, code, least, most in _DTYPES:
        if source.size % struct.calcsize(code):
            continue
        if name == "float32" and not any(any(sample[at::8]) for at in range(4)):
            continue  # these are the two halves of round float64 values
        values = (value for (value,) in struct.iter_unpack("<" + code, sample))
        sizes = [*islice((abs(value) for value in values if value and value == value), _MOST)]
        believable = sum(least <= size <= most for size in sizes)
        if believable >= max(_FEWEST, 0.95 * len(sizes)):
            return name
    return None
