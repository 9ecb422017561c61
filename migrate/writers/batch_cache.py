"""Keeps the batches of a first pass, so that writing and verifying need not make them again."""

import math
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from fixdata.migrate.columns.batches import BATCH_BYTES, Batch, cost_of_keeping

_ROOM = 2 * BATCH_BYTES


class BatchCache:
    """In memory while that adds little. Beyond that on disk if `spills`, or else not at all."""

    def __init__(self, has_values: bool, spills: bool) -> None:
        self._has_values, self._spills = has_values, spills
        self._room: float = _ROOM
        self._held: list[Batch] = []
        self._file: IO[bytes] | None = None
        self._starts: list[int] = []
        self.has_all = True

    def add(self, batch: Batch) -> None:
        if not self.has_all:
            return
        cost = cost_of_keeping(batch, self._has_values)
        self._room -= cost
        if self._room >= 0:
            self._held.append(batch)
        # A finite cost means numbers and strings alone, so nothing that a file named is pickled.
        elif not (self._spills and cost < math.inf and self._spill(batch)):
            self.has_all, self._held = False, []
            self._close()

    def _spill(self, batch: Batch) -> bool:
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._starts.append(self._file.tell())
            pickle.dump(batch, self._file, 5)
            self._file.flush()
        except OSError:  # no room
            return False
        return True

    def __iter__(self) -> Iterator[Batch]:
        yield from self._held
        for start in self._starts:
            assert self._file
            self._file.seek(start)
            yield pickle.load(self._file)

    def _close(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()

    __del__ = _close
