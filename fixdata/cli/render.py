"""Reports for people: the verdict first, then the next command. File text is never markup.

These are plain lines, so they do without rich, which takes longer to import than a sniff takes.
"""

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator
from itertools import groupby
from typing import Any, TextIO

import click

from fixdata.core.report import Report
from fixdata.core.words import listed, visible
from fixdata.formats import registry

_VERDICTS = {
    "intact": ("intact", "green"),
    "truncated": ("cut short", "red"),
    "corrupt": ("damaged", "red"),
    "no-data": ("no data", "red"),
    "unchecked": ("not checked", "yellow"),
}
_COMMAND = re.compile(r"(?<=: )(?:fixdata (?:sniff|repair|migrate) |git lfs pull$|cat .* > )")
_GOES_WITHOUT_SAYING = ("python>=3.0", "python>=3.4")
_MAP_CELLS = 36
_MOST_GAPS = 5


class Stream:
    def __init__(self, file: TextIO | None) -> None:
        self._file = file  # None if the caller closed it
        is_wanted = bool(os.environ.get("FORCE_COLOR")) or (file is not None and file.isatty())
        is_refused = bool(os.environ.get("NO_COLOR")) or os.environ.get("TERM") == "dumb"
        self._has_colour = is_wanted and not is_refused

    def styled(self, text: str, colour: str | None = None, **style: Any) -> str:
        return click.style(visible(text), colour, **style) if self._has_colour else visible(text)

    def print(self, line: str = "") -> None:
        if self._file is not None:
            self._file.write(line + "\n")
            self._file.flush()


def _size(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.0f} {unit}" if unit == "bytes" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"


def _kind(report: Report) -> str:
    shows_protocol = (
        report.protocol is not None and not registry.named(report.format).loader_hides_pickles
    )
    facts = [
        report.format or "",
        f"protocol {report.protocol}" if shows_protocol else "",
        "Python 2" if report.python == 2 else "",
        report.compression or "",
        _size(report.size) if report.size is not None else "",
    ]
    return ", ".join(filter(None, facts))


def verdict_of(report: Report, verb: str, dry_run: bool) -> tuple[str, str]:
    if report.error:
        return "failed", "red"
    if verb == "sniff":
        is_foreign = report.state == "unchecked" and report.format in registry.UNRECOGNISED
        is_foreign |= report.state == "no-data" and bool(report.skipped)  # such as an empty log
        return (
            ("not a data file", "yellow") if is_foreign else _VERDICTS[report.state or "unchecked"]
        )
    if report.skipped:
        return (
            "intact, nothing to repair" if report.skipped == "intact" else report.skipped
        ), "green"
    done = "repaired" if verb == "repair" and report.damage else "converted"
    done += " in part" if report.lost else ""
    return (f"would be {done}" if dry_run else done), "yellow" if report.lost else "green"


