"""pandas and scipy.sparse values as plain parts. docs/schema-tables.md defines their headers.

Neither library, nor the code for it, is imported until one of its values or headers is met.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fixdata.migrate.columns.leaves import Header


def _is_pandas(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] == "pandas"


def is_sparse(value: Any) -> bool:
    if not type(value).__module__.startswith("scipy.sparse"):
        return False
    from fixdata.migrate.rebuild.sparse import CLASSES

    return type(value).__name__ in CLASSES


def is_frame(value: Any) -> bool:
    return type(value).__name__ == "DataFrame" and _is_pandas(value)


def split(value: Any) -> tuple[Header, Sequence[Any], Sequence[Any]] | None:
    """None for any other value, and for one that only a pickle can hold."""
    if not (is_sparse(value) or _is_pandas(value)):
        return None
    from fixdata.migrate.columns import pandas_parts, sparse_parts
    from fixdata.migrate.rebuild.optional_libraries import UnsupportedError

    try:
        return sparse_parts.split(value) if is_sparse(value) else pandas_parts.split(value)
    except UnsupportedError:
        return None


def join(header: Header, keys: Sequence[Any] | None, children: Sequence[Any]) -> Any:
    from fixdata.migrate.columns import pandas_parts, sparse_parts

    kind = sparse_parts if header["type"] == "sparse" else pandas_parts
    try:
        return kind.join(header, keys or (), children)
    except (NotImplementedError, AssertionError) as error:
        raise ValueError(str(error)) from error


def traits(value: Any) -> Any:
    """Plain values that are equal only if two of these are; None where `==` will do."""
    if not (is_sparse(value) or _is_pandas(value)):
        return None
    from fixdata.migrate.columns import pandas_traits, sparse_parts

    return (sparse_parts if is_sparse(value) else pandas_traits).traits_of(value)
