"""What all the walks over one source share: its reader, and the globals that it names.

This file is compiled by Cython, with the C types in context.pxd, and also runs as it is.
"""

from __future__ import annotations

from collections.abc import Callable

from fixdata.core.source import Source
from fixdata.formats.pickles.arguments import ArgumentReader
from fixdata.formats.pickles.names import GETATTR, INLINE_WRAPPER, RECONSTRUCT, ZONE_INFO, canonical


class Name:
    """A global (a class or a function) that the file refers to, and how the file has used it."""

    def __init__(self, module: str, name: str) -> None:
        self.module, self.name, self.calls = module, name, 0
        self.gets_state = False  # whether BUILD was applied to what a call of it made
        self.filled_as = 0  # LIST, DICT or SET, if items were added to what a call of it made
        dotted = canonical(module, name)
        self.has_inline_data, self.makes_arrays = dotted == INLINE_WRAPPER, dotted == RECONSTRUCT
        self.is_getattr, self.is_zone_class = dotted == GETATTR, dotted == ZONE_INFO
        # How often it was put on the stack, and how many of those were to look up a time zone.
        self.uses = self.zone_lookups = 0


class Context:
    """`skip_inline(walk, state, position)` returns the end of the raw data of a joblib array."""

    def __init__(self, source: Source, skip_inline: Callable[..., int]) -> None:
        self.reader, self.skip_inline = ArgumentReader(source), skip_inline
        self.names: list[Name] = []
        self.has_numbered_slots = False  # a PUT chose its memo slot, as before protocol 4
        self._indexes: dict[tuple[str, str], int] = {}

    def index_of(self, module: str, name: str) -> int:
        """Where a global is in `names`. A new one is added."""
        if (module, name) not in self._indexes:
            self._indexes[module, name] = len(self.names)
            self.names.append(Name(module, name))
        return self._indexes[module, name]

    def forget_names_from(self, index: int) -> None:
        for known in self.names[index:]:
            del self._indexes[known.module, known.name]
        del self.names[index:]
