"""Turns a Finding into the Report that every command starts from."""

from fixdata.core.report import Report
from fixdata.formats.layout import Layout
from fixdata.sniff import advice, snippets
from fixdata.sniff.finding import Finding
from fixdata.sniff.needs import needs_of
from fixdata.sniff.requires import requires

_ONLY_IN_PYTHON_3 = ("_codecs.encode", "builtins.", "numpy._core.")


def describe(found: Finding, path: str, size: int, explains: bool = True) -> Report:
    """Without `explains`, only damage gets advice, and nothing is said on how to load the file."""
    layout, needs = found.layout, needs_of(found.layout.globals)
    return Report(
        path=path,
        size=size,
        format=layout.format,
        compression=found.compression,
        state=found.state,
        protocol=next(iter(layout.protocols), None),
        python=_python_version(layout, needs.all),
        records=layout.count if found.is_fully_read else None,
        summary=layout.summary(found.is_fully_read),
        needs=[*needs.all],
        extension_matches=advice.extension_matches(found, path),
        load_with=snippets.lines_that_load(found, path) if explains else None,
        advice=advice.advice_on(found, path, needs) if explains or found.gaps else [],
        requires=requires(found) if explains else [],
        damage=found.gaps,
        expected_size=layout.expected_size if found.is_fully_read else None,
        warnings=advice.warnings_on(found, path, needs),
    )


def _python_version(layout: Layout, needs: list[str]) -> int | None:
    """Which Python wrote the file's pickles, where they show it."""
    if layout.has_str2:
        return 2
    is_new = max(layout.protocols, default=0) > 2
    return 3 if is_new or any(name.startswith(_ONLY_IN_PYTHON_3) for name in needs) else None
