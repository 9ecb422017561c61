"""Tells a progress bar how far a read has come, without passing it through every call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, int, int], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_stage: ContextVar[str] = ContextVar("stage", default="reading")


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Calls `watcher(stage, position, size)` as files are read."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Gives the reads inside the block a label, such as "fetching"."""
    token = _stage.set(name)
    try:
        yield
    finally:
        _stage.reset(token)


def reached(position: int, size: int) -> None:
    if watcher := _watcher.get():
        watcher(_stage.get(), position, size)
