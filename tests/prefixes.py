"""Judges the repair of a cut pickle: it holds only what was written, or warns about the place."""

import itertools
import pickle

from helpers import same

from fixdata.core.errors import DamagedError
from fixdata.core.source import Memory
from fixdata.core.words import child_path
from fixdata.repair.pickles import messages
from fixdata.repair.result import RepairOptions
from fixdata.repair.table import can_repair, repair_file
from fixdata.sniff.examine import examine


def repair_of(blob, load=pickle.loads, **choices):
    """The value that the stock loader gets from the repair, and the Repaired; or two Nones."""
    found = examine(Memory(blob))
    try:
        if found.is_damaged and can_repair(found):
            repaired = repair_file(found, RepairOptions(**choices))
            return load(b"".join(repaired.source.chunks())), repaired
    except DamagedError:
        pass
    return None, None


def pairs(value):
    return list(value.items() if isinstance(value, dict) else enumerate(value))


def doubts_grouping(warnings, path):
    """Whether a warning says that the value at `path` may have been grouped in another way."""
    name = f'"{path}"' if path else "top-level value"
    about_groups = [one for one in warnings if "tuple" in one or "empty dict" in one]
    return any(name in one or "values around them" in one for one in about_groups)


def doubts_items(warnings, kept, path):
    """A warning that a whole list may have been in a tuple is no excuse for its items."""
    own = [messages.doubtful_items(path), messages.shorter_tuple(path, len(kept))]
    last = child_path(path, pairs(kept)[-1][0])
    return not set(own).isdisjoint(warnings) or doubts_grouping(warnings, last)


def is_honest(kept, original, repaired, path=""):
    """Whether `kept` is the start of `original`, up to a place that a warning names."""
    warnings = repaired.warnings
    if type(kept) is not type(original):
        return doubts_grouping(warnings, path)
    if (path or "/") not in repaired.partial:
        return same(kept, original) or doubts_grouping(warnings, path)
    if isinstance(kept, set | frozenset):
        return kept <= original or doubts_items(warnings, kept, path)
    for ours, theirs in itertools.zip_longest(pairs(kept), pairs(original)[: len(kept)]):
        place = child_path(path, ours[0])
        if place in repaired.partial and theirs and same(ours[0], theirs[0]):
            if is_honest(ours[1], theirs[1], repaired, place):
                return True
            is_misplaced = type(ours[1]) is not type(theirs[1]) or not theirs[1]
            return is_misplaced and doubts_items(warnings, kept, path)
        if not same(ours, theirs):
            return doubts_items(warnings, kept, path)
    return True


def check_cut(value, blob, **choices):
    kept, repaired = repair_of(blob, **choices)
    assert not repaired or is_honest(kept, value, repaired), (len(blob), kept, repaired.warnings)
