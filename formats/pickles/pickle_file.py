"""Pickle and joblib files. Protocols 0 and 1 have no magic, and text can parse as one of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fixdata.core.compression import Codec
from fixdata.core.source import WINDOW, Source
from fixdata.formats import registry
from fixdata.formats.layout import HEAD, Layout
from fixdata.formats.pickles import bytes_value, stream, summary
from fixdata.formats.pickles.inline import ALIGNMENT_KEY
from fixdata.formats.pickles.opcodes import Kind
from fixdata.formats.pickles.view import View
from fixdata.formats.snippet import FileToLoad

_JOBLIB = "joblib"
_PROBE = 1 << 16
_CONVINCING_OPCODES = 6
_CONVINCING_PICKLES = 3


@dataclass(kw_only=True, repr=False, eq=False)
class PickleFile(Layout):
    outer: stream.Pickles
    inner: stream.Pickles | None  # where the file's one value is bytes that hold pickles
    is_record_stream: bool = True

    @property
    def state(self) -> str:
        return self.outer.state

    def note_codec(self, codec: Codec) -> None:
        if codec.name == "zlib":  # which joblib writes, and no other loader of pickles reads
            self.format = _JOBLIB

    def summary(self, is_fully_read: bool) -> str:
        if self.inner:
            return f"bytes that hold a pickle: {summary.of_pickles(self.inner)}"
        return summary.of_pickles(self.outer)

    def requirements(self) -> list[str]:
        at = self.source.find(b"NumpyArrayWrapper", 0) if self.outer.has_joblib_arrays else -1
        if at >= 0 and ALIGNMENT_KEY.encode() in self.source.read(at, _PROBE):
            return ["joblib>=1.2"]
        return ["joblib"] if self.format == _JOBLIB else []

    def is_one_array(self) -> bool:
        walk = self.outer.first
        array = View(walk).array(walk.stack[0]) if walk else None
        return array is not None and not array.dtype.has_objects

    def advice(self, path: str) -> Iterator[str]:
        if self.outer.count > 1:
            is_shared = self.outer.shared_memo
            how = "one Unpickler must load them all" if is_shared else "pickle.load gives the first"
            yield f"The file holds {self.count:,} pickles in a row, and {how}."
        if self.inner:
            yield "The data was pickled twice, so it must be unpickled twice."

    def loader_snippet(self, file: FileToLoad) -> str | None:
        outer, inner = self.outer, self.inner
        if self.has_persistent_ids or outer.has_wide_str2:
            return None
        if self.has_str2 and any(module.startswith("pandas") for module, _ in self.globals):
            return None
        if inner and (self.has_str2 or inner.count > 1 or inner.has_joblib_arrays):
            return None
        if self.format == _JOBLIB:
            return self._joblib_lines(file)
        option = ", encoding='latin1'" if self.has_str2 else ""
        if outer.shared_memo:
            body = f"reader = pickle.Unpickler(file{option})\n"
            body += f"data = [reader.load() for _ in range({outer.count})]"
        elif outer.count > 1 and not file.is_fully_read:
            body = f"data = []\nwhile file.peek(1):\n    data.append(pickle.load(file{option}))"
        elif outer.count > 1:
            body = f"data = [pickle.load(file{option}) for _ in range({outer.count})]"
        elif inner:
            body = "data = pickle.loads(pickle.load(file))"
        else:
            body = f"data = pickle.load(file{option})"
        return file.opened("pickle", body)

    def _joblib_lines(self, file: FileToLoad) -> str | None:
        can_unpack = file.codec is None or file.codec.name in registry.named(_JOBLIB).codecs
        if self.has_str2 or file.is_zf or not can_unpack or self.outer.count > 1:
            return None
        if self.inner:
            return f"import joblib\nimport pickle\ndata = pickle.loads(joblib.load({file.path}))"
        return f"import joblib\ndata = joblib.load({file.path})"


def survey(source: Source) -> Layout | None:
    head = source.read(0, HEAD)
    if re.match(rb"\x80[\x02-\x05]", head):
        found = stream.survey(source, shelf=True)
        # From protocol 4, a FRAME opcode and a length of eight bytes follow.
        is_framed = (
            found.first_broken is not None and head[2:3] == b"\x95" and head[9:11] == b"\0\0"
        )
        convinces = found.count or found.cut or found.steps_before_fault >= _CONVINCING_OPCODES
        return _file_of(found) if convinces or is_framed else None
    probe = stream.one_pickle(source.slice(0, _PROBE))
    if probe.first is None and not probe.cut and not _has_memo(probe):
        return None
    found = stream.survey(source, resume=_has_memo(probe), shelf=True)
    return _file_of(found) if _is_old_pickle(found, head) else None


def _has_memo(found: stream.Pickles) -> bool:
    """Picklers number what they store from 0 or 1, which text and noise do not."""
    walk = found.first or found.first_broken
    return walk is not None and walk.first_slot in (0, 1)


def _is_old_pickle(found: stream.Pickles, head: bytes) -> bool:
    if _has_memo(found):
        return found.count > 0 or found.cut or found.steps_before_fault >= _CONVINCING_OPCODES
    if found.first is None:
        return False
    kind = found.first.stack[0].kind
    if kind == Kind.CALL:
        return True
    reads_as_words = found.protocol > 0 and re.fullmatch(rb"[\s -~]*", head) is not None
    return not (found.gaps or reads_as_words or kind in (Kind.TEXT, Kind.GLOBAL, Kind.EXTERNAL))


def search(source: Source) -> Layout | None:
    runs = stream.survey(source.slice(0, WINDOW)).runs
    convinces = any(run.count >= _CONVINCING_PICKLES for run in runs)
    return _file_of(stream.survey(source)) if convinces else None


def _file_of(pickles: stream.Pickles) -> Layout:
    if pickles.is_shelf:
        from fixdata.formats.pickles import shelf

        return shelf.survey(pickles.source) or _file_of(stream.survey(pickles.source))
    only = (pickles.first or pickles.first_broken) if pickles.count < 2 else None
    value = bytes_value.sole_value(only) if only else None
    inner, gaps = value.pickles() if value else None, list(pickles.gaps)
    if pickles.count == 0:  # all before the fault may be saved, so the loss starts there
        fault = pickles.fault_position
        if value and value.is_torn and value.is_verbatim and inner and inner.gaps:
            fault = value.at + 1 + value.opcode.width + inner.fault_position
        gaps[0] = replace(gaps[0], start=fault)
    elif inner and inner.gaps:
        inner = None  # whole bytes that only begin like a pickle
    found = PickleFile(
        source=pickles.source,
        format=_JOBLIB if pickles.has_joblib_arrays else pickles.format,
        gaps=gaps,
        count=pickles.count,
        expected_size=pickles.expected_size,
        confirmed_end=pickles.fault_position,
        search_abandoned=pickles.search_abandoned,
        outer=pickles,
        inner=inner,
    )
    for layer in filter(None, (pickles, inner)):
        found.add_pickles(layer)
    return found
