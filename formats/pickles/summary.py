"""A few words on what a pickle holds."""

from fixdata.core.words import counted, listed, shortened
from fixdata.formats.pickles import names, open_containers
from fixdata.formats.pickles.opcodes import Kind
from fixdata.formats.pickles.open_containers import OpenValue, Role
from fixdata.formats.pickles.siblings import CutStack
from fixdata.formats.pickles.stream import Pickles
from fixdata.formats.pickles.view import View
from fixdata.formats.pickles.walk import Entry, Walk

_MOST_NAMED = 8
_NOUNS = {
    Kind.NONE: "None",
    Kind.TEXT: "str",
    Kind.STR2: "str",
    Kind.EXTERNAL: "external value",
    Kind.GLOBAL: "class or function",
}
_ARRAYS = (names.RECONSTRUCT, names.FROM_BUFFER, *names.JOBLIB_WRAPPERS)


def of_wrapped_object(walk: Walk) -> str | None:
    """What an array of objects without dimensions holds."""
    view = View(walk)
    state = view.parts(walk.stack[0]).state
    members = view.items(state, 5) if state else []
    held = view.items(members[-1], 1) if members else []
    return _described(view, held[0]) if held else None


def of_pickles(pickles: Pickles) -> str:
    if pickles.first is not None:
        first = _described(View(pickles.first), pickles.first.stack[0])
        return first if pickles.count == 1 else f"{pickles.count:,} pickles; the first: {first}"
    if pickles.first_broken is None:
        return "nothing"
    cut = CutStack(pickles.first_broken)
    return _of_open(cut.view, open_containers.outermost(cut))


def _of_open(view: View, value: OpenValue | None, outermost: bool = True) -> str:
    if value is None or value.role in (Role.TORN, Role.NAME):
        return "the start of a value"
    if value.role is Role.WHOLE:
        return _described(view, value.members[0])
    noun = _noun(view, value.head) if value.head else "tuple"
    if value.role in (Role.CALL, Role.STATE):
        state = value.child.members if value.child and noun == "array" else []
        layout = view.layout(*state[1:4]) if len(state) >= 4 else None
        return f"the start of: {layout or noun}"
    own = f"{noun} with {counted(value.finished, 'whole item')}"
    child = value.child
    if value.role is not Role.SEQUENCE and child and child.role is Role.SEQUENCE and outermost:
        place = f"{_key(view, value.key)}: " if value.key else ""
        return f"{own}, then {place}{_of_open(view, child, outermost=False)}"
    return own


def _noun(view: View, entry: Entry) -> str:
    if entry.kind not in (Kind.CALL, Kind.GLOBAL) or not view.name(entry):
        return _NOUNS.get(Kind(entry.kind), Kind(entry.kind).name.lower())
    name = view.class_name(entry)
    if name in _ARRAYS:
        return "array"
    if name.startswith("torch._utils._rebuild"):
        return "tensor"
    if name in (names.ENCODE, names.SCALAR):
        return "bytes" if name == names.ENCODE else "numpy scalar"
    return shortened(name.removeprefix("builtins.").removeprefix("collections."))


def _key(view: View, entry: Entry) -> str:
    key = view.key(entry)
    return _noun(view, entry) if key is ... else shortened(str(key), 40)


def _brief(view: View, entry: Entry) -> str:
    entry = view.resolved(entry)
    noun = _noun(view, entry)
    if noun == "array":
        return str(view.array(entry) or noun)
    return f"{noun} of {entry.count:,}" if entry.count else noun


def _described(view: View, entry: Entry) -> str:
    brief = _brief(view, entry)
    if not entry.count:
        return brief
    items = view.parts(entry, 2 * _MOST_NAMED).items
    if Kind.DICT in (entry.kind, entry.filled_as):
        pairs = zip(items[::2], items[1::2], strict=False)
        shown = [f"{_key(view, key)}: {_brief(view, value)}" for key, value in pairs]
        return f"{brief} ({listed(shown, total=entry.count)})"
    if entry.kind == Kind.TUPLE or len({item.kind for item in items}) > 1:
        shown = [_brief(view, item) for item in items[:_MOST_NAMED]]
        return f"{brief} ({listed(shown, total=entry.count)})"
    if not items:
        return brief
    if items[0].kind == Kind.DICT:
        keys = [_key(view, key) for key in view.items(items[0], 2 * _MOST_NAMED)[::2]]
        return f"{brief}, beginning with a dict ({listed(keys, total=items[0].count or None)})"
    return f"{brief}, beginning with: {_brief(view, items[0])}"
