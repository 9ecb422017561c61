"""Reads an npz file as a dict. A member that is no array is given as its bytes."""

from typing import Any

from fixdata.formats import npy, npz
from fixdata.migrate import schema
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.contents import Contents, of_value
from fixdata.migrate.readers.npy import arrays_in
from fixdata.migrate.readers.restoring import restored_value
from fixdata.migrate.rebuild.context import RebuildContext


def read(layout: npz.Members, beside: Header | None, context: RebuildContext) -> Contents:
    stored = schema.loads(layout.archive.comment) or beside

    def load() -> Any:
        members: dict[str, Any] = {}
        for member in layout.whole:
            source = member.open()
            context.earn(source.size)
            if member.name.endswith(npz.SUFFIX):
                held = list(arrays_in(npy.survey(source), context))
                members[npz.key_of(member.name)] = held[0] if len(held) == 1 else held
            elif not member.name.endswith("/"):
                members[member.name] = bytes(source.contents())
        return restored_value(stored, members, context.reading) if stored else members

    return of_value(load)
