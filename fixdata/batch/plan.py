"""Plans a batch that writes: which files, and the name of each output.

The inputs are listed before anything is written, so that no output becomes an input and no input
is replaced. The list goes to a temporary file; memory holds only hashes of names.
"""

import marshal
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice

from fixdata.batch import attempt, naming
from fixdata.batch.arguments import Argument
from fixdata.batch.find import find_once
from fixdata.batch.name_set import NameSet
from fixdata.core import filesystem
from fixdata.core.errors import InputError, OutputError, UsageError
from fixdata.core.output import output_file_type
from fixdata.core.paths import FILE, absolute, is_remote, split_for_output, split_path
from fixdata.core.source import spool
from fixdata.jobs import job
from fixdata.jobs.job import Task
from fixdata.jobs.settings import Settings

_PAGE = 1000  # entries of the list that are stored together
# The path, in_folder, why it cannot be read, the output's name, and a warning.
_Entry = tuple[str, bool, str, str, str]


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
        self._output_folder = lru_cache(1)(partial(_output_folder, output or "", _roots(arguments)))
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
        for path, in_folder, problem, name, warning in self._entries():
            failure = InputError(problem) if problem else self._failure
            if self._colliding and name in self._colliding:
                name = self._output_name(path, keep_extension=True)
                # Even the longer name is taken if two stores hold files of the same name.
                if not taken.add(name) and not problem and self._is_data(path, in_folder):
                    cause = f"Another input's output is also {name}. Give this one its own -o."
                    failure = OutputError(cause)
            is_beside = in_folder and self._output is None
            yield Task(path, name, in_folder, failure, is_beside, warning)

    def _pages(self, found: Iterator[Task]) -> Iterator[bytes]:
        while page := [self._entry(task) for task in islice(found, _PAGE)]:
            self.count += len(page)
            yield marshal.dumps(marshal.dumps(page))  # as bytes, `load` takes it in one read

    def _entry(self, task: Task) -> _Entry:
        name = self._output_name(task.path)
        if not task.failure and (identity := filesystem.identity(task.path)):
            self._inputs.add(identity)
        if not self._names.add(name):
            self._repeated.add(name)
        return task.path, task.in_folder, str(task.failure or ""), name, task.warning

    def _entries(self) -> Iterator[_Entry]:
        file = self._list.as_file()
        for _ in range(0, self.count, _PAGE):
            yield from marshal.loads(marshal.load(file))

    def _collisions(self) -> NameSet:
        """The output names that two data files want, or that a lengthened name would take."""
        claimed, colliding = NameSet(), NameSet()
        for path, in_folder, problem, name, _ in self._entries() if self._repeated else ():
            is_rival = name in self._repeated and (problem or self._is_data(path, in_folder))
            if is_rival and not claimed.add(name):
                colliding.add(name)
        is_spreading = bool(colliding)
        while is_spreading:
            is_spreading = False
            for path, _, _, name, _ in self._entries():
                if name in colliding:
                    longer = self._output_name(path, keep_extension=True)
                    is_spreading |= longer in self._names and colliding.add(longer)
        return colliding

    def _is_data(self, path: str, in_folder: bool) -> bool:
        task, quickly = Task(path, in_folder=True), replace(self._settings, quick=True)
        return not in_folder or not attempt.attempt(job.sniff, task, quickly).skipped

    def _output_name(self, path: str, keep_extension: bool = False) -> str:
        folder, name = split_for_output(path)
        name += self._settings.extension or "" if keep_extension else ""
        if self._output is None:
            return os.path.join(folder, naming.repaired_name(name, self._settings.extension))
        mirrored = self._output_folder(split_path(path)[0])
        return mirrored + naming.with_extension(name, self._settings.extension)


def _output_folder(output: str, roots: dict[str, str], folder: str) -> str:
    """With `old` as the root and `new` as the output, `old/a/b` gives `new/a/b/`."""
    protocol, path = _protocol_and_path(folder)
    inside = os.path.relpath(path, roots[protocol])
    return os.path.join(output, "" if inside == "." else inside, "")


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
