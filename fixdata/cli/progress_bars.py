"""Draws a bar for the files done and one for the bytes of a large file, on a terminal's stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import Any

from fixdata.core import progress

_QUIET_SECONDS = 0.3  # a bar for quick work would only flicker
_LARGE_FILE = 1 << 24


class _Bars:
    def __init__(self, total_files: int | None) -> None:
        self._total_files, self._done = total_files, 0
        self._started = time.monotonic()
        self._display: Any = None
        self._stage: tuple[str, int] | None = None
        self._position = 0

    def _is_shown(self) -> bool:
        """Also starts the display, once the work has lasted long enough."""
        if self._display is None and time.monotonic() - self._started > _QUIET_SECONDS:
            self._display = _display()
            total = self._total_files
            self._files = self._display.add_task("files", total=total, visible=total != 1)
            self._bytes = self._display.add_task("", visible=False, in_bytes=True)
            self._display.start()
        return self._display is not None

    def read(self, stage: str, position: int, size: int) -> None:
        if size < _LARGE_FILE or not self._is_shown():
            return
        if (stage, size) != self._stage or position < self._position - _LARGE_FILE:
            self._display.reset(
                self._bytes, total=size, description=stage, visible=True, in_bytes=True
            )
        self._stage, self._position = (stage, size), position
        self._display.update(self._bytes, completed=position)

    @contextmanager
    def file_done(self) -> Iterator[None]:
        """Counts a file, and hides the bars while its result is printed."""
        self._done += 1
        if not self._is_shown():
            yield
            return
        self._stage = None
        self._display.update(self._bytes, visible=False)
        self._display.update(self._files, completed=self._done)
        self._display.stop()
        yield
        if self._done != self._total_files:
            self._display.start()

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()


def _display() -> Any:
    from rich import progress as rich
    from rich.console import Console
    from rich.text import Text

    class Amount(rich.ProgressColumn):
        def render(self, task: rich.Task) -> Text:
            if not task.fields.get("in_bytes"):
                return rich.MofNCompleteColumn().render(task)
            parts = rich.DownloadColumn(), rich.TransferSpeedColumn()
            return Text(" ").join(part.render(task) for part in parts)

    columns = "{task.description}", rich.BarColumn(), Amount(), rich.TimeRemainingColumn()
    console = Console(stderr=True)
    return rich.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
    )


@contextmanager
def shown(total_files: int | None) -> Iterator[Callable[[], Any]]:
    """Gives a context manager to hold while printing each file's result."""
    if not sys.stderr.isatty():
        yield nullcontext
        return
    with closing(_Bars(total_files)) as bars, progress.watched_by(bars.read):
        yield bars.file_done
