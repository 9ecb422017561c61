"""Recipes for the helpers by which dill writes plain data. Its functions stay Placeholders."""

import re
from typing import Any

from fixdata.formats.pickles import names
from fixdata.formats.pickles.values import Global, Placeholder
from fixdata.migrate.rebuild.context import KEEP, ON_STATE, RebuildContext, on_call

_MODULES = ("dill._dill", "dill.dill")
_TYPES = (
    "bool bytearray bytes complex dict float frozenset int list object range set slice str tuple"
)
# What numpy itself keeps in the `__dict__` of a matrix or a memmap, and pickle leaves out.
_NUMPY_ATTRIBUTES = {"matrix": {"_getitem"}, "memmap": {"_mmap", "filename", "offset", "mode"}}


@on_call(*(f"{module}._create_array" for module in _MODULES))
def _array(
    context: RebuildContext, factory: Any, args: Any, state: Any, attributes: Any = None
) -> Any:
    """One call in place of numpy's two steps, `factory(*args)` and setting the state."""
    if type(factory) is not Global or factory.canonical != names.RECONSTRUCT:
        return KEEP
    kind = args[0].canonical.rpartition(".")[2] if type(args[0]) is Global else ""
    ignored = _NUMPY_ATTRIBUTES.get(kind, set())
    if attributes is not None and not context.fields(attributes).keys() <= ignored:
        return KEEP
    made = ON_STATE[names.RECONSTRUCT](context, Placeholder(factory, args), state)
    return KEEP if type(made) is Placeholder else made


@on_call(*(f"{module}._load_type" for module in _MODULES))
def _type(context: RebuildContext, name: Any) -> Any:
    name = context.text(name)
    return Global("builtins", name) if name in _TYPES.split() else KEEP


@on_call(*(f"{module}._eval_repr" for module in _MODULES))
def _range(context: RebuildContext, text: Any) -> Any:
    found = re.fullmatch(r"range\((-?\d+(?:, -?\d+){1,2})\)", context.text(text))
    return range(*map(int, found[1].split(","))) if found else KEEP
