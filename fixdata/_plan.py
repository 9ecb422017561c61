"""From the paths on a command line to tasks: which files, in which order, written where."""

from __future__ import annotations

import glob
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from fixdata._jobs import Task
from fixdata.formats import extensions
from fixdata.formats.errors import UsageError
from fixdata.formats.output import TEMPORARY_SUFFIX, identity
from fixdata.migrate.options import EXTENSIONS

_MAGIC = re.compile(r"[*?[]")


@dataclass(frozen=True)
class Found:
    path: str
    relative: str  # its place in a mirrored tree
    in_folder: bool = False


def natural_order(path: str) -> tuple[list[list[str | int]], str]:
    """run2 before run10."""
    steps = [re.split(r"([0-9]+)", step) for step in path.split(os.sep)]
    return [[int(run) if at % 2 else run for at, run in enumerate(step)] for step in steps], path


def find(paths: Sequence[str], include: Sequence[str], skip: str | None = None) -> Iterator[Found]:
    """Walks folders and globs. `skip` is an output folder, which may lie inside an input."""
    skipped = identity(skip) if skip and os.path.isdir(skip) else None
    matches = [[path] if _is_literal(path) else _matches(path) for path in paths]
    roots = [_root(path, found) for path, found in zip(paths, matches, strict=True)]
    base = os.path.commonpath([os.path.abspath(root) for root in roots])
    for path, found in zip(paths, matches, strict=True):
        for match in found or [path]:  # a glob without matches is reported as a missing file
            if not os.path.isdir(match):
                if _is_literal(path) or not found or _is_included(match, include):
                    yield Found(match, os.path.relpath(match, base))
            elif _is_literal(path) or identity(match) != skipped:
                for file in _walk(match, skipped, {identity(match)}):
                    if _is_included(os.path.relpath(file, match), include):
                        yield Found(file, os.path.relpath(file, base), in_folder=True)


def _is_literal(path: str) -> bool:
    return os.path.lexists(path) or not _MAGIC.search(path)


def _matches(pattern: str) -> list[str]:
    found = sorted(glob.glob(pattern, recursive=True), key=natural_order)
    # `**` already lists what is in each folder.
    return [path for path in found if not os.path.isdir(path)] if "**" in pattern else found


def _root(path: str, matches: list[str]) -> str:
    if _is_literal(path):
        return path if os.path.isdir(path) else os.path.dirname(path) or "."
    return os.path.dirname(_MAGIC.split(path)[0]) or "."


def _is_included(path: str, include: Sequence[str]) -> bool:
    name = os.path.basename(path)
    return not include or any(fnmatchcase(name, one) or fnmatchcase(path, one) for one in include)


def _walk(folder: str, skipped: int | None, seen: set[int | None]) -> Iterator[str]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: natural_order(entry.name))
    except OSError:
        yield folder  # opening it gives the error
        return
    for entry in entries:
        if os.path.isdir(entry):
            place = identity(entry.path)
            if place != skipped and place not in seen:
                seen.add(place)
                yield from _walk(entry.path, skipped, seen)
        elif os.path.isfile(entry) and not entry.name.endswith(TEMPORARY_SUFFIX):
            yield entry.path


def is_one_file(paths: Sequence[str]) -> bool:
    return len(paths) == 1 and _is_literal(paths[0]) and not os.path.isdir(paths[0])


def is_folder(output: str) -> bool:
    return os.path.isdir(output) or output.endswith(("/", os.sep))


def target_of(output: str, to: str | None, is_file: bool) -> str:
    named = extensions.suggested_format(output) if is_file and not is_folder(output) else None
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
    folder, base = os.path.split(name)
    return (
        name
        if extension is None
        else os.path.join(folder, extensions.split_name(base)[0] + extension)
    )


def output_for(path: str, output: str | None, extension: str | None) -> str:
    """For one input. `extension` is None where the format stays."""
    folder, name = os.path.split(path)
    if output is None:
        return os.path.join(folder, repaired_name(name, extension))
    return os.path.join(output, with_extension(name, extension)) if is_folder(output) else output


def mirrored(
    found: list[Found], output: str | None, extension: str | None, is_data: Callable[[Found], bool]
) -> list[Task]:
    """Inputs that would share an output keep their old extension too."""

    def place(one: Found, keep_extension: bool = False) -> str:
        if output is None:
            return output_for(
                one.path + extension if keep_extension and extension else one.path, None, extension
            )
        name = (
            one.relative + (extension or "")
            if keep_extension
            else with_extension(one.relative, extension)
        )
        return os.path.join(output, name)

    places = {one: place(one) for one in found}
    uses = Counter(places.values())
    rivals = [one for one in found if uses[places[one]] > 1 and (not one.in_folder or is_data(one))]
    contested = Counter(places[one] for one in rivals)
    clashing = [one for one in rivals if contested[places[one]] > 1]
    while clashing:
        places |= {one: place(one, keep_extension=True) for one in clashing}
        taken, moved = {places[one] for one in clashing}, set(clashing)
        clashing = [one for one in found if one not in moved and places[one] == place(one) in taken]
    return [Task(one.path, places[one], one.in_folder) for one in found]


def distinct(found: Iterator[Found]) -> list[Found]:
    """A file named twice is done once."""
    return list({os.path.abspath(one.path): one for one in found}.values())


@dataclass(frozen=True)
class Inputs:
    """Tells whether a path is any input of the batch, under whatever name."""

    identities: frozenset[int | None]

    def __call__(self, path: str) -> bool:
        return identity(path) in self.identities


def clashes_with_inputs(found: list[Found]) -> Inputs:
    return Inputs(frozenset(identity(one.path) for one in found) - {None})
