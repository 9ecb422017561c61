"""The fixdata commands that advice tells people to run, quoted for a shell."""

import os
import shlex
from collections.abc import Iterable

from fixdata.core.extensions import split_name
from fixdata.core.paths import split_for_output


def command(verb: str, path: str, *options: str) -> str:
    return command_on(verb, [path], *options)


def command_on(verb: str, paths: Iterable[str], *options: str) -> str:
    safe = [os.path.join(".", path) if path.startswith("-") else path for path in paths]
    return shlex.join(["fixdata", verb, *safe, *options])


def migrate_command(path: str, extension: str, *options: str, label: str = "new") -> str:
    """Writes `NAME.LABEL.EXTENSION` beside the file. Each command needs a label of its own."""
    folder, name = split_for_output(path)
    output = os.path.join(folder, f"{split_name(name)[0].lstrip('-')}.{label}{extension}")
    return command("migrate", path, "-o", output, *options)
