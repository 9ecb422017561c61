"""Splits pandas and scipy.sparse values into plain parts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

Header = dict[str, Any]


def is_frame(value: Any) -> bool:
    return type(value).__name__ == "DataFrame" and type(value).__module__.startswith("pandas")


def split(value: Any) -> tuple[Header, Sequence[Any], Sequence[Any]] | None:
    return None


def join(header: Header, keys: Sequence[Any] | None, children: Sequence[Any]) -> Any:
    raise ValueError(f"unknown type {header['type']}")


def are_same(one: Any, other: Any) -> bool | None:
    """Whether two values of one type are equal; None if they are not pandas' or scipy's."""
    return None


def notes_for_parquet(frame: Any) -> Header:
    """What Arrow's own pandas metadata does not restore."""
    return {}


def from_parquet(table: Any, notes: Header) -> Any:
    return table.to_pandas()
