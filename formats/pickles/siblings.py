"""Questions about the stack of a cut pickle: which values are alike, and which may be unfinished.

The items of a container tend to resemble one another. So the siblings of a value, the finished
items beside it, are the best evidence for what it was going to be.
"""

import re
from collections import Counter
from collections.abc import Sequence

from fixdata.formats.pickles import names
from fixdata.formats.pickles.opcodes import BY_CODE, Action, Kind
from fixdata.formats.pickles.view import ATOMS, View
from fixdata.formats.pickles.walk import Entry, Walk

# A value's kind or class, then its first item's, and so on. [(1, 2)] is (LIST, TUPLE, INT).
Outline = tuple[int | str, ...]

MANY_SIBLINGS = 8  # this many of a kind are records, and show what the next one was to be

_ORDERED_DICT = "collections.OrderedDict"
_FILLED_AS = {
    "collections.deque": Kind.LIST,
    _ORDERED_DICT: Kind.DICT,
    "collections.defaultdict": Kind.DICT,
}
# What these make is complete without a BUILD.
_STATELESS = re.compile(
    r"builtins\.|datetime\.|decimal\.|fractions\.|pathlib\.|_codecs\.|torch\.(_utils|Size|device)"
    r"|collections\.(deque|OrderedDict|defaultdict|Counter)$|numpy\..*\.(scalar|_frombuffer)$"
)
# Classes that are stored as values, such as a dtype in a config, and never called by a pickle.
_TYPE = re.compile(
    r"(builtins\.(int|float|str|bool|object|list|dict|tuple)"
    r"|(numpy|torch)\.(u?int|b?float|complex|bool|ndarray)[_\d]*)$"
)
_MODULE = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", re.ASCII)
_COMMON_MODULE = re.compile(
    r"(__main__|argparse|builtins|collections|copyreg|datetime|decimal|fractions|joblib|numpy"
    r"|pandas|pathlib|scipy|sklearn|torch|types|uuid)(\.|$)"
)
_WILDCARDS = (Kind.NONE, Kind.CALL)  # None stands in for anything; so does a call we cannot name
_COUNTS_AS = {Kind.STR2: Kind.TEXT, Kind.BOOL: Kind.INT, Kind.MARK: Kind.TUPLE}
_OUTLINE_DEPTH = 3
_MUTABLE = (Kind.LIST, Kind.DICT, Kind.SET)
_PUSHES = (Action.ATOM, Action.GLOBAL, Action.GET)


def alike(one: Outline, other: Outline) -> bool:
    return all(
        a == b or a in _WILDCARDS or b in _WILDCARDS for a, b in zip(one, other, strict=False)
    )


def _family(kind: int | str) -> int:
    """The fields of like records may differ in their type of number, or in their class."""
    if isinstance(kind, str):
        return Kind.CALL
    return Kind.INT if kind == Kind.FLOAT else _COUNTS_AS.get(Kind(kind), kind)


