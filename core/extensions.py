"""The parts of a file's name."""

import os

from fixdata.core.compression import CODECS

SCHEMA_SUFFIX = ".schema.json"
_CODECS = {codec.extension: codec.name for codec in CODECS.values()} | {".gzip": "gzip"}


def split_name(name: str) -> tuple[str, str, str]:
    """`a.b.pkl.gz` as `a.b`, `.pkl` and `.gz`."""
    rest, packing = os.path.splitext(name)
    if packing.lower() not in _CODECS:
        rest, packing = name, ""
    stem, extension = os.path.splitext(rest)
    return stem, extension, packing


def suggested_codec(path: str) -> str | None:
    return _CODECS.get(split_name(os.path.basename(path))[2].lower())
