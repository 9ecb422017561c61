"""Whether bytes are a pickle at all. Protocols 0 and 1 have no magic, and text can parse as one."""

from __future__ import annotations

import re
from dataclasses import replace

from fixdata.core.source import WINDOW, Source
from fixdata.formats.pickles import bytes_value, stream
from fixdata.formats.pickles.opcodes import Kind
from fixdata.sniff.finding import Finding

_PROBE = 1 << 16
_CONVINCING_OPCODES = 6
_CONVINCING_PICKLES = 3


def as_pickles(source: Source, head: bytes) -> stream.Pickles | None:
    if re.match(rb"\x80[\x02-\x05]", head):
        found = stream.survey(source)
        is_framed = (
            found.first_broken is not None and head[2:3] == b"\x95" and head[9:11] == b"\0\0"
        )
        convinces = found.count or found.cut or found.steps_before_fault >= _CONVINCING_OPCODES
        return found if convinces or is_framed else None
    probe = stream.survey(source.slice(0, _PROBE), most=1, resume=False)
    if probe.first is None and not probe.cut and not _has_memo(probe):
        return None
    found = stream.survey(source, resume=_has_memo(probe))
    return found if _is_old_pickle(found, head) else None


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


def behind_damage(source: Source) -> stream.Pickles | None:
    """A stream whose first bytes are lost."""
    runs = stream.survey(source.slice(0, WINDOW)).runs
    return stream.survey(source) if any(run.count >= _CONVINCING_PICKLES for run in runs) else None


def finding_of(source: Source, pickles: stream.Pickles) -> Finding:
    name = "joblib" if pickles.has_joblib_arrays else "pickle"
    found = Finding(name, pickles.state, source, pickles, list(pickles.gaps))
    only = (pickles.first, pickles.first_broken)[pickles.count == 0] if pickles.count < 2 else None
    value = bytes_value.sole_value(only) if only else None
    inner = value.pickles() if value else None
    if pickles.count == 0:  # all before the fault may be saved, so the loss starts there
        found.gaps[0] = replace(found.gaps[0], start=pickles.fault_position)
        if value and value.is_torn and value.is_verbatim and inner and inner.gaps:
            offset = value.at + 1 + value.opcode.width
            found.gaps[0] = replace(found.gaps[0], start=offset + inner.fault_position)
    elif inner and inner.gaps:
        inner = None  # whole bytes that only begin like a pickle
    return replace(found, inner=inner) if inner else found