class CutStack:
    """The stack where a walk stopped. A value whose opcode is torn (cut short) lies on top."""

    def __init__(self, walk: Walk) -> None:
        self.walk, self.view, self.stack = walk, View(walk), walk.stack
        code = walk.reader.read(walk.position, min(walk.position + 1, walk.limit))
        opcode = BY_CODE.get(int.from_bytes(code))
        # The kind of the value whose opcode is torn; CALL if that cannot be told.
        self.torn = (opcode.kind or Kind.CALL) if opcode and opcode.action in _PUSHES else None
        self._first_items: dict[tuple[int, int], list[Entry]] = {}

    def first_items(self, entry: Entry) -> list[Entry]:
        """Up to three items of a finished value, or a dict's keys and values in turn."""
        span = entry.start, entry.end
        if span not in self._first_items:
            self._first_items[span] = self.view.items(entry, 3)
        return self._first_items[span]

    def has_value_at(self, index: int) -> bool:
        """Whether any value, whole or torn, begins at this place on the stack."""
        return index < len(self.stack) or (index == len(self.stack) and self.torn is not None)

    def kind_at(self, index: int) -> int | None:
        return self.stack[index].kind if index < len(self.stack) else self.torn

    def outline(self, entry: Entry, depth: int = _OUTLINE_DEPTH) -> Outline:
        if entry.kind in (Kind.GLOBAL, Kind.CALL):
            return (self.view.name(entry) or Kind.CALL,)
        own: Outline = (_COUNTS_AS.get(Kind(entry.kind), entry.kind),)
        first = self.first_items(entry) if depth > 1 and entry.kind != Kind.MARK else []
        return own + self.outline(first[0], depth - 1) if first else own

    def outline_at(self, index: int, depth: int = _OUTLINE_DEPTH) -> Outline:
        """The outline of a value that may be unfinished, with its first item still on the stack."""
        if index == len(self.stack):
            is_known = self.torn is not None and self.torn != Kind.GLOBAL
            return (_COUNTS_AS.get(Kind(self.torn), self.torn),) if self.torn and is_known else ()
        entry = self.stack[index]
        if depth > 1 and entry.kind in (Kind.LIST, Kind.DICT) and not entry.count:
            first = index + 1 + (self.walk.protocol > 0 and self.kind_at(index + 1) == Kind.MARK)
            if not entry.is_reference and first < len(self.stack):
                return (entry.kind, *self.outline_at(first, depth - 1))
        if entry.kind == Kind.MARK and index + 1 == len(self.stack) and self.walk.protocol == 0:
            return ()  # lists and dicts begin with a MARK too
        return self.outline(entry, depth)

    def usual_tuple_depth(self, entries: Sequence[Entry]) -> int:
        depths = Counter(
            self.tuple_depth(entry) for entry in entries[:50] if entry.kind != Kind.NONE
        )
        return depths.most_common(1)[0][0] if depths else 0

    def tuple_depth(self, entry: Entry) -> int:
        return self.view.resolved(entry).tuple_depth if entry.kind == Kind.TUPLE else 0

    def is_like_first_member(self, entry: Entry, model: Entry) -> bool:
        """Whether `entry` is like the first member of the tuple `model`, at any level."""
        ours, theirs = self.outline(entry, 1), self.outline(model)
        return any(alike(ours, theirs[level:]) for level in range(1, len(theirs)))

    def could_become(self, start: Outline, model: Entry) -> bool:
        """Whether what begins on the stack with the outline `start` can end up like `model`."""
        outline = self.outline(model)
        return any(alike(start, outline[level:]) for level in range(self.tuple_depth(model) + 1))

    def resembles(self, entry: Entry, model: Entry) -> bool:
        """Whether two finished values could be the same field of two records."""
        pairs = zip(self.outline(entry), self.outline(model), strict=False)
        return entry.kind != Kind.MARK and all(
            _family(ours) == _family(theirs) or Kind.NONE in (ours, theirs)
            for ours, theirs in pairs
        )

    def are_of_one_kind(self, entries: Sequence[Entry], at_least: int = 1) -> bool:
        """Whether finished values are all numbers, all lists and so on. None does not count."""
        values = [entry for entry in entries if entry.kind != Kind.NONE]
        kinds = {_family(kind) for kind in {value.kind for value in values}}
        return len(values) >= at_least and len(kinds) == 1

    def show_a_pattern(self, items: Sequence[Entry]) -> bool:
        """Whether so many items are alike that the last ones can be trusted to be whole."""
        last = [item for item in items[-MANY_SIBLINGS:] if item.kind != Kind.NONE]
        return (
            self.are_of_one_kind(items, MANY_SIBLINGS)
            and len({self.tuple_depth(item) for item in last}) == 1
            and not any(map(self.is_empty_container, last))
        )

    def is_empty_container(self, entry: Entry) -> bool:
        return entry.kind in _MUTABLE and not entry.count and not entry.is_reference

    def can_be_key(self, entry: Entry, depth: int = _OUTLINE_DEPTH) -> bool:
        if entry.kind == Kind.TUPLE and depth:
            return all(self.can_be_key(item, depth - 1) for item in self.first_items(entry))
        is_array = self.view.name(entry) in (names.RECONSTRUCT, names.FROM_BUFFER)
        return entry.kind not in _MUTABLE and not is_array

    def is_small_atom(self, entry: Entry) -> bool:
        return entry.kind in ATOMS and entry.end - entry.start < 1024

    def could_be_module(self, entry: Entry, among_text: bool) -> bool:
        """From protocol 4, a global's module and name lie on the stack as ordinary text."""
        text = (
            self.view.atom(entry) if self.walk.protocol >= 4 and entry.kind == Kind.TEXT else None
        )
        if not isinstance(text, str) or not _MODULE.fullmatch(text):
            return False
        is_known = any(known.module == text for known in self.walk.context.names)
        return is_known or bool(_COMMON_MODULE.match(text)) or not among_text

    def filled_as(self, entry: Entry) -> int:
        """LIST, DICT or SET, if items can be attached to this value."""
        if entry.is_reference or entry.built:
            return 0
        if entry.kind in _MUTABLE:
            return entry.kind
        if entry.kind != Kind.CALL or entry.name < 0:
            return 0
        known = self.walk.context.names[entry.name]
        if self.view.name(entry) == names.RECONSTRUCTOR:
            return entry.filled_as
        return entry.filled_as or known.filled_as or _FILLED_AS.get(self.view.name(entry), 0)

    def takes_items(self, entry: Entry) -> bool:
        return bool(self.filled_as(entry)) and (
            not entry.had_last_batch or self.walk.has_irregular_batches
        )

    def may_get_state(self, entry: Entry) -> bool:
        if entry.kind != Kind.CALL or entry.built or entry.is_reference:
            return False
        if entry.name < 0:
            return True
        known = self.walk.context.names[entry.name]
        return known.gets_state or (known.calls < 3 and not self.is_stateless(entry))

    def has_attributes_above(self, index: int) -> bool:
        """Whether a filled OrderedDict is followed by its attributes, such as torch's _metadata.

        A dict whose first key is not a private name is more likely the next member of a tuple.
        """
        entry = self.stack[index]
        if entry.kind != Kind.CALL or not entry.count or entry.built or entry.is_reference:
            return False
        if self.kind_at(index + 1) != Kind.DICT or self.view.name(entry) != _ORDERED_DICT:
            return False
        above = self.stack[index + 1 : index + 4]
        keys = self.first_items(above[0]) if above and above[0].count else above[1:]
        first = next((self.view.atom(key) for key in keys if key.kind != Kind.MARK), "_")
        return isinstance(first, str) and first.startswith("_")

    def is_stateless(self, entry: Entry) -> bool:
        return _STATELESS.match(self.view.name(entry)) is not None

    def can_contain_the_rest(self, index: int, finished: int) -> bool:
        """Whether all that lies above an entry can be its unfinished part.

        The next `finished` entries are whole values; what follows them is not.
        """
        entry = self.stack[index]
        at_end = not self.has_value_at(index + 1 + finished)
        if entry.kind == Kind.GLOBAL:
            return not _TYPE.match(self.view.name(entry)) and finished <= 3
        if self.has_attributes_above(index):
            return finished <= 3
        if self.takes_items(entry) and self._can_be_items(index, finished, at_end):
            return True
        if not self.may_get_state(entry):
            return False
        following = self.kind_at(index + 1)
        if following in (None, Kind.MARK, Kind.DICT, Kind.TUPLE, Kind.NONE):
            return finished <= 3
        is_sibling = following in (Kind.GLOBAL, Kind.CALL)
        gets_state = entry.name >= 0 and self.walk.context.names[entry.name].gets_state
        return gets_state and not is_sibling and finished <= 3

    def _can_be_items(self, index: int, finished: int, at_end: bool) -> bool:
        entry, following = self.stack[index], self.kind_at(index + 1)
        if following is None or (following == Kind.MARK and self.walk.protocol > 0):
            return True
        # What is left is a lone item or pair, which comes without a MARK.
        filled_as = self.filled_as(entry)
        known = self.view.items(entry, 8) if entry.count else []
        of_bare_tuples = bool(known) and self.tuple_depth(known[0]) > 0
        if of_bare_tuples and (
            index + 1 == len(self.stack)
            or self.is_like_first_member(self.stack[index + 1], known[0])
        ):
            return True
        if filled_as == Kind.SET or finished > (filled_as == Kind.DICT) + at_end:
            return False
        if filled_as == Kind.DICT and following in _MUTABLE:
            return False
        siblings, outline = known[:: 2 if filled_as == Kind.DICT else 1], self.outline_at(index + 1)
        return not siblings or any(alike(self.outline(sibling), outline) for sibling in siblings)
