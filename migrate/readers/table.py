"""Chooses the reader for a Layout."""

from importlib import import_module

from fixdata.core.errors import InputError
from fixdata.formats.layout import Layout
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.contents import Contents
from fixdata.migrate.rebuild.context import RebuildContext

# The module that reads each format, with `read(layout, schema or None, context) -> Contents`.
READERS = {
    "npy": "fixdata.migrate.readers.npy",
    "npz": "fixdata.migrate.readers.npz",
    "pickle": "fixdata.migrate.readers.pickles",
    "joblib": "fixdata.migrate.readers.pickles",
    "tfrecord": "fixdata.migrate.readers.tfrecord",
    "torch": "fixdata.migrate.readers.torch",
    "safetensors": "fixdata.migrate.readers.named_arrays",
    "parquet": "fixdata.migrate.readers.parquet",
    "jsonl": "fixdata.migrate.readers.jsonl",
}


def contents_of(
    layout: Layout, stored: Header | None, context: RebuildContext, text_format: str | None = None
) -> Contents:
    """`stored` is the schema beside the file. Text does not show its format, so that is given."""
    name = text_format or layout.format
    is_refused = layout.explanation and not text_format and not context.reading.salvage
    if name not in READERS or is_refused:
        raise InputError(layout.explanation or f"fixdata does not read {name} files.")
    if layout.state == "no-data":  # one short line of data can look like a server's error message
        context.warn(f"This may be {layout.summary(is_fully_read=True)}.")
    stored = stored if stored and stored.get("format") == name else None
    contents: Contents = import_module(READERS[name]).read(layout, stored, context)
    if context.reading.decode and not contents.uses_decode:
        context.warn("--decode was not used: it is for TFRecord files without a schema.")
    contents.layout, contents.schema = layout, stored
    contents.notes.append(lambda: _notes(context))
    return contents


def _notes(context: RebuildContext) -> list[str]:
    notes = list(context.warnings)
    if context.strings.left_as_bytes:
        notes.append(
            f"Some Python 2 strings are not {context.reading.encoding or 'UTF-8'}, so they and the "
            "others in their list or column became bytes. If they are text, name its --encoding, "
            "such as latin1 or cp932."
        )
    if context.reading.rename and not context.renamed:
        notes.append("--rename changed nothing: the file has none of those names.")
    return notes
