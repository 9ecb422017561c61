"""Decides a file's format from its content, and walks it.

A format is imported only once the file may have it: most of a small job's time is start-up.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from fixdata.core import compression, zf
from fixdata.core.compression import Codec
from fixdata.core.report import Gap
from fixdata.core.source import WINDOW, Source
from fixdata.formats import signatures
from fixdata.formats.tfrecord import stream as tfrecord
from fixdata.sniff import lookalikes
from fixdata.sniff.finding import DATA_FORMATS, Finding

if TYPE_CHECKING:
    from fixdata.formats.archives.zip_reader import Archive
    from fixdata.sniff.finding import Layout

_MOST_CODECS = 3
_CONVERSION_PROBE = 1 << 16


def examine(source: Source) -> Finding:
    found = _unpacked(source, _MOST_CODECS, quick=False)
    if found.is_damaged or found.format in ("text", "unknown"):
        return _with_conversion_undone(source, found) or found
    return found


def glance(source: Source) -> Finding:
    """From the head of the file alone."""
    found = _unpacked(source.slice(0, WINDOW), _MOST_CODECS, quick=True)
    if found.format == "zeros" and source.size > WINDOW:
        return lookalikes.unknown(source)
    if found.format in DATA_FORMATS or source.size > WINDOW:
        return found if found.state == "no-data" else replace(found, state="unchecked", gaps=[])
    return found


def _with_conversion_undone(source: Source, found: Finding) -> Finding | None:
    from fixdata.core.text_conversions import UNDOINGS

    for conversion, undo in UNDOINGS.items():
        if not found.is_damaged:  # spare large text files the work
            head = undo(source.slice(0, _CONVERSION_PROBE))
            if head is None or glance(head).format not in DATA_FORMATS:
                continue
        restored = undo(source)
        again = _unpacked(restored, _MOST_CODECS, quick=False) if restored else None
        if again and again.layout and _is_verified(again, found):
            gaps = [Gap(0, 0, conversion), *again.gaps]
            return replace(again, state="corrupt", gaps=gaps, conversion=conversion)
    return None


def _is_verified(again: Finding, found: Finding) -> bool:
    """A cut array has nothing to check an undoing against; opcodes and CRCs do."""
    if again.state != "truncated":
        return again.state == "intact"
    if again.stream and found.stream:
        return again.stream.fault_position > found.stream.fault_position
    return again.stream is not None or (again.format == "tfrecord" != found.format)


def _unpacked(source: Source, layers_left: int, quick: bool) -> Finding:
    # A TFRecord file starts with a length, which can look like any magic. Its CRC cannot.
    if tfrecord.starts_with_header(source):
        return _walked("tfrecord", source, tfrecord.survey(source))
    head = source.read(0, lookalikes.HEAD)
    if found := lookalikes.by_signature(source, head):
        return found
    zf_stream = zf.stream_of(source)
    codec = compression.CODECS["zlib"] if zf_stream else compression.detect(head)
    if codec and layers_left and (found := _inside(zf_stream or source, codec, layers_left, quick)):
        return replace(found, is_zf=found.is_zf or zf_stream is not None)
    found = _plain(source, head)
    if found.state != "intact" and not (found.format == "pickle" and found.state == "truncated"):
        return lookalikes.ruined_by_decoding(source, head) or found
    return found


def _inside(packed: Source, codec: Codec, layers_left: int, quick: bool) -> Finding | None:
    unpacked = compression.unpack(packed, codec, most=WINDOW)
    is_head_only = unpacked.source.size >= WINDOW
    found = _unpacked(unpacked.source, layers_left - 1, quick or is_head_only)
    is_data = found.format in (*DATA_FORMATS, "parquet", "safetensors", "json")
    if is_head_only and is_data and not quick:
        unpacked, is_head_only = compression.unpack(packed, codec), False
        found = _unpacked(unpacked.source, layers_left - 1, quick)
    if codec.weak_magic and not is_data and unpacked.state != "intact" and not is_head_only:
        return None
    is_joblib = found.format == "pickle" and codec.name == "zlib" and not found.codecs
    found = replace(
        found,
        format="joblib" if is_joblib else found.format,
        codecs=(codec, *found.codecs),
        extra_zlib_streams=codec.name == "zlib" and unpacked.streams > 1,
    )
    if is_head_only:
        return replace(found, state="unchecked", gaps=[]) if found.format == "zeros" else found
    return _with_stream_damage(found, unpacked, packed)


def _with_stream_damage(found: Finding, unpacked: compression.Unpacked, packed: Source) -> Finding:
    size, state, reason = unpacked.source.size, unpacked.state, unpacked.reason
    if state == "intact" and unpacked.packed_end < packed.zeros_start():
        state, reason = "corrupt", "other bytes follow the compressed stream"
    if state == "intact":
        return found
    gaps = list(found.gaps)
    if gaps and found.state == "truncated":
        gaps[-1] = replace(gaps[-1], reason=f"{gaps[-1].reason}, where {reason}")
    elif state != "restarted" or not gaps:
        gaps.append(Gap(size, size, reason))
    if found.layout is None and found.format != "json":
        summary = f"a {found.compression} stream" + (f" of {found.summary}" if size else "")
        advice = "Too little of the stream can be unpacked to tell what it held."
        found = replace(found, format="unknown", summary=summary, advice=advice)
    return replace(
        found,
        state="truncated" if state == "truncated" and found.state != "corrupt" else "corrupt",
        gaps=gaps,
        unverified=reason if unpacked.state == "corrupt" else found.unverified,
    )


def _walked(name: str, source: Source, layout: Layout) -> Finding:
    return Finding(name, layout.state, source, layout, list(layout.gaps))


def _plain(source: Source, head: bytes) -> Finding:
    if len(head) > 1 and signatures.NPY.startswith(head[: len(signatures.NPY)]):
        from fixdata.formats import npy

        return _walked("npy", source, npy.survey(source))
    if head.startswith((signatures.ZIP_MEMBER, signatures.ZIP_END)):
        from fixdata.formats.archives import zip_reader

        return _of_archive(zip_reader.survey(source), source)
    if signatures.LEGACY_TORCH.match(head):
        from fixdata.formats import torch

        return _walked("torch", source, torch.survey_legacy(source))
    import fixdata.sniff.pickle_signs as pickle_signs

    if pickles := pickle_signs.as_pickles(source, head):
        return pickle_signs.finding_of(source, pickles)
    return _without_a_sound_start(source, head)


def _without_a_sound_start(source: Source, head: bytes) -> Finding:
    from fixdata.formats.archives import zip_reader
    from fixdata.sniff import pickle_signs

    if found := lookalikes.as_text(source, head):
        return found
    if source.zeros_start() == 0:
        return lookalikes.all_zeros(source)
    if zip_reader.has_directory(source) and (archive := zip_reader.survey(source)).has_directory:
        return _of_archive(archive, source)
    if tfrecord.has_record_near_start(source):
        return _walked("tfrecord", source, tfrecord.survey(source))
    if pickles := pickle_signs.behind_damage(source):
        return pickle_signs.finding_of(source, pickles)
    return lookalikes.unknown(source)


def _of_archive(archive: Archive, source: Source) -> Finding:
    from fixdata.formats import npz, torch

    if folder := torch.folder_of(archive):
        return _walked("torch", source, torch.survey_zip(archive, folder))
    if npz.is_npz(archive):
        return _walked("npz", source, npz.survey(archive))
    return lookalikes.other_zip(archive)
