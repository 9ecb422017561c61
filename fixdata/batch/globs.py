"""Expands a glob as `glob.glob` does, but lazily, in natural order, and for URLs too."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

from fixdata.batch.arguments import WILDCARD
from fixdata.batch.listing import Entry, sorted_listing
from fixdata.core import filesystem
from fixdata.core.paths import FOLDER, is_remote

_Pattern = tuple[str, ...]  # the components of a glob that are still to be matched


def matches(glob: str, root: str) -> Iterator[tuple[str, Entry]]:
    """Yields the path and entry of each match. `root` is the folder that `glob` starts with."""
    return _matches_under(root, {tuple(filter(None, glob[len(root) :].split("/")))}, frozenset())


def _matches_under(
    folder: str, patterns: set[_Pattern], ancestors: frozenset[str | None]
) -> Iterator[tuple[str, Entry]]:
    identity = filesystem.identity(folder or ".")
    if identity in ancestors and any(steps[0] == "**" for steps in patterns):  # a loop of links
        return
    for steps in list(patterns):
        while steps[0] == "**" and len(steps) > 1:  # `**` also matches no folder at all
            steps = steps[1:]
            patterns.add(steps)
    for entry in _candidates(folder, {steps[0] for steps in patterns}):
        name = entry.name
        matching = [steps for steps in patterns if _matches_step(name, steps[0])]
        if any(len(steps) == 1 for steps in matching):
            yield os.path.join(folder, name), entry
        if entry.file_type == FOLDER:
            deeper = {steps if steps[0] == "**" else steps[1:] for steps in matching} - {()}
            if deeper:
                yield from _matches_under(
                    os.path.join(folder, name), deeper, ancestors | {identity}
                )


def _candidates(folder: str, steps: set[str]) -> list[Entry]:
    """The entries that might match. The folder is listed only if a step has a wildcard."""
    if not any(map(WILDCARD.search, steps)):
        types = {name: filesystem.file_type(os.path.join(folder, name)) for name in sorted(steps)}
        return [Entry(name, file_type) for name, file_type in types.items() if file_type]
    try:
        dots = [Entry(name, FOLDER) for name in (".", "..") if name in steps]
        return dots + sorted_listing(folder)
    except OSError as error:
        if is_remote(folder) and not isinstance(error, FileNotFoundError):
            raise
        return []  # as in a shell


def _matches_step(name: str, step: str) -> bool:
    if name in (".", ".."):
        return name == step
    return fnmatchcase(name, step) and (step.startswith(".") or not name.startswith("."))
