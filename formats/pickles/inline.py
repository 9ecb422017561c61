"""The raw array data that joblib writes inside a pickle.

In place of an array, joblib pickles a NumpyArrayWrapper whose state gives the shape and dtype. The
data follows that object's BUILD, with no opcode and no length, and then the pickle goes on.
"""

from dataclasses import dataclass

from fixdata.core.source import Source
from fixdata.formats.dtypes import ArrayLayout
from fixdata.formats.pickles.context import Context
from fixdata.formats.pickles.fault import FaultError
from fixdata.formats.pickles.memo import Memo
from fixdata.formats.pickles.view import View
from fixdata.formats.pickles.walk import Entry, Walk

ALIGNMENT_KEY = "numpy_array_alignment_bytes"


@dataclass(frozen=True)
class InlineArray:
    layout: ArrayLayout
    shape: Entry
    start: int  # of the data
    objects: Walk | None  # an array of objects is a whole pickle of its own


class TornArrayError(FaultError):
    def __init__(self, array: InlineArray) -> None:
        inner = array.objects.fault if array.objects else None
        end = inner.promised_end if inner else array.start + array.layout.nbytes
        super().__init__("an array is cut short", True, end)
        self.array = array


class _DataSkipper:
    """Finds where the data ends, from the wrapper's state and the position after its BUILD."""

    def __init__(self) -> None:
        self._view: View | None = None
        self._busy = False

    def __call__(self, walk: Walk, state: Entry, position: int) -> int:
        if self._busy:  # joblib never does this, and it would make replays multiply
            raise FaultError("an array wrapper inside another")
        self._busy = True
        try:
            return self._end_of_array(walk, state, position)
        finally:
            self._busy = False

    def _end_of_array(self, walk: Walk, state: Entry, position: int) -> int:
        if self._view is None or self._view.walk.memo is not walk.memo:
            self._view = View(Walk(walk.context, walk.memo, 0, 0))
        fields = self._view.fields(state)
        layout = self._view.wrapper_layout(fields)
        if layout is None:
            raise FaultError("an array wrapper without a shape or a dtype")
        if layout.dtype.has_objects:
            inner = Walk(walk.context, Memo(), position, walk.limit).run()
            if inner.fault is None:
                return inner.position
            if not inner.fault.cut:
                raise inner.fault
            raise TornArrayError(InlineArray(layout, fields["shape"], position, inner))
        if ALIGNMENT_KEY in fields and self._view.atom(fields[ALIGNMENT_KEY]) is not None:
            # One byte says how many bytes of padding follow it.
            position += 1 + int.from_bytes(walk.reader.read(position, position + 1))
        if position + layout.nbytes > walk.limit:
            raise TornArrayError(InlineArray(layout, fields["shape"], position, None))
        return position + layout.nbytes


def new_context(source: Source) -> Context:
    return Context(source, _DataSkipper())
