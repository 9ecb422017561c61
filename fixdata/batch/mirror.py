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
from fixdata.batch.find import Found, absolute, find_once, root_of
from fixdata.batch.name_set import NameSet
from fixdata.core import filesystem
from fixdata.core.errors import OutputError, UsageError
from fixdata.core.output import output_file_type
from fixdata.core.paths import FILE, is_remote, is_web, split_for_output, split_path
from fixdata.core.source import spool
from fixdata.jobs import job
from fixdata.jobs.job import Settings, Task

_PAGE = 1000


class Mirror:
    def __init__(
        self,
        arguments: Sequence[naming.Argument],
        include: Sequence[str],
        output: str | None,
        settings: Settings,
    ) -> None:
        self._output, self._settings = output, settings
        self._extension = settings.extension
        self._failure = _problem_with(output) if output is not None else None
        self._bases = _bases(arguments)
        self._last_folder: tuple[str, str] | None = None
        self._inputs, self._names, self._repeated = NameSet(), NameSet(), NameSet()
        self.count = 0
        self._pages = 0
        self._list = spool(self._listed(find_once(arguments, include, output)))
        self._contested = self._contests()

    def is_input(self, path: str) -> bool:
        """Under whatever name."""
        identity = filesystem.identity(path)
        return identity is not None and identity in self._inputs

    def tasks(self) -> Iterator[Task]:
        """Inputs that would share an output keep their old extension too."""
        taken = NameSet()
        for one, name in self._entries():
            failure = self._failure
            if self._contested and name in self._contested:
                name = self._name(one.path, keep_extension=True)
                if not taken.add(name) and self._is_data(one):  # the same name in another store
                    cause = f"Another input's output is also {name}. Give this one its own -o."
                    failure = OutputError(cause)
            task = one.task(name, failure)
            yield replace(task, is_beside=True) if self._output is None and one.in_folder else task

    def _listed(self, found: Iterator[Found]) -> Iterator[bytes]:
        while page := [(*one, self._name(one.path)) for one in islice(found, _PAGE)]:
            for path, _, failure, name in page:
                if not failure and (identity := filesystem.identity(path)):
                    self._inputs.add(identity)
                if not self._names.add(name):
                    self._repeated.add(name)
            self.count += len(page)
            self._pages += 1
            yield marshal.dumps(marshal.dumps(page))  # as bytes, `load` takes it in one read

    def _entries(self) -> Iterator[tuple[Found, str]]:
        file = self._list.as_file()
        for _ in range(self._pages):
            for path, in_folder, failure, name in marshal.loads(marshal.load(file)):
                yield Found(path, in_folder, failure), name

    def _contests(self) -> NameSet:
        """The names that two data files want, and those that their longer names would take."""
        claimed, contested = NameSet(), NameSet()
        for one, name in self._entries() if self._repeated else ():
            if name in self._repeated and self._is_data(one) and not claimed.add(name):
                contested.add(name)
        is_spreading = bool(contested)
        while is_spreading:
            is_spreading = False
            for one, name in self._entries():
                if name in contested:
                    longer = self._name(one.path, keep_extension=True)
                    is_spreading |= longer in self._names and contested.add(longer)
        return contested

    def _is_data(self, one: Found) -> bool:
        quickly = replace(self._settings, quick=True)
        return not one.in_folder or not attempt.attempt(job.sniff, one.task(), quickly).skipped

    def _name(self, path: str, keep_extension: bool = False) -> str:
        folder, name = split_for_output(path)
        name += self._extension or "" if keep_extension else ""
        if self._output is None:
            return os.path.join(folder, naming.repaired_name(name, self._extension))
        if self._last_folder is None or self._last_folder[0] != folder or is_web(path):
            store, place = _located(split_path(path)[0])
            inside = os.path.relpath(place, self._bases[store])
            mirrored = os.path.join(self._output, "" if inside == "." else inside, "")
            self._last_folder = "://" if is_web(path) else folder, mirrored
        return self._last_folder[1] + naming.with_extension(name, self._extension)


def _problem_with(output: str) -> OutputError | None:
    """Asked once, since a dead server is slow to say so."""
    try:
        kind = output_file_type(output)
    except OutputError as error:
        return error
    if kind == FILE:
        raise UsageError(f"With several inputs, -o is a folder, and {output} is a file.")
    return None


def _located(folder: str) -> tuple[str, str]:
    """The protocol, which is empty for this machine, and the full path under it."""
    if not is_remote(folder):
        return "", absolute(folder)
    protocol, _, rest = folder.partition("://")
    return protocol, os.path.normpath("/" + rest.lstrip("/"))


def _bases(arguments: Sequence[naming.Argument]) -> dict[str, str]:
    """For each kind of store, the folder that the output folder stands for."""
    bases: dict[str, str] = {}
    for argument in arguments:
        store, root = _located(root_of(argument))
        bases[store] = os.path.commonpath([root, bases.get(store, root)])
    return bases
