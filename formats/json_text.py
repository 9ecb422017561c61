"""JSON text, and JSON Lines: one JSON value on each line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fixdata.core.errors import DamagedError
from fixdata.core.source import Source
from fixdata.formats.layout import HEAD, Unchecked
from fixdata.formats.text import as_plain_text

_START = r"""\s*(\{\s*("[^"\n]*"\s*:|\})|\[\s*(["\[\]{]|-?[\d.e]+\s*[,\]]|true|false|null))"""


def survey(source: Source) -> Unchecked | None:
    if not re.match(_START, as_plain_text(source.read(0, HEAD)) or ""):
        return None
    how = "This is JSON. Open it with json.load, or line by line if it is JSON Lines."
    return Unchecked(source=source, format="json", description="JSON text", explanation=how)


def values_of_lines(source: Source) -> Iterator[Any]:
    for number, line in enumerate(source.as_file(), 1):
        if line.strip():
            try:
                yield json.loads(line)
            except ValueError as error:
                raise DamagedError(f"Line {number:,} is not JSON: {error}.") from error
