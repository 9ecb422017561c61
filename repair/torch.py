"""Repairs a torch checkpoint: a tensor whose storage is lost is left out and named."""

import io
import re
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any

from fixdata.core.limits import check_depth
from fixdata.core.source import Joined, Memory, Source
from fixdata.core.words import child_path, counted, listed
from fixdata.formats import torch
from fixdata.formats.archives.zip_writer import archive_of, new_member, with_crc
from fixdata.formats.pickles import stream
from fixdata.formats.pickles.decode import Builder, Decoder
from fixdata.formats.pickles.encode import InertPickler
from fixdata.formats.pickles.traversal import Visitor
from fixdata.formats.pickles.values import PersistentId, Placeholder
from fixdata.formats.torch import Checkpoint
from fixdata.repair.pickles.stream import repair_pickles
from fixdata.repair.result import WHOLE_VALUE, Repaired, RepairOptions, nothing_to_keep

_LOST = object()
# These let torch compute offsets from its own writer's layout, or describe the file as it was.
_STALE_RECORDS = ("data.pkl", ".format_version", ".data/serialization_id")
# These make a function that cloudpickle or dill stored with its code.
_FUNCTION_MAKERS = ("._make_function", "._create_function")
_OPTIMIZER = r"(?i)(.*/)?opt[^/]*/(\d+/)?state/"  # as in optimizer/state/3/exp_avg
_NAMES_SHOWN = 4


class _WarningBuilder(Builder):
    def __init__(self) -> None:
        self.warnings: dict[str, None] = {}

    def left_out(self, warning: str) -> None:
        self.warnings[warning] = None


class _Pruner(Visitor):
    """Takes out the tensors whose storages are not among the `whole` ones, and notes where."""

    def __init__(self, whole: set[str], keep_partial: bool = False) -> None:
        super().__init__()
        self._whole, self._keep_partial = whole, keep_partial
        self.lost: list[str] = []
        self.functions: set[str] = set()  # the places in `lost` that held a function
        self.partial: dict[str, None] = {}

    def prune(self, value: Any, path: str, depth: int = 0) -> Any:
        """The value without its lost parts; _LOST if it cannot exist without them."""
        may_lose = type(value) in (list, tuple, dict, Placeholder, PersistentId)
        return self.visit(value, (path, depth)) if may_lose else value

    def enter(self, value: Any, place: tuple[str, int]) -> Any:
        check_depth(place[1])
        path, depth = place[0], place[1] + 1
        if isinstance(value, PersistentId):
            storage = torch.storage_of(value.key)
            if storage is not None and storage.key not in self._whole:
                return _LOST
        elif isinstance(value, tuple):
            # Members are known by their place, so None holds that of a lost one.
            kept = dict(self._pairs(enumerate(value), path, depth))
            members = tuple(kept.get(at) for at in range(max(kept, default=-1) + 1))
            return members if members or not value else _LOST
        elif isinstance(value, list):
            value[:] = self._items(value, path, depth)
        elif isinstance(value, dict):
            are_numbered = all(type(key) is int for key in value)  # as an optimizer's state is
            pairs = self._pairs(value.items(), path, depth, are_numbered)
            value.clear()
            value.update(pairs)
        else:
            return self._object(value, path, depth)
        return value

    def _object(self, value: Placeholder, path: str, depth: int) -> Any:
        losses, containers = len(self.lost), len(self.partial)
        if self._lacks_an_argument(value.args, path, depth):
            return _LOST
        value.items = self._items(value.items, path, depth)
        value.entries = self._pairs(value.entries, path, depth)
        value.state = self.prune(value.state, path, depth)
        is_lost = value.state is _LOST or any(
            self.prune(call, path, depth) is _LOST for call in value.follow_ups
        )
        if len(self.lost) > losses and _is_function(value):
            # A function is whole or absent: it cannot run without a default or a variable.
            del self.lost[losses:]
            self.partial = dict.fromkeys(islice(self.partial, containers))
            return _LOST
        return _LOST if is_lost else value

    def _lacks_an_argument(self, args: tuple[Any, ...], path: str, depth: int) -> bool:
        check_depth(depth)
        for argument in args:
            if type(argument) is list and argument and all(_is_pair(item) for item in argument):
                # Python 2 gives an OrderedDict its entries as one list of [key, value] lists.
                argument[:] = [list(pair) for pair in self._pairs(argument, path, depth)]
            elif type(argument) is tuple:
                if self._lacks_an_argument(argument, path, depth + 1):
                    return True
            elif self.prune(argument, path, depth) is _LOST:
                return True
        return False

    def _items(self, items: list[Any], path: str, depth: int) -> list[Any]:
        return [item for _, item in self._pairs(enumerate(items), path, depth, are_records=True)]

    def _pairs(
        self, pairs: Any, path: str, depth: int, are_records: bool = False
    ) -> list[tuple[Any, Any]]:
        """The (key, item) pairs that are left. Among whole records, one with a loss is dropped."""
        kept: list[tuple[Any, Any]] = []
        incomplete = {}
        for key, item in pairs:
            place = child_path(path, torch.text(key) if isinstance(key, str | bytes | int) else "?")
            losses = len(self.lost)
            rest = self.prune(item, place, depth)
            if rest is _LOST:
                self.lost.append(place)
                if _is_function(item):
                    self.functions.add(place)
                self.partial[path or WHOLE_VALUE] = None
                continue
            if len(self.lost) > losses:
                incomplete[len(kept)] = place
            kept.append((key, rest))
        if not are_records or self._keep_partial or not incomplete:
            return kept
        # An optimizer starts afresh for a parameter without state, but fails on a part of one.
        if len(incomplete) == len(kept) and not re.fullmatch(_OPTIMIZER, f"{path}/"):
            return kept
        dropped = set(incomplete.values())
        self.partial = {
            place: None for place in self.partial if dropped.isdisjoint(_and_parents(place))
        }
        self.partial[path or WHOLE_VALUE] = None
        return [pair for at, pair in enumerate(kept) if at not in incomplete]


