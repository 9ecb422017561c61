"""Plans a batch that writes: which files, and the name of each output.

The inputs are listed before anything is written, so that no output becomes an input and no input
is replaced. The list goes to a temporary file; memory holds only fingerprints.
"""

from __future__ import annotations

import marshal
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from fixdata.batch import attempt, naming
from fixdata.batch.arguments import Argument
from fixdata.batch.find import Found, find_once
from fixdata.batch.name_set import NameSet
from fixdata.core import filesystem
from fixdata.core.errors import OutputError, UsageError
from fixdata.core.output import output_file_type
from fixdata.core.paths import FILE, absolute, is_remote, is_web, split_for_output, split_path
from fixdata.core.source import spool
from fixdata.jobs import job
from fixdata.jobs.job import Settings, Task

_PAGE = 1000  # entries of the list that are stored together


class OutputPlan:
    """The tasks of a batch. Under -o, the outputs have the same folder tree as the inputs."""

    def __init__(
        self,
        arguments: Sequence[Argument],
        include: Sequence[str],
        output: str | None,
        settings: Settings,
    ) -> None:
        self._output, self._settings = output, settings
        self._failure = _check_folder(output) if output is not None else None
        self._roots = _roots(arguments)
        self._last_folder: tuple[str, str] | None = None  # an input folder, and its output folder
        self._inputs, self._names, self._repeated = NameSet(), NameSet(), NameSet()
        self.count = 0
        self._list = spool(self._pages(find_once(arguments, include, output)))
        self._colliding = self._collisions()

    def is_input(self, path: str) -> bool:
        """Whether the path leads to an input, even through a link."""
        identity = filesystem.identity(path)
        return identity is not None and identity in self._inputs

    def tasks(self) -> Iterator[Task]:
        """If a.pkl and a.npy would both become a.npz, they become a.pkl.npz and a.npy.npz."""
        taken = NameSet()
        for one, name in self._entries():
            failure = self._failure
            if self._colliding and name in self._colliding:
                name = self._output_name(one.path, keep_extension=True)
                if not taken.add(name) and self._is_data(one):  # the same name in another store
                    cause = f"Another input's output is also {name}. Give this one its own -o."
                    failure = OutputError(cause)
            task = one.task(name, failure)
            yield replace(task, is_beside=True) if self._output is None and one.in_folder else task

    def _pages(self, found: Iterator[Found]) -> Iterator[bytes]:
        while page := [(*one, self._output_name(one.path)) for one in islice(found, _PAGE)]:
            for path, _, failure, name in page:
                if not failure and (identity := filesystem.identity(path)):
                    self._inputs.add(identity)
                if not self._names.add(name):
                    self._repeated.add(name)
            self.count += len(page)
            yield marshal.dumps(marshal.dumps(page))  # as bytes, `load` takes it in one read

    def _entries(self) -> Iterator[tuple[Found, str]]:
        file = self._list.as_file()
        for _ in range(0, self.count, _PAGE):
            for path, in_folder, failure, name in marshal.loads(marshal.load(file)):
                yield Found(path, in_folder, failure), name

    def _collisions(self) -> NameSet:
        """The output names that two data files want, or that a lengthened name would take."""
        claimed, colliding = NameSet(), NameSet()
        for one, name in self._entries() if self._repeated else ():
            if name in self._repeated and self._is_data(one) and not claimed.add(name):
                colliding.add(name)
        is_spreading = bool(colliding)
        while is_spreading:
            is_spreading = False
            for one, name in self._entries():
                if name in colliding:
                    longer = self._output_name(one.path, keep_extension=True)
                    is_spreading |= longer in self._names and colliding.add(longer)
        return colliding

    def _is_data(self, one: Found) -> bool:
        quickly = replace(self._settings, quick=True)
        return not one.in_folder or not attempt.attempt(job.sniff, one.task(), quickly).skipped

    def _output_name(self, path: str, keep_extension: bool = False) -> str:
        folder, name = split_for_output(path)
        name += self._settings.extension or "" if keep_extension else ""
        if self._output is None:
            return os.path.join(folder, naming.repaired_name(name, self._settings.extension))
        if self._last_folder is None or self._last_folder[0] != folder or is_web(path):
            protocol, place = _protocol_and_path(split_path(path)[0])
            inside = os.path.relpath(place, self._roots[protocol])
            mirrored = os.path.join(self._output, "" if inside == "." else inside, "")
            self._last_folder = "://" if is_web(path) else folder, mirrored
        return self._last_folder[1] + naming.with_extension(name, self._settings.extension)


def _check_folder(output: str) -> OutputError | None:
    """Checks the output folder once for all tasks, since a dead server is slow to fail."""
    try:
        file_type = output_file_type(output)
    except OutputError as error:
        return error
    if file_type == FILE:
        raise UsageError(f"With several inputs, -o is a folder, and {output} is a file.")
    return None


def _protocol_and_path(folder: str) -> tuple[str, str]:
    """The protocol, which is empty for this machine, and the full path under it."""
    if not is_remote(folder):
        return "", absolute(folder)
    protocol, _, rest = folder.partition("://")
    return protocol, os.path.normpath("/" + rest.lstrip("/"))


def _roots(arguments: Sequence[Argument]) -> dict[str, str]:
    """For each protocol, the deepest folder that holds all inputs. The -o folder mirrors it."""
    roots: dict[str, str] = {}
    for argument in arguments:
        protocol, root = _protocol_and_path(argument.root)
        roots[protocol] = os.path.commonpath([root, roots.get(protocol, root)])
    return roots
