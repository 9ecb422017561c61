"""Saves values so that a crash cannot damage the file, and caches results that way."""

import functools
import os
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from fixdata.api import Path
from fixdata.core import extensions
from fixdata.core.errors import OutputError, UsageError
from fixdata.core.paths import is_remote, local_path
from fixdata.formats import registry
from fixdata.jobs.keywords import names_keywords, reworded, rewording_errors
from fixdata.jobs.settings import writing_from
from fixdata.migrate.writers.table import TARGETS

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


@names_keywords
def save(
    value: Any,
    path: Path,
    to: str | None = None,
    *,
    protocol: int | None = None,
    compress: str | None = None,
    allow_lossy: bool = False,
    **limits: int,
) -> None:
    """Writes a value in the format that the extension names, replacing whole or not at all.

    A pickle or joblib file takes whatever can be pickled, and is checked to be complete and to hold
    the bytes that were written. Any other format is read back and compared with the value.

    >>> fixdata.save({"loss": [0.9, 0.4]}, scratch / "history.npz")
    >>> fixdata.load(scratch / "history.npz")
    {'loss': [0.9, 0.4]}
    """
    from fixdata.library import live_values

    named = os.fspath(path)
    target = to or registry.suggested_format(named)
    if to is None and target not in TARGETS:
        known = ", ".join(dict.fromkeys(one.extension for one in TARGETS.values()))
        raise UsageError(f"{named} does not say which format to write. Use {known}, or pass `to`.")
    writing = writing_from(target or "", named, protocol, compress, allow_lossy=allow_lossy)
    for warning in live_values.write_value(value, named, writing, limits):
        _tell(f"{named}: {reworded(warning, [named])}")


@names_keywords
def cached(path: Path) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """Saves a function's result, and computes it again only if the file is missing or damaged.

    A function with parameters gets a file for each set of arguments, `NAME.HASH.EXT`. A change to
    its code, or to the files that it reads, goes unnoticed: delete the file then. A pickle is read
    back with the stock loader, which runs what it names, so keep it where only you can write.

    >>> @fixdata.cached(scratch / "squares.pkl")
    ... def squares(count):
    ...     print("computing")
    ...     return [n * n for n in range(count)]
    >>> squares(3)
    computing
    [0, 1, 4]
    >>> squares(count=3)
    [0, 1, 4]
    """
    if not isinstance(path, str | os.PathLike):
        raise UsageError('cached takes a path, as in @fixdata.cached("train.pkl").')
    named = local_path(os.fspath(path))
    if is_remote(named):
        raise UsageError(
            f"cached takes a local path, not {named}: reading a cache can run code from it. "
            "fixdata.save and fixdata.load take URLs."
        )
    target = registry.suggested_format(named) or "pickle"
    if target not in TARGETS or not TARGETS[target].has_end:
        *usable, last = dict.fromkeys(one.extension for one in TARGETS.values() if one.has_end)
        raise UsageError(f"A cache cannot be a {target} file. Use {', '.join(usable)} or {last}.")
    writing = writing_from(target, named)

    def decorate(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        @functools.wraps(function)
        def remembering(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
            from fixdata.library import live_values

            file = _file_for(named, function, args, kwargs)
            if os.path.exists(file):
                try:
                    with rewording_errors(file):
                        return cast("_Result", live_values.read_cache(file, writing))
                except Exception as error:  # the stock loader can raise anything
                    _tell(f"Computing {file} again, because it does not load: {error}")
            result = function(*args, **kwargs)
            try:
                with rewording_errors(file):
                    live_values.write_cache(result, file, writing)
            except OutputError as error:  # a full disk should not cost the caller the result
                _tell(f"The result is not cached. {error}")
            return result

        return remembering

    return decorate


def _file_for(path: str, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    """Made absolute, since the function may change the working folder."""
    import inspect

    folder, name = os.path.split(os.path.abspath(path))
    call = inspect.signature(function).bind(*args, **kwargs)
    call.apply_defaults()
    if not call.arguments:
        return os.path.join(folder, name)
    import joblib

    try:
        digest = joblib.hash(dict(call.arguments), hash_name="sha1")
    except Exception as error:  # an object's own __reduce__ can raise anything
        raise UsageError(
            f"cached tells calls apart by their arguments, and one cannot be pickled: {error}"
        ) from error
    stem, extension, packing = extensions.split_name(name)
    return os.path.join(folder, f"{stem}.{digest[:20]}{extension}{packing}")


def _tell(message: str) -> None:
    import logging

    logging.getLogger("fixdata").warning(message)
