"""The table that counts the results of a batch."""

import sys
from collections import Counter

from fixdata.cli.render import Stream, verdict_of
from fixdata.core.report import Report

_CAUSES = {
    "DamagedError": "damaged",
    "InputError": "cannot be read",
    "LimitError": "over a limit",
    "LossError": "the target cannot hold a value",
    "OutputError": "the output exists or cannot be written",
    "NotMergedError": "another input failed",
}


class ResultTable:
    def __init__(self, verb: str, dry_run: bool) -> None:
        self._verb, self._dry_run = verb, dry_run
        self.out = Stream(sys.stdout)
        self._outcomes: Counter[tuple[str, str]] = Counter()

    def add(self, report: Report) -> None:
        verdict = verdict_of(report, self._verb, self._dry_run)[0]
        if report.error:
            self._outcomes["failed", _CAUSES.get(report.error_type or "", "a bug in fixdata")] += 1
        elif self._verb == "sniff":
            self._outcomes[verdict, report.format or ""] += 1
        elif report.skipped:
            self._outcomes["skipped", report.skipped] += 1
        else:
            self._outcomes[verdict, "with items lost" if report.damage else ""] += 1

    def print(self) -> None:
        order = {"skipped": 1, "failed": 2}
        outcomes = sorted(self._outcomes.items(), key=lambda row: (order.get(row[0][0], 0), row[0]))
        rows = [(f"{count:,}", result, why) for (result, why), count in outcomes]
        rows.insert(0, ("files", "result", "format" if self._verb == "sniff" else "why"))
        widths = [max(len(row[column]) for row in rows) for column in (0, 1)]
        self.out.print()
        for index, (count, result, why) in enumerate(rows):
            line = f"{count:>{widths[0]}}  {result:{widths[1]}}  {why}".rstrip()
            self.out.print(self.out.styled(line, bold=index == 0 or None))
