"""The `fixdata` command."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, fields, replace
from typing import Any

import click

from fixdata.batch import attempt, naming
from fixdata.cli import progress_bars
from fixdata.cli.terminal import as_json, is_failure
from fixdata.core.compression import CODECS
from fixdata.core.errors import Error, InputError, OutputError, UsageError
from fixdata.core.limits import Limits
from fixdata.core.output import Guard
from fixdata.core.report import Report
from fixdata.core.words import visible
from fixdata.jobs import job
from fixdata.jobs.job import Settings, Task
from fixdata.jobs.settings import limits_from, reading_from, writing_from
from fixdata.migrate.options import EXTENSIONS
from fixdata.repair.result import RepairOptions

Decorator = Callable[[Any], Any]
_LIMIT_HELP = {
    "max_depth": "How deeply values may be nested.",
    "max_expansion": "How many times larger than its file the data may grow.",
    "max_header": "The longest npy header, in bytes.",
}


def _stacked(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _flag(name: str, text: str) -> Decorator:
    return click.option(name, is_flag=True, help=text)


_common = _stacked(
    click.option(
        "--json", "json_lines", is_flag=True, help="Print one JSON report for each input."
    ),
    *(
        click.option(
            f"--{limit.name.replace('_', '-')}",
            type=click.IntRange(1),
            metavar="N",
            default=limit.default,
            help=f"{_LIMIT_HELP[limit.name]} Default: {limit.default}.",
        )
        for limit in fields(Limits)
    ),
)
_many = _stacked(
    click.argument(
        "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False)
    ),
    click.option(
        "--include", multiple=True, metavar="GLOB", help="In folders, take only these files."
    ),
    click.option(
        "-j", "--jobs", type=int, default=1, metavar="N", help="Files at a time; -1 for all cores."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster."),
    _common,
)
_writes = _stacked(
    click.option(
        "--to",
        type=click.Choice(list(EXTENSIONS)),
        metavar="FORMAT",
        help=", ".join(EXTENSIONS) + ".",
    ),
    _flag("--dry-run", "Show the plan, and write nothing."),
    _flag("--force", "Replace an existing output. An input is never replaced."),
)


@dataclass(frozen=True)
class _Call:
    """The arguments that all commands over many files share."""

    verb: str
    arguments: list[naming.Argument]
    include: tuple[str, ...]
    jobs: int
    scheduler: str | None
    json_lines: bool
    limits: Limits

    @classmethod
    def of(
        cls,
        verb: str,
        paths: Any,
        include: Any,
        jobs: int,
        scheduler: str | None,
        json_lines: bool,
        **limits: int,
    ) -> _Call:
        if jobs == 0:
            raise UsageError("-j cannot be 0.")
        if scheduler == "":
            raise UsageError("--scheduler takes an address, such as tcp://127.0.0.1:8786.")
        arguments = [naming.argument(path) for path in paths]
        return cls(verb, arguments, include, jobs, scheduler, json_lines, limits_from(limits))

    @property
    def is_one_file(self) -> bool:
        return len(self.arguments) == 1 and self.arguments[0].is_file

    def only_task(self) -> Task:
        path, _, failure = self.arguments[0]
        return Task(path, failure=InputError(failure) if failure else None)

    def write(self, job: attempt.Job, output: str | None, settings: Settings) -> None:
        if self.is_one_file:
            self.run(job, [_with_output(self.only_task(), output, settings.extension)], 1, settings)
        else:
            from fixdata.batch.mirror import Mirror

            plan = Mirror(self.arguments, self.include, output, settings)
            guard = replace(settings.guard, is_input=plan.is_input)
            self.run(job, plan.tasks(), plan.count, replace(settings, guard=guard))

    def run(
        self, job: attempt.Job, tasks: Iterable[Task], total: int | None, settings: Settings
    ) -> None:
        if self.scheduler:
            from fixdata.batch import cluster

            reports = cluster.run(job, tasks, settings, self.scheduler)
        elif self.jobs != 1:
            from fixdata.batch import pool

            reports = pool.run(job, tasks, settings, self.jobs)
        else:
            reports = (attempt.attempt(job, task, settings) for task in tasks)
        self.finish(reports, total, settings.dry_run)

    def merge(self, output: str, settings: Settings) -> None:
        from fixdata.batch.find import find_once

        whole = _with_output(Task("merged"), output, settings.extension)
        tasks = [
            one.task(whole.output, whole.failure) for one in find_once(self.arguments, self.include)
        ]
        if self.scheduler:
            from fixdata.batch import cluster

            reports = cluster.run(None, tasks, settings, self.scheduler)
        else:
            reports = attempt.attempt_merge(tasks, settings)
        self.finish(reports, 1, settings.dry_run)

    def finish(self, reports: Generator[Report], total: int | None, dry_run: bool) -> None:
        """Prints the reports as they come, and exits."""
        is_batch, failed, seen = not self.is_one_file, False, False
        renderer = None
        if not self.json_lines:
            from fixdata.cli.render import Renderer

            renderer = Renderer(self.verb, dry_run)
        with closing(reports), progress_bars.shown(total) as file_done:
            for report in reports:
                failed, seen = failed or is_failure(report, self.verb), True
                with file_done():
                    if renderer:
                        (renderer.line if is_batch else renderer.detail)(report)
                    elif self.verb == "sniff" or report.skipped != job.NOT_DATA:
                        print(as_json(report), flush=True)
        if renderer and is_batch and seen:
            renderer.closing_table()
        if not seen:
            click.echo("No files found.", err=True)
        sys.exit(int(failed or not seen))


def _with_output(task: Task, output: str | None, extension: str | None) -> Task:
    try:
        if not task.failure:
            return replace(task, output=naming.output_for(task.path, output, extension))
    except OutputError as error:
        return replace(task, failure=error)
    return task


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fixdata", prog_name="fixdata")
def commands() -> None:
    """For a data file that will not load: npy, npz, pickle, joblib, TFRecord, torch checkpoint.

    Inputs are never changed, and no code from them is run.

    \b
    fixdata sniff mean.npy                  what is it, and is it whole?
    fixdata show mean.npy                   what is in it?
    fixdata repair agent_memory.joblib      get back every complete item
    fixdata migrate old/ -o new/ --to npz   rewrite in a format of today
    """


@commands.command()
@_flag("--quick", "Read only the head of each file, and do not check it.")
@_many
def sniff(quick: bool, **shared: Any) -> None:
    """Say what a file is, whether it is whole, and how to load it.

    \b
    fixdata sniff mean.npy
    fixdata sniff data/ --include '*.pkl' --json
    """
    call = _Call.of("sniff", **shared)
    settings = Settings(call.limits, quick, explains=call.is_one_file or call.json_lines)
    if call.is_one_file:
        call.run(job.sniff, [call.only_task()], 1, settings)
    else:
        from fixdata.batch.find import find

        tasks = (one.task() for one in find(call.arguments, call.include))
        call.run(job.sniff, tasks, None, settings)


@commands.command()
@click.argument("path", type=click.Path(readable=False))
@click.option("--select", metavar="PART", help="Start from a part, such as log/0.")
@click.option(
    "--limit", type=click.IntRange(1, 10**6), metavar="N", help="Items of each list, dict or array."
)
@click.option(
    "--plot", metavar="PICTURE.png", type=click.Path(readable=False), help="Also draw the numbers."
)
@_flag("--dry-run", "Do not write the picture.")
@_flag("--force", "Replace an existing picture. An input is never replaced.")
@_common
def show(
    path: str,
    select: str | None,
    limit: int | None,
    plot: str | None,
    dry_run: bool,
    force: bool,
    json_lines: bool,
    **limits: int,
) -> None:
    """Draw a file's contents as a tree, with shapes, dtypes and first values.

    Of a damaged file, it draws what is complete.

    \b
    fixdata show agent_memory.joblib
    fixdata show run.pkl --select log/0 --limit 20
    fixdata show train.npz --select images --plot images.png
    """
    from fixdata.cli import show_command

    reading = reading_from(True, select)
    settings = Settings(limits_from(limits), reading=reading, guard=Guard(force), dry_run=dry_run)
    sys.exit(show_command.show(Task(path, plot), settings, limit, json_lines))


@commands.command()
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    type=click.Path(readable=False),
    help="Default: NAME.repaired.EXT, beside the input.",
)
@_flag("--stop-at-damage", "Keep only what comes before the first damage.")
@_flag("--keep-partial", "Also keep the item that was being written.")
@_writes
@_many
def repair(
    output: str | None,
    stop_at_damage: bool,
    keep_partial: bool,
    to: str | None,
    dry_run: bool,
    force: bool,
    **shared: Any,
) -> None:
    """Copy every complete item of a damaged file to a new one.

    The new file has the old one's format, so the same code loads it.

    \b
    fixdata repair agent_memory.joblib
    fixdata repair runs/ -o repaired/
    fixdata repair log.pkl -o log.npz --to npz
    """
    from fixdata.jobs import repair_job

    call = _Call.of("repair", **shared)
    writing = writing_from(to, output) if to else None
    choices = RepairOptions(stop_at_damage, keep_partial)
    settings = Settings(
        call.limits, choices=choices, writing=writing, guard=Guard(force), dry_run=dry_run
    )
    call.write(repair_job.repair, output, settings)


@commands.command()
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    required=True,
    type=click.Path(readable=False),
    help="A file; for several inputs, a folder.",
)
@_writes
@click.option("--select", metavar="PART", help="Start from a part, such as log/0.")
@_flag("--merge", "Join the records of all inputs in one file.")
@click.option("--shard-size", metavar="SIZE", help="Split the output, such as at 500kB or 2GiB.")
@click.option("--protocol", type=int, metavar="N", help="The pickle protocol. Default: 4.")
@click.option(
    "--compress", type=click.Choice(list(CODECS)), metavar="CODEC", help=", ".join(CODECS) + "."
)
@click.option(
    "--encoding", metavar="NAME", help="Of Python 2 strings, such as latin1, cp932 or bytes."
)
@click.option("--rename", multiple=True, metavar="OLD=NEW", help="Move a class or a module.")
@click.option(
    "--decode", multiple=True, metavar="GLOB=DTYPE", help="Read bytes features as numbers."
)
@_flag("--salvage", "Go on with what is complete in a damaged input.")
@_flag("--allow-lossy", "Round or leave out what the target cannot hold.")
@_flag("--resume", "Skip inputs whose output is up to date.")
@_many
def migrate(
    output: str, to: str | None, dry_run: bool, force: bool, merge: bool, resume: bool, **rest: Any
) -> None:
    """Rewrite files in another format, with the same values.

    Each output is read back and compared with its source before it gets its name.

    \b
    fixdata migrate mean.npy -o fixed.npy
    fixdata migrate old/ -o new/ --to npz -j 4
    fixdata migrate 'run*/field.tfrecords' --merge -o all.npz --decode '*_raw=float32'
    """
    from fixdata.jobs import migrate_job

    reading = reading_from(*map(rest.pop, ("salvage", "select", "encoding", "rename", "decode")))
    format_options = [
        rest.pop(name) for name in ("protocol", "compress", "shard_size", "allow_lossy")
    ]
    call = _Call.of("migrate", **rest)
    is_file = merge or call.is_one_file
    writing = writing_from(
        naming.target_of(output, to, is_file), output if is_file else None, *format_options
    )
    settings = Settings(
        call.limits,
        reading=reading,
        writing=writing,
        guard=Guard(force),
        dry_run=dry_run,
        resume=resume,
    )
    if merge:
        call.merge(output, settings)
    else:
        call.write(migrate_job.migrate, output, settings)


def _allow_many_open_files() -> None:
    """A merge holds all its inputs open, and a sharded output all its shards."""
    if sys.platform != "win32":
        import resource

        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(most % 2**64, 1 << 16), most))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    _allow_many_open_files()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start one a core, all unused
    try:
        commands(prog_name="fixdata", standalone_mode=False)
    except Error as error:
        click.echo(f"Error: {visible(str(error))}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except click.ClickException as error:
        message = io.StringIO()
        error.show(message)
        click.echo("\n".join(map(visible, message.getvalue().split("\n"))), err=True, nl=False)
        sys.exit(error.exit_code)
    except click.Abort:
        click.echo("Interrupted. No input was changed, and no partial output was left.", err=True)
        sys.exit(130)
    except OSError as error:
        click.echo(f"Error: {error.strerror or error}.", err=True)
        sys.exit(1)
