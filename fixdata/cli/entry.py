"""The `fixdata` program and its four commands."""

import io
import os
import sys
from contextlib import suppress
from typing import Any

import click

from fixdata.cli import options
from fixdata.cli.invocation import Invocation
from fixdata.cli.options import PATH, flag, option
from fixdata.core.compression import CODECS
from fixdata.core.errors import Error, UsageError
from fixdata.core.words import visible
from fixdata.jobs import job
from fixdata.jobs.job import Task
from fixdata.jobs.settings import reading_from, writing_from
from fixdata.repair.result import RepairOptions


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
@flag("--quick", "Read only the head of each file, and do not check it.")
@flag("--problems", "Print only the files that need attention.")
@options.many_inputs
def sniff(quick: bool, **shared: Any) -> None:
    """Say what a file is, whether it is whole, and how to load it.

    \b
    fixdata sniff mean.npy
    fixdata sniff data/ --problems
    fixdata sniff data/ --include '*.pkl' --json
    """
    call = Invocation("sniff", **shared)
    call.read(job.sniff, call.settings(quick=quick, explains=call.is_one_file or call.is_json))


@commands.command()
@click.argument("path", type=PATH)
@options.select
@option("--limit N", "Items of each list, dict or array.", type=click.IntRange(1, 10**6))
@option("--plot PICTURE.png", "Also draw the numbers.", type=PATH)
@flag("--dry-run", "Do not write the picture.")
@flag("--force", "Replace an existing picture. An input is never replaced.")
@options.json_and_limits
def show(
    path: str, select: str | None, limit: int | None, plot: str | None, is_json: bool, **shared: Any
) -> None:
    """Draw a file's contents as a tree, with shapes, dtypes and first values.

    Of a damaged file, it draws what is complete.

    \b
    fixdata show agent_memory.joblib
    fixdata show run.pkl --select log/0 --limit 20
    fixdata show train.npz --select images --plot images.png
    """
    from fixdata.cli import show_command

    settings = options.settings_from(**shared, reading=reading_from(True, select))
    sys.exit(show_command.show(Task(path, plot), settings, limit, is_json))


@commands.command()
@option("-o --output OUT", "Default: NAME.repaired.EXT, beside the input.", type=PATH)
@flag("--stop-at-damage", "Keep only what comes before the first damage.")
@flag("--keep-partial", "Also keep the item that was being written.")
@options.writing
@options.many_inputs
def repair(
    output: str | None, stop_at_damage: bool, keep_partial: bool, to: str | None, **shared: Any
) -> None:
    """Copy every complete item of a damaged file to a new one.

    The new file has the old one's format, so the same code loads it.

    \b
    fixdata repair agent_memory.joblib
    fixdata repair runs/ -o repaired/
    fixdata repair log.pkl -o log.npz --to npz
    """
    from fixdata.jobs import repair_job

    call = Invocation("repair", **shared)
    writing = writing_from(to, output) if to else None
    choices = RepairOptions(stop_at_damage, keep_partial)
    call.write(repair_job.repair, output, call.settings(choices=choices, writing=writing))


@commands.command()
@option("-o --output OUT", "A file; for several inputs, a folder.", type=PATH, required=True)
@options.writing
@options.select
@flag("--merge", "Join the records of all inputs in one file.")
@option("--shard-size SIZE", "Split the output, such as at 500kB or 2GiB.")
@option("--protocol N", "The pickle protocol. Default: 4.", type=int)
@options.choice("--compress CODEC", CODECS)
@option("--encoding NAME", "Of Python 2 strings, such as latin1, cp932 or bytes.")
@option("--rename OLD=NEW", "Move a class or a module.", multiple=True)
@option("--decode GLOB=DTYPE", "Read bytes features as numbers.", multiple=True)
@flag("--salvage", "Go on with what is complete in a damaged input.")
@flag("--allow-lossy", "Round or leave out what the target cannot hold.")
@flag("--resume", "Skip inputs whose output is up to date.")
@options.many_inputs
def migrate(output: str, to: str | None, merge: bool, resume: bool, **rest: Any) -> None:
    """Rewrite files in another format, with the same values.

    Each output is read back and compared with its source before it gets its name.

    \b
    fixdata migrate mean.npy -o fixed.npy
    fixdata migrate old/ -o new/ --to npz -j 4
    fixdata migrate 'run*/field.tfrecords' --merge -o all.npz --decode '*_raw=float32'
    """
    from fixdata.batch.naming import target_of
    from fixdata.jobs import migrate_job

    reading = reading_from(*map(rest.pop, ("salvage", "select", "encoding", "rename", "decode")))
    details = [rest.pop(name) for name in ("protocol", "compress", "shard_size", "allow_lossy")]
    call = Invocation("migrate", **rest)
    is_file = merge or call.is_one_file
    writing = writing_from(target_of(output, to, is_file), output if is_file else None, *details)
    settings = call.settings(reading=reading, writing=writing, resume=resume)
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
