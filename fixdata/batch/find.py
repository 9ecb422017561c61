"""Walks folders and globs in natural order, holding one listing for each level."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from fixdata.batch.naming import GLOB, MAGIC, Argument
from fixdata.core import filesystem
from fixdata.core.errors import Error, InputError
from fixdata.core.paths import FILE, FOLDER, TEMPORARY_SUFFIX, is_remote, local_path, split_path
from fixdata.jobs.job import Task

_NUMBER = re.compile("[0-9]+")
_Steps = tuple[str, ...]  # what is left of a glob


class Found(NamedTuple):
    path: str
    in_folder: bool = False
    failure: str | None = None

    def task(self, output: str | None = None, failure: Error | None = None) -> Task:
        own = InputError(self.failure) if self.failure else None
        return Task(self.path, output, self.in_folder, own or failure)


def natural_order(name: str) -> str:
    """run2 before run10. The key is one string, since a folder may hold very many."""

    def by_length(number: re.Match[str]) -> str:
        digits = number[0].lstrip("0")
        return f"\0{chr(len(digits) + 1)}{digits}"

    return f"{_NUMBER.sub(by_length, name)}\0\0{name}"


def absolute(path: str) -> str:
    return path if is_remote(path) else os.path.abspath(local_path(path))


def root_of(argument: Argument) -> str:
    """The folder that all its files are under."""
    if argument.kind == FOLDER:
        return argument.path
    return split_path(MAGIC.split(argument.path)[0] if argument.kind == GLOB else argument.path)[0]


def find(
    arguments: Sequence[Argument], include: Sequence[str], skip: str | None = None
) -> Iterator[Found]:
    """`skip` is an output folder, which may lie inside an input."""
    skipped = filesystem.identity(skip) if skip else None
    for argument in arguments:
        if argument.kind == GLOB:
            yield from _of_glob(argument, include, skipped)
        elif argument.kind == FOLDER:
            yield from _of_folder(argument.path, include, skipped)
        else:
            yield Found(argument.path, failure=argument.failure)


def find_once(
    arguments: Sequence[Argument], include: Sequence[str], skip: str | None = None
) -> Iterator[Found]:
    """A file named twice is done once."""
    if len(arguments) == 1 and ".." not in arguments[0].path:
        yield from find(arguments, include, skip)
        return
    from fixdata.batch.name_set import NameSet

    seen, named = NameSet(), NameSet()
    for argument in arguments:
        if argument.is_file:
            named.add(absolute(argument.path))
    for one in find(arguments, include, skip):
        if seen.add(name := absolute(one.path)):
            yield one._replace(in_folder=False) if one.in_folder and name in named else one


def _is_included(path: str, include: Sequence[str]) -> bool:
    name = os.path.basename(path)
    return any(fnmatchcase(name, one) or fnmatchcase(path, one) for one in include)


def _entries(folder: str) -> list[tuple[str, str]]:
    return sorted(filesystem.listing(folder), key=lambda entry: natural_order(entry[0]))


def _unlisted(folder: str, error: OSError) -> Found:
    return Found(folder, True, f"Cannot list the folder: {error.strerror}.")


def _of_folder(folder: str, include: Sequence[str], skipped: str | None) -> Iterator[Found]:
    start = len(os.path.join(folder, ""))
    for one in _walk(folder, skipped, {filesystem.identity(folder)}):
        if not include or one.failure or _is_included(one.path[start:], include):
            yield one


def _walk(folder: str, skipped: str | None, seen: set[str | None]) -> Iterator[Found]:
    try:
        entries = _entries(folder)
    except OSError as error:
        yield _unlisted(folder, error)
        return
    prefix = os.path.join(folder, "")
    for name, kind in entries:
        if kind == FOLDER:
            place = filesystem.identity(prefix + name)
            if place != skipped and place not in seen:
                seen.add(place)
                yield from _walk(prefix + name, skipped, seen)
        elif kind == FILE and not name.endswith(TEMPORARY_SUFFIX):
            yield Found(prefix + name, True)


def _of_glob(pattern: Argument, include: Sequence[str], skipped: str | None) -> Iterator[Found]:
    root, is_empty = root_of(pattern), True
    steps = tuple(filter(None, pattern.path[len(root) :].split("/")))
    wants_folders = pattern.path.endswith("/")
    try:
        for path, kind in _matches(root, {steps}, frozenset()):
            # `**` already lists what is in each folder.
            if kind == FOLDER and "**" not in pattern.path:
                is_empty = False
                if filesystem.identity(path) != skipped:
                    yield from _of_folder(path, include, skipped)
            elif kind != FOLDER and not wants_folders:
                is_empty = False
                if not include or _is_included(path, include):
                    yield Found(path)
    except OSError as error:
        yield _unlisted(pattern.path, error)
    else:
        if is_empty:  # reported as a missing file
            yield Found(pattern.path)


def _matches(
    folder: str, patterns: set[_Steps], above: frozenset[str | None]
) -> Iterator[tuple[str, str]]:
    """What `glob.glob` would give, but in order without holding it all, and for URLs too."""
    place = filesystem.identity(folder or ".")
    if place in above and any(steps[0] == "**" for steps in patterns):  # a loop of links
        return
    for steps in list(patterns):
        while steps[0] == "**" and (steps := steps[1:]):  # it may stand for no folder
            patterns.add(steps)
            if len(steps) == 1:
                break
    for name, kind in _candidates(folder, {steps[0] for steps in patterns}):
        fitting = [steps for steps in patterns if _fits(name, steps[0])]
        if any(len(steps) == 1 for steps in fitting):
            yield os.path.join(folder, name), kind
        if kind == FOLDER:
            deeper = {steps if steps[0] == "**" else steps[1:] for steps in fitting} - {()}
            if deeper:
                yield from _matches(os.path.join(folder, name), deeper, above | {place})


def _candidates(folder: str, steps: set[str]) -> list[tuple[str, str]]:
    if not any(map(MAGIC.search, steps)):
        kinds = {name: filesystem.file_type(os.path.join(folder, name)) for name in sorted(steps)}
        return [(name, kind) for name, kind in kinds.items() if kind]
    try:
        return [(name, FOLDER) for name in (".", "..") if name in steps] + _entries(folder)
    except OSError as error:
        if is_remote(folder) and not isinstance(error, FileNotFoundError):
            raise
        return []  # as in a shell


def _fits(name: str, step: str) -> bool:
    if name in (".", ".."):
        return name == step
    return fnmatchcase(name, step) and (step.startswith(".") or not name.startswith("."))
