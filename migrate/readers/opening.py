"""From an examined input to its Contents: salvaged if it is damaged, and narrowed by --select."""

from dataclasses import dataclass, field, replace

from fixdata.core.commands import command
from fixdata.core.errors import DamagedError
from fixdata.core.extensions import SCHEMA_SUFFIX
from fixdata.core.filesystem import is_file
from fixdata.core.paths import split_path
from fixdata.formats import registry
from fixdata.migrate import schema
from fixdata.migrate.contents import Contents, of_value
from fixdata.migrate.options import Reading
from fixdata.migrate.readers.table import contents_of
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.repair.result import Repaired, RepairOptions
from fixdata.repair.table import can_repair, checked_repair, repair_file
from fixdata.sniff.advice import after_damage, damage_sentence
from fixdata.sniff.finding import Finding


@dataclass
class Opened:
    contents: Contents
    repaired: Repaired | None = None
    side_files: list[str] = field(default_factory=list)  # filled as they are read


def open_contents(
    found: Finding, path: str, reading: Reading, options: RepairOptions | None = None
) -> Opened:
    """Refuses a damaged input unless asked to salvage it."""
    repaired, stored = None, schema.beside(path)
    if found.is_damaged:
        repaired = _salvaged(found, path, reading, options or RepairOptions())
        found = checked_repair(repaired.source)
        if repaired.partial:
            stored = None  # it describes arrays of other lengths
        reading = replace(reading, as_stream=repaired.is_stream)
    context = RebuildContext(reading, found.layout.source.size, split_path(path)[0])
    if reading.peek and (arrays := found.layout.stored_arrays()) is not None:
        from fixdata.migrate.readers.lazy_array import lazily

        contents = of_value(lambda: lazily(arrays))
    else:
        contents = contents_of(found.layout, stored, context, _text_format(found, path))
    if reading.select:
        from fixdata.migrate.readers.select import selected

        contents = selected(contents, reading.select)
    return Opened(contents, repaired, context.side_files)


def _text_format(found: Finding, path: str) -> str | None:
    """Text is read only if its name suggests a format, or a schema lies beside it."""
    if not found.is_text:
        return None
    source = found.layout.source
    if found.state == "no-data" and not is_file(path + SCHEMA_SUFFIX):
        # It reads like a server's error message, but a whole line of JSON may well be a record.
        is_a_line = found.format.is_text and source.read(source.size - 1, 1) == b"\n"
        if not is_a_line:
            return None
    names = [row.name for row in registry.FORMATS if row.is_text and row.is_readable]
    if (suggested := registry.suggested_format(path)) in names:
        return suggested
    return names[0] if is_file(path + SCHEMA_SUFFIX) else None


def _salvaged(found: Finding, path: str, reading: Reading, options: RepairOptions) -> Repaired:
    if not can_repair(found):
        raise DamagedError(f"{damage_sentence(found)} {after_damage(found, path)}")
    if not reading.salvage:
        raise DamagedError(
            f"{damage_sentence(found)} Add --salvage to go on with what is complete, "
            f"or run: {command('repair', path)}"
        )
    return repair_file(found, options)
