"""Inert stand-ins for what a pickle names. Nothing is imported or called to make them."""

from collections.abc import Sequence
from typing import Any, NoReturn

from fixdata.core.errors import Error
from fixdata.formats.pickles import names

# The factory of a Placeholder that no call makes: it is its one argument, which is then added to.
ITSELF = Ellipsis


class Global:
    """A class or function that a file refers to, as its name alone."""

    __slots__ = ("canonical", "module", "qualname")

    def __init__(self, module: str, qualname: str) -> None:
        self.module, self.qualname = module, qualname
        self.canonical = names.canonical(module, qualname)

    @property
    def name(self) -> str:
        return f"{self.module}.{self.qualname}"

    def __repr__(self) -> str:
        return f"<global {self.name}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Global) and self.canonical == other.canonical

    def __hash__(self) -> int:
        return hash(self.canonical)

    def __call__(self, *args: object) -> NoReturn:
        # Callable so that it can be a defaultdict's factory.
        raise Error(f"{self.name} is only a name from a file, and fixdata does not call it.")


class Placeholder:
    """An object whose class fixdata does not rebuild, with all that the file says about it.

    `name` is its class (or the function that would make it), `args` and `kwargs` what that would be
    given, `state` what the object would then be set to (usually the dict of its attributes), and
    `items` and `entries` what would be added to it as to a list or a dict. `follow_ups` are the
    calls that would then finish it, such as the one by which cloudpickle gives a class its methods.
    Written to a pickle, it is the original object again.
    """

    __slots__ = (
        "_slot",
        "args",
        "entries",
        "factory",
        "follow_ups",
        "is_new",
        "items",
        "kwargs",
        "state",
    )

    def __init__(
        self,
        factory: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[Any, Any] | None = None,
        state: Any = None,
        is_new: bool = False,
    ) -> None:
        self.factory, self.args, self.kwargs, self.state = factory, args, kwargs or {}, state
        self.is_new = is_new  # made by `factory.__new__`, not by calling `factory`
        self.items: list[Any] = []
        self.entries: list[tuple[Any, Any]] = []
        self.follow_ups: Sequence[Any] = ()
        self._slot = -1  # for the decoder: the memo slot that holds it

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        self.follow_ups = ()  # one that an earlier release pickled has none
        for name, part in state[1].items():
            setattr(self, name, part)

    @property
    def made_from(self) -> Global | None:
        """The class, also where protocols 0 and 1 hide it behind a helper."""
        factory = self.factory
        if isinstance(factory, Global) and factory.canonical == names.RECONSTRUCTOR and self.args:
            factory = self.args[0]
        return factory if isinstance(factory, Global) else None

    @property
    def name(self) -> str:
        if self.factory is ITSELF:
            kind = type(self.args[0])
            return f"{kind.__module__}.{kind.__name__}"
        made_from = self.made_from
        return made_from.name if made_from else "(the result of a call)"

    def __repr__(self) -> str:
        return f"<Placeholder for {self.name}>"


class PersistentId:
    """A reference to data outside the pickle, such as a torch storage."""

    __slots__ = ("key",)

    def __init__(self, key: Any) -> None:
        self.key = key

    def __repr__(self) -> str:
        return "<persistent id>"


class Str2(bytes):
    """A Python 2 str, which is written to a pickle as one again."""

    __slots__ = ()
