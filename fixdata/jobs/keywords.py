"""Rewords messages for the library, whose caller writes `salvage=True` and not `--salvage`.

Messages are written for the command line. A word counts as one of their flags only where fixdata's
own sentences put one: at the start of a clause, or after one of a few phrases. File names, text
from files and shell commands stay as they are.
"""

import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import ParamSpec, TypeVar, cast

from fixdata.core.errors import Error
from fixdata.core.extensions import split_name
from fixdata.core.report import Report
from fixdata.migrate.writers.table import TARGETS

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_SWITCHES = "allow-lossy|dry-run|force|keep-partial|quick|resume|salvage|stop-at-damage"
_OPTIONS = "compress|decode|encoding|max-[a-z]+|protocol|rename|select|shard-size|to"
_BEFORE_A_FLAG = (
    r"^|[.;] |(?:^|[.:] )[Aa]dd |(?:Try|[Cc]hoose) another "
    r"|in it needs |name its |no use with |another output with |The name after "
)
_FLAG = (
    rf"(?P<before>{_BEFORE_A_FLAG})"
    rf"(?:--(?P<switch>{_SWITCHES})|--to (?P<target>{'|'.join(TARGETS)})|--protocol (?P<number>\d)"
    rf"|--(?P<option>{_OPTIONS})|-o)(?=[.,:;]?(?: |$))"
)
_COMMAND = r": fixdata (?:sniff|show|repair|migrate) .*"  # it always ends its message


def reworded(message: str, paths: Iterable[object] = ()) -> str:
    """`Add --force` becomes `Add force=True`. `paths` are names that the message may hold."""
    if "-" not in message:
        return message
    # An output is named after its input's stem. Without a space, no name can pass for a phrase.
    names = [os.fspath(path) for path in paths if isinstance(path, str | os.PathLike)]
    stems = [split_name(part)[0] for name in names for part in name.split("/") if "-" in part]
    verbatim = [f"(?:^|[.;] )?{re.escape(stem)}" for stem in stems if " " in stem]
    return re.sub("|".join([*verbatim, _COMMAND, _FLAG]), _as_keyword, message, flags=re.DOTALL)


def _as_keyword(found: re.Match[str]) -> str:
    if found["before"] is None:
        return found[0]
    if found["switch"]:
        keyword = f"{found['switch'].replace('-', '_')}=True"
    elif found["target"]:
        keyword = f'to="{found["target"]}"'
    elif found["number"]:
        keyword = f"protocol={found['number']}"
    else:
        keyword = f"`{(found['option'] or 'output').replace('-', '_')}`"
    return found["before"] + keyword


def _reworded_report(report: Report, paths: list[object]) -> Report:
    return replace(
        report,
        advice=[reworded(sentence, paths) for sentence in report.advice],
        warnings=[reworded(sentence, paths) for sentence in report.warnings],
        error=report.error and reworded(report.error, paths),
    )


@contextmanager
def rewording_errors(*paths: object) -> Iterator[None]:
    try:
        yield
    except Error as error:
        known = [*paths, error.report and error.report.path]
        error.args = (reworded(str(error), known),)
        error.report = error.report and _reworded_report(error.report, known)
        raise


def names_keywords(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Rewords the errors that a function of the library raises, and the report that it returns."""

    @functools.wraps(function)
    def calling(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        given = [*args, *kwargs.values()]
        with rewording_errors(*given):
            result = function(*args, **kwargs)
        if isinstance(result, Report):
            return cast("_Result", _reworded_report(result, given))
        return result

    return calling
