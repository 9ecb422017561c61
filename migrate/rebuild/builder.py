"""Makes the values that a pickle asks for, by looking each call up in the tables of recipes."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from fixdata.core.errors import DamagedError
from fixdata.formats.pickles.decode import Builder, Decoder
from fixdata.formats.pickles.names import FROM_BUFFER, NDARRAY, RECONSTRUCT, SCALAR
from fixdata.formats.pickles.values import Global, PersistentId, Placeholder
from fixdata.migrate.rebuild.context import KEEP, ON_CALL, ON_STATE, RebuildContext, Recipe
from fixdata.migrate.rebuild.numpy.plain_arrays import PlainArrays
from fixdata.migrate.rebuild.standard import set_attributes

# Importing these, and what they import, fills the tables.
_MODULES = (
    "dill",
    "numpy.wrappers",
    "tensors",
    "storages",
    "pandas.indexes",
    "pandas.frames",
    "sparse",
)
for _module in _MODULES:
    import_module(f"{__package__}.{_module}")

_BAD_ARGUMENTS = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)


class Rebuilder(Builder):
    def __init__(
        self, context: RebuildContext, persistent: Callable[[Any], Any] = PersistentId
    ) -> None:
        self._context, self._persistent = context, persistent
        self._named: dict[tuple[str, str], Global] = {}
        self._plain_array = PlainArrays(context.spend, context.reading.for_caller).of
        self._has_str2 = False  # then the recipes must note which strings were an array's data

    def str2(self, raw: bytes) -> Any:
        self._has_str2 = True
        return self._context.strings.decode(raw)

    def persistent(self, key: Any) -> Any:
        return self._persistent(key)

    def left_out(self, warning: str) -> None:
        self._context.warn(warning)

    def named(self, module: str, name: str) -> Global:
        if (module, name) not in self._named:
            self._named[module, name] = self._renamed(module, name)
        return self._named[module, name]

    def _renamed(self, module: str, name: str) -> Global:
        """Applies the longest --rename rule that matches."""
        rename = self._context.reading.rename
        for old in sorted(rename, key=len, reverse=True):
            if old == f"{module}.{name}":
                new_module, _, name = rename[old].rpartition(".")
                module = new_module or module
            elif f"{module}.".startswith(f"{old}."):
                module = rename[old] + module[len(old) :]
            else:
                continue
            self._context.renamed.add(old)
            break
        return Global(module, name)

    def called(self, factory: Any, args: tuple[Any, ...], is_new: bool) -> Any:
        if type(factory) is Global:
            if factory.canonical == RECONSTRUCT:
                return Placeholder(factory, args, None, None, is_new)
            if (made := self._plain_call(factory.canonical, args)) is not None:
                return made
            if factory.canonical == "copyreg.__newobj__" and args:
                return self.called(args[0], args[1:], True)
            is_new_ex = factory.canonical == "copyreg.__newobj_ex__"
            if is_new_ex and [*map(type, args[1:])] == [tuple, dict]:
                return Placeholder(args[0], args[1], args[2], is_new=True)
            if recipe := ON_CALL.get(factory.canonical):
                made = self._follow(recipe, factory.name, *args)
                if made is not KEEP:
                    return made
        return Placeholder(factory, args, is_new=is_new)

    def _plain_call(self, name: str, args: tuple[Any, ...]) -> Any:
        if name == SCALAR and len(args) == 2 and not self._has_str2:
            array = self._plain_array((), args[0], args[1])
            return None if array is None else array[()]
        if name == FROM_BUFFER and len(args) == 4 and type(args[3]) is str and args[3] == "C":
            return self._plain_array(args[2], args[1], args[0])
        return None

    def array(self, factory: Any, kind: Any, shape: Any, dtype: Any, data: Any) -> Any:
        if type(factory) is Global and factory.canonical == RECONSTRUCT:
            is_plain = type(kind) is Global and kind.canonical == NDARRAY
            if is_plain and not self._has_str2:
                return self._plain_array(shape, dtype, data)
        return None

    def with_state(self, target: Any, state: Any, decoder: Decoder) -> Any:
        context = self._context
        if type(target) is not Placeholder:
            return self._follow(set_attributes, type(target).__name__, target, state)
        if type(state) is tuple and len(state) == 5 and state[3] is False and target.args:
            made = self.array(target.factory, target.args[0], state[1], state[2], state[4])
            if made is not None:
                return made
        made_from = target.made_from
        if made_from and (recipe := ON_STATE.get(made_from.canonical)):
            context.decoder = decoder
            made = self._follow(recipe, made_from.name, target, state)
            if made is not KEEP:
                return made
        if type(state) is dict and context.reading.encoding == "bytes":
            names_are_text = {_as_name(key): value for key, value in state.items()}
            state.clear()
            state.update(names_are_text)
        return super().with_state(target, state, decoder)

    def _follow(self, recipe: Recipe, name: str, *args: Any) -> Any:
        try:
            return recipe(self._context, *args)
        except _BAD_ARGUMENTS as error:
            raise DamagedError(f"A {name} in the file cannot be rebuilt: {error}.") from error


def _as_name(key: object) -> object:
    return key.decode() if isinstance(key, bytes) and key.isascii() else key
