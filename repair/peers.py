"""Whether the values of a dict or tuple are records, of which an unfinished one is dropped."""

from __future__ import annotations

from fixdata.formats.pickles.likeness import Evidence, alike
from fixdata.formats.pickles.opcodes import Kind
from fixdata.formats.pickles.spine import Open, Role
from fixdata.formats.pickles.walk import Entry

MANY_PEERS = 8  # this many of a kind are records, not the parts of one value
_LONGEST_RECORD = 32


def are_records_like(evidence: Evidence, peers: list[Entry], unfinished: Open) -> bool:
    view = evidence.view
    peers = [view.resolved(peer) for peer in peers if peer.kind != Kind.NONE]
    if not peers:
        return False
    first, start = evidence.outline(peers[0], 1), evidence.outline_at(unfinished.index, 1)
    if not all(alike(first, evidence.outline(peer, 1)) for peer in peers):
        return False
    if peers[0].kind == Kind.TUPLE:
        is_bare = unfinished.role is Role.TUPLE and not unfinished.marked
        return is_bare or len(peers) >= MANY_PEERS or evidence.could_begin(start, peers[0])
    if not alike(first, start):
        return False
    if len(peers) >= MANY_PEERS:
        return True
    if unfinished.role is Role.MAPPING and unfinished.head is not None:
        key = [*view.items(unfinished.head, 1), *unfinished.members, unfinished.key][0]
        models = [view.items(peer, 1) for peer in peers if peer.count]
        is_same_key = (view.key(model[0]) == view.key(key) for model in models if model and key)
        return bool(models) and all(is_same_key)
    if unfinished.role is Role.SEQUENCE:  # [state, action, reward], and not a column
        kinds = {item.kind for item in view.items(peers[0], _LONGEST_RECORD)}
        is_short = peers[0].count <= _LONGEST_RECORD
        return is_short and len(kinds) > 1 and len({peer.count for peer in peers}) == 1
    layouts = {view.array(peer) for peer in peers}
    if None not in layouts:
        return len(peers) > 1 and len(layouts) == 1
    return unfinished.role is Role.STATE
