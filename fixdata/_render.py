"""Reports for people: the verdict first, then the next command. File text is never markup."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from fixdata._terminal import visible
from fixdata.formats.report import Report
from fixdata.formats.words import counted, listed

_VERDICTS = {
    "intact": ("intact", "green"),
    "truncated": ("cut short", "red"),
    "corrupt": ("damaged", "red"),
    "no-data": ("no data", "red"),
    "unchecked": ("not checked", "yellow"),
}
_CAUSES = {
    "DamagedError": "damaged",
    "InputError": "cannot be read",
    "LimitError": "over a limit",
    "LossError": "the target cannot hold a value",
    "OutputError": "the output exists or cannot be written",
    "NotMergedError": "another input failed",
}
_COMMAND = re.compile(r"(?<=: )(?:fixdata (?:sniff|repair|migrate) |git lfs pull$)")
_MAP_CELLS = 36
_MOST_GAPS = 5


def plain(text: str, style: str = "") -> Text:
    return Text(visible(text), style)


def _size(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.0f} {unit}" if unit == "bytes" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"


def _kind(report: Report) -> str:
    facts = [
        report.format or "",
        f"protocol {report.protocol}"
        if report.protocol is not None and report.format != "torch"
        else "",
        "Python 2" if report.python == 2 else "",
        report.compression or "",
        _size(report.size) if report.size is not None else "",
    ]
    return ", ".join(filter(None, facts))


def _verdict(report: Report, verb: str, dry_run: bool) -> tuple[str, str]:
    if report.error:
        return "failed", "red"
    if verb == "sniff":
        is_foreign = report.state == "unchecked" and report.format in ("unknown", "text")
        return (
            ("not a data file", "yellow") if is_foreign else _VERDICTS[report.state or "unchecked"]
        )
    if report.skipped:
        return (
            "intact, nothing to repair" if report.skipped == "intact" else report.skipped
        ), "green"
    done = "repaired" if verb == "repair" and report.damage else "converted"
    return (f"would be {done}" if dry_run else done), "green"


def damage_map(report: Report) -> Text | None:
    size = max([0 if report.compression else report.size or 0, *(gap.end for gap in report.damage)])
    is_cut = report.state == "truncated"
    lost = sum(gap.end - gap.start for gap in report.damage)
    # In a compressed file the size is known only if the loss runs to its end.
    if not size or not (is_cut or (lost and not report.compression)):
        return None
    cells = {_MAP_CELLS - 1} if is_cut else set()
    for gap in report.damage:
        cells.update(range(gap.start * _MAP_CELLS // size, -(-gap.end * _MAP_CELLS // size)))
    line = Text("[")
    for cell in range(_MAP_CELLS):
        line.append(*(("x", "bold red") if cell in cells else ("=", "green")))
    amounts = [f"{_size(lost)} lost"] * bool(lost) + ["the end is missing"] * is_cut
    return line.append(f"] {', '.join(amounts)}")


class Renderer:
    def __init__(self, verb: str, dry_run: bool = False) -> None:
        self._verb, self._dry_run = verb, dry_run
        self.out = Console(highlight=False, emoji=False, markup=False)
        self.err = Console(highlight=False, emoji=False, markup=False, stderr=True)
        self._outcomes: Counter[tuple[str, str]] = Counter()

    def _headline(self, report: Report) -> Text:
        verdict, colour = _verdict(report, self._verb, self._dry_run)
        line = Text.assemble(plain(report.path, "bold"), ": ", (verdict, f"bold {colour}"))
        written = report.output or listed(report.shards, 2)
        if written and not report.skipped:
            return line.append(" to ").append(plain(written, "bold"))
        return line.append(f" ({_kind(report)})") if report.format else line

    def _sentence(self, console: Console, text: str, label: str = "", style: str = "") -> None:
        """A command goes on a line of its own, unwrapped, so that it can be copied."""
        command = _COMMAND.search(text)
        words = text[: command.start()].rstrip() if command else text
        for line in Text.assemble((label, style), plain(words)).wrap(console, console.width - 2):
            line.rstrip()
            console.print(Text("  ") + line, soft_wrap=True)
        if command:
            console.print(plain(f"    {text[command.start() :]}", "cyan"), soft_wrap=True)

    def _notes(self, report: Report) -> None:
        for warning in report.warnings:
            self._sentence(self.out, warning, "Warning: ", "bold yellow")
        if report.error:
            self._sentence(self.err, report.error)

    def detail(self, report: Report) -> None:
        console = self.err if report.error else self.out
        console.print(self._headline(report), soft_wrap=True)
        if report.summary and (self._verb == "sniff" or not report.damage):
            self._sentence(console, report.summary)
        if drawn := damage_map(report):
            console.print(Padding.indent(drawn, 2))
        for gap in report.damage[:_MOST_GAPS] if len(report.damage) > 1 else ():
            self._sentence(console, f"Bytes {gap.start:,} to {gap.end:,}: {gap.reason}")
        for sentence in report.advice:
            if sentence != report.error:
                self._sentence(console, sentence)
        if report.partial:
            places = ["the whole value" if path == "/" else path for path in report.partial]
            self._sentence(console, f"Closed early: {listed(places, 5)}")
        self._notes(report)
        is_next_step = self._verb != "sniff" or not report.damage
        if report.load_with and is_next_step and not report.error:
            console.print("  To load it:")
            for line in report.load_with.split("\n"):
                console.print(plain(f"    {line}", "cyan"), soft_wrap=True)

    def line(self, report: Report) -> None:
        """One file of a batch."""
        self._count(report)
        if self._verb != "sniff" and report.skipped and not report.warnings:
            return
        if report.error_type == "NotMergedError":
            return
        line = self._headline(report)
        if self._verb == "sniff" and report.summary:
            line.append(" ").append(plain(report.summary[:100], "dim"))
        (self.err if report.error else self.out).print(line, soft_wrap=True)
        if report.damage and not report.error:
            for sentence in report.advice[:2]:
                self._sentence(self.out, sentence)
        self._notes(report)

    def _count(self, report: Report) -> None:
        verdict = _verdict(report, self._verb, self._dry_run)[0]
        if report.error:
            self._outcomes["failed", _CAUSES.get(report.error_type or "", "a bug in fixdata")] += 1
        elif self._verb == "sniff":
            self._outcomes[verdict, report.format or ""] += 1
        elif report.skipped:
            self._outcomes["skipped", report.skipped] += 1
        else:
            self._outcomes[verdict, "with items lost" if report.damage else ""] += 1

    def closing_table(self) -> None:
        table = Table(box=None, pad_edge=False, header_style="bold")
        table.add_column("files", justify="right")
        table.add_column("result")
        table.add_column("format" if self._verb == "sniff" else "why")
        for (result, why), count in self._rows():
            table.add_row(f"{count:,}", Text(result), plain(why))
        self.out.print()
        self.out.print(table if self._outcomes else f"{counted(0, 'file')} found.")

    def _rows(self) -> Iterator[tuple[tuple[str, str], int]]:
        order = {"skipped": 1, "failed": 2}
        yield from sorted(self._outcomes.items(), key=lambda row: (order.get(row[0][0], 0), row[0]))
