"""Recognises the values of pandas and scipy.sparse, and passes them to the module for each.

Such a module has `split` and `join`, which work as those of parts.py do, and `traits_of`. Neither
it nor its library is imported until one of its values or headers is met.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.rebuild.context import UnsupportedError
from fixdata.migrate.rebuild.sparse import CLASSES

_MODULES = {"pandas": ".pandas.values", "sparse": ".sparse_parts"}


@cache
def _module(library: str) -> Any:
    return import_module(_MODULES[library], __package__)


def _library_of(value: Any) -> str | None:
    package = type(value).__module__
    if package.startswith("scipy.sparse"):
        return "sparse" if type(value).__name__ in CLASSES else None
    return "pandas" if package.partition(".")[0] == "pandas" else None


def is_sparse(value: Any) -> bool:
    return _library_of(value) == "sparse"


def is_frame(value: Any) -> bool:
    return type(value).__name__ == "DataFrame" and _library_of(value) == "pandas"


def split(value: Any) -> Any:
    """The value's Parts; None if it is of neither library, or if only a pickle can hold it."""
    library = _library_of(value)
    try:
        return library and _module(library).split(value)
    except UnsupportedError:
        return None


def join(header: Header, keys: Sequence[Any], children: Sequence[Any]) -> Any:
    module = _module("sparse" if header["type"] == "sparse" else "pandas")
    try:
        return module.join(header, keys, children)
    except (NotImplementedError, AssertionError) as error:
        raise ValueError(str(error)) from error


def traits(value: Any) -> Any:
    """Plain values to compare in place of this one. None if its own `==` is strict enough."""
    library = _library_of(value)
    return library and _module(library).traits_of(value)
