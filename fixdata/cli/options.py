"""The options that several commands share, and short ways to declare an option."""

from collections.abc import Callable, Collection
from typing import Any

import click

from fixdata.core.limits import Limits
from fixdata.core.output import Guard
from fixdata.jobs.settings import Settings
from fixdata.migrate.writers.table import TARGETS

Decorator = Callable[[Any], Any]
PATH = click.Path(readable=False)  # an unreadable file gets a report, like any other
_LIMIT_HELP = {
    "max_depth": "How deeply values may be nested.",
    "max_expansion": "How many times larger than its file the data may grow.",
    "max_header": "The longest npy header, in bytes.",
}


def option(usage: str, text: str, **details: Any) -> Decorator:
    """Declares an option that takes a value, spelt as in the help: `-o --output OUT`."""
    *names, metavar = usage.split()
    return click.option(*names, metavar=metavar, help=text, **details)


def flag(name: str, text: str) -> Decorator:
    return click.option(name, is_flag=True, help=text)


def choice(usage: str, values: Collection[str]) -> Decorator:
    return option(usage, ", ".join(values) + ".", type=click.Choice(list(values)))


def _limit(name: str, text: str) -> Decorator:
    default, usage = getattr(Limits, name), f"--{name.replace('_', '-')} N"
    return option(usage, f"{text} Default: {default}.", type=click.IntRange(1), default=default)


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


select = option("--select PART", "Start from a part, such as log/0.")
json_and_limits = _together(
    click.option("--json", "is_json", is_flag=True, help="Print one JSON report for each input."),
    *(_limit(name, text) for name, text in _LIMIT_HELP.items()),
)
many_inputs = _together(
    click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH),
    option("--include GLOB", "In folders, take only these files.", multiple=True),
    option("-j --jobs N", "Files at a time; -1 for all cores.", type=int, default=1),
    option("--scheduler ADDRESS", "Do the work on this Dask cluster."),
    json_and_limits,
)
writing = _together(
    choice("--to FORMAT", TARGETS),
    flag("--dry-run", "Show the plan, and write nothing."),
    flag("--force", "Replace an existing output. An input is never replaced."),
)


def settings_from(force: bool = False, **given: Any) -> Settings:
    """Makes Settings from --force, the --max-* options, and any other fields of Settings."""
    limits = Limits(**{name: given.pop(name) for name in _LIMIT_HELP})
    return Settings(limits, guard=Guard(force), **given)


def limit_flags(limits: Limits) -> list[str]:
    """The options that give these limits to another command."""
    changed = [name for name in _LIMIT_HELP if getattr(limits, name) != getattr(Limits, name)]
    return [f"--{name.replace('_', '-')}={getattr(limits, name)}" for name in changed]
