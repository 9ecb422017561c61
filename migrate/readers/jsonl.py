"""Reads JSON Lines. With a schema, each line becomes the value that it was written from."""

import base64
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fixdata.formats.json_text import values_of_lines
from fixdata.formats.layout import Layout
from fixdata.migrate.columns import leaves
from fixdata.migrate.columns.fields import MISSING, Field
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.contents import Contents, of_records
from fixdata.migrate.readers.restoring import restored_records
from fixdata.migrate.rebuild.context import RebuildContext


def read(layout: Layout, stored: Header | None, context: RebuildContext) -> Contents:
    rows, reading = partial(values_of_lines, layout.source), context.reading
    if stored is None:
        return of_records(rows)
    restore = _Restorer(reading.for_caller).value
    return restored_records(stored, lambda form: (restore(form, row) for row in rows()), reading)


@dataclass
class _Restorer:
    plain_tensors: bool

    def value(self, field: Field, plain: Any) -> Any:
        kind = field.kind
        if plain is None or plain is MISSING or kind in ("none", "mixed"):
            return plain
        if field.item is not None:
            return field.joined([self.value(field.item, item) for item in plain])
        if field.fields is not None:
            held = {str(at): item for at, item in enumerate(plain)} if field.by_position else plain
            if unknown := held.keys() - set(field.names.values()):
                raise ValueError(f"it has no field {min(unknown)}")
            named = zip(field.names.values(), field.fields.values(), strict=True)
            return field.joined([self.value(f, held.get(name, MISSING)) for name, f in named])
        if kind in ("array", "scalar"):
            return leaves.in_class(field.header, _array(field, plain), self.plain_tensors)
        if kind in leaves.BINARIES:
            return leaves.BINARIES[kind](_binary(field, plain))
        if kind == "complex":
            return complex(*map(float, plain))
        return float(plain) if kind == "float" else leaves.from_text(field.header, plain)


def _binary(field: Field, plain: Any) -> Any:
    if isinstance(plain, list):
        return [_binary(field, item) for item in plain]
    return base64.b64decode(plain, validate=True) if field.spelling == "base64" else plain.encode()


def _array(field: Field, plain: Any) -> Any:
    dtype = leaves.dtype_of(field.header)
    if dtype.kind == "S" or (dtype.kind == "V" and dtype.isbuiltin != 2):
        array = np.array(
            _binary(Field(spelling="base64") if dtype.kind == "V" else field, plain), dtype
        )
    elif dtype.kind in "biuUmM":
        array = np.array(plain, dtype)
    elif dtype.kind == "c" and np.size(plain):
        array = np.array(plain, "f8").view("c16")[..., 0].astype(dtype)
    else:
        array = np.array(plain, "f8").astype(dtype)
    dims = field.dims or []
    return (
        array
        if array.size
        else array.reshape([*array.shape, *(n or 0 for n in dims[array.ndim :])])
    )
