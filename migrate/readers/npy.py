"""Reads an npy file: one array is one value, and several in a row are records."""

from collections.abc import Iterator
from typing import Any

from fixdata.formats.npy import Arrays
from fixdata.formats.pickles.decode import Decoder
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.contents import Contents, of_records, of_value
from fixdata.migrate.readers.restoring import restored_value
from fixdata.migrate.rebuild.builder import Rebuilder
from fixdata.migrate.rebuild.context import RebuildContext
from fixdata.migrate.rebuild.numpy.wrappers import read_array


def read(layout: Arrays, stored: Header | None, context: RebuildContext) -> Contents:
    def each() -> Iterator[Any]:
        context.start_again()
        return arrays_in(layout, context)

    def only() -> Any:
        array = next(each())
        if stored:
            return restored_value(stored, {str(stored.get("name")): array}, context.reading)
        # numpy.save puts a dict, or any other object, in an array without dimensions.
        is_wrapper = getattr(array, "shape", None) == () and array.dtype == object
        return array.item() if is_wrapper else array

    return of_value(only) if layout.count == 1 else of_records(each)


def arrays_in(layout: Arrays, context: RebuildContext) -> Iterator[Any]:
    for start in layout.starts:
        decoder = Decoder(layout.source, Rebuilder(context))
        yield context.strings.settle(read_array(context, decoder, start))
