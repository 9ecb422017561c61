"""The JSON that says what a target has no place for. docs/schema.md defines it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fixdata.core.errors import InputError
from fixdata.core.extensions import SCHEMA_SUFFIX
from fixdata.core.filesystem import is_file, open_source
from fixdata.migrate.columns.leaves import Header

VERSION = 1
MARKER = "fixdata_schema"


def new(target: str, **forms: Any) -> Header:
    return {MARKER: VERSION, "format": target, **forms}


def dumps(schema: Header) -> str:
    return json.dumps(schema, separators=(",", ":"), allow_nan=False)


def loads(text: str | bytes | None) -> Header | None:
    """None for anything that is not one of fixdata's schemas."""
    data = text.encode() if isinstance(text, str) else text or b""
    if MARKER.encode() not in data[:200]:
        return None
    with fitting():
        schema: Header = json.loads(data)
        if schema[MARKER] != VERSION:
            raise InputError("The file's schema is from a later fixdata. Upgrade to read it.")
    return schema


def beside(path: str | None) -> Header | None:
    if path is None or not is_file(path + SCHEMA_SUFFIX):
        return None
    with open_source(path + SCHEMA_SUFFIX) as source:
        return loads(source.read(0, source.size))


@contextmanager
def fitting() -> Iterator[None]:
    """A schema is as untrusted as its file, and the file may have been edited since."""
    try:
        yield
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        SyntaxError,
    ) as error:
        raise InputError(
            f"The file does not fit its schema ({type(error).__name__}: {error}). If the schema is "
            f"a {SCHEMA_SUFFIX} file, move that away to read the data as it is."
        ) from error
