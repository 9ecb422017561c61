"""Gives a file's values back their first form, by the schema that `migrate` wrote with them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from fixdata.core.words import listed
from fixdata.migrate import schema
from fixdata.migrate.columns import fields, tree
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.contents import Contents, of_records
from fixdata.migrate.options import Reading
from fixdata.migrate.rebuild.numpy.arrays import Array


def restored_records(
    stored: Header, records_of: Callable[[fields.Field], Iterable[Any]], reading: Reading
) -> Contents:
    """`records_of` reads the file's records, given the form that they should have."""
    with schema.fitting():
        form, group = fields.Field.from_json(stored["record"]), dict(stored["records"])

    def records() -> Iterator[Any]:
        with schema.fitting():
            yield from records_of(form)

    contents = of_records(records, group, reading.for_caller)
    contents.value = schema.fitting()(contents.value)
    return contents


def restored_value(stored: Header, arrays: Mapping[str, Array], reading: Reading) -> Any:
    """The value that was spread over these named arrays."""
    from fixdata.migrate.writers.arrays import STORES

    with schema.fitting():
        restorer = tree.Restorer(STORES[stored["format"]], arrays, reading.for_caller)
        value = restorer.value_of(stored["value"])
        if unknown := arrays.keys() - restorer.used:
            raise ValueError(f"it has no place for {listed(sorted(unknown), 3)}")
        return value
