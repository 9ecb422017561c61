"""Tells whether the values of a dict or tuple are records, or the different parts of one value.

A repair drops an unfinished record, as in {"run1": {...}, "run2": {...}}. It shortens and keeps an
unfinished part, as the list in {"config": {...}, "losses": [...]}.
"""

from fixdata.formats.pickles.opcodes import Kind
from fixdata.formats.pickles.open_containers import OpenValue, Role
from fixdata.formats.pickles.siblings import MANY_SIBLINGS, CutStack, alike
from fixdata.formats.pickles.walk import Entry

_LONGEST_RECORD = 32


def are_records_like(cut: CutStack, siblings: list[Entry], unfinished: OpenValue) -> bool:
    """Whether the finished `siblings` are records, and `unfinished` was to be one more."""
    view = cut.view
    siblings = [view.resolved(sibling) for sibling in siblings if sibling.kind != Kind.NONE]
    if not siblings:
        return False
    first, start = cut.outline(siblings[0], 1), cut.outline_at(unfinished.index, 1)
    if not all(alike(first, cut.outline(sibling, 1)) for sibling in siblings):
        return False
    if siblings[0].kind == Kind.TUPLE:
        is_bare = unfinished.role is Role.TUPLE and not unfinished.marked
        return is_bare or len(siblings) >= MANY_SIBLINGS or cut.could_become(start, siblings[0])
    if not alike(first, start):
        return False
    if len(siblings) >= MANY_SIBLINGS:
        return True
    if unfinished.role is Role.MAPPING and unfinished.head is not None:
        key = [*view.items(unfinished.head, 1), *unfinished.members, unfinished.key][0]
        models = [view.items(sibling, 1) for sibling in siblings if sibling.count]
        is_same_key = (view.key(model[0]) == view.key(key) for model in models if model and key)
        return bool(models) and all(is_same_key)
    if unfinished.role is Role.SEQUENCE:  # [state, action, reward], and not a column
        kinds = {item.kind for item in view.items(siblings[0], _LONGEST_RECORD)}
        is_short = siblings[0].count <= _LONGEST_RECORD
        return is_short and len(kinds) > 1 and len({sibling.count for sibling in siblings}) == 1
    layouts = {view.array(sibling) for sibling in siblings}
    if None not in layouts:
        return len(siblings) > 1 and len(layouts) == 1
    return unfinished.role is Role.STATE
