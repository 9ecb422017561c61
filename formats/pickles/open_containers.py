"""Reads a cut pickle's stack as a chain of open (unfinished) values, from the outermost in.

Cut before its 3, {"a": 0, "b": [1, 2, 3]} leaves the stack `{} MARK "a" 0 "b" [] MARK 1 2`. That
reads as an open dict with one pair, whose key "b" waits for an open list with two items.

What a MARK or a stacked value was for shows only in the opcode that was lost, so this goes by the
values that were finished. docs/repair.md lists what cannot be told apart.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from fixdata.core.limits import check_depth
from fixdata.formats.dtypes import MOST_DIMENSIONS
from fixdata.formats.pickles.opcodes import Kind
from fixdata.formats.pickles.siblings import MANY_SIBLINGS, CutStack
from fixdata.formats.pickles.view import ATOMS, STRINGS
from fixdata.formats.pickles.walk import Entry

LONGEST_BARE_TUPLE = 3  # from protocol 2, tuples this short are bare: they have no MARK
_LONGEST_CHAIN = 64  # of values that each hold one unfinished value and need no MARK for it
_MOST_PIECES = 24  # that one unfinished item is thought to leave on the stack before a MARK
_DEEPEST_MODEL = 6


class Role(Enum):
    WHOLE = auto()  # finished, as far as can be told
    TORN = auto()  # one opcode, cut short
    NAME = auto()  # the module and the name of a class, as plain text so far
    SEQUENCE = auto()
    MAPPING = auto()
    TUPLE = auto()
    CALL = auto()  # a function waiting for its arguments
    STATE = auto()  # an object waiting for its state


@dataclass
class OpenValue:
    role: Role
    index: int  # where on the stack it begins
    head: Entry | None = None  # the container, function or object; a tuple has none yet
    marked: bool = False  # a MARK comes before its members
    members: list[Entry] = field(default_factory=list)  # finished, but still on the stack
    key: Entry | None = None  # waiting for `child`
    child: OpenValue | None = None  # the open value inside it
    # Neither the bytes nor the siblings prove that the last members are whole items of it.
    is_doubtful: bool = False

    @property
    def finished(self) -> int:
        """How many whole items or pairs it has."""
        waiting = len(self.members) // 2 if self.role is Role.MAPPING else len(self.members)
        return waiting + (self.head.count if self.head else 0)

    def holding(self, members: list[Entry], child: OpenValue | None) -> OpenValue:
        """A copy with these contents. A dict's odd last member is the key of the child."""
        if self.role is Role.MAPPING and len(members) % 2:
            return replace(self, members=members[:-1], key=members[-1], child=child)
        return replace(self, members=members, child=child)


def outermost(cut: CutStack) -> OpenValue | None:
    root = value = _StackReader(cut).value(0, 0)
    # Protocol 0 adds each item as soon as it is whole, so only a tuple's members can be confused.
    can_be_confused = cut.walk.protocol > 0
    while value is not None:
        if value.role in (Role.SEQUENCE, Role.MAPPING) and can_be_confused:
            value.is_doubtful = not _shows_a_pattern(cut, value)
        can_be_confused |= value.role is Role.TUPLE
        value = value.child
    return root


def _shows_a_pattern(cut: CutStack, value: OpenValue) -> bool:
    head = value.head
    items = (cut.view.items(head, 2 * MANY_SIBLINGS) if head and head.count else []) + value.members
    columns = [items[::2], items[1::2]] if value.role is Role.MAPPING else [items]
    return all(map(cut.show_a_pattern, columns))


def _is_fully_read(key: object) -> bool:
    if isinstance(key, tuple):
        return len(key) <= MOST_DIMENSIONS and all(map(_is_fully_read, key))
    return key is not ...


def _are_small(entries: list[Entry]) -> bool:
    return entries[-1].end - entries[0].start < 1024


