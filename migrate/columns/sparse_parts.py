"""A scipy sparse matrix or array as a header and its arrays."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from fixdata.core.limits import check_expansion
from fixdata.migrate.columns.leaves import Header
from fixdata.migrate.columns.parts import Parts
from fixdata.migrate.rebuild.numpy.arrays import Array
from fixdata.migrate.rebuild.sparse import axis_names, sparse_from


def _arrays(matrix: Any) -> dict[str, Array]:
    if matrix.format == "dia":
        return {"data": matrix.data, "offsets": matrix.offsets}
    if matrix.format in ("csr", "csc", "bsr"):
        used = slice(matrix.indptr[-1])
        return {"data": matrix.data[used], "indices": matrix.indices[used], "indptr": matrix.indptr}
    listed = matrix.tocoo()
    if matrix.format == "dok":
        listed.sum_duplicates()  # sorts: the order of its entries means nothing
    return {"data": listed.data} | dict(zip(axis_names(matrix.ndim), listed.coords, strict=True))


def split(matrix: Any) -> Parts:
    arrays = _arrays(matrix)
    header = {"type": "sparse", "class": type(matrix).__name__, "shape": [*map(int, matrix.shape)]}
    return Parts(header, list(arrays), list(arrays.values()))


def join(header: Header, keys: Sequence[Any], children: Sequence[Any]) -> Any:
    held = sum(child.nbytes for child in children)
    arrays = dict(zip(keys, children, strict=True))
    spend = partial(check_expansion, held, cause="A sparse matrix's shape")
    return sparse_from(header["class"], header["shape"], arrays, spend)


def traits_of(matrix: Any) -> Any:
    """All that makes two matrices the same. scipy chooses the width of the indices itself."""
    header, _, (data, *indices) = split(matrix)
    return header, data, [each.astype("i8", copy=False) for each in indices]
