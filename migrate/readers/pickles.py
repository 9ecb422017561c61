"""Reads a pickle or joblib file: one pickle is one value, and several are records."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from fixdata.formats.pickles.decode import Decoder
from fixdata.formats.pickles.pickle_file import PickleFile
from fixdata.formats.pickles.stream import Pickles
from fixdata.migrate.columns.grouping import STREAM
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.contents import Contents, of_records, of_value
from fixdata.migrate.rebuild.builder import Rebuilder
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.migrate.rebuild.strings import Column

_LARGE_PICKLE = 1 << 24


def read(layout: PickleFile, stored: Header | None, context: RebuildContext) -> Contents:
    # A record of a stream stays as it is, even if it is bytes that hold a pickle.
    inner = None if context.reading.as_stream else layout.inner
    contents = _of_pickles(inner or layout.outer, context)
    contents.wrapped = inner is not None and not contents.is_lazy
    return contents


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
        """Where Python 2 strings must stay bytes. That is decided over all the pickles."""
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
