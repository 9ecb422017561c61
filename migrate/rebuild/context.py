"""What every recipe can use, and the tables in which recipes are listed."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from fixdata.core.limits import check_expansion
from fixdata.migrate.rebuild.numpy.mapped import data_of
from fixdata.migrate.rebuild.strings import Python2Strings

if TYPE_CHECKING:
    from fixdata.core.source import Source
    from fixdata.formats.pickles.decode import Decoder
    from fixdata.migrate.options import Reading

Recipe = Callable[..., Any]
_R = TypeVar("_R", bound=Recipe)

# By canonical name: `recipe(context, *args)`, and `recipe(context, placeholder, state)`. A recipe
# raises ValueError or TypeError on arguments that cannot be right, and returns KEEP for a sound
# variant that it does not rebuild.
ON_CALL: dict[str, Recipe] = {}
ON_STATE: dict[str, Recipe] = {}
# For subclasses of ndarray, such as pandas' Series before 0.15, by the subclass's name.
ON_ARRAY_STATE: dict[str, Recipe] = {}
KEEP = object()


def _lister(table: dict[str, Recipe]) -> Callable[..., Callable[[_R], _R]]:
    def listing(*names: str) -> Callable[[_R], _R]:
        def register(recipe: _R) -> _R:
            table.update(dict.fromkeys(names, recipe))
            return recipe

        return register

    return listing


on_call, on_state = _lister(ON_CALL), _lister(ON_STATE)


def expect(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(what)


class RebuildContext:
    decoder: Decoder  # the one whose BUILD is being answered

    def __init__(self, reading: Reading, size: int, folder: str | None) -> None:
        self.reading = reading
        self.folder = folder  # where side files may be
        self.strings = Python2Strings(reading.encoding)
        self.warnings: dict[str, None] = {}
        self.renamed: set[str] = set()  # the --rename rules that were used
        self.side_files: list[str] = []
        self._size, self._spent = size, 0

    def warn(self, warning: str) -> None:
        self.warnings[warning] = None

    def spend(self, nbytes: int) -> None:
        """Call before allocating: one stored value can be an argument any number of times."""
        self._spent += nbytes
        check_expansion(self._size, self._spent, "Rebuilding its values")

    def start_again(self) -> None:
        """Each pass over the records has the whole allowance."""
        self._spent = 0

    def earn(self, nbytes: int) -> None:
        """For input that lies outside the file."""
        self._size += nbytes

    def data(self, source: Source) -> bytearray | memoryview:
        """For an array whose bytes lie in a file as they are."""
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
        """A dict of attributes."""
        if type(state) is not dict:
            raise TypeError("its state is not a dict")
        return {self.text(key): value for key, value in state.items()}
