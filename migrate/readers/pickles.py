"""The contents of the formats that can hold a pickle: pickle, joblib, npy, npz and torch."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from fixdata.core.errors import InputError
from fixdata.formats import npy, npz
from fixdata.formats.pickles.decode import Decoder
from fixdata.formats.pickles.stream import Pickles
from fixdata.formats.torch import Checkpoint
from fixdata.migrate import schema
from fixdata.migrate.columns.grouping import STREAM
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.contents import Contents, of_records, of_value
from fixdata.migrate.rebuild.builder import Rebuilder
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.migrate.rebuild.numpy.wrappers import read_array
from fixdata.migrate.rebuild.storages import Storages
from fixdata.migrate.rebuild.strings import Column
from fixdata.migrate.writers import arrays
from fixdata.sniff.finding import Finding

_LARGE_PICKLE = 1 << 24


def contents_of(found: Finding, stored: Header | None, context: RebuildContext) -> Contents:
    match layout := found.layout:
        case Pickles():
            contents = _of_pickles(found.inner or layout, context)
            contents.wrapped = found.inner is not None and not contents.is_lazy
            return contents
        case npy.Arrays():
            return _of_arrays(layout, stored, context)
        case npz.Members():
            stored = schema.loads(layout.archive.comment) or stored
            return of_value(lambda: _members(layout, stored, context))
    assert isinstance(layout, Checkpoint)
    return of_value(lambda: _checkpoint(layout, context))


def _of_pickles(pickles: Pickles, context: RebuildContext) -> Contents:
    strings = context.strings

    def each(finish: Callable[[Any], Any]) -> Iterator[Any]:
        decoder = Decoder(pickles.source, Rebuilder(context), pickles.last_reference)
        context.start_again()
        for start in pickles.starts:
            value = finish(decoder.load(start))
            if not pickles.shared_memo:
                decoder.forget()
                strings.forget()
            yield value

    @cache
    def columns() -> set[Column]:
        """Those that have to be bytes. A column runs across the pickles."""
        found: set[Column] = set()
        for of_one in each(strings.binary_columns):
            found |= of_one
        return found

    if pickles.count == 1 and not context.reading.as_stream:
        is_large = pickles.source.size >= _LARGE_PICKLE and not pickles.has_joblib_arrays
        return of_value(lambda: next(each(strings.settle)), is_large)
    if pickles.shared_memo:  # a later pickle may hold any part of an earlier one
        whole = of_value(lambda: strings.settle(list(each(lambda value: value))))
        contents = of_records(lambda: iter(whole.value()), STREAM)
    elif pickles.has_wide_str2:
        contents = of_records(lambda: each(partial(strings.with_bytes_in, columns())), STREAM)
    else:
        contents = of_records(lambda: each(strings.settle), STREAM)
    contents.shared_memo = pickles.shared_memo
    return contents


def _array(found: npy.Arrays, start: int, context: RebuildContext) -> Any:
    return context.strings.settle(
        read_array(context, Decoder(found.source, Rebuilder(context)), start)
    )


def _of_arrays(found: npy.Arrays, stored: Header | None, context: RebuildContext) -> Contents:
    def each() -> Iterator[Any]:
        context.start_again()
        return (_array(found, start, context) for start in found.starts)

    def only() -> Any:
        array = next(each())
        if stored:
            return arrays.restore(
                stored, {str(stored.get("name")): array}, context.reading.for_caller
            )
        return _unwrapped(array)

    return of_value(only) if found.count == 1 else of_records(each)


def _unwrapped(array: Any) -> Any:
    """numpy.save puts a dict, or any other object, in an array without dimensions."""
    is_wrapper = getattr(array, "shape", None) == () and array.dtype == object
    return array.item() if is_wrapper else array


def _members(found: npz.Members, stored: Header | None, context: RebuildContext) -> Any:
    members: dict[str, Any] = {}
    for member in found.whole:
        source = member.open()
        context.earn(source.size)
        if member.name.endswith(npz.SUFFIX):
            surveyed = npy.survey(source)
            held = [_array(surveyed, start, context) for start in surveyed.starts]
            members[npz.key_of(member)] = held[0] if len(held) == 1 else held
        elif not member.name.endswith("/"):
            members[member.name] = bytes(source.contents())
    return arrays.restore(stored, members, context.reading.for_caller) if stored else members


def _checkpoint(found: Checkpoint, context: RebuildContext) -> Any:
    if found.is_script:
        raise InputError(
            "This is a TorchScript model, which is code. Save its state_dict with torch."
        )
    decoder = Decoder(found.pickles.source, Rebuilder(context, Storages(found, context)))
    return context.strings.settle(decoder.load(found.pickles.starts[0]))
