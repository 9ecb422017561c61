"""Limits that keep a hostile file from using up memory or the stack. See docs/safety.md."""

import sys
from _thread import allocate_lock
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from fixdata.core.errors import LimitError

# Growth below this many bytes is never refused, however small the input.
FREE_GROWTH = 1 << 28
NUMPY_MAX_HEADER = 10_000  # np.load refuses a longer header, unless given max_header_size
_FRAMES_PER_LEVEL = 8  # Python calls that one level of nesting may take


@dataclass(frozen=True)
class Limits:
    max_depth: int = 1000
    max_expansion: int = 2000
    max_header: int = 1_000_000

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Puts the limits in force, and lets Python recurse as deeply as values may be nested."""
        token = _current.set(self)
        with _lock:
            before = sys.getrecursionlimit()
            sys.setrecursionlimit(max(before, _FRAMES_PER_LEVEL * self.max_depth))
            _recursion_limits.append(before)
        try:
            yield
        except RecursionError:
            raise _too_deep() from None
        finally:
            with _lock:
                before = _recursion_limits.pop()
                if not _recursion_limits:
                    sys.setrecursionlimit(before)
            _current.reset(token)


# All threads share the recursion limit, so the last to leave restores what the first one found.
_recursion_limits: list[int] = []
_lock = allocate_lock()
_current: ContextVar[Limits] = ContextVar("limits")
_DEFAULTS = Limits()


def limits() -> Limits:
    return _current.get(_DEFAULTS)


def c_can_recurse() -> bool:
    """Whether recursive C code would raise RecursionError before it overflows the C stack."""
    return sys.getrecursionlimit() <= _FRAMES_PER_LEVEL * _DEFAULTS.max_depth


def _too_deep() -> LimitError:
    return LimitError(
        f"Values are nested more than {limits().max_depth:,} deep. --max-depth raises this limit."
    )


def check_depth(depth: int) -> None:
    if depth > limits().max_depth:
        raise _too_deep()


def check_expansion(small: int, large: int, cause: str) -> None:
    most = limits().max_expansion
    if large > FREE_GROWTH and large > small * most:
        raise LimitError(
            f"{cause} makes the data more than {most:,} times larger. "
            "--max-expansion raises this limit."
        )


def check_header(size: int) -> None:
    most = limits().max_header
    if size > most:
        raise LimitError(
            f"A header of {size:,} bytes is longer than {most:,}. --max-header raises this limit."
        )


def check_key(key: object) -> None:
    """Refuses a tuple that is unsafe to hash: `hash` has no depth limit, and revisits repeats."""
    pending, visits = [(key, 0)], 0
    while pending:
        part, depth = pending.pop()
        if type(part) is tuple:
            check_depth(depth)
            visits += len(part)
            check_expansion(0, visits << 8, "A key made of shared references")
            pending += [(member, depth + 1) for member in part if type(member) is tuple]
