"""Recipes for DataFrame and Series.

pandas pickles both as a manager: the axes, and blocks that each hold some columns of one dtype.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fixdata.core.limits import check_key
from fixdata.formats.pickles.values import Placeholder
from fixdata.migrate.rebuild.context import RebuildContext, UnsupportedError, expect
from fixdata.migrate.rebuild.numpy.arrays import Array, array_of
from fixdata.migrate.rebuild.optional import class_of, from_state, pandas, spellings, unsupported
from fixdata.migrate.rebuild.pandas.columns import column_of, index_of, object_column, plain_array

_SERIES = spellings("pandas pandas.core.series", "Series TimeSeries")
_NOT_REBUILT = [
    *spellings("pandas.core.panel", "Panel WidePanel"),
    *spellings("pandas.core.panel4d pandas.core.panelnd", "Panel4D"),
    *spellings("pandas.sparse.frame pandas.core.sparse.frame", "SparseDataFrame"),
    *spellings("pandas.sparse.series pandas.core.sparse.series", "SparseSeries SparseTimeSeries"),
    "pandas.sparse.panel.SparsePanel",
]
_BLOCK_BYTES = 2048  # what pandas needs for one more block, beside its data


def series_over(values: Any, index: Any = None, name: Any = None) -> Any:
    """A Series of exactly this dtype: left alone, pandas infers one from objects."""
    check_key(name)
    expect(index is None or len(index) == len(values), "its index does not fit its values")
    return pandas().Series(values, index, values.dtype, name, copy=False)


def frame_over(blocks: Sequence[Any], index: Any, labels: Any, order: Array | None = None) -> Any:
    """A DataFrame from single columns, and from arrays with a row for each of several columns."""
    pd = pandas()
    fits = all(block.shape[-1] == len(index) for block in blocks)
    expect(fits, "its index does not fit its values")
    pieces = [
        series_over(one) if one.ndim == 1 else pd.DataFrame(one.T, dtype=one.dtype, copy=False)
        for one in blocks
    ]
    frame = pd.concat(pieces, axis=1, ignore_index=True) if pieces else pd.DataFrame(index=index)
    if order is not None:
        frame = frame.take(order, axis=1)
    frame.index, frame.columns = index, labels
    return frame


def _manager(context: RebuildContext, manager: Any) -> tuple[list[Any], list[tuple[Any, Any]]]:
    """The axes, and each block's values with its places or, before pandas 0.14.1, its labels."""
    if class_of(manager) not in ("BlockManager", "SingleBlockManager"):
        raise unsupported(manager)
    if manager.state is None:
        stored, axes = manager.args[:2]
        blocks = [block.args[:2] for block in stored]
    elif len(manager.state) > 3:
        fields = context.fields(context.fields(manager.state[3])["0.14.1"])
        axes, stored = fields["axes"], map(context.fields, fields["blocks"])
        blocks = [(block["values"], block["mgr_locs"]) for block in stored]
    else:
        axes, values, labels = manager.state
        blocks = list(zip(values, labels, strict=True))
    context.spend(_BLOCK_BYTES * len(blocks))
    return [index_of(context, axis) for axis in axes], blocks


def _fields(context: RebuildContext, state: Any) -> dict[str, Any]:
    if isinstance(state, Placeholder):
        return {"mgr": state}
    if type(state) is not dict:
        raise UnsupportedError("the layout of pandas before 0.11")
    fields = {name.lstrip("_"): value for name, value in context.fields(state).items()}
    for name in map(context.text, fields.get("metadata", ())):
        if name not in ("name", "_name") and fields.get(name.lstrip("_")) is not None:
            raise UnsupportedError(f"its own attribute {name[:60]}")
    return {"mgr": fields.get("data")} | fields


def _with_metadata(context: RebuildContext, made: Any, fields: dict[str, Any]) -> Any:
    attrs = fields.get("attrs") or {}
    expect(isinstance(attrs, dict), "its attrs are not a dict")
    context.spend(64 * len(attrs))
    made.attrs = attrs
    if not context.fields(fields.get("flags", {})).get("allows_duplicate_labels", True):
        made.flags.allows_duplicate_labels = False
    return made


def _split_block(context: RebuildContext, values: Any) -> list[Any]:
    """A block as `frame_over` takes it."""
    if getattr(values, "ndim", 1) == 1:
        return [column_of(context, values)]
    expect(values.ndim == 2, "a block has too many dimensions")
    if not isinstance(values.dtype, np.dtype):
        context.spend(_BLOCK_BYTES * len(values))
        return [column_of(context, values[row]) for row in range(len(values))]
    block = plain_array(context, np.asarray(values))
    if block.dtype == object:
        block = block.copy()
        for column in block:
            column[:] = object_column(context, column)
    return [block]


def _column_positions(
    context: RebuildContext, stored: Any, labels: Any, is_only_block: bool
) -> Array:
    if isinstance(stored, slice):
        return np.arange(*stored.indices(len(labels)))
    if not isinstance(stored, pandas().Index):
        return plain_array(context, stored)
    if labels.is_unique:
        return np.asarray(labels.get_indexer(index_of(context, stored)))
    if is_only_block:
        return np.arange(len(labels))
    raise UnsupportedError("repeated column names from before pandas 0.14.1, whose order is lost")


@from_state(spellings("pandas pandas.core.frame", "DataFrame"))
def _frame(context: RebuildContext, frame: Placeholder) -> Any:
    fields = _fields(context, frame.state)
    axes, blocks = _manager(context, fields["mgr"])
    expect(len(axes) == 2, "it does not have two axes")
    labels, index = axes
    pieces, places = [], [np.arange(0)]
    for values, stored in blocks:
        own = _split_block(context, values)
        places.append(_column_positions(context, stored, labels, len(blocks) == 1))
        width = sum(1 if piece.ndim == 1 else len(piece) for piece in own)
        expect(places[-1].shape == (width,), "a block does not fit its columns")
        pieces += own
    every, in_turn = np.concatenate(places), np.arange(len(labels))
    expect(np.array_equal(np.sort(every), in_turn), "its blocks do not hold each column once")
    order = None if np.array_equal(every, in_turn) else np.argsort(every)
    return _with_metadata(context, frame_over(pieces, index, labels, order), fields)


@from_state(_SERIES)
def _series(context: RebuildContext, series: Placeholder) -> Any:
    fields = _fields(context, series.state)
    axes, blocks = _manager(context, fields["mgr"])
    expect(len(axes) == len(blocks) == 1, "it does not have one axis and one block")
    made = series_over(column_of(context, blocks[0][0]), axes[0], fields.get("name"))
    return _with_metadata(context, made, fields)


@from_state(_SERIES, was_array=True)
def _array_series(context: RebuildContext, series: Placeholder) -> Any:
    array, (index, *name) = series.state
    values = column_of(context, array_of(context, *array[-4:]))
    return series_over(values, index_of(context, index), *name[:1])


@from_state(_NOT_REBUILT)
@from_state(_NOT_REBUILT, was_array=True)
def _removed(context: RebuildContext, value: Placeholder) -> Any:
    raise UnsupportedError("classes that pandas has removed")
