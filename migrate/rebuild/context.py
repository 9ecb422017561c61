"""What every recipe can use, and the tables in which recipes are listed.

A recipe raises ValueError or TypeError on arguments that cannot be right. It returns KEEP for a
sound variant that it does not rebuild, which then stays a Placeholder.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from fixdata.core.limits import check_expansion
from fixdata.migrate.rebuild.mapped import data_of
from fixdata.migrate.rebuild.strings import Python2Strings

if TYPE_CHECKING:
    from fixdata.core.source import Source
    from fixdata.formats.pickles.decode import Decoder
    from fixdata.migrate.options import Reading

Recipe = Callable[..., Any]
_R = TypeVar("_R", bound=Recipe)

# By canonical name, `recipe(context, *args)`: for when the pickle would call that name.
ON_CALL: dict[str, Recipe] = {}
# `recipe(context, placeholder, state)`: for when it would set the state of what that name made.
ON_STATE: dict[str, Recipe] = {}
# For subclasses of ndarray, such as pandas' Series before 0.15, by the subclass's name.
ON_ARRAY_STATE: dict[str, Recipe] = {}
KEEP = object()


class UnsupportedError(ValueError):
    """A sound variant that is not rebuilt. The message follows "fixdata does not rebuild"."""


def _listing(table: dict[str, Recipe], *names: str) -> Callable[[_R], _R]:
    def register(recipe: _R) -> _R:
        table.update(dict.fromkeys(names, recipe))
        return recipe

    return register


on_call, on_state = partial(_listing, ON_CALL), partial(_listing, ON_STATE)


def expect(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(what)


class RebuildContext:
    """What the recipes share while one file is read: options, warnings and a budget of memory.

    The budget is the size of the input times --max-expansion. Recipes `spend` from it.
    """

    decoder: Decoder  # the one whose BUILD opcode a recipe is handling

    def __init__(self, reading: Reading, size: int, folder: str | None) -> None:
        self.reading = reading
        self.folder = folder  # where side files may be
        self.strings = Python2Strings(reading.encoding)
        self.warnings: dict[str, None] = {}
        self.renamed: set[str] = set()  # the --rename rules that were used
        self.side_files: list[str] = []
        # By id of a rebuilt pandas value: a weak reference to it, and what it was in the file.
        self.originals: dict[int, tuple[Any, Any]] = {}
        self._size, self._spent = size, 0

    def warn(self, warning: str) -> None:
        self.warnings[warning] = None

    def spend(self, nbytes: int) -> None:
        """Call this before allocating: a small file can use one stored value many times over."""
        self._spent += nbytes
        check_expansion(self._size, self._spent, "Rebuilding its values")

    def start_again(self) -> None:
        """Gives the whole budget back, for another pass over the records."""
        self._spent = 0

    def earn(self, nbytes: int) -> None:
        """Raises the budget for more input, such as a side file or an unpacked zip member."""
        self._size += nbytes

    def data(self, source: Source) -> bytearray | memoryview:
        """The buffer for an array whose bytes lie in a file as they are."""
        return data_of(source, must_own=self.reading.for_caller)

    def raw(self, value: object) -> bytes | bytearray:
        """An argument that is binary data, even if Python 2 wrote it as a str."""
        return self.strings.raw(value)

    def text(self, value: object) -> str:
        """An argument that is a name or a code, whatever --encoding made of it."""
        if isinstance(value, str):
            return value
        return self.raw(value).decode("utf-8")

    def fields(self, state: object) -> dict[str, Any]:
        """A state that must be a dict of attributes, with its names as text."""
        if type(state) is not dict:
            raise TypeError("its state is not a dict")
        return {self.text(key): value for key, value in state.items()}
