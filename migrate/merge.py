"""Joins the records of several inputs, in order."""

from itertools import chain

from fixdata.migrate.columns.parts import LIST
from fixdata.migrate.contents import Contents, of_records
from fixdata.migrate.options import Reading
from fixdata.migrate.readers.table import contents_of
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.migrate.writers.table import Writing


def merged(parts: list[Contents], reading: Reading, writing: Writing) -> Contents:
    """One list; or, outside pickles, one array or table if the inputs are alike."""
    layouts = [part.layout for part in parts if part.layout]
    joined = layouts[0].followed_by(layouts[1:]) if len(layouts) == len(parts) else None
    if joined and not any(part.schema for part in parts):
        # Read as one file, so that a feature is a scalar only if it is one in all of them.
        return contents_of(joined, None, RebuildContext(reading, joined.source.size, None))
    groups = [part.grouping() for part in parts]
    is_table = groups[0]["type"] in ("rows", "columns") and not writing.target.is_pickle
    group = groups[0] if is_table and all(group == groups[0] for group in groups) else LIST
    contents = of_records(lambda: chain.from_iterable(part.records() for part in parts), group)
    contents.has_float32 = all(part.has_float32 for part in parts)
    if joined and (schema := parts[0].schema) and all(part.schema == schema for part in parts):
        contents.layout, contents.schema = joined, schema | {"records": LIST}
    return contents
