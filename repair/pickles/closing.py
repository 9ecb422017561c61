"""Closes a cut pickle: keeps its bytes up to the last finished item and ends what is open."""

from dataclasses import dataclass, field, replace

from fixdata.core.limits import check_depth
from fixdata.core.words import child_path, counted
from fixdata.formats.dtypes import ArrayLayout
from fixdata.formats.pickles import bytes_value, names, open_containers
from fixdata.formats.pickles.bytes_value import BytesValue
from fixdata.formats.pickles.inline import InlineArray, TornArrayError
from fixdata.formats.pickles.opcodes import CODE, Kind
from fixdata.formats.pickles.open_containers import OpenValue, Role
from fixdata.formats.pickles.siblings import CutStack
from fixdata.formats.pickles.stream import Pickles
from fixdata.formats.pickles.view import STRINGS
from fixdata.formats.pickles.walk import Entry, Walk
from fixdata.repair.pickles import rows
from fixdata.repair.pickles.ending import Ending, closed_pickle, replacing_bytes, subject
from fixdata.repair.pickles.records import MANY_SIBLINGS, are_records_like

# Below protocol 4, or in Python 2, these are made from one finished list or dict.
_MADE_FROM_CONTAINER = (
    "builtins.set",
    "builtins.frozenset",
    "collections.deque",
    "collections.OrderedDict",
    "collections.Counter",
)
# With part of their state these do not load.
_NEED_ALL_STATE = ("numpy.", "joblib.", "pandas.", "uuid.")
# A first element this large is the file's content, not one of its records.
_MANY_ITEMS, _MANY_BYTES = 10, 1 << 16


