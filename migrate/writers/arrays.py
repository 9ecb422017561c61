"""The npy, npz and safetensors targets, which hold a value as named arrays."""

from typing import IO, Any

import numpy as np

from fixdata.core.words import listed
from fixdata.formats import npz, safetensors
from fixdata.formats.dtypes import ArrayLayout, Dtype
from fixdata.formats.npy_header import header_bytes
from fixdata.migrate import schema
from fixdata.migrate.columns import tree
from fixdata.migrate.columns.leaf_arrays import Store
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.columns.tree_size import check_is_tree
from fixdata.migrate.rebuild.mapped import is_fortran, write_data
from fixdata.migrate.rebuild.numpy.arrays import SMALL_FLOATS, Array
from fixdata.migrate.writers.base import ValueWriter

_LONGEST_ZIP_COMMENT = 0xFFFF


def _numpy_holds(dtype: np.dtype[Any]) -> bool:
    return dtype.name not in SMALL_FLOATS


STORES = {
    "npy": Store("/", _numpy_holds, stacks_tuples=True),
    "npz": Store("/", _numpy_holds),
    "safetensors": Store(
        ".",
        lambda dtype: dtype.name in safetensors.CODES and dtype.byteorder != ">",
        reserved=(safetensors.METADATA,),
    ),
}


def _write_npy(file: IO[bytes], array: Array) -> None:
    fortran = is_fortran(array)
    dtype = array.dtype if array.dtype.names else np.dtype(array.dtype.str)  # without metadata
    layout = ArrayLayout(Dtype(dtype.name, dtype.itemsize), array.shape, fortran)
    file.write(header_bytes(np.lib.format.dtype_to_descr(dtype), layout))
    write_data(file, array.T if fortran else array)


class _Arrays(ValueWriter):
    def _flatten(self, value: Any) -> tuple[dict[str, Array], Header]:
        check_is_tree(value, self.losses)
        flat = tree.Flattener(STORES[self.writing.to], self.losses, self.contents.has_float32)
        return flat.arrays, flat.form_of(value)

    def _schema(self, arrays: dict[str, Array], form: Header) -> Header | None:
        keys = [key for key, _ in form.get("fields", ())]
        is_plain = tree.needs_no_schema(form) and keys == list(arrays)
        has_small_floats = any(array.dtype.name in SMALL_FLOATS for array in arrays.values())
        return (
            None if is_plain and not has_small_floats else schema.new(self.writing.to, value=form)
        )


class Npy(_Arrays):
    def write(self, file: IO[bytes], value: Any) -> Header | None:
        arrays, form = self._flatten(value)
        if len(arrays) != 1:
            problem = (
                f"is {len(arrays)} arrays ({listed(list(arrays), 4)})" if arrays else "is no array"
            )
            error = self.losses.refuse("", problem, "npz")
            error.args = (f"{error} --select takes one part.",)
            raise error
        ((name, array),) = arrays.items()
        _write_npy(file, array)
        return None if tree.is_bare_array(form) else schema.new("npy", value=form, name=name)


class Npz(_Arrays):
    def write(self, file: IO[bytes], value: Any) -> Header | None:
        import zipfile

        arrays, form = self._flatten(value)
        needed = self._schema(arrays, form)
        comment = schema.dumps(needed).encode() if needed else b""
        method = zipfile.ZIP_DEFLATED if self.writing.compress else zipfile.ZIP_STORED
        with zipfile.ZipFile(file, "w", method) as archive:
            for name, array in arrays.items():
                if len(name.encode()) > 60_000:
                    raise self.losses.refuse(name, "has a name that is too long for a zip")
                with archive.open(name + npz.SUFFIX, "w", force_zip64=True) as member:
                    _write_npy(member, array)
            if len(comment) <= _LONGEST_ZIP_COMMENT:
                archive.comment = comment
                return None
        return needed


class Safetensors(_Arrays):
    shards_by_key = True

    def write(self, file: IO[bytes], value: Any) -> None:
        arrays, form = self._flatten(value)
        needed = self._schema(arrays, form)
        # transformers refuses a file whose metadata does not name a framework.
        metadata = {"format": "pt"} | ({schema.MARKER: schema.dumps(needed)} if needed else {})
        ordered = sorted(arrays.items(), key=lambda item: -item[1].itemsize)  # keeps each aligned
        entries = [(name, array.dtype.name, array.shape, array.nbytes) for name, array in ordered]
        file.write(safetensors.header(entries, metadata, list(arrays)))
        for _, array in ordered:
            write_data(file, array)
