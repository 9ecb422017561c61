"""Turns a Finding into the Report that every command starts from."""

from __future__ import annotations

from fixdata.core.report import Report
from fixdata.sniff import advice, snippets, summary
from fixdata.sniff.finding import Finding
from fixdata.sniff.needs import needs_of

_ONLY_IN_PYTHON_3 = ("_codecs.encode", "builtins.", "numpy._core.")


def describe(found: Finding, path: str, size: int, explains: bool = True) -> Report:
    """Without `explains`, only damage gets advice, and there are no lines that load the file."""
    needs, sample = needs_of(found.globals), summary.sample_of(found)
    layers = found.pickles
    return Report(
        path=path,
        size=size,
        format=found.format,
        compression=found.compression,
        state=found.state,
        protocol=layers[0].protocol if layers else None,
        python=_python(found, needs.all),
        records=None if found.state == "unchecked" else _records(found),
        summary=summary.summarize(found, sample),
        needs=[*needs.all],
        extension_matches=advice.extension_matches(found, path),
        load_with=snippets.load_with(found, path, needs, sample) if explains else None,
        advice=advice.advice_on(found, path, needs) if explains or found.gaps else [],
        damage=found.gaps,
        warnings=advice.warnings_on(found, path, needs),
    )


def lines_that_load(found: Finding, path: str) -> str | None:
    return snippets.load_with(found, path, needs_of(found.globals), summary.sample_of(found))


def _python(found: Finding, needs: list[str]) -> int | None:
    if found.has_str2:
        return 2
    for layer in found.pickles:
        if layer.protocol > 2:
            return 3
    return 3 if any(name.startswith(_ONLY_IN_PYTHON_3) for name in needs) else None


def _records(found: Finding) -> int | None:
    if row := found.stream or found.records or found.arrays:
        return row.count
    return len(found.members.layouts) if found.members else None
