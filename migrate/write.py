"""Writes Contents to temporary files in a target format, and has each read back and compared."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from typing import IO, Any

from fixdata.core import progress
from fixdata.core.compression import packing
from fixdata.core.extensions import SCHEMA_SUFFIX
from fixdata.core.output import Draft, Outputs
from fixdata.migrate import schema
from fixdata.migrate.columns import grouping
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.columns.loss import Losses
from fixdata.migrate.contents import Contents
from fixdata.migrate.shards import in_shards, shard_path, value_shards
from fixdata.migrate.verify.read_back import ReadBack
from fixdata.migrate.writers.base import BatchWriter, RecordWriter, ValueWriter, no_records
from fixdata.migrate.writers.table import Writing
from fixdata.sniff.finding import Finding


@dataclass
class Written:
    paths: list[str] = field(default_factory=list)
    first: Finding = field(init=False)  # the first file, as it was read back
    has_schema: bool = False
    count: int = 0
    warnings: list[str] = field(default_factory=list)


def writer_for(contents: Contents, writing: Writing) -> ValueWriter | RecordWriter:
    module, name = writing.target.writer.split(":")
    make: Callable[..., ValueWriter | RecordWriter] = getattr(import_module(module), name)
    return make(contents, writing, Losses(writing.to, writing.allow_lossy, writing.target.advice))


def write(contents: Contents, path: str, writing: Writing, outputs: Outputs) -> Written:
    """Leaves verified drafts in `outputs`, for the caller to publish."""
    with progress.stage("converting"):
        writer = writer_for(contents, writing)
        files = _OutputFiles(writer, path, outputs)
        if isinstance(writer, RecordWriter):
            files.write_records(writer)
        elif writing.shard_size:
            for shard in value_shards(writer):
                files.write_value(writer, lambda: shard, None)  # noqa: B023 - called at once
        else:
            files.write_value(writer, contents.value, contents.forget)
    if not files.drafts:
        raise no_records(writing)
    files.name_files()
    files.written.warnings = writer.losses.all_warnings()
    return files.written


class _OutputFiles:
    """The drafts of one output: a single file or its shards, each with its schema."""

    def __init__(self, writer: ValueWriter | RecordWriter, path: str, outputs: Outputs) -> None:
        self._writer, self._writing = writer, writer.writing
        self._path, self._outputs = path, outputs
        self.drafts: list[tuple[Draft, Header | None]] = []
        self.written = Written()

    @contextmanager
    def _next_file(self) -> Iterator[tuple[Draft, IO[bytes]]]:
        is_shard = self._writing.shard_size  # `n` stands for the total until `name_files`
        draft = self._outputs.draft(
            shard_path(self._path, len(self.drafts), "n") if is_shard else self._path
        )
        with packing(draft.file, self._writing.wrapping) as file:
            yield draft, file

    @contextmanager
    def _verifying(self, draft: Draft, sidecar: Header | None) -> Iterator[ReadBack]:
        self.drafts.append((draft, sidecar))
        with progress.stage("verifying"):
            back = ReadBack(draft.finish(), sidecar, self._writer)
            if len(self.drafts) == 1:
                self.written.first = back.found
            yield back

    def write_value(
        self, writer: ValueWriter, value: Callable[[], Any], forget: Callable[[], None] | None
    ) -> None:
        """`forget` frees a large value before the output is read back; `value` loads it again."""
        with self._next_file() as (draft, file):
            sidecar = writer.write(file, value())
        self.written.count += _length(value())
        with self._verifying(draft, sidecar) as back:
            back.check_value(value, forget)

    def write_records(self, writer: RecordWriter) -> None:
        contents, is_one_file = writer.contents, not self._writing.shard_size
        if not contents.is_lazy and contents.grouping() == grouping.SINGLE:
            writer.losses.warnings.append(
                "The value is no list or table, so it became one record. --select takes a part."
            )
        if is_one_file and (source := writer.verbatim()):
            with self._next_file() as (draft, file):
                for chunk in source.chunks():
                    file.write(chunk)
            with self._verifying(draft, writer.sidecar) as back:
                back.check_bytes(source)
            self.written.count = back.found.layout.count or 0
        elif is_one_file and isinstance(writer, BatchWriter):
            with self._next_file() as (draft, file):
                writer.write_batches(file, writer.batches())
            with self._verifying(draft, writer.sidecar) as back:
                self.written.count = back.check_batches(writer.batches())
        else:
            self._write_one_by_one(writer)

    def _write_one_by_one(self, writer: RecordWriter) -> None:
        # Two passes over the input go side by side: one is written, the other compared.
        records, expected = writer.records_in(writer.contents), writer.records_in(writer.contents)
        for shard in in_shards(records, writer.size_of, self._writing.shard_size):
            start = self.written.count
            with self._next_file() as (draft, file):
                writer.write(file, self._counting(shard))
            if indexes := range(start, self.written.count):
                with self._verifying(draft, writer.sidecar) as back:
                    back.check_records(expected, writer.records_in(back.contents), indexes)

    def _counting(self, records: Iterable[Any]) -> Iterator[Any]:
        for record in records:
            self.written.count += 1
            yield record

    def name_files(self) -> None:
        """Only now is the number of shards known, which is part of their names."""
        for index, (draft, sidecar) in enumerate(self.drafts):
            if self._writing.shard_size:
                draft.path = shard_path(self._path, index, len(self.drafts))
            self.written.paths.append(draft.path)
            if sidecar is not None:
                beside = self._outputs.draft(draft.path + SCHEMA_SUFFIX)
                beside.file.write(schema.dumps(sidecar).encode() + b"\n")
                beside.finish()
                self.written.has_schema = True
            elif schema.beside(draft.path):
                self._outputs.retire(draft.path + SCHEMA_SUFFIX)  # that of an earlier output


def _length(value: Any) -> int:
    """How many items the report says were kept. Text and the like count as one."""
    has_items = hasattr(value, "__len__") and not isinstance(value, str | bytes | bytearray | range)
    shape = getattr(value, "shape", None)
    return (
        (shape[0] if shape else 1) if isinstance(shape, tuple) else len(value) if has_items else 1
    )
