"""How much a file may ask for. docs/safety.md gives the reasons for the defaults."""

from __future__ import annotations

import sys
from _thread import allocate_lock
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from fixdata.core.errors import LimitError

# Growth below this many bytes is never refused, however small the input.
FREE_GROWTH = 1 << 28
NUMPY_MAX_HEADER = 10_000  # np.load wants max_header_size beyond this
_FRAMES_PER_LEVEL = 8


@dataclass(frozen=True)
class Limits:
    max_depth: int = 1000
    max_expansion: int = 2000
    max_header: int = 1_000_000

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Also gives Python room to recurse as deeply as values may be nested."""
        token, frames = _current.set(self), _FRAMES_PER_LEVEL * self.max_depth
        _room.claim(frames)
        try:
            yield
        except RecursionError:
            raise too_deep() from None
        finally:
            _room.release()
            _current.reset(token)


class _RecursionRoom:
    """The recursion limit belongs to the process, so the last thread to leave restores it."""

    def __init__(self) -> None:
        self._lock, self._users, self._before = allocate_lock(), 0, 0

    def claim(self, frames: int) -> None:
        with self._lock:
            now = sys.getrecursionlimit()
            sys.setrecursionlimit(max(now, frames))
            self._before = self._before if self._users else now
            self._users += 1

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                sys.setrecursionlimit(self._before)


_room = _RecursionRoom()
_current: ContextVar[Limits] = ContextVar("limits")
_DEFAULTS = Limits()


def limits() -> Limits:
    return _current.get(_DEFAULTS)


def c_can_recurse() -> bool:
    """Whether C code meets the recursion limit before the end of its stack."""
    return sys.getrecursionlimit() <= _FRAMES_PER_LEVEL * _DEFAULTS.max_depth


def too_deep() -> LimitError:
    return LimitError(
        f"Values are nested more than {limits().max_depth:,} deep. --max-depth raises this limit."
    )


def check_depth(depth: int) -> None:
    if depth > limits().max_depth:
        raise too_deep()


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
    """Hashing a tuple recurses in C, through every shared part again, with no limit of its own."""
    pending, visits = [(key, 0)], 0
    while pending:
        part, depth = pending.pop()
        if type(part) is tuple:
            check_depth(depth)
            visits += len(part)
            check_expansion(0, visits << 8, "A key made of shared references")
            pending += [(member, depth + 1) for member in part if type(member) is tuple]
