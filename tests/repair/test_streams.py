"""Streams of pickles and TFRecord files: reading resumes after the damage."""

import gzip
import io
import itertools
import pickle
import random
import zlib

import pytest
from cutting import counts_by_cut, repaired
from helpers import load_each, run_lines, said, same, steps, tf_read, tf_write, write

import fixdata

PAYLOADS = [bytes([index]) + random.Random(index).randbytes(index * 3 % 90) for index in range(60)]


def tfrecord_pieces(tmp_path, payloads):
    blob = tf_write(tmp_path / "pieces", payloads).read_bytes()
    ends = list(itertools.accumulate((len(payload) + 16 for payload in payloads), initial=0))
    return [blob[start:end] for start, end in itertools.pairwise(ends)]


def each_pickle(blob):
    file = io.BytesIO(blob)
    return [pickle.load(file) for _ in iter(lambda: file.tell() < len(blob), False)]


# Each damages the piece at `index`, and gives the indexes that are lost.
def zero_hole(pieces, index, rng):
    at, blob = len(b"".join(pieces[:index])) + 5, b"".join(pieces)
    end = at + len(pieces[index]) + len(pieces[index + 1])
    return blob[:at] + bytes(end - at) + blob[end:], {index, index + 1, index + 2}


def noise(pieces, index, rng):
    at = rng.randrange(1, len(pieces[index]) - 4)
    piece = pieces[index][:at] + rng.randbytes(len(pieces[index]) - at)
    return b"".join([*pieces[:index], piece, *pieces[index + 1 :]]), {index}


def inserted_text(pieces, index, rng):
    return b"".join([*pieces[:index], b"step 12: loss 0.31\n", *pieces[index:]]), set()


def torn_then_appended(pieces, index, rng):
    torn = pieces[index][: rng.randrange(1, len(pieces[index]) - 1)]
    return b"".join([*pieces[:index], torn, *pieces[index + 1 :]]), {index}


FAULTS = [zero_hole, noise, inserted_text, torn_then_appended]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("protocol", [0, 1, 2, 4, 5])
def test_pickles_around_damage(fault, protocol):
    items, rng = steps(12), random.Random(protocol)
    pieces = [pickle.dumps(item, protocol) for item in items]
    for index in list(range(protocol < 2, 9)) * 4:
        blob, lost = fault(pieces, index, rng)
        expected = [item for at, item in enumerate(items) if at not in lost]
        assert same(each_pickle(repaired(blob)), expected), index


@pytest.mark.parametrize("fault", FAULTS)
def test_records_around_damage(fault, tmp_path):
    pieces, rng = tfrecord_pieces(tmp_path, PAYLOADS), random.Random(0)
    for index in list(range(57)) * 3:
        blob, lost = fault(pieces, index, rng)
        assert repaired(blob) == b"".join(p for at, p in enumerate(pieces) if at not in lost), index


def test_any_flipped_bit_costs_one_record(tmp_path):
    pieces = tfrecord_pieces(tmp_path, PAYLOADS[:5])
    for index, piece in enumerate(pieces):
        for at in range(len(piece)):
            flipped = piece[:at] + bytes([piece[at] ^ 1 << at % 8]) + piece[at + 1 :]
            before, after = pieces[:index], pieces[index + 1 :]
            assert repaired(b"".join([*before, flipped, *after])) == b"".join(before + after)


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_records_cut_anywhere(compression, tmp_path):
    blob = tf_write(tmp_path / "whole", PAYLOADS[:6], compression).read_bytes()
    counts = counts_by_cut(
        blob, PAYLOADS, lambda result: tf_read(write(tmp_path / "out", result), compression)
    )
    assert set(counts) >= set(range(6))


def test_zero_tail_of_a_compressed_file_invents_nothing(tmp_path):
    items = steps(6)
    blob = gzip.compress(pickle.dumps(items))
    counts = counts_by_cut(
        blob,
        items,
        lambda result: pickle.loads(gzip.decompress(result)),
        range(len(blob) - 40),
        bytes,
    )
    assert counts[-1] >= 4


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_pickles_cut_at_every_byte(protocol):
    items = steps(3)
    pieces = [pickle.dumps(item, protocol) for item in items]
    blob = b"".join(pieces)
    counts = counts_by_cut(blob, items, each_pickle, range(len(pieces[0]), len(blob)))
    assert counts == [index for index in (1, 2) for _ in pieces[index]]


@pytest.mark.parametrize("protocol", [2, 4])
def test_stream_with_one_memo(protocol, tmp_path):
    items, file = steps(10), io.BytesIO()
    pickler = pickle.Pickler(file, protocol)
    for item in items:
        pickler.dump(item)
    whole = fixdata.identify(write(tmp_path / "whole.pkl", file.getvalue()))
    assert whole.records == 10 and same(run_lines(whole.load_with), items)
    report = fixdata.salvage(write(tmp_path / "cut.pkl", file.getvalue()[:-9]))
    assert same(run_lines(report.load_with), items[:9])
    assert same(fixdata.load(tmp_path / "whole.pkl"), items)


