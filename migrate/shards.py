"""Divides an output into shards of about --shard-size bytes, and names them."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

from fixdata.core.extensions import split_name
from fixdata.core.paths import split_path
from fixdata.migrate.columns import grouping, tables
from fixdata.migrate.columns.tree_size import check_is_tree
from fixdata.migrate.writers.base import ValueWriter


def shard_path(path: str, index: int, total: int | str) -> str:
    """`a.npz` gives `a-00003-of-00010.npz`."""
    folder, name = split_path(path)
    stem, extension, packing = split_name(name)
    return os.path.join(folder, f"{stem}-{index:05d}-of-{total:0>5}{extension}{packing}")


def in_shards(
    items: Iterable[Any], size_of: Callable[[Any], int], most: int | None
) -> Iterator[Iterable[Any]]:
    """Each shard has at least one item, and must be used up before the next is asked for."""
    shard = size = 0

    def shard_of(item: Any) -> int:
        nonlocal shard, size
        own = size_of(item)
        if most and size and size + own > most:
            shard, size = shard + 1, 0
        size += own
        return shard

    return (group for _, group in groupby(items, shard_of)) if most else iter([items])


def value_shards(writer: ValueWriter) -> Iterator[Any]:
    """Values like the whole, each with some of its records or some of its entries."""
    contents, most = writer.contents, writer.writing.shard_size
    value, group = None if contents.is_lazy else contents.value(), contents.grouping()

    def size_of(item: Any) -> int:
        return check_is_tree(item, writer.losses, overhead=8)

    by_key = group == grouping.SINGLE or writer.shards_by_key
    if by_key and isinstance(value, dict) and not tables.is_sparse(value):
        return map(dict, in_shards(value.items(), size_of, most))
    shards = in_shards(contents.records(), size_of, most)
    return (grouping.gathered(group, shard, False) for shard in shards)
