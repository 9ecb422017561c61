"""What a report means to a calling program: a line of JSON, and the exit status."""

import json

from fixdata.core.report import Report
from fixdata.formats.registry import UNRECOGNISED


def as_json(report: Report) -> str:
    return json.dumps(vars(report), default=vars)


def is_failure(report: Report, verb: str) -> bool:
    if report.error or verb != "sniff" or report.skipped:
        return report.error is not None
    return report.format in UNRECOGNISED or report.state not in ("intact", "unchecked")


def needs_attention(report: Report) -> bool:
    """Whether `sniff --problems` prints the report."""
    return bool(report.warnings) or is_failure(report, "sniff")