def _and_parents(path: str) -> Iterator[str]:
    return accumulate(path.split("/"), child_path)


def _is_function(value: object) -> bool:
    return isinstance(value, Placeholder) and value.name.endswith(_FUNCTION_MAKERS)


def _is_pair(item: object) -> bool:
    return type(item) is list and len(item) == 2


def _is_empty(value: Any) -> bool:
    if not isinstance(value, Placeholder):
        return not value
    is_state_dict = value.name == "collections.OrderedDict"  # its state is only version numbers
    return not value.entries and (is_state_dict or not value.state)


def _dumped(value: Any, protocol: int) -> bytes:
    buffer = io.BytesIO()
    InertPickler(buffer, protocol).dump(value)
    return buffer.getvalue()


def repair(found: Checkpoint, options: RepairOptions) -> Repaired:
    if found.is_script:
        raise nothing_to_keep("this is a TorchScript model, which does not load with parts missing")
    if found.pickles.first is None and found.pickles.first_broken is None:
        raise nothing_to_keep(
            "the part of the file that gives the tensors their names and shapes is lost"
        )
    value_bytes = repair_pickles(found.pickles, options)
    whole = set(found.data)
    if options.stop_at_damage and found.archive and found.gaps:
        later = [member for member in found.archive.members if member.start > found.gaps[0].start]
        whole -= {member.name.removeprefix(f"{found.folder}data/") for member in later}
    pruner, builder = _Pruner(whole, options.keep_partial), _WarningBuilder()
    value = pruner.prune(Decoder(value_bytes.source, builder).load(0), "")
    if value is _LOST:
        raise nothing_to_keep("none of its tensors is complete")
    body = Memory(_dumped(value, found.pickles.protocol)) if pruner.lost else value_bytes.source
    keys = list(torch.storages_named_in(stream.survey(body)))
    if _is_empty(value) and not keys:
        raise nothing_to_keep("none of its tensors is complete")
    if not whole.issuperset(keys):
        raise nothing_to_keep("it would not load without one of the tensors that are lost")

    rebuilt = _zip(found, body, keys) if found.archive else _legacy(found, body, sorted(keys))
    partial = list(dict.fromkeys([*value_bytes.partial, *pruner.partial]))
    repaired = Repaired(rebuilt, len(keys), "tensor", found.gaps, partial)
    repaired.lost = list(dict.fromkeys([*value_bytes.lost, *pruner.lost]))
    repaired.unfit = _unfit(pruner.lost, pruner.functions) if pruner.lost else value_bytes.unfit
    repaired.warnings = [*value_bytes.warnings, *(builder.warnings if pruner.lost else ())]
    return repaired


def _unfit(lost: list[str], function_paths: set[str]) -> str:
    tensors = [path for path in lost if path not in function_paths]
    functions = [path for path in lost if path in function_paths]
    sentences = [_without_tensors(tensors)] if tensors else []
    if functions:
        sentences.append(
            f"The repaired file lacks {_named(functions, 'function')}, which used tensors that "
            "are lost. Take what is missing from the program that saved the file."
        )
    return " ".join(sentences)


def _without_tensors(lost: list[str]) -> str:
    """What the loss of these tensors means, going by the names that checkpoints usually have."""
    weights = [path for path in lost if not re.match(_OPTIMIZER, path)]
    if not weights:
        return (
            f"Training cannot go on exactly where it stopped: the optimizer lost {_named(lost)}. "
            "All other tensors are there."
        )
    return (
        f"The repaired file cannot stand in for the original: it lacks {_named(weights)}. "
        "If those are weights of a model, load the rest with load_state_dict(..., strict=False), "
        "and train it again before you use it."
    )


def _named(paths: list[str], noun: str = "tensor") -> str:
    return f"{counted(len(paths), noun)} ({listed(paths, _NAMES_SHOWN)})"


def _zip(found: Checkpoint, body: Source, keys: list[str]) -> Source:
    folder = found.folder
    members = [new_member(f"{folder}data.pkl", body)]
    members += [new_member(f"{folder}data/{key}", found.data[key]) for key in keys]
    others = {member.name.removeprefix(folder): member for member in found.whole}
    members += [with_crc(member) for name, member in others.items() if name not in _STALE_RECORDS]
    if not others.keys() & {"version", ".data/version"}:  # it comes last, so a cut loses it
        members.append(new_member(f"{folder}version", Memory(b"3\n")))
    return archive_of(members)


def _legacy(found: Checkpoint, body: Source, keys: list[str]) -> Source:
    listing = _dumped(keys, found.pickles.protocol)
    pieces: list[Source | bytes] = [found.source.slice(0, found.preamble_end), body, listing]
    for key in keys:
        pieces += [found.storages[key].count.to_bytes(8, "little"), found.data[key]]
    return Joined(pieces)
