"""pandas and scipy.sparse values as plain parts. docs/schema-tables.md defines their headers.

Neither library is imported until one of its values or headers is met.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fixdata.migrate.forms import pandas_parts, sparse_parts
from fixdata.migrate.forms.leaves import Header
from fixdata.migrate.forms.pandas_parquet import from_parquet, notes_for_parquet
from fixdata.migrate.forms.pandas_traits import traits_of
from fixdata.migrate.rebuild.extras import UnsupportedError
from fixdata.migrate.rebuild.sparse import CLASSES

__all__ = [
    "from_parquet",
    "is_frame",
    "is_sparse",
    "join",
    "notes_for_parquet",
    "split",
    "traits",
]


def _is_pandas(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] == "pandas"


def is_sparse(value: Any) -> bool:
    return type(value).__name__ in CLASSES and type(value).__module__.startswith("scipy.sparse")


def is_frame(value: Any) -> bool:
    return type(value).__name__ == "DataFrame" and _is_pandas(value)


def split(value: Any) -> tuple[Header, Sequence[Any], Sequence[Any]] | None:
    """None for any other value, and for one that only a pickle can hold."""
    if is_sparse(value):
        return sparse_parts.split(value)
    try:
        return pandas_parts.split(value) if _is_pandas(value) else None
    except UnsupportedError:
        return None


def join(header: Header, keys: Sequence[Any] | None, children: Sequence[Any]) -> Any:
    kind = sparse_parts if header["type"] == "sparse" else pandas_parts
    try:
        return kind.join(header, keys or (), children)
    except (NotImplementedError, AssertionError) as error:
        raise ValueError(str(error)) from error


def traits(value: Any) -> Any:
    """Plain values that are equal only if two of these are; None where `==` will do."""
    if is_sparse(value):
        return sparse_parts.traits_of(value)
    return traits_of(value) if _is_pandas(value) else None
