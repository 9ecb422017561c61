"""What is known about one input. The terminal, `--json` and the library all show this."""

from __future__ import annotations

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Gap:
    """Lost bytes, from `start` up to `end`. In a compressed file these count unpacked bytes."""

    start: int
    end: int
    reason: str


@dataclass(frozen=True, kw_only=True)
class Report:
    """The result for one input file. docs/report.md describes each field."""

    schema: int = 1
    path: str
    size: int | None = None
    format: str | None = None
    compression: str | None = None
    state: str | None = None
    protocol: int | None = None
    python: int | None = None
    records: int | None = None
    summary: str | None = None
    needs: list[str] = field(default_factory=list)
    extension_matches: bool | None = None
    load_with: str | None = None
    advice: list[str] = field(default_factory=list)
    damage: list[Gap] = field(default_factory=list)
    output: str | None = None
    shards: list[str] = field(default_factory=list)
    kept: int | None = None
    partial: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    skipped: str | None = None
    error: str | None = None
    error_type: str | None = None
    expected_size: int | None = None
    requires: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)

    def __setstate__(self, state: dict[str, object]) -> None:
        """A Report that an earlier release pickled lacks the fields that were added since."""
        vars(self).update(vars(Report(path="")), **state)

    def failed(self, error: Exception) -> Report:
        return replace(self, error=str(error), error_type=type(error).__name__)
