"""Decides a file's format from its content, unpacking it where needed, and has it surveyed."""

from dataclasses import replace

from fixdata.core import compression, zf
from fixdata.core.compression import Codec
from fixdata.core.errors import LimitError
from fixdata.core.report import Gap
from fixdata.core.source import WINDOW, Source
from fixdata.formats import registry
from fixdata.formats.layout import HEAD, Layout
from fixdata.sniff import lookalikes
from fixdata.sniff.finding import Finding

_MOST_CODECS = 3  # one inside the other
_CONVERSION_PROBE = 1 << 16


def examine(source: Source) -> Finding:
    found = _identified(source, _MOST_CODECS, quick=False)
    if found.is_damaged or found.layout.format in registry.UNRECOGNISED:
        return _with_conversion_undone(source, found) or found
    return found


def glance(source: Source) -> Finding:
    """Examines the first megabyte alone, for --quick."""
    found = _identified(source.slice(0, WINDOW), _MOST_CODECS, quick=True)
    if found.layout.format == lookalikes.ZEROS and source.size > WINDOW:
        return Finding.of(lookalikes.unknown(source.slice(0, WINDOW)))
    checked = lookalikes.checked_for_a_cut(found.layout, source.size)
    if checked is not found.layout and not found.codecs:
        return Finding.of(checked)
    # The end of that sample would look like a cut, so a glance never gives a verdict on data.
    if found.format.finds_damage or source.size > WINDOW:
        return found if found.state == "no-data" else replace(found, state="unchecked", gaps=[])
    return found


def _with_conversion_undone(source: Source, found: Finding) -> Finding | None:
    """The file as it was before a text-mode copy, such as one that made each LF a CRLF."""
    from fixdata.core.text_conversions import UNDOINGS

    for conversion, undo in UNDOINGS.items():
        if not found.is_damaged:  # it is unrecognised, and may be large, so try its head first
            head = undo(source.slice(0, _CONVERSION_PROBE))
            if head is None or not glance(head).format.finds_damage:
                continue
        restored = undo(source)
        again = _identified(restored, _MOST_CODECS, quick=False) if restored else None
        if again is None:
            continue
        reads_further = again.layout.confirmed_end > found.layout.confirmed_end
        if again.state == "intact" or (again.state == "truncated" and reads_further):
            gaps = [Gap(0, 0, conversion), *again.gaps]
            return replace(again, state="corrupt", gaps=gaps, conversion=conversion)
    return None


def _identified(source: Source, codecs_left: int, quick: bool) -> Finding:
    """With `quick`, the source may be only a head, and only the head of a stream is unpacked."""
    found = _recognised(source, codecs_left, quick)
    if found.codecs or found.state != "unchecked":
        return found
    if found.is_text:
        return Finding.of(lookalikes.as_server_reply(found.layout))
    return found if quick else Finding.of(lookalikes.checked_for_a_cut(found.layout, source.size))


def _recognised(source: Source, codecs_left: int, quick: bool) -> Finding:
    head = source.read(0, HEAD)
    layout = _by_head(source, head)
    if layout is None:
        if lookalike := lookalikes.by_signature(source, head):
            return Finding.of(lookalike)
        zf_stream = zf.stream_of(source)  # old joblib's header before a zlib stream
        codec = compression.CODECS["zlib"] if zf_stream else compression.detect(head)
        if (
            codec
            and codecs_left
            and (inner := _inside(zf_stream or source, codec, codecs_left, quick))
        ):
            return replace(inner, is_zf=inner.is_zf or zf_stream is not None)
        layout = _without_a_sound_start(source, head)
    found = Finding.of(layout)
    # Damage, or no format at all, may come from reading the file as text and saving it again.
    is_only_cut = found.state == "truncated" and layout.confirmed_end > 0
    if is_only_cut or (found.format.is_readable and not found.is_damaged):
        return found
    return Finding.of(lookalikes.ruined_by_decoding(source, head) or layout)


def _by_head(source: Source, head: bytes) -> Layout | None:
    rows = (row for row in registry.FORMATS if row.starts and row.starts(head))
    return next(filter(None, (row.import_module().survey(source) for row in rows)), None)


