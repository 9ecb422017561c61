"""Keeps most of a very long memo in a temporary file, so that a walk's memory is flat."""

from __future__ import annotations

import tempfile
from array import array

from fixdata.core.source import no_room


class Spill:
    """Uses `cells` as a cache of the file. Each line of the cache holds a page of `page_cells`."""

    def __init__(self, cells: array[int], page_cells: int) -> None:
        self._lines = memoryview(cells).cast("B")
        self._size = page_cells * cells.itemsize
        try:
            self._file = tempfile.TemporaryFile(buffering=self._size)  # noqa: SIM115
        except OSError as error:
            raise no_room(error) from error

    def swap(self, line: int, old_page: int, new_page: int) -> None:
        """Writes out the page that a line holds, and reads another into it."""
        held = self._lines[line * self._size : (line + 1) * self._size]
        try:
            self._file.seek(old_page * self._size)
            self._file.write(held)
            self._file.seek(new_page * self._size)
            held[:] = self._file.read(self._size).ljust(self._size, b"\0")
        except OSError as error:
            raise no_room(error) from error

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
