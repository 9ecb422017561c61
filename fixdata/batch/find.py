"""Makes a task of each file that the arguments name. Memory holds one listing for each depth."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache

from fixdata.batch import globs, shards
from fixdata.batch.arguments import GLOB, Argument
from fixdata.batch.listing import sorted_listing
from fixdata.core import filesystem
from fixdata.core.errors import InputError
from fixdata.core.paths import FOLDER, OTHER, TEMPORARY_SUFFIX, absolute, is_web, split_path
from fixdata.jobs.job import Task


def find(
    arguments: Sequence[Argument], include: Sequence[str], skip: str | None = None
) -> Iterator[Task]:
    """Yields the files in natural order. `skip` is an output folder, which may lie in an input."""
    skipped = filesystem.identity(skip) if skip else None
    gaps_in = lru_cache(64)(_gap_warnings)
    for argument in arguments:
        if argument.file_type == GLOB:
            yield from _in_glob(argument, include, skipped)
        elif argument.file_type == FOLDER:
            yield from _in_folder(argument.path, include, skipped)
        else:
            # A shell turns train-* into the names of the shards that are there.
            folder, name = split_path(argument.path)
            is_shard = len(arguments) > 1 and shards.is_shard(name) and not is_web(argument.path)
            warning = gaps_in(folder).get(name, "") if is_shard and not argument.failure else ""
            yield Task(argument.path, failure=argument.failure, warning=warning)


def _gap_warnings(folder: str) -> dict[str, str]:
    try:
        return shards.gap_warnings(name for name, _ in filesystem.listing(folder))
    except OSError:  # a file may be read where its folder may not be listed
        return {}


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

    def is_wanted(path: str) -> bool:
        return not include or _is_included(path[start:], include)

    return _walk(folder, is_wanted, skipped, {filesystem.identity(folder)})


def _walk(
    folder: str, is_wanted: Callable[[str], bool], skipped: str | None, seen: set[str | None]
) -> Iterator[Task]:
    try:
        entries = sorted_listing(folder)
    except OSError as error:
        yield _cannot_list(folder, error)
        return
    prefix = os.path.join(folder, "")
    for entry in entries:
        path = prefix + entry.name
        if entry.file_type == FOLDER:
            identity = filesystem.identity(path)
            if identity != skipped and identity not in seen:
                seen.add(identity)
                yield from _walk(path, is_wanted, skipped, seen)
        elif entry.file_type != OTHER and not path.endswith(TEMPORARY_SUFFIX) and is_wanted(path):
            yield entry.task(path, in_folder=True)


def _in_glob(pattern: Argument, include: Sequence[str], skipped: str | None) -> Iterator[Task]:
    is_empty, wants_folders = True, pattern.path.endswith("/")
    try:
        for path, entry in globs.matches(pattern.path, pattern.root):
            # `**` already lists what is in each folder.
            if entry.file_type == FOLDER and "**" not in pattern.path:
                is_empty = False
                if filesystem.identity(path) != skipped:
                    yield from _in_folder(path, include, skipped)
            elif entry.file_type != FOLDER and not wants_folders:
                is_empty = False
                if not include or _is_included(path, include):
                    yield entry.task(path, in_folder=False)
    except OSError as error:
        yield _cannot_list(pattern.path, error)
    else:
        if is_empty:  # reported as a missing file
            yield Task(pattern.path)
