"""Writes Contents to a target, reads the result back, and only then gives it its name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from itertools import groupby, zip_longest
from typing import IO, Any, cast

from fixdata.core import progress
from fixdata.core.compression import CODECS, Packer
from fixdata.core.errors import InputError, OutputError
from fixdata.core.limits import FREE_GROWTH
from fixdata.core.output import Draft, Outputs
from fixdata.core.paths import split_path
from fixdata.core.source import Joined
from fixdata.core.words import child_path
from fixdata.formats import extensions
from fixdata.formats.tfrecord.stream import Records
from fixdata.migrate import schema
from fixdata.migrate.columns import grouping, tables
from fixdata.migrate.columns.batches import in_step, unpacked
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.columns.loss import Losses
from fixdata.migrate.columns.tree_size import check_is_tree
from fixdata.migrate.contents import Contents
from fixdata.migrate.options import COMPRESSED_INSIDE, PICKLE_TARGETS, Reading, Writing
from fixdata.migrate.readers.opening import contents_of
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.migrate.verify.compare import are_same_batches, first_difference
from fixdata.migrate.verify.fingerprint import fingerprint
from fixdata.migrate.writers.base import BatchTarget, RecordTarget, ValueTarget, no_records
from fixdata.sniff.examine import examine
from fixdata.sniff.finding import Finding

# The module in `targets`, which is imported only when it is used, and the class.
_TARGETS = {
    "pickle": ("pickles", "Pickle"),
    "joblib": ("pickles", "Pickle"),
    "pickle-stream": ("pickles", "PickleStream"),
    "npy": ("arrays", "Npy"),
    "npz": ("arrays", "Npz"),
    "safetensors": ("arrays", "Safetensors"),
    "tfrecord": ("examples", "Examples"),
    "parquet": ("parquet", "Parquet"),
    "jsonl": ("jsonl", "JsonLines"),
}
_END = object()
_MOST_SHARING = 8
_OTHER_COUNT = "The output read back with another number of records."


@dataclass
class Written:
    paths: list[str] = field(default_factory=list)
    first: Finding | None = None  # the first file, as it was read back
    has_schema: bool = False
    count: int = 0
    warnings: list[str] = field(default_factory=list)


def _target(contents: Contents, writing: Writing, losses: Losses) -> ValueTarget | RecordTarget:
    module, name = _TARGETS[writing.to]
    if name == "Pickle" and contents.is_stream:
        name = "PickleStream"
    elif name == "Examples" and contents.payloads:
        name = "Payloads"
    elif name == "Parquet" and not (contents.is_lazy or writing.shard_size):
        name = "Frame" if tables.is_frame(contents.value()) else name
    kind = getattr(import_module(f"fixdata.migrate.writers.{module}"), name)
    return cast("ValueTarget | RecordTarget", kind(contents, writing, losses))


def shard_path(path: str, index: int, total: int | str) -> str:
    folder, name = split_path(path)
    stem, extension, packing = extensions.split_name(name)
    return os.path.join(folder, f"{stem}-{index:05d}-of-{total:0>5}{extension}{packing}")


def write(contents: Contents, path: str, writing: Writing, outputs: Outputs) -> Written:
    """Leaves verified drafts in `outputs`, for the caller to publish."""
    job = _Job(contents, path, writing, outputs)
    with progress.stage("converting"):
        target = _target(contents, writing, job.losses)
        if isinstance(target, RecordTarget):
            job.write_records(target)
        else:
            job.write_values(target)
    job.name_files()
    return job.written


class _Job:
    def __init__(self, contents: Contents, path: str, writing: Writing, outputs: Outputs) -> None:
        self._contents, self._path, self._writing, self._outputs = contents, path, writing, outputs
        self._files: list[tuple[Draft, Header | None]] = []
        self._is_copy = writing.to == "tfrecord" and contents.payloads is not None
        self.losses = Losses(writing.to, writing.allow_lossy)
        self.written = Written(warnings=self.losses.warnings)

    @contextmanager
    def _next_file(self) -> Iterator[tuple[Draft, IO[bytes]]]:
        is_shard = self._writing.shard_size is not None
        draft = self._outputs.draft(
            shard_path(self._path, len(self._files), "n") if is_shard else self._path
        )
        if self._writing.compress is None or self._writing.to in COMPRESSED_INSIDE:
            yield draft, draft.file
        else:
            packer = Packer(draft.file, CODECS[self._writing.compress])
            yield draft, cast("IO[bytes]", packer)
            packer.finish()

    def _read_back(
        self, draft: Draft, sidecar: Header | None, as_stream: bool
    ) -> tuple[Finding, Contents]:
        self._files.append((draft, sidecar))
        found = examine(draft.finish())
        if found.is_damaged:
            raise OutputError(f"The output did not read back whole: {found.gaps[0].reason}.")
        if as_stream and found.stream:
            found = Finding(
                found.format, found.state, found.source, found.layout, codecs=found.codecs
            )
        self.written.first = self.written.first or found
        context = RebuildContext(Reading(as_stream=as_stream), found.source.size, None)
        name = "jsonl" if self._writing.to == "jsonl" else found.format
        try:
            return found, contents_of(
                found, name, schema.loads(schema.dumps(sidecar)) if sidecar else None, context
            )
        except InputError as error:
            raise OutputError(f"The output did not read back: {error}") from error

    def _shards(
        self, items: Iterable[Any], size_of: Callable[[Any], int]
    ) -> Iterator[Iterable[Any]]:
        most = self._writing.shard_size
        shard = size = 0

        def shard_of(item: Any) -> int:
            nonlocal shard, size
            own = size_of(item)
            if most and size and size + own > most:
                shard, size = shard + 1, 0
            size += own
            return shard

        return (group for _, group in groupby(items, shard_of)) if most else iter([items])

    def write_values(self, target: ValueTarget) -> None:
        if not self._writing.shard_size:
            self._write_value(target, self._contents.value, self._contents.forget)
            return
        for shard in self._value_shards():
            self._write_value(target, lambda: shard, None)  # noqa: B023 - called at once

    def _write_value(
        self, target: ValueTarget, value: Callable[[], Any], forget: Callable[[], None] | None
    ) -> None:
        with self._next_file() as (draft, file):
            sidecar = target.write(file, value())
        self.written.count += _length(value())
        with progress.stage("verifying"):
            found, back = self._read_back(draft, sidecar, as_stream=False)
            most_bytes = _MOST_SHARING * found.source.size + FREE_GROWTH
            if forget and self.losses.has_changes:  # it is only read back
                forget()
                back.value()
                return
            if forget and (expected := fingerprint(value(), most_bytes)):
                forget()
                if fingerprint(back.value(), most_bytes) == expected:
                    return
            self._compare(value(), back.value(), "")

    def _value_shards(self) -> Iterator[Any]:
        contents = self._contents
        value = None if contents.is_lazy else contents.value()
        group = contents.grouping()
        by_key = (
            isinstance(value, dict)
            and not tables.is_sparse(value)
            and (group == grouping.SINGLE or self._writing.to == "safetensors")
        )
        items = value.items() if isinstance(value, dict) and by_key else contents.records()
        for shard in self._shards(items, lambda item: check_is_tree(item, self.losses, overhead=8)):
            yield dict(shard) if by_key else grouping.gathered(group, shard, False)
        if not self._files:
            raise no_records(self._writing)

    def write_records(self, target: RecordTarget) -> None:
        payloads = self._contents.payloads
        if self._is_copy and payloads and not self._writing.shard_size:
            self._copy_records(payloads, target.sidecar)
            return
        if not self._contents.is_lazy and self._contents.grouping() == grouping.SINGLE:
            self.losses.warnings.append(
                "The value is no list or table, so it became one record. --select takes a part."
            )
        if isinstance(target, BatchTarget) and not self._writing.shard_size:
            self._write_batches(target)
            return
        expected = target.records()
        for shard in self._shards(target.records(), target.size_of):
            counted = _Counted(shard)
            with self._next_file() as (draft, file):
                target.write(file, counted)
            if counted.count:
                with progress.stage("verifying"):
                    self._verify_records(target, draft, expected, counted.count)
        if not self.written.count:
            raise no_records(self._writing)

    def _verify_records(
        self, target: RecordTarget, draft: Draft, expected: Iterator[Any], count: int
    ) -> None:
        found, back = self._read_back(draft, target.sidecar, self._writing.to in PICKLE_TARGETS)
        actual = found.records.payloads() if self._is_copy and found.records else back.records()
        for index, record in zip_longest(range(count), actual, fillvalue=_END):
            if index is _END or record is _END:
                raise OutputError(_OTHER_COUNT)
            self._compare(next(expected), record, str(self.written.count))
            self.written.count += 1
        self._compare_tables(back)

    def _write_batches(self, target: BatchTarget) -> None:
        with self._next_file() as (draft, file):
            target.write_batches(file, target.batches())
        with progress.stage("verifying"):
            _, back = self._read_back(draft, target.sidecar, as_stream=False)
            for ours, theirs in in_step(target.batches(), back.batches() or iter(())):
                if len(ours) != len(theirs):
                    raise OutputError(_OTHER_COUNT)
                if not self.losses.has_changes and not are_same_batches(ours, theirs):
                    pairs = zip(unpacked([ours]), unpacked([theirs]), strict=True)
                    for index, (record, again) in enumerate(pairs, self.written.count):
                        self._compare(record, again, str(index))
                self.written.count += len(ours)
            self._compare_tables(back)

    def _compare_tables(self, back: Contents) -> None:
        """Equal rows can still gather into another array or table."""
        group = self._contents.grouping()
        if (
            group["type"] in ("rows", "columns")
            and back.grouping() == group
            and not self._contents.is_lazy
            and not grouping.is_plain_table(self._contents.value())
        ):
            self._compare(self._contents.value(), back.value(), "")

    def _copy_records(self, records: Records, sidecar: Header | None) -> None:
        source = Joined(records.source.slice(run.start, run.end) for run in records.runs)
        with self._next_file() as (draft, file):
            for chunk in source.chunks():
                file.write(chunk)
        with progress.stage("verifying"):
            found, _ = self._read_back(draft, sidecar, as_stream=False)
            if any(a != b for a, b in zip_longest(source.chunks(), found.source.chunks())):
                raise OutputError("The output read back with other bytes.")
        self.written.count = records.count

    def _compare(self, value: Any, back: Any, path: str) -> None:
        if self.losses.has_changes:
            return
        place = first_difference(value, back)
        if place is not None:
            self.losses.changed(child_path(path, place) if place else path)

    def name_files(self) -> None:
        for index, (draft, sidecar) in enumerate(self._files):
            if self._writing.shard_size:
                draft.path = shard_path(self._path, index, len(self._files))
            self.written.paths.append(draft.path)
            if sidecar is not None:
                beside = self._outputs.draft(draft.path + schema.SUFFIX)
                beside.file.write(schema.dumps(sidecar).encode() + b"\n")
                beside.finish()
                self.written.has_schema = True
            elif schema.beside(draft.path):
                self._outputs.retire(draft.path + schema.SUFFIX)


class _Counted:
    def __init__(self, items: Iterable[Any]) -> None:
        self._items, self.count = items, 0

    def __iter__(self) -> Iterator[Any]:
        for item in self._items:
            self.count += 1
            yield item


def _length(value: Any) -> int:
    has_items = hasattr(value, "__len__") and not isinstance(value, str | bytes | bytearray | range)
    shape = getattr(value, "shape", None)
    return (
        (shape[0] if shape else 1) if isinstance(shape, tuple) else len(value) if has_items else 1
    )
