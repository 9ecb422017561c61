"""What the command line needs before anything heavy is imported."""

from __future__ import annotations

import json
import re
from dataclasses import fields

from fixdata.formats.report import Report

# Control characters, those that reorder text, and the stand-ins for undecodable bytes in names.
_INVISIBLE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_FIELDS = [field.name for field in fields(Report)]


def visible(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    return re.sub(_INVISIBLE, lambda found: found[0].encode("unicode_escape").decode(), text)


def as_json(report: Report) -> str:
    return json.dumps({name: getattr(report, name) for name in _FIELDS}, default=vars)


def is_failure(report: Report, verb: str) -> bool:
    if report.error or verb != "sniff" or report.skipped:
        return report.error is not None
    is_unknown = report.format in ("unknown", "text")
    return is_unknown or report.state not in ("intact", "unchecked")
