"""Joins the records of several inputs, in order."""

from __future__ import annotations

from itertools import chain

from fixdata.core.source import Joined
from fixdata.formats.tfrecord.stream import Records
from fixdata.migrate.columns.parts import LIST
from fixdata.migrate.contents import Contents, of_records
from fixdata.migrate.options import PICKLE_TARGETS, Reading, Writing
from fixdata.migrate.readers import features
from fixdata.migrate.readers.opening import Opened


def merged(inputs: list[Opened], reading: Reading, writing: Writing) -> Contents:
    """One list; or, outside pickles, one array or table if the inputs are alike."""
    parts = [one.contents for one in inputs]
    joined = _joined_payloads(parts)
    if joined and not any(part.schema for part in parts):
        # Whether a feature is a scalar must be decided over all the files.
        contents = features.read(joined, reading)
    else:
        groups = [part.grouping() for part in parts]
        is_table = groups[0]["type"] in ("rows", "columns") and writing.to not in PICKLE_TARGETS
        group = groups[0] if is_table and all(group == groups[0] for group in groups) else LIST
        contents = of_records(lambda: chain.from_iterable(part.records() for part in parts), group)
        contents.has_float32 = all(part.has_float32 for part in parts)
    if joined and all(part.schema == parts[0].schema for part in parts):
        schema = parts[0].schema
        contents.payloads, contents.schema = joined, schema and schema | {"records": LIST}
    return contents


def _joined_payloads(parts: list[Contents]) -> Records | None:
    files = [part.payloads for part in parts if part.payloads]
    if len(files) < len(parts):
        return None
    joined = Records(source=Joined(file.source for file in files), parts=files)
    joined.add(0, joined.source.size, sum(file.count for file in files))
    return joined