@dataclass
class Closer:
    """Has a method for each Role of open value. Each gives an Ending, or None to keep nothing."""

    walk: Walk
    keep_partial: bool
    depth: int = 0  # how many pickles this one lies inside
    obstacles: list[str] = field(default_factory=list)  # why bytes that are there cannot be used
    inner_pickles: Pickles | None = None  # the pickle inside, where the value is only bytes

    def __post_init__(self) -> None:
        check_depth(self.depth)
        self._cut = CutStack(self.walk)
        self._view = self._cut.view

    def close(self, path: str = "") -> Ending | None:
        root = open_containers.outermost(self._cut)
        if root and root.role is Role.WHOLE and self._cut.is_small_atom(root.members[0]):
            return self._inner_pickle(
                bytes_value.starting_at(self.walk, root.members[0].start), path
            )
        return self._close(root, path)

    def _close(self, value: OpenValue | None, path: str) -> Ending | None:
        match value:
            case OpenValue(role=Role.WHOLE, members=[entry]):
                return Ending(entry.end, entry.count or 1)
            case OpenValue(role=Role.TORN):
                return self._inner_pickle(
                    bytes_value.starting_at(self.walk, self.walk.position), path
                )
            case OpenValue(role=Role.SEQUENCE, head=Entry() as head):
                return self._sequence(value, head, path)
            case OpenValue(role=Role.MAPPING, head=Entry() as head):
                return self._mapping(value, head, path)
            case OpenValue(role=Role.TUPLE):
                return self._tuple(value, path)
            case OpenValue(role=Role.CALL, head=Entry() as head):
                return self._call(value, head, path)
            case OpenValue(role=Role.STATE, head=Entry() as head):
                return self._state(value, head, path)
        return None

    def _child(self, value: OpenValue, path: str) -> Ending | None:
        """Closes the value inside. One that only looks whole is left out, unless keep_partial."""
        if value.child and value.child.role is Role.WHOLE and not self.keep_partial:
            return None
        return self._close(value.child, path)

    def _end_batch(
        self, value: OpenValue, child: Ending | None, opcode: str, are_records: bool
    ) -> Ending | None:
        """Ends the batch that is open, with the child in it if that is kept."""
        if child is not None:
            if are_records and value.finished:
                child = replace(child, kept=value.finished + 1, noun="item")
            return child.then(CODE[opcode])
        if value.members:
            ending = (CODE[opcode],)
            return Ending(
                value.members[-1].end, value.finished, tail=ending, shortens_records=are_records
            )
        if value.head is not None and value.finished:
            return Ending(value.head.end, value.finished, shortens_records=are_records)
        return None

    def _first_element(self, value: OpenValue, path: str) -> Ending | None:
        """Keeps an unfinished first element if it is the file's content, and not a record."""
        child = self._child(value, path)
        if child is None or value.child is None or self.keep_partial:
            return child
        start = self._cut.stack[value.index].start
        is_large = child.kept >= _MANY_ITEMS or child.lost_from - start >= _MANY_BYTES
        is_alone = self.walk.protocol > 0 and not value.marked
        is_content = is_large or is_alone or value.child.role is Role.SEQUENCE
        return child if (child.shortens_records or is_large) and is_content else None

    def _sequence(self, value: OpenValue, head: Entry, path: str) -> Ending | None:
        place = child_path(path, value.finished)
        if not value.finished:
            child = self._first_element(value, place)
        else:
            child = self._child(value, place) if self.keep_partial else None
        opcode = "ADDITEMS" if head.kind == Kind.SET else "APPENDS" if value.marked else "APPEND"
        closed = self._end_batch(value, child, opcode, are_records=True)
        guess = (
            f"{subject(path)} has too few finished elements to tell its items from the members of "
            "a first tuple. They were taken for items."
        )
        return closed and closed.partial_at(path, *([guess] if value.guessed else []))

    def _mapping(self, value: OpenValue, head: Entry, path: str) -> Ending | None:
        child, are_records = None, False
        if value.key is not None and value.child is not None:
            known = self._view.items(head, 2 * MANY_SIBLINGS) if head.count else []
            siblings = (known + value.members[: 2 * MANY_SIBLINGS])[1::2]
            are_records = are_records_like(self._cut, siblings, value.child)
            place = child_path(path, self._view.key(value.key))
            if not siblings and value.key.kind not in STRINGS:
                child = self._first_element(value, place)
            elif self.keep_partial or not are_records:
                child = self._child(value, place)
        closed = self._end_batch(
            value, child, "SETITEMS" if value.marked else "SETITEM", are_records
        )
        if closed and closed.kept >= _MANY_ITEMS:
            closed = replace(closed, shortens_records=True)
        inner = value.child if child and value.marked else None
        if closed and inner and inner.role is Role.MAPPING and inner.key and not inner.marked:
            return closed.partial_at(
                path,
                f"{subject(place)} may have been an empty dict, with {self._view.key(inner.key)} "
                "beside it and not in it. The bytes that would tell are lost.",
            )
        return closed and closed.partial_at(path)

    def _tuple(self, value: OpenValue, path: str) -> Ending | None:
        place = child_path(path, value.finished)
        are_records = value.child is not None and are_records_like(
            self._cut, value.members[: 2 * MANY_SIBLINGS], value.child
        )
        child = self._child(value, place) if self.keep_partial or not are_records else None
        length = value.finished + (child is not None)
        closed = length and self._end_batch(
            value, child, "TUPLE" if value.marked else f"TUPLE{length}", are_records
        )
        if not closed:
            return None
        warning = (
            f"{subject(path)} is a tuple that now has {counted(length, 'member')}. The file does "
            "not say how many it had, and code that unpacks it may expect more."
        )
        return closed.partial_at(path, warning)

    def _call(self, value: OpenValue, function: Entry, path: str) -> Ending | None:
        name, arguments = self._view.name(function), value.child
        if name == names.ENCODE:
            return self._inner_pickle(bytes_value.encoded_after(self.walk, function), path)
        if arguments is None:
            return None
        if arguments.role is Role.WHOLE and arguments.members[0].kind == Kind.TUPLE:
            is_filled_later = name.startswith("collections.") and name != "collections.Counter"
            is_final = self._cut.is_stateless(function) and not is_filled_later
            return Ending(arguments.members[0].end, 1, tail=(CODE["REDUCE"],)) if is_final else None
        if name == names.FROM_BUFFER:
            return rows.of_buffer(self._view, arguments, self.obstacles)
        if name not in _MADE_FROM_CONTAINER:
            return None
        is_marked = arguments.role is Role.TUPLE and arguments.marked
        if arguments.role is Role.TUPLE and arguments.members:
            arguments = OpenValue(Role.WHOLE, arguments.index, members=arguments.members[:1])
        elif is_marked:
            arguments = arguments.child
        if arguments is None or arguments.role not in (Role.WHOLE, Role.SEQUENCE, Role.MAPPING):
            return None
        if arguments.role is Role.WHOLE and not arguments.members[0].count:
            return None
        if name == "collections.OrderedDict" and not arguments.finished:
            return None  # its elements are [key, value] lists, and half of one does not load
        closer = replace(self, keep_partial=False)
        closed = closer._close(arguments, path)
        if closed and name == "collections.deque":
            closed = closed.partial_at(path, f"{subject(path)} is a deque whose maxlen was lost.")
        return closed and closed.then(CODE["TUPLE" if is_marked else "TUPLE1"], CODE["REDUCE"])

    def _state(self, value: OpenValue, target: Entry, path: str) -> Ending | None:
        name, state = self._view.name(target), value.child
        if name == names.INLINE_WRAPPER and isinstance(self.walk.fault, TornArrayError):
            return self._inline_array(self.walk.fault.array, path)
        if name == names.INLINE_WRAPPER or state is None:
            return None
        if state.role is Role.WHOLE:
            is_all = state.members[0].kind == Kind.DICT or name == names.RECONSTRUCT
            return Ending(state.members[0].end, 1, tail=(CODE["BUILD"],)) if is_all else None
        if name == names.RECONSTRUCT and state.role is Role.TUPLE and state.marked:
            closed = self._pickled_array(state, path)
            return closed and closed.then(CODE["TUPLE"], CODE["BUILD"])
        if state.role is not Role.MAPPING or name.startswith(_NEED_ALL_STATE):
            return None
        closed = self._close(state, path)
        warning = f"{subject(path)} is an object that may now lack some of its attributes."
        return closed and closed.then(CODE["BUILD"]).partial_at(path, warning)

    def _pickled_array(self, state: OpenValue, path: str) -> Ending | None:
        """An array's state is (version, shape, dtype, is Fortran order, data)."""
        members, data = state.members, state.child
        layout = self._view.layout(*members[1:4]) if len(members) >= 4 else None
        if layout is None:
            return None
        if len(members) > 4 and members[4].kind == Kind.LIST:
            data = OpenValue(Role.SEQUENCE, state.index, members[4])
        elif len(members) > 4:
            return Ending(members[4].end, layout.rows, layout.row_noun)
        if data is None:
            return None
        if layout.dtype.has_objects:
            return self._object_array(data, replace(layout, fortran=False), members[1], path)
        return rows.of_numbers(self._view, data, layout, members[1], path)

    def _object_array(
        self, data: OpenValue, layout: ArrayLayout, shape: Entry, path: str
    ) -> Ending | None:
        if data.role is not Role.SEQUENCE or data.head is None:
            return None
        if layout.rows * layout.row_items == 1:  # as numpy.save wraps a dict
            only = OpenValue(Role.WHOLE, 0, members=data.members) if data.members else data.child
            if data.head.count:
                return Ending(data.head.end, 1)
            closed = self._close(only, path)
            return closed and closed.then(CODE["APPENDS" if data.marked else "APPEND"])
        return rows.of_objects(self._view, data, data.head, layout, shape, path)

    def _inline_array(self, array: InlineArray, path: str) -> Ending | None:
        if array.objects is not None:
            closer = Closer(array.objects, self.keep_partial, self.depth + 1)
            closed = closer.close(path)
            return closed and replace(
                closed,
                cut=array.start,
                tail=(closed_pickle(closer.walk, closed),),
                edits=(),
                saved_to=closed.lost_from,
            )
        return rows.of_inline_array(self._view, array, path)

    def _inner_pickle(self, value: BytesValue | None, path: str) -> Ending | None:
        """Repairs the pickle that a bytes value holds, and writes it as that value again."""
        if value is None:
            return None
        walked_already = self.inner_pickles if value.is_torn and not path else None
        inner = walked_already or value.pickles()
        if inner is None:
            return None
        if inner.runs and inner.runs[0].start == 0:
            run = inner.runs[0]
            closed = replacing_bytes(self.walk, value, inner.source.slice(0, run.end))
            kept = inner.first.stack[0].count if inner.first and run.count == 1 else run.count
            closed = replace(closed, kept=kept or 1, shortens_records=True)
            return closed.partial_at(path) if value.is_torn else closed
        if inner.first_broken is None:
            return None
        closer = Closer(inner.first_broken, self.keep_partial, self.depth + 1, self.obstacles)
        within = closer.close(path)
        if within is None:
            return None
        closed = replacing_bytes(
            self.walk, value, closed_pickle(closer.walk, within), within.lost_from
        )
        return replace(within, cut=closed.cut, tail=closed.tail, edits=(), saved_to=closed.saved_to)
