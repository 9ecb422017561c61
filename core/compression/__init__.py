"""Compression of whole files and of zip members."""

from fixdata.core.compression.codecs import CODECS, DEFLATE, Codec, detect, pack, packing
from fixdata.core.compression.unpacking import Unpacked, unpack, verify

__all__ = [
    "CODECS",
    "DEFLATE",
    "Codec",
    "Unpacked",
    "detect",
    "pack",
    "packing",
    "unpack",
    "verify",
]
