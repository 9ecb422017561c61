"""A file of one or more pickles: where each lies, and where reading can resume after damage."""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field

from fixdata.core.report import Gap
from fixdata.core.source import Source
from fixdata.formats.pickles import names
from fixdata.formats.pickles.fault import MISSING_MEMO, FaultError
from fixdata.formats.pickles.inline import new_context
from fixdata.formats.pickles.memo import Memo
from fixdata.formats.pickles.opcodes import Kind
from fixdata.formats.pickles.search import Search
from fixdata.formats.pickles.walk import Walk
from fixdata.formats.runs import LONG_ZERO_RUN, ZEROS, Runs, only_blanks_from

# Once this many later pickles have referred to their own memo without a fault, they share none.
_SELF_CONTAINED_PICKLES = 8
SHELF_BLOCK = 512


@dataclass(kw_only=True, repr=False, eq=False)
class Pickles(Runs):
    """Pickles one after the other: a file of them, or those inside a file of another format."""

    format: str = "pickle"
    first: Walk | None = None  # the first whole pickle
    # The first damaged pickle and the last, each walked only as far as its bytes are trusted.
    first_broken: Walk | None = None
    last_broken: Walk | None = None
    starts: array[int] = field(default_factory=lambda: array("q"))
    shared_memo: bool = False  # one Pickler wrote them all, so they refer to one another
    protocol: int = 0  # the highest
    has_wide_str2: bool = False  # a Python 2 str that is not ASCII
    last_reference: int = -1  # the highest memo slot that any of them refers to
    # Where the walk of the first damaged pickle stopped, and after how many opcodes.
    fault_position: int = 0
    steps_before_fault: int = 0
    is_shelf: bool = False  # see shelf.py; the survey stopped once that showed

    @property
    def has_joblib_arrays(self) -> bool:
        return any(names.canonical(*name) in names.JOBLIB_WRAPPERS for name in self.globals)


def survey(
    source: Source,
    start: int = 0,
    most: int | None = None,
    resume: bool = True,
    shelf: bool = False,
) -> Pickles:
    """Walks the pickles from `start` to the end, or until `most` whole ones are found.

    With `resume`, it looks for more pickles after any damage. With `shelf`, it stops where the
    file looks like a shelve.
    """
    separate = _Survey(source, most, resume, shared=False)
    found = separate.run(start, shelf)
    if separate.may_share:
        shared = _Survey(source, most, resume, shared=True).run(start)
        if shared.runs and shared.runs[0].end > found.runs[0].end:
            return shared
    return found


def one_pickle(source: Source, start: int = 0) -> Pickles:
    return survey(source, start, most=1, resume=False)


def _is_shelf_padding(found: Pickles) -> bool:
    """Whether the gap is only what fills a block of a shelf. A hole would be a block or more."""
    gap, source = found.gaps[0], found.source
    if not found.count or gap.end == source.size or gap.end % SHELF_BLOCK:
        return False
    padding = gap.end - source.slice(0, gap.end).zeros_start()
    are_aligned = all(start % SHELF_BLOCK == 0 for start in found.starts)
    # With more before the zeros, it is the end of a longer value that was overwritten.
    return are_aligned and 0 < padding < SHELF_BLOCK and source.read(gap.start, 1) != b"\x80"


def _is_noise_among_numbers(broken: Walk) -> bool:
    """Whether what looks like a cut is more likely noise in a list of numbers.

    Noise can read as an opcode with a length that reaches past the end of the file. A cut in a list
    of numbers leaves only a few bytes unread, so more than 32 give the noise away. The last four
    entries may be noise themselves, so the eight before them say what the list holds.
    """
    siblings = {entry.kind for entry in broken.stack[-12:-4]}
    is_long = broken.limit - broken.position > 32
    return is_long and len(broken.stack) > 12 and siblings in ({Kind.FLOAT}, {Kind.INT})


