"""Chooses the name and the format of an input's output."""

import os

from fixdata.core import extensions
from fixdata.core.errors import UsageError
from fixdata.core.output import output_file_type
from fixdata.core.paths import FOLDER, local_path, split_for_output
from fixdata.formats import registry
from fixdata.migrate.writers.table import TARGETS


def target_of(output: str, to: str | None, is_file: bool) -> str:
    """The format to write: that of --to, or else the one that the output's extension names."""
    is_folder = output.endswith(("/", os.sep)) or os.path.isdir(local_path(output))
    named = registry.suggested_format(output) if is_file and not is_folder else None
    if to is None and named not in TARGETS:
        cause = (
            "The name after -o does not say"
            if is_file
            else "With several inputs, -o is a folder. Say"
        )
        raise UsageError(f"{cause} which format to write: add --to ({', '.join(TARGETS)}).")
    return to or named or ""


def repaired_name(name: str, extension: str | None) -> str:
    """`a.pkl.gz` gives `a.repaired.pkl.gz`, or with a new extension `a.repaired.npz`."""
    stem, old, compression = extensions.split_name(name)
    return f"{stem}.repaired{old + compression if extension is None else extension}"


def with_extension(name: str, extension: str | None) -> str:
    return name if extension is None else extensions.split_name(name)[0] + extension


def output_for(path: str, output: str | None, extension: str | None) -> str:
    """The output of a single input, given -o. `extension` is None if the format stays the same."""
    folder, name = split_for_output(path)
    if output is None:
        return os.path.join(folder, repaired_name(name, extension))
    is_folder = output_file_type(output) == FOLDER or output.endswith(("/", os.sep))
    return os.path.join(output, with_extension(name, extension)) if is_folder else output
