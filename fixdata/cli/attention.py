"""How `sniff` of several files ends: those that need attention, and the command to run next."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress

from fixdata.batch.arguments import Argument
from fixdata.batch.naming import output_for
from fixdata.cli.render import Stream, verdict_of
from fixdata.cli.terminal import is_failure, needs_attention
from fixdata.core import filesystem
from fixdata.core.commands import command, command_on
from fixdata.core.errors import OutputError
from fixdata.core.paths import FOLDER, is_remote, local_path, split_path
from fixdata.core.report import Report
from fixdata.core.words import counted

_MOST_NAMES = 8
_LFS_POINTER = "git-lfs-pointer"


class Attention:
    """Keeps a few reports and some counts, however many files there are.

    `filters` and `limits` are the options of this call that the next command needs too.
    """

    def __init__(
        self,
        arguments: Sequence[Argument],
        filters: Sequence[str],
        limits: Sequence[str],
        lists_names: bool,
    ) -> None:
        self._arguments, self._filters, self._limits = arguments, filters, limits
        self._lists_names = lists_names
        self._files = self._failures = self._warnings = self._damaged = self._unchecked = 0
        self._failed: list[Report] = []
        self._warned: list[Report] = []
        self._to_repair: list[str] = []  # never more than would fit on a command line
        self._pointer: str | None = None

    def add(self, report: Report) -> None:
        self._files += 1
        if not needs_attention(report):
            self._unchecked += verdict_of(report, "sniff", dry_run=False)[0] == "not checked"
            return
        if not is_failure(report, "sniff"):
            self._warnings += 1
            self._warned = [*self._warned, report][:_MOST_NAMES]
            return
        self._failures += 1
        self._failed = [*self._failed, report][:_MOST_NAMES]
        if any(command("repair", report.path) in sentence for sentence in report.advice):
            self._damaged += 1
            if len(self._to_repair) < max(_MOST_NAMES, len(self._arguments)):
                self._to_repair.append(report.path)
        elif report.format == _LFS_POINTER and not is_remote(report.path):
            self._pointer = self._pointer or report.path

    def print(self) -> None:
        out, count = Stream(sys.stdout), self._failures + self._warnings
        if count or self._lists_names:
            out.print()
        if not count:
            doubt = f", of which {self._unchecked:,} not checked" if self._unchecked else ""
            out.print(f"No problems found in {counted(self._files, 'file')}{doubt}.")
            return
        verb, end = "needs" if count == 1 else "need", ":" if self._lists_names else "."
        headline = f"{count:,} of {counted(self._files, 'file')} {verb} attention{end}"
        out.print(out.styled(headline, bold=True))
        if self._lists_names:
            for report in [*self._failed, *self._warned][:_MOST_NAMES]:
                out.print(out.styled(f"  {report.path}: {_trouble(report)}"))
            if count > _MOST_NAMES:
                out.print(f"  and {count - _MOST_NAMES:,} more, which --problems lists")
        if step := self._next_step():
            out.print(f"{step[0]}:")
            out.print(out.styled(f"    {step[1]}", "cyan"))

    def _next_step(self) -> tuple[str, str] | None:
        """What to do, and the command that does it."""
        if repair := self._repair_command():
            return "If there is no better copy, this gets back all that is complete", repair
        if self._pointer:
            folder = split_path(local_path(self._pointer))[0] or os.curdir
            pull = shlex.join(["git", "-C", folder, "lfs", "pull"])
            return "To fetch the data that Git LFS has not downloaded, run", pull
        if not self._failed:
            return None
        for report in self._failed:
            if not report.error and not report.damage and report.size:
                return "To learn what is wrong, run", command("sniff", report.path, *self._limits)
        if self._damaged == self._failures:  # each has its repaired copy already
            return None
        is_short = len(self._paths) <= _MOST_NAMES
        paths = self._paths if is_short else [report.path for report in self._failed]
        again = command_on("sniff", paths, "--problems", *self._filters, *self._limits)
        return "Put right or fetch again what is listed above. Then check with", again

    @property
    def _paths(self) -> list[str]:
        return [argument.path for argument in self._arguments]

    def _repair_command(self) -> str | None:
        """Names the files where it can, if other inputs might make `repair` fail."""
        if not self._damaged:
            return None
        are_folders = all(argument.file_type == FOLDER for argument in self._arguments)
        is_simple = are_folders and len(self._arguments) <= _MOST_NAMES
        if self._damaged > len(self._to_repair) or (is_simple and self._damaged == self._failures):
            return command_on("repair", self._paths, *self._filters, *self._limits)
        paths = [path for path in self._to_repair if not _has_repaired_copy(path)]
        return command_on("repair", paths, *self._limits) if paths else None


def _has_repaired_copy(path: str) -> bool:
    with suppress(OSError, OutputError):
        return filesystem.file_type(output_for(path, None, None)) is not None
    return False


def _trouble(report: Report) -> str:
    if report.error:
        return report.error.partition(". ")[0].removesuffix(".")
    if not is_failure(report, "sniff"):
        return report.warnings[-1]
    verdict = verdict_of(report, "sniff", dry_run=False)[0]
    return f"{verdict} ({report.format})" if report.state == "no-data" else verdict