class _Survey:
    """One pass over the pickles, each with a memo of its own or all with a `shared` one."""

    def __init__(self, source: Source, most: int | None, resume: bool, shared: bool) -> None:
        self._source, self._most, self._resume = source, most, resume
        self._context = new_context(source)
        self._memo = Memo() if shared else None
        self._found = Pickles(source=source, shared_memo=shared)
        self._zeros = source.zeros_start()
        self._limit = self._zeros if source.size - self._zeros >= LONG_ZERO_RUN else source.size
        self._search: Search | None = None
        self._count_with_references = 0
        self._names_before_walk = self._slots_before_walk = 0
        self.may_share = False

    def run(self, position: int, shelf: bool = False) -> Pickles:
        found, size = self._found, self._source.size
        while position < size and len(found.starts) != self._most:
            walk = self._walk(position, self._limit)
            if walk.fault is None:
                self._keep(walk)
                position = walk.position
            elif found.first is not None and only_blanks_from(self._source, position):
                found.add(position, size, 0)
                break
            else:
                position = self._skip_damage(walk, walk.fault)
                if shelf and len(found.gaps) == 1 and _is_shelf_padding(found):
                    found.is_shelf = True
                    break
        found.globals = {
            (
                known.module,
                known.name + names.ONLY_FOR_ZONES * (0 < known.uses == known.zone_lookups),
            )
            for known in self._context.names
        }
        found.protocols = [found.protocol]
        return found

    def _walk(self, start: int, limit: int) -> Walk:
        self._names_before_walk = len(self._context.names)
        self._slots_before_walk = self._memo.size if self._memo else 0
        return Walk(self._context, self._memo or Memo(), start, limit).run()

    def _undo_walk(self) -> None:
        self._context.forget_names_from(self._names_before_walk)
        if self._memo:
            self._memo.forget_from(self._slots_before_walk)

    def _note(self, walk: Walk) -> None:
        found = self._found
        found.protocol = max(found.protocol, walk.protocol)
        found.has_str2 |= walk.has_str2
        found.has_wide_str2 |= walk.has_wide_str2
        found.last_reference = max(found.last_reference, walk.last_reference)
        found.has_buffers |= walk.has_buffers
        found.has_persistent_ids |= walk.has_persistent_ids

    def _keep(self, walk: Walk) -> None:
        found = self._found
        if found.first is None:
            found.first = walk
        else:
            self._count_with_references += walk.has_references
        self._note(walk)
        found.add(walk.start, walk.position)
        found.starts.append(walk.start)

    def _skip_damage(self, broken: Walk, fault: FaultError) -> int:
        found, size = self._found, self._source.size
        if not found.gaps:
            found.fault_position, found.steps_before_fault = broken.position, broken.steps
            # Walked with a memo of its own, a pickle from a shared Pickler fails at a reference.
            # Before protocol 4 its memo slots also go on from those of the first pickle.
            self.may_share = (
                found.first is not None
                and not fault.cut
                and (broken.has_references or fault.reason == MISSING_MEMO)
                and self._count_with_references < _SELF_CONTAINED_PICKLES
                and (broken.protocol >= 4 or broken.first_slot != found.first.first_slot)
            )
        at_zeros = broken.position >= self._zeros or (fault.cut and self._limit < size)
        is_cut = fault.cut and not _is_noise_among_numbers(broken)
        trusted = broken if is_cut else self._walk_trusted_part(broken)
        found.first_broken = found.first_broken or trusted
        found.last_broken = trusted
        if trusted.steps > 2 or found.first is None:  # any junk can pass for two opcodes
            self._note(trusted)
        else:
            self._undo_walk()

        resumed = self._next_pickle(trusted) if self._resume else None
        found.cut = resumed is None and (fault.cut or at_zeros)
        if at_zeros and self._zeros < size:
            reason = f"the file ends in {ZEROS} from byte {self._zeros:,}"
        elif fault.cut and resumed is not None:
            reason = "one pickle is unfinished, and others were written after it"
        elif fault.cut:
            reason = "it stops in the middle of the data"
        else:
            reason = f"byte {broken.position:,} does not fit with the data before it"
        if found.cut and is_cut and fault.promised_end > size:
            found.expected_size = fault.promised_end
        end = size if resumed is None else resumed
        found.gaps.append(Gap(broken.start, end, reason))
        return end

    def _walk_trusted_part(self, broken: Walk) -> Walk:
        """Walks again, stopping before the bytes that the damage may have touched."""
        position = broken.position
        if self._source.read(position, 2).strip(b"\0"):
            limit = broken.trusted_end
        else:  # the walk ran into zeros, which may have begun inside the last value
            limit = self._source.slice(0, position).zeros_start()
        self._undo_walk()
        return self._walk(broken.start, max(limit, broken.start))

    def _next_pickle(self, broken: Walk) -> int | None:
        if self._memo:
            self._memo.forget_from(self._slots_before_walk)
            self._memo.frozen = True  # the damage took an unknown number of slots
        self._search = self._search or Search(self._source, self._zeros, self._trial)
        resumed = self._search.after(broken, self._found.first, self._memo is not None)
        self._found.search_abandoned = self._search.effort < 0
        return resumed

    def _trial(self, start: int) -> Walk:
        walk = self._walk(start, self._limit)
        self._undo_walk()
        return walk
