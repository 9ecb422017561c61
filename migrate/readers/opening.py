"""From an examined input to its Contents: salvaged if it is damaged, and narrowed by --select."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from fixdata.core.commands import command
from fixdata.core.errors import DamagedError
from fixdata.core.paths import split_path
from fixdata.formats import registry
from fixdata.migrate import schema
from fixdata.migrate.contents import Contents, of_value
from fixdata.migrate.options import Reading
from fixdata.migrate.readers.table import contents_of
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.repair.result import Repaired, RepairOptions
from fixdata.repair.table import can_repair, repair_file
from fixdata.sniff.advice import damage_sentence
from fixdata.sniff.examine import examine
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
        found = examine(repaired.source)
        if found.state != "intact":
            raise DamagedError("What is complete in the file does not make a valid file.")
        if repaired.partial:
            stored = None  # it describes arrays of other lengths
        reading = replace(reading, as_stream=repaired.is_stream)
    context = RebuildContext(reading, found.layout.source.size, split_path(path)[0])
    if reading.peek and (arrays := found.layout.stored_arrays()) is not None:
        from fixdata.migrate.readers.lazy_array import lazily

        contents = of_value(lambda: lazily(arrays))
    else:
        claimed = stored.get("format") if stored else None
        claimed = claimed if isinstance(claimed, str) else registry.suggested_format(path)
        contents = contents_of(found.layout, stored, context, claimed)
    if reading.select:
        from fixdata.migrate.readers.select import selected

        contents = selected(contents, reading.select)
    return Opened(contents, repaired, context.side_files)


def _salvaged(found: Finding, path: str, reading: Reading, options: RepairOptions) -> Repaired:
    if not can_repair(found):
        raise DamagedError(f"{damage_sentence(found)} {found.layout.explanation}")
    if not reading.salvage:
        raise DamagedError(
            f"{damage_sentence(found)} Add --salvage to go on with what is complete, "
            f"or run: {command('repair', path)}"
        )
    return repair_file(found, options)