class _StackReader:
    def __init__(self, cut: CutStack) -> None:
        self._cut, self._view, self._stack = cut, cut.view, cut.stack
        self._marks = [at for at, entry in enumerate(self._stack) if entry.kind == Kind.MARK]
        self._has_bare_tuples = cut.walk.protocol >= 2

    def value(self, index: int, depth: int) -> OpenValue | None:
        """The one value that everything from `index` up belongs to."""
        check_depth(depth)
        cut, stack = self._cut, self._stack
        if index == len(stack):
            return OpenValue(Role.TORN, index) if cut.torn else None
        if stack[index].kind == Kind.MARK:
            found = OpenValue(Role.TUPLE, index, marked=True)
            return self._with_contents(found, index + 1, [], depth)
        if self._is_dict_with_lone_key(index):
            return self._open_from_head(index, depth)
        end = (
            self._unfinished_from(index)
            if self._has_bare_tuples
            else index + self._is_last_and_whole(index)
        )
        if end == index:
            return self._open_from_head(index, depth)
        members = self._without_global_name(stack[index:end], index, [])
        if not members:
            return None
        if len(members) == 1 and not cut.has_value_at(index + 1):
            return OpenValue(Role.WHOLE, index, members=members)
        if self._starts_tuple_like(members[1:], members[:1]):
            members = members[:1]
        members = members[: LONGEST_BARE_TUPLE - cut.has_value_at(index + LONGEST_BARE_TUPLE)]
        child = self.value(index + len(members), depth + 1)
        return OpenValue(Role.TUPLE, index, members=members, child=child)

    def _is_dict_with_lone_key(self, index: int) -> bool:
        """`} "train" X y` is far more often {"train": (X, y)} than a tuple that begins with {}."""
        entry, cut = self._stack[index], self._cut
        is_empty_dict = cut.filled_as(entry) == Kind.DICT and not entry.count
        return is_empty_dict and cut.kind_at(index + 1) in STRINGS

    def _is_last_and_whole(self, index: int) -> bool:
        cut = self._cut
        if cut.has_value_at(index + 1) or self._stack[index].kind == Kind.MARK:
            return False
        return not cut.can_contain_the_rest(index, 0)

    def _unfinished_from(self, start: int) -> int:
        """Where, among the entries from `start` to the next MARK, the unfinished value begins."""
        following = bisect_left(self._marks, start)
        begins = self._marks[following] if following < len(self._marks) else len(self._stack)
        for _ in range(_LONGEST_CHAIN):
            nearby = range(begins - 1, max(start, begins - 1 - LONGEST_BARE_TUPLE) - 1, -1)
            owners = (at for at in nearby if self._cut.can_contain_the_rest(at, begins - 1 - at))
            owner = next(owners, None)
            if owner is None:
                break
            begins = owner
        return begins

    def _open_from_head(self, index: int, depth: int) -> OpenValue | None:
        cut, head = self._cut, self._stack[index]
        if head.kind == Kind.GLOBAL:
            return OpenValue(Role.CALL, index, head, child=self.value(index + 1, depth + 1))
        marked = cut.walk.protocol > 0 and cut.kind_at(index + 1) == Kind.MARK
        is_container = cut.takes_items(head) or head.kind != Kind.CALL
        filled_as = cut.filled_as(head) if is_container else 0
        if marked and not cut.filled_as(head) and head.kind == Kind.CALL:
            filled_as = self._guess_filled_as(index)
        if not filled_as or cut.has_attributes_above(index):
            child = self.value(index + 1, depth + 1)
            return (
                OpenValue(Role.STATE, index, head, child=child) if head.kind == Kind.CALL else None
            )

        known = self._view.items(head, 8) if head.count else []
        marked = marked and not self._begins_lone_tuple(index + 1, known)
        role = Role.MAPPING if filled_as == Kind.DICT else Role.SEQUENCE
        found = OpenValue(role, index, head, marked)
        return self._with_contents(found, index + 1 + marked, known, depth)

    def _with_contents(
        self, found: OpenValue, start: int, known: list[Entry], depth: int
    ) -> OpenValue:
        """Gives a container its finished members, which begin at `start`, and its open child."""
        check_depth(depth)
        child = self._next_sibling(found, start, known, depth + 1)
        if child is not None:
            members = self._stack[start : child.index]
        elif found.role is Role.MAPPING:
            members = self._finished_pairs(start, known, found.marked)
        else:
            members = self._finished_items(start, known)
            if found.role is Role.SEQUENCE:
                members = self._without_likely_pieces(found, members, start)
        return found.holding(members, child or self.value(start + len(members), depth + 1))

    def _next_sibling(
        self, found: OpenValue, start: int, known: list[Entry], depth: int
    ) -> OpenValue | None:
        """The unfinished item, if the top of the stack is the start of one like an earlier item.

        After {"pos": (1, 2)}, the entries `{} "pos" 3 4` are one such item, and not four.
        """
        stack, cut = self._stack, self._cut
        if not cut.walk.protocol or not (found.marked or known):
            return None
        step = 2 if found.role is Role.MAPPING else 1
        end = min(self._unfinished_from(start), len(stack) - 1)
        if not found.marked:
            end = min(end, start + step - 1)
        for at in range(max(start, end - _MOST_PIECES), end + 1):
            column = (at - start) % step
            nearby = stack[max(start + column, at - step * MANY_SIBLINGS) : at : step]
            models = [*known[column::step], *nearby]
            if found.role is not Role.SEQUENCE and not cut.are_of_one_kind(models):
                continue
            for model in reversed(models):
                if self._may_begin(stack[at], model) and (item := self._like(model, at, depth, 0)):
                    return item
        return None

    def _may_begin(self, entry: Entry, model: Entry) -> bool:
        """A quick test that rules out most finished items."""
        if model.kind == Kind.TUPLE:
            return self._cut.tuple_depth(entry) < self._cut.tuple_depth(model)
        is_finished = entry.kind in ATOMS or entry.built or entry.had_last_batch
        return model.kind not in ATOMS and not is_finished

    def _like(self, model: Entry, index: int, depth: int, level: int) -> OpenValue | None:
        """Reads all from `index` up as an unfinished value like `model`; None if it is not one."""
        stack, cut, view = self._stack, self._cut, self._view
        if index == len(stack):
            return OpenValue(Role.TORN, index)
        if model.kind in ATOMS or level > _DEEPEST_MODEL:
            return None
        entry, model = stack[index], view.resolved(model)
        if model.tuple_depth:
            found, parts = OpenValue(Role.TUPLE, index), cut.first_items(model)
        elif entry.kind == Kind.MARK:
            return self.value(index, depth) if model.kind in (Kind.TUPLE, Kind.FROZENSET) else None
        elif cut.takes_items(entry) and cut.filled_as(entry) == (model.filled_as or model.kind):
            if index + 1 == len(stack) or stack[index + 1].kind == Kind.MARK:
                return self._open_from_head(index, depth)
            # Without a MARK, one item or pair is all that can follow.
            is_dict = cut.filled_as(entry) == Kind.DICT
            found = OpenValue(Role.MAPPING if is_dict else Role.SEQUENCE, index, entry)
            parts = cut.first_items(model)[: 1 + is_dict]
        else:
            return self._object_like(model, index, depth)
        start = index + (found.head is not None)
        for at, part in enumerate(parts, start):
            if child := self._like(part, at, depth + 1, level + 1):
                return found.holding(stack[start:at], child)
            if not cut.resembles(stack[at], part):
                return None
        is_all = not cut.has_value_at(start + len(parts))
        return found.holding(stack[start:], None) if is_all else None

    def _object_like(self, model: Entry, index: int, depth: int) -> OpenValue | None:
        entry, cut = self._stack[index], self._cut
        if model.kind not in (Kind.CALL, Kind.GLOBAL):
            return None
        if entry.kind == Kind.TEXT:
            is_name = index + 2 >= len(self._stack) and self._stack[-1].kind == Kind.TEXT
            return (
                OpenValue(Role.NAME, index)
                if is_name and cut.could_be_module(entry, True)
                else None
            )
        if model.kind != Kind.CALL or entry.kind not in (Kind.CALL, Kind.GLOBAL):
            return None
        lacks_state = model.built and not entry.built and not entry.is_reference
        is_open = entry.name == model.name and (entry.kind == Kind.GLOBAL or lacks_state)
        is_open = is_open or self._unfinished_from(index) == index
        return self._open_from_head(index, depth) if is_open else None

    def _begins_lone_tuple(self, mark: int, known: list[Entry]) -> bool:
        """Whether a MARK begins a tuple, since a batch of one item has no MARK of its own."""
        first = self._stack[mark + 1 : mark + 2]
        if not first or first[0].kind in (Kind.TUPLE, Kind.MARK):
            return False
        cut = self._cut
        return bool(known) and all(
            item.kind == Kind.TUPLE
            and not item.tuple_depth
            and cut.is_like_first_member(first[0], item)
            for item in known
        )

    def _guess_filled_as(self, index: int) -> int:
        """LIST or DICT if the values after an object look like its items; 0 if like its state."""
        if self._view.name(self._stack[index]).startswith(("numpy.", "pandas.")):
            return 0
        entries = self._stack[index + 2 : self._unfinished_from(index + 2)][:64]
        kinds = {entry.kind for entry in entries}
        if len(entries) >= 16 and len(kinds) == 1 and kinds.isdisjoint(STRINGS):
            return Kind.LIST
        are_keys = all(entry.kind in STRINGS for entry in entries[::2])
        return Kind.DICT if len(entries) >= 3 and are_keys and len(kinds) > 1 else 0

    def _finished_items(self, start: int, known: list[Entry]) -> list[Entry]:
        """The whole items from `start` up. `known` are some that the container has already."""
        stack, cut = self._stack, self._cut
        if not self._has_bare_tuples and stack[start - 1].kind != Kind.MARK:
            return stack[start:] if start < len(stack) and self._is_last_and_whole(start) else []
        entries = stack[start : self._unfinished_from(start)]
        entries = self._without_global_name(entries, start, known + entries[:-2])
        # A tuple in the making leaves its members on the stack, where they look like items.
        proven = known + entries[: max(len(entries) - 2 * LONGEST_BARE_TUPLE, not known)]
        tuple_depth, end = cut.usual_tuple_depth(proven), len(entries)
        while end and cut.tuple_depth(entries[end - 1]) < tuple_depth:
            end -= 1
        if len(entries) - end <= LONGEST_BARE_TUPLE * tuple_depth and (
            len(proven) > 2 or self._starts_tuple_like(entries[end:], proven)
        ):
            return entries[:end]
        return entries

    def _starts_tuple_like(self, entries: list[Entry], models: list[Entry]) -> bool:
        """Whether `entries` look like the first members of a tuple such as the `models`."""
        cut = self._cut
        tuple_depth = cut.usual_tuple_depth(models)
        if not entries or cut.tuple_depth(entries[0]) >= tuple_depth:
            return False
        return all(
            model.kind == Kind.TUPLE and cut.is_like_first_member(entries[0], model)
            for model in models[:4]
            if model.kind != Kind.NONE
        )

    def _without_global_name(
        self, entries: list[Entry], start: int, siblings: list[Entry]
    ) -> list[Entry]:
        """Drops text at the very end that may be a global's module and name."""
        stack, cut = self._stack, self._cut
        among_text = any(sibling.kind == Kind.TEXT for sibling in siblings[-8:])
        if cut.torn in (None, Kind.TEXT, Kind.CALL) and stack and stack[-1].kind == Kind.TEXT:
            for at in range(len(stack) - 1 - (cut.torn is None), len(stack)):
                if 0 <= at - start < len(entries) and cut.could_be_module(stack[at], among_text):
                    return entries[: at - start]
        return entries

    def _without_likely_pieces(
        self, found: OpenValue, members: list[Entry], start: int
    ) -> list[Entry]:
        """Drops small last members of a list that look like pieces, though no sibling says so.

        `] ( 1 2` begins both [1, 2, 3] and [(1, 2), (3, 4)]. `] 1 2` may be the item [(1, 2)].
        """
        cut = self._cut
        if not found.marked and len(members) + cut.has_value_at(start + len(members)) > 1:
            return []
        if not members or not self._has_bare_tuples:
            return members
        for at in reversed(range(max(0, len(members) - 2 * LONGEST_BARE_TUPLE), len(members) - 1)):
            if self._is_likely_unfilled(members, at, start):
                members = members[:at]
        count = len(members) + cut.has_value_at(start + len(members))
        if not members or found.finished or count > LONGEST_BARE_TUPLE:
            return members
        are_pieces = all(map(cut.is_small_atom, members)) or (
            cut.is_small_atom(members[0]) and _are_small(members)
        )
        return [] if are_pieces else members

    def _is_likely_unfilled(self, members: list[Entry], at: int, start: int) -> bool:
        """Whether a member is empty only because the members after it were to go inside it."""
        cut, entry, rest = self._cut, members[at], members[at + 1 :]
        if not rest or not cut.is_empty_container(entry) or cut.are_of_one_kind(members[at:]):
            return False
        is_like_previous = at == 0 or members[at - 1].kind == entry.kind
        pieces = len(rest) + cut.has_value_at(start + len(members))
        fits = pieces <= LONGEST_BARE_TUPLE + (entry.kind == Kind.DICT)
        return is_like_previous and fits and _are_small(members[at:])

    def _finished_pairs(self, start: int, known: list[Entry], marked: bool) -> list[Entry]:
        """Keys and values in turn; at the end perhaps a key whose value is unfinished."""
        stack, cut = self._stack, self._cut
        if not self._has_bare_tuples and not marked:
            if start == len(stack) or stack[start].kind in (Kind.MARK, Kind.GLOBAL):
                return []
            has_value = start + 1 < len(stack) and self._is_last_and_whole(start + 1)
            return stack[start : start + 1 + has_value]
        entries = stack[start : self._unfinished_from(start)]
        values = known[1::2] + entries[1 : len(entries) - 2 : 2]
        is_text_to_text = len(values) > 1 and all(value.kind == Kind.TEXT for value in values[-8:])
        end = len(self._without_global_name(entries, start, values if is_text_to_text else []))
        # Where a key is due, text is that key, even if it could name a module.
        entries = entries[: end + (end % 2 == 0)]
        entries = self._before_false_key(entries, known)
        if self._has_bare_tuples and entries:
            entries = entries[: self._end_of_pairs(entries, start, known)]
        is_more_than_a_pair = len(entries) + cut.has_value_at(start + len(entries)) > 2
        return entries[:1] if is_more_than_a_pair and not marked else entries

    def _before_false_key(self, entries: list[Entry], known: list[Entry]) -> list[Entry]:
        """A list or a repeat in a key's place shows that the value before it is unfinished."""
        seen = set(map(self._view.key, known[::2]))
        for at in range(0, len(entries), 2):
            key = self._view.key(entries[at])
            is_repeat = key in seen and _is_fully_read(key)
            is_near = len(entries) - at <= _MOST_PIECES
            if is_near and (is_repeat or not self._cut.can_be_key(entries[at])):
                return entries[: max(at - 1, 0)]
            seen.add(key)
        return entries

    def _end_of_pairs(self, entries: list[Entry], start: int, known: list[Entry]) -> int:
        """How many entries are keys and values, and not the members of an unfinished tuple."""
        cut = self._cut
        for at in range(max(0, len(entries) - 2 * LONGEST_BARE_TUPLE), len(entries)):
            models = known[at % 2 :: 2] + entries[at % 2 : at : 2][:50]
            is_near = len(entries) - at <= LONGEST_BARE_TUPLE * cut.usual_tuple_depth(models)
            if is_near and self._starts_tuple_like(entries[at:], models):
                return at
            if at % 2 == 0 or len(entries) - at > LONGEST_BARE_TUPLE:
                continue
            if cut.has_value_at(start + at + 1):
                keys = known[::2] + entries[max(0, at - 9) : at : 2]
                following = cut.outline_at(start + at + 1, 1)
                if not any(cut.could_become(following, key) for key in keys):
                    return at
            elif cut.is_small_atom(entries[at]):
                outline = cut.outline(entries[at])
                if sum(cut.outline(model, 1) == outline for model in models[-2:]) < 2:
                    return at
        return len(entries)
