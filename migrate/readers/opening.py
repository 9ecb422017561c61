"""From a Finding to Contents, for every source format."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from fixdata.core import filesystem
from fixdata.core.errors import DamagedError, InputError
from fixdata.core.paths import split_path
from fixdata.formats import extensions
from fixdata.migrate import schema
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.contents import Contents, of_value, selected
from fixdata.migrate.options import Reading
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.repair.result import Repaired, RepairOptions
from fixdata.sniff import advice
from fixdata.sniff.examine import examine
from fixdata.sniff.finding import Finding


@dataclass
class Opened:
    contents: Contents
    repaired: Repaired | None = None
    side_files: list[str] = field(default_factory=list)  # filled as they are read


def is_json_lines(found: Finding, path: str) -> bool:
    return found.format in ("json", "text") and (
        extensions.suggested_format(path) == "jsonl" or filesystem.is_file(path + schema.SUFFIX)
    )


def open_contents(
    found: Finding, path: str, reading: Reading, choices: RepairOptions | None = None
) -> Opened:
    """Refuses a damaged input unless asked to salvage it."""
    repaired, stored = None, schema.beside(path)
    if found.is_damaged and found.layout is not None:
        if not reading.salvage:
            raise DamagedError(
                f"{advice.damage_sentence(found)} Add --salvage to go on with what is complete, "
                f"or run: {advice.command('repair', path)}"
            )
        from fixdata.repair.run import repair_file

        repaired = repair_file(found, choices or RepairOptions())
        was_stream = _is_stream(found)
        found = examine(repaired.source)
        if found.state != "intact":
            raise DamagedError("What is complete in the file does not make a valid file.")
        if found.format in ("npy", "npz") and repaired.partial:
            stored = None  # it describes arrays of other lengths
        reading = replace(reading, as_stream=was_stream)
    elif found.is_damaged:
        raise DamagedError(f"{advice.damage_sentence(found)} {found.advice}")
    context = RebuildContext(reading, found.source.size, split_path(path)[0])
    name = "jsonl" if is_json_lines(found, path) else found.format
    contents = contents_of(found, name, stored, context)
    if reading.select:
        contents = selected(contents, reading.select)
    return Opened(contents, repaired, context.side_files)


def _is_stream(found: Finding) -> bool:
    """One whole pickle and then junk is not a stream; one and the start of another is."""
    if (damaged := found.stream) is None:
        return False
    second = damaged.last_broken
    return damaged.count > 1 or (damaged.count == 1 and second is not None and second.steps > 2)


def contents_of(
    found: Finding, name: str, stored: Header | None, context: RebuildContext
) -> Contents:
    reading = context.reading
    stored = stored if stored and stored.get("format") == name else None
    if reading.decode and (name != "tfrecord" or stored):
        context.warn("--decode was not used: it is for TFRecord files without a schema.")
    # Each reader is imported only for its own files: most of a small job's time is start-up.
    if records := found.records:
        if stored:
            from fixdata.migrate.writers import examples

            contents = examples.read(records, stored, reading)
        else:
            from fixdata.migrate.readers import features

            contents = features.read(records, reading)
        contents.payloads, contents.schema = records, stored
    elif found.layout is not None:
        from fixdata.migrate.readers import pickles

        contents = pickles.contents_of(found, stored, context)
    elif name == "safetensors":
        from fixdata.migrate.writers import arrays

        contents = of_value(lambda: arrays.read_safetensors(found.source, reading.for_caller))
    elif name == "parquet":
        from fixdata.migrate.readers import parquet

        contents = parquet.read(found.source, reading)
    elif name == "jsonl":
        from fixdata.migrate.writers import jsonl

        contents = jsonl.read(found.source, stored, reading)
    else:
        raise InputError(found.advice)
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
