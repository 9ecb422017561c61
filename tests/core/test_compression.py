"""Sound streams of unusual make are whole, and no reader gets the head of one in its place."""

import gzip
import json
import lzma
import pickle
import random
import zlib
from importlib import import_module

import lz4.frame
import numpy as np
import pytest
from helpers import dumped, run_lines, same, write

import fixdata
from fixdata.core.compression import CODECS, DEFLATE, unpack
from fixdata.core.source import WINDOW, Memory

zstd = import_module(CODECS["zstd"].module)
NOISE = random.Random(0).randbytes(WINDOW + 200_000)
ARRAY = np.frombuffer(NOISE[:100_000] + bytes(32), "u1")
PLAIN = dumped(np.save, ARRAY)
SKIPPABLE = b"\x5e\x2a\x4d\x18\4\0\0\0se\0\0"


def with_long_window(data):
    stream = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    return stream.compress(data) + stream.flush()


def in_halves(pack, between):
    return pack(PLAIN[:5000]) + between + pack(PLAIN[5000:]) + between


SOUND = {
    "lz4 that ends in zeros": lambda: lz4.frame.compress(PLAIN),
    "zstd that ends in zeros": lambda: zstd.compress(PLAIN),
    "zstd with skippable frames": lambda: SKIPPABLE + in_halves(zstd.compress, SKIPPABLE),
    "lz4 with skippable frames": lambda: SKIPPABLE + in_halves(lz4.frame.compress, SKIPPABLE),
    "zstd with a long window": lambda: with_long_window(PLAIN),
    "xz with padding": lambda: in_halves(lzma.compress, bytes(8)),
    **{
        f"zlib with a window of {bits} bits": lambda bits=bits: zlib.compress(PLAIN, wbits=bits)
        for bits in range(9, 15)
    },
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_streams(name, tmp_path):
    report = fixdata.identify(write(tmp_path / "a", SOUND[name]()))
    assert (report.format, report.compression, report.state) == ("npy", name.split()[0], "intact")
    assert same(run_lines(report.load_with), ARRAY)


@pytest.mark.parametrize("size", [5000, WINDOW - 10])
def test_a_stored_last_block_may_end_in_zeros(size):
    plain = NOISE[:size] + bytes(40)
    for codec, packed in [
        (DEFLATE, zlib.compress(plain, 0, -15)),
        (CODECS["lz4"], lz4.frame.compress(plain)),
    ]:
        assert unpack(Memory(packed), codec).source.contents() == plain
        assert unpack(Memory(packed), codec, most=WINDOW).source.read(0, WINDOW) == plain[:WINDOW]


@pytest.mark.parametrize("name", ["lz4", "zstd"])
def test_zeros_of_a_power_cut_are_not_data(name):
    packed = lz4.frame.compress(NOISE, store_size=False) if name == "lz4" else zstd.compress(NOISE)
    found = unpack(Memory(packed[:-150_000] + bytes(150_000)), CODECS[name])
    assert found.state == "truncated" and NOISE.startswith(found.source.contents())


def test_a_cut_skippable_frame():
    assert (
        unpack(Memory(zstd.compress(PLAIN) + SKIPPABLE[:-3]), CODECS["zstd"]).state == "truncated"
    )


@pytest.mark.parametrize("layers", [1, 2])
def test_long_compressed_text_is_read_to_its_end(layers, tmp_path):
    items = [NOISE[at : at + 500].hex() for at in range(0, len(NOISE), 500)]
    blob = "".join(json.dumps(item) + "\n" for item in items).encode()
    for _ in range(layers):
        blob = gzip.compress(blob, 1)
    assert fixdata.load(write(tmp_path / "a.jsonl.gz", blob)) == items
    with pytest.raises(fixdata.DamagedError, match="cut short"):
        fixdata.load(write(tmp_path / "cut.jsonl.gz", blob[:-9]))


def test_what_follows_a_hole_between_two_streams_comes_back(tmp_path):
    blob = gzip.compress(pickle.dumps(1)) + bytes(25) + gzip.compress(pickle.dumps(3))
    report = fixdata.salvage(write(tmp_path / "a.pkl.gz", blob))
    assert report.state == "corrupt" and fixdata.load(report.output) == [1, 3]


@pytest.mark.parametrize("compress", [lz4.frame.compress, zstd.compress])
@pytest.mark.parametrize("zeros", [0, 3000, 30_000])
def test_zeros_that_may_be_a_power_cuts_get_one_warning(compress, zeros, tmp_path):
    packed = compress(dumped(np.save, np.frombuffer(NOISE[:60_000], "u1")))
    path = write(tmp_path / "a", packed[: len(packed) - zeros] + bytes(zeros))
    report = fixdata.identify(path)
    assert report.state == "intact"
    assert sum("zeros" in warning for warning in report.warnings) == bool(zeros)