def _without_a_sound_start(source: Source, head: bytes) -> Layout:
    layout: Layout | None = lookalikes.as_text(source, head) or lookalikes.as_zeros(source)
    for row in sorted(registry.FORMATS, key=lambda row: row.search_order):
        if layout is None and row.search_order:
            layout = row.import_module().search(source)
    return layout or lookalikes.unknown(source)


def _inside(packed: Source, codec: Codec, codecs_left: int, quick: bool) -> Finding | None:
    """What a compressed stream holds. It is unpacked whole only if its head has a known format."""
    unpacked = compression.unpack(packed, codec, most=WINDOW)
    is_head_only = unpacked.source.size >= WINDOW
    found = _identified(unpacked.source, codecs_left - 1, quick or is_head_only)
    is_known = found.format.is_readable or bool(found.format.module)
    is_text_in_two_codecs = found.is_text and bool(found.codecs)
    if is_head_only and (is_known or is_text_in_two_codecs) and not quick:
        unpacked, is_head_only = compression.unpack(packed, codec), False
        found = _identified(unpacked.source, codecs_left - 1, quick)
    elif is_head_only and found.is_text and not quick:
        from fixdata.core.on_demand import UnpackedAtFirstUse

        # Text is read if its name suggests a format, and the reader must then have all of it.
        found.layout.source = UnpackedAtFirstUse(packed, codec)
    elif is_head_only and not quick:
        found = _with_lookalike_verified(found, packed, codec)
    if codec.weak_magic and not is_known and unpacked.state != "intact" and not is_head_only:
        return None  # it only happens to start like a compressed stream
    if not found.codecs:
        found.layout.note_codec(codec)
    found = replace(
        found,
        codecs=(codec, *found.codecs),
        has_extra_zlib_streams=codec.name == "zlib" and unpacked.streams > 1,
        has_unusual_compression=not unpacked.suits_stock_loaders,
        zeros_as_data=max(found.zeros_as_data, unpacked.zeros_as_data),
    )
    if not is_head_only:
        return _with_stream_damage(found, unpacked, packed)
    is_zeros = found.layout.format == lookalikes.ZEROS  # as far as was unpacked
    return replace(found, state="unchecked", gaps=[]) if is_zeros else found


def _with_lookalike_verified(found: Finding, packed: Source, codec: Codec) -> Finding:
    """A tar archive, say, is known by its head, but a cut shows only at the stream's end."""
    head = found.layout.source
    lookalike = lookalikes.by_signature(head, head.read(0, HEAD))
    if lookalike is None or lookalike.state != "unchecked":
        return found
    try:
        size, state, reason = compression.verify(packed, codec)
    except LimitError:
        return found  # it can still be named, though not checked
    layout = found.layout
    if state != "intact":
        layout = lookalikes.damaged(lookalike, state, Gap(size, size, reason))
    elif not found.codecs:
        layout = lookalikes.checked_for_a_cut(lookalike, size)
    return replace(found, layout=layout, state=layout.state, gaps=list(layout.gaps))


def _with_stream_damage(found: Finding, unpacked: compression.Unpacked, packed: Source) -> Finding:
    size, state, reason = unpacked.source.size, unpacked.state, unpacked.fault_in(packed)
    if not reason:
        return found
    gaps, layout = list(found.gaps), found.layout
    if gaps and found.state == "truncated":
        gaps[-1] = replace(gaps[-1], reason=f"{gaps[-1].reason}, where {reason}")
    elif state != "restarted" or not gaps:
        # Where a second stream follows a torn one, the format's own gap already marks the place.
        gaps.append(Gap(size, size, reason))
    if not (found.format.finds_damage or found.format.is_text or layout.gaps):
        layout = lookalikes.broken_stream(layout, found.codecs[0])
    return replace(
        found,
        layout=layout,
        state="truncated" if state == "truncated" and found.state != "corrupt" else "corrupt",
        gaps=gaps,
        unpacking_fault=reason if unpacked.state == "corrupt" else found.unpacking_fault,
    )
