"""What is known of objects that lost part of their state (their saved attributes).

A class may have its own code for loading the state, and that code may refuse a part of it. The
file does not say so, and fixdata imports no class to find out. So this goes by the class's name.
"""

from fixdata.formats.pickles.opcodes import Kind
from fixdata.formats.pickles.open_containers import OpenValue, Role
from fixdata.formats.pickles.view import STRINGS, View

_NEED_ALL_STATE = (
    "joblib.",
    "matplotlib.",
    "numpy.",
    "pandas.",
    "sklearn.isotonic.",
    "sklearn.tree._tree.",
    "torch.optim.",
    "uuid.",
)
_TAKE_ANY_STATE = ("argparse.", "networkx.", "sklearn.", "types.SimpleNamespace")
# Attributes that every object from a package has, and what its owner calls them.
_ESSENTIAL = {"networkx.classes.": {"_node": "its nodes", "_adj": "its edges"}}


def needs_all_state(class_name: str) -> bool:
    return class_name.startswith(_NEED_ALL_STATE)


def takes_any_state(class_name: str) -> bool:
    return class_name.startswith(_TAKE_ANY_STATE)


def missing_attributes(view: View, class_name: str, state: OpenValue) -> dict[str, str]:
    """The essential attributes that are not among the finished ones, with a phrase for each."""
    for prefix, essential in _ESSENTIAL.items():
        if class_name.startswith(prefix) and state.head is not None:
            keys = [*view.fields(state.head), *map(view.key, state.members[::2])]
            return {name: phrase for name, phrase in essential.items() if name not in keys}
    return {}


def step_name(view: View, items: OpenValue) -> object:
    """The name of the unfinished item in a list of (name, object) pairs, as in a Pipeline."""
    child = items.child
    if child is None or child.role is not Role.TUPLE or not child.members or items.head is None:
        return None
    siblings = items.members[-1:] or view.items(items.head, 1)
    pair = view.items(siblings[0], 3) if siblings and siblings[0].kind == Kind.TUPLE else []
    is_step = len(pair) > 1 and pair[1].built and view.array(pair[1]) is None
    return view.atom(child.members[0]) if is_step and child.members[0].kind in STRINGS else None