def damage_map(report: Report, console: Stream) -> str | None:
    """A bar that stands for the whole file as it should be, with `x` for what is lost."""
    size = max([0 if report.compression else report.size or 0, *(gap.end for gap in report.damage)])
    is_cut = report.state == "truncated"
    spans = [(gap.start, gap.end) for gap in report.damage]
    is_short = bool(report.damage) and (report.expected_size or 0) > size
    if is_short:
        if is_cut and report.kept is None:
            spans = []  # until it is repaired, the unfinished item may still have whole rows
        spans.append((size, size := report.expected_size or 0))
    lost = sum(end - start for start, end in spans)
    # In a compressed file the size is known only if the loss runs to its end.
    if not size or not (is_cut or (lost and not report.compression)):
        return None
    cells = {_MAP_CELLS - 1} if is_cut else set()
    for start, end in spans:
        cells.update(range(start * _MAP_CELLS // size, -(-end * _MAP_CELLS // size)))
    runs = groupby(cell in cells for cell in range(_MAP_CELLS))
    bar = "".join(
        console.styled("x" * len([*run]), "red", bold=True)
        if is_lost
        else console.styled("=" * len([*run]), "green")
        for is_lost, run in runs
    )
    if not is_cut:
        return f"[{bar}] {_size(lost)} of {_size(size)} lost"
    if is_short:
        return f"[{bar}] at least {_size(lost)} of {_size(size)} lost"
    return f"[{bar}] the end is lost; nothing shows how much"


def _losses(report: Report) -> Iterator[str]:
    def named(paths: list[str]) -> str:
        return listed([f"item {path}" if path.isdecimal() else path for path in paths], 5)

    if report.lost:
        yield f"Lost: {named(report.lost)}."
    if parts := [path for path in report.partial if path != "/"]:
        yield f"Kept only in part: {named(parts)}."
    if "/" in report.partial and parts and report.state == "truncated":
        yield "Anything that was saved after that is lost too."


class Renderer:
    def __init__(self, verb: str, dry_run: bool = False) -> None:
        self._verb, self._dry_run = verb, dry_run
        self.out, self.err = Stream(sys.stdout), Stream(sys.stderr)
        self._width = max(20, shutil.get_terminal_size().columns - 2)

    def _headline(self, report: Report, console: Stream) -> str:
        verdict, colour = verdict_of(report, self._verb, self._dry_run)
        line = console.styled(report.path, bold=True)
        line += f": {console.styled(verdict, colour, bold=True)}"
        written = report.output or listed(report.shards, 2)
        if written and not report.skipped:
            return f"{line} to {console.styled(written, bold=True)}"
        return f"{line} ({_kind(report)})" if report.format else line

    def _sentence(self, console: Stream, text: str, label: str = "") -> None:
        """A command goes on a line of its own, unwrapped, so that it can be copied."""
        command = _COMMAND.search(text)
        words = f"{label} {visible(text[: command.start()] if command else text)}".strip()
        lines = textwrap.wrap(words, self._width, break_long_words=False, break_on_hyphens=False)
        wrapped = "\n  ".join(lines).removeprefix(label)
        console.print(f"  {label and console.styled(label, 'yellow', bold=True)}{wrapped}")
        if command:
            console.print(console.styled(f"    {text[command.start() :]}", "cyan"))

    def _notes(self, report: Report) -> None:
        for warning in report.warnings:
            self._sentence(self.out, warning, "Warning:")
        if report.error:
            self._sentence(self.err, report.error)

    def detail(self, report: Report) -> None:
        console = self.err if report.error else self.out
        console.print(self._headline(report, console))
        if report.summary and (self._verb == "sniff" or not report.damage):
            self._sentence(console, report.summary)
        if drawn := damage_map(report, console):
            console.print(f"  {drawn}")
        for gap in report.damage[:_MOST_GAPS] if len(report.damage) > 1 else ():
            self._sentence(console, f"Bytes {gap.start:,} to {gap.end:,}: {gap.reason}")
        for sentence in report.advice:
            if sentence != report.error:
                self._sentence(console, sentence)
        for sentence in _losses(report):
            self._sentence(console, sentence)
        self._notes(report)
        is_next_step = self._verb != "sniff" or not report.damage
        versions = [need for need in report.requires if re.search("[<=>]", need)]
        versions = [need for need in versions if need not in _GOES_WITHOUT_SAYING]
        if versions and self._verb == "sniff" and not report.damage:
            self._sentence(console, f"Versions needed: {', '.join(versions)}")
        if report.load_with and is_next_step and not report.error:
            console.print("  To load it:")
            for line in report.load_with.split("\n"):
                console.print(console.styled(f"    {line}", "cyan"))

    def line(self, report: Report) -> None:
        """One file of a batch."""
        if self._verb != "sniff" and report.skipped and not report.warnings:
            return
        if report.error_type == "NotMergedError":
            return
        console = self.err if report.error else self.out
        line = self._headline(report, console)
        if self._verb == "sniff" and report.summary:
            line += " " + console.styled(report.summary[:100], dim=True)
        console.print(line)
        if report.damage and not report.error:
            for sentence in report.advice[:2]:
                self._sentence(self.out, sentence)
        self._notes(report)