def test_pickles_stored_as_values_are_not_taken_for_the_streams_own():
    items = [
        {"index": index, "blob": pickle.dumps({"inner": index}), "x": 0.5} for index in range(5)
    ]
    pieces = [pickle.dumps(item) for item in items]
    blob = b"".join([*pieces[:2], pieces[2][:-4], *pieces[3:]])
    assert each_pickle(repaired(blob)) == items[:2] + items[3:]


@pytest.mark.parametrize("damage", ["flip", "cut"])
def test_records_stored_in_a_record_are_not_taken_for_the_files_own(damage, tmp_path):
    inner = b"".join(tfrecord_pieces(tmp_path, [b"inner 1", b"inner 2"]))
    first, outer, last = tfrecord_pieces(tmp_path, [b"a", inner, b"b"])
    if damage == "flip":
        assert repaired(first + outer[:-1] + b"?" + last) == first + last
    else:
        assert {repaired(first + outer[:cut]) for cut in range(len(outer))} == {first}


def test_stop_at_damage_and_the_lost_ranges(tmp_path):
    pieces = tfrecord_pieces(tmp_path, PAYLOADS[:9])
    start = len(b"".join(pieces[:4]))
    pieces[4] = pieces[4][:-1] + b"?"
    path = write(tmp_path / "tfrecord-1", b"".join(pieces))
    report = fixdata.salvage(path)
    assert [(gap.start, gap.end) for gap in report.damage] == [(start, start + len(pieces[4]))]
    assert (report.state, report.kept) == ("corrupt", 8)
    assert tf_read(report.output) == PAYLOADS[:4] + PAYLOADS[5:9]
    head = fixdata.salvage(path, "head", stop_at_damage=True)
    assert tf_read("head") == PAYLOADS[:4] and head.damage[-1].end == head.size


def test_last_of_several_dumps_with_keep_partial(tmp_path):
    blob = pickle.dumps("settings") + pickle.dumps([f"line {index}" for index in range(20_000)])
    path = write(tmp_path / "a.pkl", blob[: blob.index(b"line 15000")])
    assert "keep_partial=True" in said(fixdata.salvage(path))
    fixdata.salvage(path, "more.pkl", keep_partial=True)
    assert [len(value) for value in load_each("more.pkl")] == [8, 15_000]


def test_failed_checksum_is_not_passed_off_as_whole(tmp_path):
    blob = bytearray(zlib.compress(pickle.dumps([b"a" * 50, b"b" * 50]), 0))
    blob[blob.index(b"aaaa")] ^= 1
    path = write(tmp_path / "a.joblib", blob)
    assert fixdata.identify(path).state == "corrupt"
    with pytest.raises(fixdata.DamagedError, match="keep_partial=True"):
        fixdata.salvage(path)
    assert "Check the values" in said(fixdata.salvage(path, keep_partial=True))


@pytest.mark.parametrize("protocol", range(6))
def test_crlf_is_undone(protocol):
    blob = pickle.dumps([steps(12), "a\r\nb\n"], protocol)
    assert repaired(blob.replace(b"\n", b"\r\n")) == blob


def test_latin1_widening_is_undone():
    blob = pickle.dumps(steps(3), 4)
    assert repaired(blob.decode("latin1").encode()) == blob


@pytest.mark.parametrize("compression", ["GZIP", "ZLIB"])
def test_compressed_records_torn_and_written_again(compression, tmp_path):
    blob = tf_write(tmp_path / "whole", PAYLOADS, compression).read_bytes()
    found = tf_read(write(tmp_path / "out", repaired(blob[: len(blob) // 2] + blob)), compression)
    assert found[-60:] == PAYLOADS and found[:-60] == PAYLOADS[: len(found) - 60] != []


def test_hole_inside_a_line_of_protocol_0():
    items = [{"data": random.Random(index).randbytes(4000)} for index in range(4)]
    pieces = [pickle.dumps(item, 0) for item in items]
    pieces[1] = pieces[1][:1000] + bytes(1024) + pieces[1][2024:]
    assert each_pickle(repaired(b"".join(pieces))) == [items[0], *items[2:]]


def test_crlf_is_undone_in_a_tfrecord_that_is_also_cut(tmp_path):
    pieces = tfrecord_pieces(tmp_path, [b"line %d\n" % index for index in range(9)])
    assert repaired(b"".join(pieces).replace(b"\n", b"\r\n")[:-9]) == b"".join(pieces[:8])
