"""Compression of whole files and of zip members."""

from fixdata.core.compression.codecs import CODECS, DEFLATE, Codec, Packer, detect, pack
from fixdata.core.compression.unpacking import Unpacked, unpack

__all__ = ["CODECS", "DEFLATE", "Codec", "Packer", "Unpacked", "detect", "pack", "unpack"]
