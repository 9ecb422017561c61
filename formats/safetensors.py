"""safetensors files: a u64 length, that much JSON, and the tensors' bytes.

    <length> {"bias": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}} <data>

Reference: the format section of the safetensors project's README.
"""

import json
import re
from dataclasses import dataclass
from functools import cached_property

from fixdata.core.errors import DamagedError, InputError
from fixdata.core.source import Source
from fixdata.formats.dtypes import StoredArray, is_shape
from fixdata.formats.layout import Unchecked

METADATA = "__metadata__"
DTYPES = {
    "BOOL": "bool",
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "C64": "complex64",
}
CODES = {name: code for code, name in DTYPES.items()}
_LONGEST_HEADER = 100_000_000  # the format's own limit


@dataclass(kw_only=True)
class Tensors(Unchecked):
    """The header is parsed, and any damage but a cut shows, only when the tensors are asked for."""

    format: str = "safetensors"
    description: str = "safetensors weights"

    @cached_property
    def _contents(self) -> tuple[dict[str, StoredArray], dict[str, str]]:
        return _read(self.source)

    def stored_arrays(self) -> dict[str, StoredArray]:
        return self._contents[0]

    def requirements(self) -> list[str]:
        return ["safetensors"]

    def metadata(self) -> dict[str, str]:
        return self._contents[1]


def survey(source: Source) -> Tensors:
    start = 8 + int.from_bytes(source.read(0, 8), "little")
    header = source.read(8, min(start - 8, _LONGEST_HEADER))
    ends = re.findall(rb'"data_offsets"\s*:\s*\[\s*\d+\s*,\s*(\d{1,20})\s*\]', header)
    return Tensors(source=source, expected_size=start + max(map(int, ends), default=0))


def _read(source: Source) -> tuple[dict[str, StoredArray], dict[str, str]]:
    start = 8 + int.from_bytes(source.read(0, 8), "little")
    if start > min(source.size, _LONGEST_HEADER):
        raise DamagedError("The safetensors header is cut short.")
    try:
        header = json.loads(source.read(8, start - 8))
        metadata = dict(header.pop(METADATA, None) or {})
        tensors, position = {}, 0
        for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
            first, last = entry["data_offsets"]
            if first != position or last < first or not is_shape(tuple(entry["shape"])):
                raise ValueError(f"{name} has the wrong place or shape")
            if start + last > source.size:
                raise DamagedError(f"The safetensors file is cut short, in {name}.")
            if entry["dtype"] not in DTYPES:
                raise InputError(
                    f"{name} has the dtype {entry['dtype']}, which fixdata cannot read."
                )
            data, position = source.slice(start + first, start + last), last
            tensors[name] = StoredArray(DTYPES[entry["dtype"]], tuple(entry["shape"]), data)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise DamagedError(f"The safetensors header cannot be read: {error}.") from error
    return {name: tensors[name] for name in header}, metadata


def header(
    entries: list[tuple[str, str, tuple[int, ...], int]], metadata: dict[str, str], order: list[str]
) -> bytes:
    """For tensors given by name, dtype, shape and size, in the order of their bytes.

    `order` is that of the names in the header.
    """
    fields: dict[str, object] = {METADATA: metadata, **dict.fromkeys(order)}
    position = 0
    for name, dtype, shape, size in entries:
        offsets = [position, position := position + size]
        fields[name] = {"dtype": CODES[dtype], "shape": shape, "data_offsets": offsets}
    text = json.dumps(fields, separators=(",", ":"), ensure_ascii=False).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text
