"""Turns a Finding into the Report that every command starts from."""

from __future__ import annotations

from fixdata.formats.report import Report
from fixdata.sniff import advice, snippets, summary
from fixdata.sniff.finding import Finding
from fixdata.sniff.needs import needs_of

_ONLY_IN_PYTHON_3 = ("_codecs.encode", "builtins.", "numpy._core.")


def describe(found: Finding, path: str, size: int) -> Report:
    needs, sample = needs_of(found.globals), summary.sample_of(found)
    outermost = found.pickles[0] if found.pickles else None
    return Report(
        path=path,
        size=size,
        format=found.format,
        compression=found.compression,
        state=found.state,
        protocol=outermost.protocol if outermost else None,
        python=_python(found, needs.all),
        records=None if found.state == "unchecked" else _records(found),
        summary=summary.summarize(found, sample),
        needs=needs.all,
        extension_matches=advice.extension_matches(found, path),
        load_with=snippets.load_with(found, path, needs, sample),
        advice=advice.advice_on(found, path, needs),
        damage=found.gaps,
        warnings=advice.warnings_on(found, path, needs),
    )


def lines_that_load(found: Finding, path: str) -> str | None:
    return snippets.load_with(found, path, needs_of(found.globals), summary.sample_of(found))


def _python(found: Finding, needs: list[str]) -> int | None:
    if found.has_str2:
        return 2
    is_new_protocol = any(layer.protocol > 2 for layer in found.pickles)
    return (
        3 if is_new_protocol or any(name.startswith(_ONLY_IN_PYTHON_3) for name in needs) else None
    )


def _records(found: Finding) -> int | None:
    if row := found.stream or found.records or found.arrays:
        return row.count
    return len(found.members.layouts) if found.members else None
