"""Shortens a cut array inside a pickle to its whole rows."""

from dataclasses import replace

from fixdata.formats.dtypes import ArrayLayout
from fixdata.formats.pickles import bytes_value
from fixdata.formats.pickles.inline import InlineArray
from fixdata.formats.pickles.opcodes import BY_CODE, CODE, Argument
from fixdata.formats.pickles.open_containers import OpenValue, Role
from fixdata.formats.pickles.view import View
from fixdata.formats.pickles.walk import Entry
from fixdata.repair.pickles import messages
from fixdata.repair.pickles.ending import Ending, replacing_bytes

_WORTH_MENTIONING = 1 << 16  # bytes of an array that cannot be kept


def of_numbers(
    view: View, data: OpenValue, layout: ArrayLayout, shape: Entry, path: str
) -> Ending | None:
    """For an array whose data is a torn bytes value."""
    if data.role is Role.CALL and data.head is not None:
        torn = bytes_value.encoded_after(view.walk, data.head)
    else:
        torn = bytes_value.starting_at(view.walk, view.walk.position)
    if torn is None:
        return None
    contents = torn.contents()
    rows = min(layout.rows, layout.rows_in(contents.size))
    closed = replacing_bytes(view.walk, torn, contents.slice(0, layout.with_rows(rows).nbytes))
    return _with_new_shape(view, closed, layout, rows, shape, path)


def of_objects(
    view: View, data: OpenValue, items: Entry, layout: ArrayLayout, shape: Entry, path: str
) -> Ending | None:
    """For an array of objects, whose data is the open list `items`."""
    rows = min(layout.rows, data.finished // max(layout.row_items, 1))
    count = rows * layout.row_items
    if count > items.count:
        last, is_marked = data.members[count - items.count - 1], data.marked
    elif count:
        last, is_marked = view.items(items, count)[-1], view.walk.protocol > 0
    else:
        return None
    ending = CODE["APPENDS" if is_marked else "APPEND"]
    is_doubtful = data.is_doubtful and count > items.count
    warnings = (messages.doubtful_items(path),) if is_doubtful else ()
    closed = Ending(last.end, rows, tail=(ending,), warnings=warnings)
    return _with_new_shape(view, closed, layout, rows, shape, path)


def of_inline_array(view: View, array: InlineArray, path: str) -> Ending | None:
    """For a joblib array, whose raw data is cut short."""
    rows = array.layout.rows_in(view.walk.limit - array.start)
    closed = Ending(array.start + array.layout.with_rows(rows).nbytes, rows)
    return _with_new_shape(view, closed, array.layout, rows, array.shape, path)


def of_buffer(view: View, arguments: OpenValue, obstacles: list[str]) -> Ending | None:
    """For protocol 5, where an array is kept whole or not at all."""
    members = arguments.members
    if len(members) == 4 and view.atom(members[3]) in ("C", "F"):
        return Ending(members[3].end, 1, "array", (CODE["TUPLE"], CODE["REDUCE"]))
    data = bytes_value.starting_at(view.walk, members[0].start if members else view.walk.position)
    if data is not None and data.argument.size >= _WORTH_MENTIONING:
        start = data.at + 1 + data.opcode.width
        obstacles.append(messages.array_without_shape(data.argument.size, start))
    return None


def _with_new_shape(
    view: View, closed: Ending, layout: ArrayLayout, rows: int, shape: Entry, path: str
) -> Ending | None:
    """Adds the edit that writes the number of rows into the array's shape."""
    if not rows or shape.is_reference or not layout.shape:
        return None
    size = view.items(shape, len(layout.shape))[layout.outer_axis]
    if size.is_reference:
        return None
    code, start, end = view.span(size)
    # The same width as before, so that no frame length or alignment changes.
    is_line = BY_CODE[code].argument is Argument.LINES
    number = b"%d" % rows if is_line else rows.to_bytes(end - start, "little")
    closed = replace(closed, kept=rows, noun=layout.row_noun, edits=((start, end, number),))
    if rows == layout.rows:
        return closed
    warning = messages.fewer_rows(path, rows, layout.rows, layout.row_noun)
    return replace(closed, shortens_records=True).partial_at(path, warning)
