"""Closes a cut pickle: keeps its bytes up to the last finished item and ends what is open."""

from dataclasses import dataclass, field, replace

from fixdata.core.limits import check_depth
from fixdata.core.words import child_path, shortened
from fixdata.formats.dtypes import ArrayLayout
from fixdata.formats.pickles import bytes_value, names, open_containers
from fixdata.formats.pickles.bytes_value import BytesValue
from fixdata.formats.pickles.inline import InlineArray, TornArrayError
from fixdata.formats.pickles.opcodes import CODE, Kind
from fixdata.formats.pickles.open_containers import OpenValue, Role
from fixdata.formats.pickles.siblings import MANY_SIBLINGS, CutStack
from fixdata.formats.pickles.stream import Pickles
from fixdata.formats.pickles.view import STRINGS
from fixdata.formats.pickles.walk import Entry, Walk
from fixdata.repair.pickles import messages, objects, rows
from fixdata.repair.pickles.ending import Ending, closed_pickle, replacing_bytes
from fixdata.repair.pickles.records import are_records_like

# Below protocol 4, or in Python 2, these are made from one finished list or dict.
_MADE_FROM_CONTAINER = (
    "builtins.set",
    "builtins.frozenset",
    "collections.deque",
    "collections.OrderedDict",
    "collections.Counter",
)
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

    def close(self, path: str = "", is_any_value: bool = False) -> Ending | None:
        """`is_any_value` says that the pickle is not known to hold an array, as an npy's does."""
        closed = self._outermost(path, is_any_value)
        if closed is None or not closed.maybe_in_tuple:
            return closed
        warning = messages.maybe_in_tuple(closed.maybe_in_tuple)
        return replace(closed, warnings=(*closed.warnings, warning))

    def _outermost(self, path: str, is_any_value: bool) -> Ending | None:
        root = open_containers.outermost(self._cut)
        if root and root.role is Role.WHOLE and self._cut.is_small_atom(root.members[0]):
            return self._inner_pickle(
                bytes_value.starting_at(self.walk, root.members[0].start), path
            )
        return self._close_member(root, path) if is_any_value else self._close(root, path)

    def _close_member(self, value: OpenValue | None, path: str) -> Ending | None:
        """Closes a value around which, from protocol 2, a short tuple would have left no trace."""
        closed = self._close(value, path)
        if closed is None or value is None or value.role is Role.TUPLE or self.walk.protocol < 2:
            return closed
        return replace(closed, maybe_in_tuple=tuple(dict.fromkeys((path, *closed.maybe_in_tuple))))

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

    def _child(self, value: OpenValue, path: str, is_record: bool = False) -> Ending | None:
        """Closes the value inside. A record, or one that only looks whole, needs keep_partial."""
        is_extra = is_record or (value.child is not None and value.child.role is Role.WHOLE)
        if is_extra and not self.keep_partial:
            return None
        close = self._close if value.role is Role.TUPLE else self._close_member
        return close(value.child, path)

    def _doubts(self, value: OpenValue, child: Ending | None, path: str) -> list[str]:
        """A warning if the last items may not be the container's own, and no other says so."""
        if child is None:
            is_at_stake = bool(value.members)
        else:
            is_at_stake = not child.maybe_in_tuple and self.walk.protocol < 2
        if not value.is_doubtful or not is_at_stake:
            return []
        return [messages.doubtful_items(path)]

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
        if head.kind == Kind.SET:
            child = None  # a part of a member may have no hash
        elif value.finished:
            child = self._child(value, place, is_record=True)
        else:
            child = self._first_element(value, place)
        opcode = "ADDITEMS" if head.kind == Kind.SET else "APPENDS" if value.marked else "APPEND"
        closed = self._end_batch(value, child, opcode, are_records=True)
        if closed and child is None and (name := objects.step_name(self._view, value)):
            closed = replace(closed, lost=(child_path(path, name),))
        return closed and closed.partial_at(path, *self._doubts(value, child, path))

    def _mapping(self, value: OpenValue, head: Entry, path: str) -> Ending | None:
        child, are_records = None, False
        key = ... if value.key is None else self._view.key(value.key)
        place = child_path(path, "..." if key is ... else key)
        if value.key is not None and value.child is not None:
            known = self._view.items(head, 2 * MANY_SIBLINGS) if head.count else []
            siblings = (known + value.members[: 2 * MANY_SIBLINGS])[1::2]
            are_records = are_records_like(self._cut, siblings, value.child)
            if not siblings and value.key.kind not in STRINGS:
                child = self._first_element(value, place)
            else:
                child = self._child(value, place, are_records)
        closed = self._end_batch(
            value, child, "SETITEMS" if value.marked else "SETITEM", are_records
        )
        if closed is None:
            return None
        if closed.kept >= _MANY_ITEMS:
            closed = replace(closed, shortens_records=True)
        if child is None and key is not ... and not self._is_key_doubtful(value):
            closed = replace(closed, lost=(place,))
        warnings = self._doubts(value, child, path)
        inner = value.child if child and value.marked else None
        if inner and inner.role is Role.MAPPING and inner.key and not inner.marked:
            warnings.append(messages.maybe_empty_dict(place, self._view.key(inner.key)))
        return closed.partial_at(path, *warnings)

    def _is_key_doubtful(self, value: OpenValue) -> bool:
        """Whether the last key may be a tuple's member: `"k" "a" "b"` also begins ("a", "b")."""
        if not value.is_doubtful or not value.members or self.walk.protocol < 2:
            return False
        values = value.members[-2 * MANY_SIBLINGS :][1::2]
        is_before_object = value.child is not None and value.child.role in (Role.CALL, Role.STATE)
        is_like_member = self._cut.is_small_atom(values[-1]) or any(
            map(self._cut.tuple_depth, values)
        )
        return is_like_member and not is_before_object

    def _tuple(self, value: OpenValue, path: str) -> Ending | None:
        place = child_path(path, value.finished)
        are_records = value.child is not None and are_records_like(
            self._cut, value.members[: 2 * MANY_SIBLINGS], value.child
        )
        child = self._child(value, place, are_records)
        length = value.finished + (child is not None)
        closed = length and self._end_batch(
            value, child, "TUPLE" if value.marked else f"TUPLE{length}", are_records
        )
        if not closed:
            return None
        return closed.partial_at(path, messages.shorter_tuple(path, length))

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
        # Only a deque has a second argument. Elsewhere, what follows belongs inside the first.
        has_more = arguments.role is Role.TUPLE and bool(arguments.members[1:] or arguments.child)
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
            closed = closed.partial_at(path, messages.lost_maxlen(path))
        elif closed and has_more:
            closed = closed.partial_at(path)
        return closed and closed.then(CODE["TUPLE" if is_marked else "TUPLE1"], CODE["REDUCE"])

    def _state(self, value: OpenValue, target: Entry, path: str) -> Ending | None:
        name, state = self._view.name(target), value.child
        if name == names.INLINE_WRAPPER and isinstance(self.walk.fault, TornArrayError):
            return self._inline_array(self.walk.fault.array, path)
        if self._cut.has_attributes_above(value.index):
            return self._ordered_dict(target, state, path)
        if name == names.INLINE_WRAPPER or state is None:
            return None
        if state.role is Role.WHOLE:
            is_all = state.members[0].kind == Kind.DICT or name == names.RECONSTRUCT
            return Ending(state.members[0].end, 1, tail=(CODE["BUILD"],)) if is_all else None
        if name == names.RECONSTRUCT and state.role is Role.TUPLE and state.marked:
            closed = self._pickled_array(state, path)
            return closed and closed.then(CODE["TUPLE"], CODE["BUILD"])
        return self._object(target, state, path) if state.role is Role.MAPPING else None

    def _ordered_dict(self, target: Entry, state: OpenValue | None, path: str) -> Ending:
        """Keeps the items, which are all there, and whatever there is of the attributes."""
        closed = self._close(state, path)
        closed = closed.then(CODE["BUILD"]) if closed else Ending(target.end, 0)
        closed = replace(closed, kept=target.count, noun="item")
        return closed.partial_at(path, messages.lost_attributes(path))

    def _object(self, target: Entry, state: OpenValue, path: str) -> Ending | None:
        """Keeps an object with some of its attributes, unless that may keep it from loading."""
        name = self._view.class_name(target)
        if objects.needs_all_state(name):
            self.obstacles.append(messages.object_left_out(name, path))
            return None
        closed = self._close(state, path)
        if closed is None:
            return None
        gone = {place: f'"{shortened(place)}"' for place in closed.lost}
        if not gone and closed.partial[1:]:
            gone[closed.partial[-1]] = f'the end of "{shortened(closed.partial[-1])}"'
        for attribute, phrase in objects.missing_attributes(self._view, name, state).items():
            place = child_path(path, attribute)
            gone[place] = f"some of {phrase}" if place in closed.partial else phrase
        will_load = objects.takes_any_state(name)
        return replace(
            closed.then(CODE["BUILD"]),
            lost=tuple(place for place in gone if place not in closed.partial),
            unfit=messages.unfit_object(name, path, list(gone.values()), will_load),
        )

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
            closed = self._close_member(only, path)
            return closed and closed.then(CODE["APPENDS" if data.marked else "APPEND"])
        return rows.of_objects(self._view, data, data.head, layout, shape, path)

    def _inline_array(self, array: InlineArray, path: str) -> Ending | None:
        if array.objects is not None:
            closer = self._inside(array.objects)
            closed = closer._outermost(path, is_any_value=False)
            return closed and replace(
                closed,
                cut=array.start,
                tail=(closed_pickle(closer.walk, closed),),
                edits=(),
                saved_to=closed.lost_from,
            )
        return rows.of_inline_array(self._view, array, path)

    def _inside(self, walk: Walk) -> "Closer":
        return replace(self, walk=walk, depth=self.depth + 1, inner_pickles=None)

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
        closer = self._inside(inner.first_broken)
        within = closer._outermost(path, is_any_value=True)
        if within is None:
            return None
        closed = replacing_bytes(
            self.walk, value, closed_pickle(closer.walk, within), within.lost_from
        )
        return replace(within, cut=closed.cut, tail=closed.tail, edits=(), saved_to=closed.saved_to)
