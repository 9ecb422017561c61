# cython: boundscheck=False, wraparound=False
"""Writes a tf.train.Example, whose bytes example.py describes.

This file is compiled by Cython, and also runs as it is.
"""

import cython

from fixdata.formats.tfrecord.example import BYTES, FLOAT, Feature


@cython.cfunc
def _append_varint(out: bytearray, number: cython.ulonglong) -> None:
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    out.append(number)


@cython.cfunc
def _field(number: cython.int, body: bytes | bytearray) -> bytearray:
    """A protobuf field that has a length: its tag, the length and the body."""
    out: bytearray = bytearray()
    out.append(number << 3 | 2)
    _append_varint(out, len(body))
    out += body
    return out


def serialize(features: dict[str, Feature]) -> bytes:
    entries = bytearray()
    for key, (kind, values) in features.items():
        body = bytearray()
        if kind == BYTES:
            for value in values:
                body += _field(1, value)
        elif kind == FLOAT and values:
            body = _field(1, values)
        elif values:
            for value in values:
                _append_varint(body, value & 0xFFFFFFFFFFFFFFFF)
            body = _field(1, body)
        feature = _field(kind, body) if kind else b""
        entries += _field(1, _field(1, key.encode()) + _field(2, feature))
    return bytes(_field(1, entries))
