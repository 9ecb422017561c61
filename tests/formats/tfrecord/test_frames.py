"""The length and checksums around each record of a TFRecord file."""

import random

from helpers import tf_read, tf_write, write

import fixdata
from fixdata.formats.tfrecord.frames import frame


def test_checksums_of_every_short_length_are_tensorflows(tmp_path):
    rng = random.Random(0)
    payloads = [rng.randbytes(size) for size in (*range(40), 4095, 4096, 4097, 2**20 + 1)]
    ours = write(tmp_path / "a.tfrecord", b"".join(map(frame, payloads)))
    assert ours.read_bytes() == tf_write(tmp_path / "b.tfrecord", payloads).read_bytes()
    assert fixdata.load(ours) == tf_read(ours) == payloads
