"""Reads what `show` will show. Of a large file, that is as little as its format allows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from fixdata.core import compression, filesystem
from fixdata.core.errors import DamagedError
from fixdata.core.paths import local_path
from fixdata.core.source import WINDOW, Source
from fixdata.core.words import listed
from fixdata.formats import npy, npz, safetensors
from fixdata.formats.archives import zip_reader
from fixdata.formats.pickles.stream import Pickles
from fixdata.formats.tfrecord.stream import Records
from fixdata.jobs import job
from fixdata.migrate.columns.grouping import STREAM
from fixdata.migrate.columns.parts import LIST
from fixdata.migrate.contents import Contents, of_value, selected
from fixdata.migrate.options import Reading
from fixdata.migrate.readers.opening import open_contents
from fixdata.repair.result import RepairOptions
from fixdata.repair.run import repair_file
from fixdata.show.stored import FirstRecords, Reach, StoredArray, reach_into
from fixdata.sniff import advice
from fixdata.sniff.describe import describe
from fixdata.sniff.examine import examine, glance
from fixdata.sniff.finding import Finding

_SMALL = 8 * WINDOW  # up to this, checking all of a file takes a moment
_HEADS = (WINDOW, 8 * WINDOW, 64 * WINDOW)


@dataclass(frozen=True)
class Seen:
    value: Any
    side_files: list[str] = field(default_factory=list)


def look(stack: ExitStack, known: job.ReportDraft, select: str | None, records: int) -> Seen:
    """The selected value, with up to `records` of its records. Fills in the report."""
    steps = [step for step in (select or "").split("/") if step]
    path = known.report.path
    source = stack.enter_context(filesystem.open_source(path))
    known.update(size=source.size)
    if source.size > _SMALL:
        try:
            if seen := _from_the_start(source, known, steps, records):
                return seen
        except DamagedError:
            pass  # the whole walk says where, and keeps what is complete
    found = examine(source)
    known.report = describe(found, path, source.size)
    if found.source.size > _SMALL and (stored := _stored_arrays(found, known)) is not None:
        return Seen(_part_of_stored(stored, steps))
    return _from_contents(found, known, steps, records)


def _from_the_start(
    source: Source, known: job.ReportDraft, steps: list[str], records: int
) -> Seen | None:
    """None where the start is not enough, or is damaged."""
    first = glance(source)
    if len(first.codecs) > 1 or first.is_zf:
        return None
    reach = reach_into(source, first.codecs[0] if first.codecs else None)
    if first.format == "npz" and not first.codecs and (members := _members(source)):
        _note_unchecked(known, first)
        shapes = [f"{key}: {one.dtype.name} array {one.shape}" for key, one in members.items()]
        known.update(summary=listed(shapes, 8))
        return Seen(_part_of_stored(members, steps))
    if isinstance(first.layout, npy.Arrays) and first.codecs:
        header = first.layout.first
        if header is None or header.layout.dtype.has_objects or header.data_end <= _SMALL:
            return None
        _note_unchecked(known, first)
        return Seen(_part_of_stored(StoredArray.of_npy(reach, header), steps))
    if not isinstance(first.layout, Pickles | Records) or (steps and _index(steps[0]) is None):
        return None
    needed = max(2, int(steps[0]) + 1 if steps else records)
    for head in _sound_heads(reach, first):
        assert isinstance(head.layout, Pickles | Records)
        is_last = head.source.size == _HEADS[-1] and not steps
        if head.layout.count >= (2 if is_last else needed):
            _note_unchecked(known, head)
            return _from_contents(head, known, steps, records)
    return None


def _sound_heads(reach: Reach, first: Finding) -> Iterator[Finding]:
    """Ever longer starts of a file of records, for as long as only their own end is torn."""
    for size in _HEADS:
        source = reach(size + 1)
        if source.size <= size:
            return
        head = examine(source.slice(0, size))
        is_sound = head.state != "corrupt" and len(head.gaps) < 2
        if not is_sound or type(head.layout) is not type(first.layout):
            return
        yield replace(head, state="unchecked", gaps=[], format=first.format, codecs=first.codecs)


def _note_unchecked(known: job.ReportDraft, found: Finding) -> None:
    path = known.report.path
    known.report = describe(found, path, known.report.size or 0)
    check = f"Only part of the file was read. To check it all, run: {advice.command('sniff', path)}"
    known.update(advice=[check])


def _members(source: Source) -> dict[str, StoredArray] | None:
    """Of an npz file that holds only arrays of numbers, each as long as its header says."""
    archive, members = zip_reader.survey(source), {}
    if archive.gaps:
        return None
    for member in archive.members:
        if member.flags & zip_reader.ENCRYPTED or member.method not in (
            zip_reader.STORED,
            zip_reader.DEFLATED,
        ):
            return None
        codec = compression.DEFLATE if member.method == zip_reader.DEFLATED else None
        head = member.packed.slice(0, 1 << 14)
        try:
            header = npy.read_header(
                compression.unpack(head, codec, 1).source if codec else head, 0
            )
        except npy.HeaderError:
            return None
        is_sound = header.data_end == member.size and not header.has_numpy_integers
        if header.layout.dtype.has_objects or not is_sound:
            return None
        members[npz.key_of(member)] = StoredArray.of_npy(reach_into(member.packed, codec), header)
    return members


def _stored_arrays(found: Finding, known: job.ReportDraft) -> Any:
    """For the formats that were examined without reading their data; else None."""
    if found.format == "safetensors" and not found.is_damaged:
        tensors = safetensors.read(found.source)[0]
        return {name: StoredArray.of_safetensors(name, one) for name, one in tensors.items()}
    arrays = found.layout
    if not isinstance(arrays, npy.Arrays) or arrays.objects:
        return None
    if found.is_damaged:
        repaired = repair_file(found, RepairOptions())
        known.update(kept=repaired.kept, partial=repaired.partial, damage=repaired.damage)
        arrays = npy.survey(repaired.source)
    if arrays.count != 1 or arrays.first is None:
        return None
    return StoredArray.of_npy(reach_into(arrays.source, None), arrays.first)


def _index(step: str) -> int | None:
    return int(step) if step.isdecimal() and len(step) < 20 else None


def _part_of_stored(value: Any, steps: list[str]) -> Any:
    """Names and row numbers select without reading; anything else needs the array."""
    names = 0
    if isinstance(value, dict):
        names = next((n for n in range(len(steps), 0, -1) if "/".join(steps[:n]) in value), 0)
        if not names:
            return _part(value, steps)
        value = value["/".join(steps[:names])]
    for at, step in enumerate(steps[names:], names):
        row = _index(step)
        if row is None or not value.shape or row >= value.shape[0]:
            # Under the path so far, so that an error names the place.
            return _part({"/".join(steps[:at]): value.loaded()} if at else value.loaded(), steps)
        value = value[row]
    return value if value.shape else value.loaded()[()]


def _part(value: Any, steps: list[str]) -> Any:
    return selected(of_value(lambda: value), "/".join(steps)).value()


def _from_contents(found: Finding, known: job.ReportDraft, steps: list[str], records: int) -> Seen:
    reading = Reading(salvage=True, select="/".join(steps) or None)
    opened = open_contents(found, local_path(known.report.path), reading)
    contents, total = opened.contents, known.report.records
    if repaired := opened.repaired:
        known.update(kept=repaired.kept, partial=repaired.partial, damage=repaired.damage)
        known.warn(*repaired.warnings)
        total = repaired.kept
    if _is_a_list_of_records(contents, found):
        first = list(islice(contents.records(), records + 1))
        if found.format == "parquet":
            total = _parquet_rows(found.source)
        elif len(first) <= records and not isinstance(found.layout, Pickles | Records):
            total = len(first)
        value: Any = FirstRecords(first[:records], total)
    else:
        value = contents.value()
    known.warn(*contents.warnings())
    return Seen(value, opened.side_files)


def _is_a_list_of_records(contents: Contents, found: Finding) -> bool:
    """Records that gather into an array or a table are shown as that, if they are few."""
    is_partial = found.state == "unchecked" and found.layout is not None
    is_large = is_partial or found.source.size > _SMALL
    return contents.is_lazy and (is_large or contents.grouping() in (LIST, STREAM))


def _parquet_rows(source: Source) -> int:
    import pyarrow.parquet

    return int(pyarrow.parquet.read_metadata(source.as_file()).num_rows)
