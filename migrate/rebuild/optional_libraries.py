"""Lists recipes that need pandas or scipy, and keeps a value as it was where they cannot serve.

Values that stand on their own (an index, a column, a Timestamp) are rebuilt as soon as they are
read. Their inner parts (blocks, dtypes, offsets, zones, Arrow buffers) have no recipe: they stay
Placeholders, which the recipe of the value around them interprets.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from fixdata.core.errors import InputError
from fixdata.formats.pickles import names
from fixdata.formats.pickles.values import Global, Placeholder
from fixdata.migrate.rebuild.context import (
    KEEP,
    ON_ARRAY_STATE,
    ON_CALL,
    ON_STATE,
    RebuildContext,
    Recipe,
)

# What each rebuilt value was in the file, by id, for as long as the value and the reading last.
_ORIGINALS: weakref.WeakKeyDictionary[RebuildContext, dict[int, tuple[Any, Placeholder]]]
_ORIGINALS = weakref.WeakKeyDictionary()


class UnsupportedError(ValueError):
    """A sound variant that is not rebuilt. The message follows "fixdata does not rebuild"."""


@cache
def _installed(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        return None


def _library(module: str) -> Any:
    if found := _installed(module):
        return found
    extra = module.partition(".")[0]
    raise InputError(f"The file holds {extra} values, and needs {extra}: pip install {extra}")


def pandas() -> Any:
    return _library("pandas")


def scipy_sparse() -> Any:
    return _library("scipy.sparse")


def spellings(modules: str, classes: str) -> list[str]:
    """Each class under each module that it has lived in."""
    return [f"{module}.{name}" for module in modules.split() for name in classes.split()]


def class_of(value: Any, package: str = "pandas") -> str | None:
    """The bare name of a Global, or of what makes a Placeholder, if it is from this package."""
    named = value.made_from if isinstance(value, Placeholder) else value
    if isinstance(named, Global) and named.module.partition(".")[0] == package:
        return named.qualname
    return None


def unsupported(value: Any) -> UnsupportedError:
    if is_array_subclass(value):
        value = value.args[0]
    name = value.name if isinstance(value, Placeholder | Global) else type(value).__name__
    return UnsupportedError(f"its {name}")


def is_array_subclass(value: Any) -> bool:
    return (
        isinstance(value, Placeholder)
        and value.factory == Global(*names.RECONSTRUCT.rsplit(".", 1))
        and bool(value.args)
        and class_of(value.args[0]) is not None
    )


def from_call(listed: Iterable[str]) -> Callable[[Recipe], Recipe]:
    """Lists `recipe(context, *args)`."""

    def register(recipe: Recipe) -> Recipe:
        def follow(factory: Global, context: RebuildContext, *args: Any) -> Any:
            original = Placeholder(factory, args)
            return (
                _attempt(context, factory, original, lambda: recipe(context, *args))
                if args
                else KEEP
            )

        ON_CALL.update({name: partial(follow, Global(*name.rsplit(".", 1))) for name in listed})
        return recipe

    return register


def from_state(listed: Iterable[str], was_array: bool = False) -> Callable[[Recipe], Recipe]:
    """Lists `recipe(context, placeholder)`, where the placeholder has its state."""

    def register(recipe: Recipe) -> Recipe:
        def follow(context: RebuildContext, target: Placeholder, state: Any) -> Any:
            if target.state is not None:
                return KEEP
            target.state = state
            has_class_first = target.args and isinstance(target.args[0], Global)
            kind = target.args[0] if has_class_first else target.factory
            return _attempt(context, kind, target, lambda: recipe(context, target))

        (ON_ARRAY_STATE if was_array else ON_STATE).update(dict.fromkeys(listed, follow))
        return recipe

    return register


def _attempt(
    context: RebuildContext, kind: Global, original: Placeholder, make: Callable[[], Any]
) -> Any:
    extra = "scipy" if class_of(kind, "scipy") else "pandas"
    if not _installed("scipy.sparse" if extra == "scipy" else extra):
        context.warn(
            f"The file's {extra} values stay as they were, because {extra} is not installed. "
            f"To rebuild them: pip install {extra}"
        )
        return _kept(context, original)
    try:
        made = make()
    except UnsupportedError as error:
        context.warn(f"A {kind.name} stays as it was, because fixdata does not rebuild {error}.")
        return _kept(context, original)
    except (NotImplementedError, AssertionError) as error:
        raise ValueError(f"{extra} rejects it ({error})") from error
    if extra == "pandas":
        _remember(context, made, original)
    return made


def _remember(context: RebuildContext, made: Any, original: Placeholder) -> None:
    known, key = _ORIGINALS.setdefault(context, {}), id(made)
    if type(made).__weakrefoffset__:
        owner = weakref.ref(context)

        def forget(_: object) -> None:
            if (alive := owner()) is not None:
                _ORIGINALS[alive].pop(key, None)

        known[key] = weakref.ref(made, forget), original


def original_of(context: RebuildContext, made: Any) -> Placeholder | None:
    entry = _ORIGINALS.get(context, {}).get(id(made))
    return entry[1] if entry else None


def _kept(context: RebuildContext, value: Placeholder) -> Placeholder:
    """The pandas that can load a Panel cannot load today's index, so the parts go back too."""
    before = _Undoing(context).of(value)
    value.args, value.state = before.args, before.state
    return value


class _Undoing:
    """Copies what it changes, because other values may share the parts."""

    def __init__(self, context: RebuildContext) -> None:
        self._context = context
        self._seen: dict[int, tuple[Any, Any]] = {}

    def of(self, value: Any) -> Any:
        if isinstance(value, str | bytes | int | float | None):
            return value
        if id(value) not in self._seen:
            self._seen[id(value)] = value, value
            self._seen[id(value)] = value, self._undone(original_of(self._context, value) or value)
        return self._seen[id(value)][1]

    def _undone(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            items = self._changed(value)
            return value if items is None else type(value)(items)
        if type(value) is dict:
            items = self._changed(list(value.values()))
            return value if items is None else dict(zip(value, items, strict=True))
        if type(value) is np.ndarray and value.dtype == object:
            items = self._changed(value.ravel().tolist())
            return value if items is None else np.fromiter(items, object).reshape(value.shape)
        if isinstance(value, Placeholder) and (class_of(value) or is_array_subclass(value)):
            state = self._with_bytes(value.state) if is_array_subclass(value) else value.state
            args, state = self.of(value.args), self.of(state)
            if args is not value.args or state is not value.state:
                return Placeholder(value.factory, args, value.kwargs, state, value.is_new)
        return value

    def _changed(self, items: Any) -> list[Any] | None:
        self._context.spend(8 * len(items))
        undone = [self.of(item) for item in items]
        return undone if any(a is not b for a, b in zip(undone, items, strict=True)) else None

    def _with_bytes(self, state: Any) -> Any:
        """Array data that Python 2 wrote may have been taken for text."""
        if type(state) is tuple and len(state) == 2:
            return self._with_bytes(state[0]), state[1]
        if type(state) is tuple and len(state) == 5 and isinstance(state[4], str | bytes):
            return *state[:4], self._context.raw(state[4])
        return state
