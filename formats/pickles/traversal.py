"""Goes through a value that came from a pickle, in which parts can be shared or form cycles."""

import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from operator import is_, itemgetter
from typing import Any

from fixdata.formats.pickles.values import Placeholder

ATOMS = frozenset((type(None), bool, int, float, str, bytes))  # they have no children
_COLLECTIONS = (list, tuple, deque, set, frozenset)
_PENDING = object()


class Visitor(ABC):
    """Calls `enter` once for each value, however often `visit` is asked for it.

    A subclass's `enter` calls `visit` for the children that it cares about. `place` is whatever it
    passes down to them, such as a path or a depth.
    """

    def __init__(self) -> None:
        # By id. Each entry holds its value too, so that no other value is given that id.
        self.visited: dict[int, tuple[Any, Any]] = {}

    def visit(self, value: Any, place: Any = None, key: Any = None) -> Any:
        """Values are told apart by their id, unless a `key` is given."""
        key = key or id(value)
        if key in self.visited:
            result = self.visited[key][1]
            return self.in_cycle(value) if result is _PENDING else result
        self.visited[key] = value, _PENDING
        result = self.enter(value, place)
        self.visited[key] = value, result
        return result

    @abstractmethod
    def enter(self, value: Any, place: Any) -> Any:
        """The result for a value that is met for the first time."""

    def in_cycle(self, value: Any) -> Any:
        """The result for a value that is met inside itself."""
        return value


def children_of(value: Any) -> Iterable[tuple[Any, Any]]:
    """Each child with its key or position; nothing for a value that is not a container.

    A Placeholder's are its args, its state, its follow-ups, the list of its items (with the key
    None), and then the values of its entries.
    """
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, _COLLECTIONS):
        return enumerate(value)
    if isinstance(value, Placeholder):
        named = [("args", value.args), ("state", value.state), ("follow_ups", value.follow_ups)]
        return [*named, (None, value.items), *value.entries]
    numpy = sys.modules.get("numpy")  # there can be no array before numpy is imported
    holds_objects = numpy and isinstance(value, numpy.ndarray) and value.dtype == object
    return numpy.ndenumerate(value) if numpy and holds_objects else ()


def with_children(value: Any, children: list[Any], in_place: bool) -> Any:
    """The value with these in place of `children_of(value)`; itself if none of them is new."""
    if all(map(is_, map(itemgetter(1), children_of(value)), children)):
        return value
    if isinstance(value, tuple | frozenset):
        return type(value)(children)
    value = value if in_place else value.copy()
    if isinstance(value, Placeholder):
        value.args, value.state, value.follow_ups, value.items, *held = children
        value.entries = [(key, new) for (key, _), new in zip(value.entries, held, strict=True)]
    elif isinstance(value, set | deque):
        value.clear()
        (value.update if isinstance(value, set) else value.extend)(children)
    else:
        for (key, _), child in zip(children_of(value), children, strict=True):
            value[key] = child
    return value
