"""Makes a task of each file that the arguments name. Memory holds one listing for each depth."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from fixdata.batch import globs
from fixdata.batch.arguments import GLOB, Argument
from fixdata.core import filesystem
from fixdata.core.errors import InputError
from fixdata.core.paths import FILE, FOLDER, TEMPORARY_SUFFIX, absolute
from fixdata.jobs.job import Task


def find(
    arguments: Sequence[Argument], include: Sequence[str], skip: str | None = None
) -> Iterator[Task]:
    """Yields the files in natural order. `skip` is an output folder, which may lie in an input."""
    skipped = filesystem.identity(skip) if skip else None
    for argument in arguments:
        if argument.file_type == GLOB:
            yield from _in_glob(argument, include, skipped)
        elif argument.file_type == FOLDER:
            yield from _in_folder(argument.path, include, skipped)
        else:
            yield Task(argument.path, failure=argument.failure)


def find_once(
    arguments: Sequence[Argument], include: Sequence[str], skip: str | None = None
) -> Iterator[Task]:
    """Like `find`, but a file that several arguments lead to comes only once."""
    if len(arguments) == 1 and ".." not in arguments[0].path:
        yield from find(arguments, include, skip)
        return
    from fixdata.batch.name_set import NameSet

    seen, named = NameSet(), NameSet()
    for argument in arguments:
        if argument.is_file:
            named.add(absolute(argument.path))
    for task in find(arguments, include, skip):
        if seen.add(name := absolute(task.path)):
            yield replace(task, in_folder=False) if task.in_folder and name in named else task


def _is_included(path: str, include: Sequence[str]) -> bool:
    name = os.path.basename(path)
    return any(fnmatchcase(name, glob) or fnmatchcase(path, glob) for glob in include)


def _cannot_list(folder: str, error: OSError) -> Task:
    failure = InputError(f"Cannot list the folder: {error.strerror}.")
    return Task(folder, in_folder=True, failure=failure)


def _in_folder(folder: str, include: Sequence[str], skipped: str | None) -> Iterator[Task]:
    start = len(os.path.join(folder, ""))
    for task in _walk(folder, skipped, {filesystem.identity(folder)}):
        if not include or task.failure or _is_included(task.path[start:], include):
            yield task


def _walk(folder: str, skipped: str | None, seen: set[str | None]) -> Iterator[Task]:
    try:
        entries = globs.sorted_listing(folder)
    except OSError as error:
        yield _cannot_list(folder, error)
        return
    prefix = os.path.join(folder, "")
    for name, file_type in entries:
        if file_type == FOLDER:
            identity = filesystem.identity(prefix + name)
            if identity != skipped and identity not in seen:
                seen.add(identity)
                yield from _walk(prefix + name, skipped, seen)
        elif file_type == FILE and not name.endswith(TEMPORARY_SUFFIX):
            yield Task(prefix + name, in_folder=True)


def _in_glob(pattern: Argument, include: Sequence[str], skipped: str | None) -> Iterator[Task]:
    is_empty, wants_folders = True, pattern.path.endswith("/")
    try:
        for path, file_type in globs.matches(pattern.path, pattern.root):
            # `**` already lists what is in each folder.
            if file_type == FOLDER and "**" not in pattern.path:
                is_empty = False
                if filesystem.identity(path) != skipped:
                    yield from _in_folder(path, include, skipped)
            elif file_type != FOLDER and not wants_folders:
                is_empty = False
                if not include or _is_included(path, include):
                    yield Task(path)
    except OSError as error:
        yield _cannot_list(pattern.path, error)
    else:
        if is_empty:  # reported as a missing file
            yield Task(pattern.path)
