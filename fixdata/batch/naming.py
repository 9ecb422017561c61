"""What each path on a command line is, and what an input's output is called."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from fixdata.core import filesystem
from fixdata.core.errors import UsageError
from fixdata.core.output import output_file_type
from fixdata.core.paths import FILE, FOLDER, is_web, local_path, split_for_output
from fixdata.formats import extensions
from fixdata.migrate.options import EXTENSIONS

GLOB = "glob"
MAGIC = re.compile(r"[*?[]")


class Argument(NamedTuple):
    path: str
    kind: str | None  # GLOB, or as `filesystem.file_type`
    failure: str | None = None  # why it cannot be reached

    @property
    def is_file(self) -> bool:
        """Or is missing, which opening it will say."""
        return self.kind not in (GLOB, FOLDER)


def argument(path: str) -> Argument:
    if is_web(path):
        return Argument(path, FILE)
    try:
        kind = filesystem.file_type(path)
    except OSError as error:
        return Argument(path, None, f"Cannot open the file: {error.strerror}.")
    return Argument(path, GLOB if kind is None and MAGIC.search(path) else kind)


def target_of(output: str, to: str | None, is_file: bool) -> str:
    is_folder = output.endswith(("/", os.sep)) or os.path.isdir(local_path(output))
    named = extensions.suggested_format(output) if is_file and not is_folder else None
    if to is None and named not in EXTENSIONS:
        cause = (
            "The name after -o does not say"
            if is_file
            else "With several inputs, -o is a folder. Say"
        )
        raise UsageError(f"{cause} which format to write: add --to ({', '.join(EXTENSIONS)}).")
    return to or named or ""


def repaired_name(name: str, extension: str | None) -> str:
    stem, old, packing = extensions.split_name(name)
    return f"{stem}.repaired{old + packing if extension is None else extension}"


def with_extension(name: str, extension: str | None) -> str:
    if extension is None:
        return name
    folder, base = os.path.split(name)
    return os.path.join(folder, extensions.split_name(base)[0] + extension)


def output_for(path: str, output: str | None, extension: str | None) -> str:
    """For one input. `extension` is None where the format stays."""
    folder, name = split_for_output(path)
    if output is None:
        return os.path.join(folder, repaired_name(name, extension))
    is_folder = output_file_type(output) == FOLDER or output.endswith(("/", os.sep))
    return os.path.join(output, with_extension(name, extension)) if is_folder else output
