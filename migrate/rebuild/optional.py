"""Registers the recipes that need pandas or scipy. If one fails, the value stays a Placeholder.

Values that stand on their own (an index, a column, a Timestamp) are rebuilt as soon as they are
read. Their inner parts (blocks, dtypes, offsets, zones, Arrow buffers) have no recipe: they stay
Placeholders, which the recipe of the value around them interprets.
"""

import weakref
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from fixdata.core.errors import InputError
from fixdata.formats.pickles import names, traversal
from fixdata.formats.pickles.values import Global, Placeholder
from fixdata.migrate.rebuild import context as recipes
from fixdata.migrate.rebuild.context import KEEP, RebuildContext, Recipe, UnsupportedError
from fixdata.migrate.rebuild.numpy.arrays import with_raw_data

_RECONSTRUCT = Global(*names.RECONSTRUCT.rsplit(".", 1))


@cache
def _installed(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        return None


def _library(module: str) -> Any:
    """The imported module. Raises InputError if it is not installed."""
    if found := _installed(module):
        return found
    extra = module.partition(".")[0]
    raise InputError(f"The file holds {extra} values, and needs {extra}: pip install {extra}")


pandas, scipy_sparse = partial(_library, "pandas"), partial(_library, "scipy.sparse")


def spellings(modules: str, classes: str) -> list[str]:
    """Each class under each module that it has lived in: `a b` and `X` give a.X and b.X."""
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
    """Whether it is a pandas object from the time when Series and Index were ndarrays."""
    is_array = isinstance(value, Placeholder) and value.factory == _RECONSTRUCT
    return is_array and bool(value.args) and class_of(value.args[0]) is not None


def from_call(listed: Iterable[str]) -> Callable[[Recipe], Recipe]:
    """As `on_call`, for a recipe that needs pandas or scipy."""

    def register(recipe: Recipe) -> Recipe:
        def follow(factory: Global, context: RebuildContext, *args: Any) -> Any:
            original = Placeholder(factory, args)
            return _attempt(context, factory, original, recipe, args) if args else KEEP

        for name in listed:
            recipes.ON_CALL[name] = partial(follow, Global(*name.rsplit(".", 1)))
        return recipe

    return register


def from_state(listed: Iterable[str], was_array: bool = False) -> Callable[[Recipe], Recipe]:
    """As `on_state`, for `recipe(context, placeholder)`. `was_array` is for ndarray subclasses."""

    def register(recipe: Recipe) -> Recipe:
        def follow(context: RebuildContext, target: Placeholder, state: Any) -> Any:
            if target.state is not None:
                return KEEP
            target.state = state
            has_class_first = target.args and isinstance(target.args[0], Global)
            kind = target.args[0] if has_class_first else target.factory
            return _attempt(context, kind, target, recipe, (target,))

        table = recipes.ON_ARRAY_STATE if was_array else recipes.ON_STATE
        table.update(dict.fromkeys(listed, follow))
        return recipe

    return register


def _attempt(
    context: RebuildContext, kind: Global, original: Placeholder, recipe: Recipe, args: Any
) -> Any:
    """Follows the recipe. If it cannot be followed, warns and keeps the original."""
    extra = "scipy" if class_of(kind, "scipy") else "pandas"
    if not _installed("scipy.sparse" if extra == "scipy" else extra):
        context.warn(
            f"The file's {extra} values stay as they were, because {extra} is not installed. "
            f"To rebuild them: pip install {extra}"
        )
        return _left_as_it_was(context, original)
    try:
        made = recipe(context, *args)
    except UnsupportedError as error:
        context.warn(f"A {kind.name} stays as it was, because fixdata does not rebuild {error}.")
        return _left_as_it_was(context, original)
    except (NotImplementedError, AssertionError) as error:
        raise ValueError(f"{extra} rejects it ({error})") from error
    if extra == "pandas":
        _remember(context, made, original)
    return made


def _remember(context: RebuildContext, made: Any, original: Placeholder) -> None:
    """Notes what a value was in the file, for as long as both the value and the context last."""
    key, owner = id(made), weakref.ref(context)

    def forget(_: object) -> None:
        if (alive := owner()) is not None:
            alive.originals.pop(key, None)

    if type(made).__weakrefoffset__:
        context.originals[key] = weakref.ref(made, forget), original


def original_of(context: RebuildContext, made: Any) -> Placeholder | None:
    entry = context.originals.get(id(made))
    return entry[1] if entry else None


def _left_as_it_was(context: RebuildContext, value: Placeholder) -> Placeholder:
    """Undoes the rebuilding of its parts: a pandas that has Panel cannot load today's index."""
    before = _OriginalsVisitor(context).of(value)
    value.args, value.state = before.args, before.state
    return value


class _OriginalsVisitor(traversal.Visitor):
    """Puts the originals back for rebuilt values. It changes copies, since parts may be shared."""

    def __init__(self, context: RebuildContext) -> None:
        super().__init__()
        self._context = context

    def of(self, value: Any) -> Any:
        return value if type(value) in traversal.ATOMS else self.visit(value)

    def enter(self, value: Any, place: None) -> Any:
        value = original_of(self._context, value) or value
        if isinstance(value, Placeholder) and (class_of(value) or is_array_subclass(value)):
            state = self._with_bytes(value.state) if is_array_subclass(value) else value.state
            args, state = self.of(value.args), self.of(state)
            if args is not value.args or state is not value.state:
                return Placeholder(value.factory, args, value.kwargs, state, value.is_new)
        elif type(value) in (list, tuple, dict, np.ndarray):
            children = [self.of(child) for _, child in traversal.children_of(value)]
            self._context.spend(8 * len(children))
            return traversal.with_children(value, children, in_place=False)
        return value

    def _with_bytes(self, state: Any) -> Any:
        """A subclass of ndarray has the array's state, or a pair of that and its own."""
        if type(state) is tuple and len(state) == 2:
            return self._with_bytes(state[0]), state[1]
        has_data = type(state) is tuple and len(state) == 5 and isinstance(state[4], str | bytes)
        return with_raw_data(self._context, state) if has_data else state
