"""The library. Options are keyword arguments named like the command line's flags."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from fixdata.batch import naming
from fixdata.core.output import Guard
from fixdata.core.report import Report
from fixdata.jobs import job
from fixdata.jobs.job import ReportDraft, Task
from fixdata.jobs.keywords import names_keywords, rewording_errors
from fixdata.jobs.settings import Settings, limits_from, reading_from, writing_from
from fixdata.migrate.options import Pairs
from fixdata.repair.result import RepairOptions

Path = str | os.PathLike[str]
_END = object()


@names_keywords
def identify(path: Path, *, quick: bool = False, **limits: int) -> Report:
    """Says what a file is and whether it is whole, as `fixdata sniff` does.

    A damaged or unknown file is a result, not an error.

    >>> fixdata.identify("fixtures/legacy/mean.npy").summary
    'float32 array (3, 16, 16)'
    """
    return job.sniff(Task(os.fspath(path)), Settings(limits_from(limits), quick))


@names_keywords
def salvage(
    path: Path,
    output: Path | None = None,
    *,
    to: str | None = None,
    stop_at_damage: bool = False,
    keep_partial: bool = False,
    force: bool = False,
    dry_run: bool = False,
    **limits: int,
) -> Report:
    """Writes every complete item of a damaged file to a new one, as `fixdata repair` does.

    >>> fixdata.salvage("fixtures/agent_memory.joblib", scratch / "whole.joblib").kept
    149
    """
    from fixdata.jobs.repair_job import repair

    named = None if output is None else os.fspath(output)
    writing = writing_from(to, named) if to else None
    task = Task(
        os.fspath(path),
        naming.output_for(os.fspath(path), named, writing.extension if writing else None),
    )
    choices = RepairOptions(stop_at_damage, keep_partial)
    settings = Settings(
        limits_from(limits), choices=choices, writing=writing, guard=Guard(force), dry_run=dry_run
    )
    return repair(task, settings)


@names_keywords
def convert(
    path: Path,
    output: Path,
    to: str | None = None,
    *,
    select: str | None = None,
    shard_size: int | str | None = None,
    protocol: int | None = None,
    compress: str | None = None,
    encoding: str | None = None,
    rename: Pairs | None = None,
    decode: Pairs | None = None,
    salvage: bool = False,
    allow_lossy: bool = False,
    resume: bool = False,
    force: bool = False,
    dry_run: bool = False,
    **limits: int,
) -> Report:
    """Rewrites a file in another format, as `fixdata migrate` does.

    `rename` and `decode` take a dict, or the flags' `"OLD=NEW"` strings.

    >>> fixdata.convert("fixtures/legacy/mean.npy", scratch / "fixed.npy").kept
    3
    """
    from fixdata.jobs.migrate_job import migrate

    named = os.fspath(output)
    target = naming.target_of(named, to, is_file=True)
    writing = writing_from(target, named, protocol, compress, shard_size, allow_lossy)
    settings = Settings(
        limits_from(limits),
        reading=reading_from(salvage, select, encoding, rename, decode),
        writing=writing,
        guard=Guard(force),
        dry_run=dry_run,
        resume=resume,
    )
    task = Task(os.fspath(path), naming.output_for(os.fspath(path), named, writing.extension))
    return migrate(task, settings)


@names_keywords
def load(
    path: Path,
    salvage: bool = False,
    *,
    select: str | None = None,
    encoding: str | None = None,
    rename: Pairs | None = None,
    decode: Pairs | None = None,
    **limits: int,
) -> Any:
    """The value in a file of any source format, without importing or calling what it names.

    An object of an unknown class is a `Placeholder`, a tensor is a numpy array, and a stream of
    pickles or a TFRecord file is a list. A damaged file is refused unless `salvage` is true.

    >>> fixdata.load("fixtures/legacy/objects.pkl")[0]
    <Placeholder for lab.Sample>
    """
    reading = reading_from(salvage, select, encoding, rename, decode, for_caller=True)
    settings, known = Settings(limits_from(limits), reading=reading), ReportDraft(os.fspath(path))
    with job.reporting(known, settings), ExitStack() as stack:
        return job.contents(stack, known, settings).value()


@names_keywords
def records(
    path: Path,
    salvage: bool = False,
    *,
    select: str | None = None,
    encoding: str | None = None,
    rename: Pairs | None = None,
    decode: Pairs | None = None,
    **limits: int,
) -> Iterator[Any]:
    """A file's records, one at a time. The options are those of `load`.

    >>> next(fixdata.records("fixtures/agent_memory.joblib", salvage=True))["action"]
    0
    """
    reading = reading_from(salvage, select, encoding, rename, decode, for_caller=True)
    settings, known = Settings(limits_from(limits), reading=reading), ReportDraft(os.fspath(path))
    with ExitStack() as stack:
        with job.reporting(known, settings):
            rows = job.contents(stack, known, settings).records()
        return _each(rows, stack.pop_all(), known, settings)


def _each(
    rows: Iterator[Any], stack: ExitStack, known: ReportDraft, settings: Settings
) -> Iterator[Any]:
    with stack, rewording_errors():
        while True:
            with job.reporting(known, settings):  # the limits must not stay on in the caller
                row = next(rows, _END)
            if row is _END:
                return
            yield row
