"""Turns the tf.train.Example records that `migrate` wrote back into values, by their schema."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from fixdata.core.limits import check_expansion
from fixdata.formats.tfrecord import example
from fixdata.formats.tfrecord.stream import Records
from fixdata.migrate.columns import leaves
from fixdata.migrate.columns.fields import MISSING, Field
from fixdata.migrate.columns.loss import Names
from fixdata.migrate.writers.tfrecord import IS_MISSING, IS_NONE, IS_THERE, Place


def values_of(records: Records, form: Field, plain_tensors: bool) -> Iterator[Any]:
    root = Place(form, "", Names(), False)
    for payload in records.payloads():
        taker = _Taker(example.parse(payload)[0], plain_tensors)
        value = taker.take(root)
        if left := [name for name, queue in taker.queues.items() if queue]:
            raise ValueError(f"it has no place for values of {left[0]}")
        yield value


class _Taker:
    """Takes the values out of one record's features, in the order in which they were put in."""

    def __init__(self, features: dict[str, example.Feature], plain_tensors: bool) -> None:
        self._features, self._plain_tensors, self._made = features, plain_tensors, 0
        self.queues = {
            name: deque(example.values_of(feature)) for name, feature in features.items()
        }

    def take(self, place: Place) -> Any:
        field = place.field
        presence = IS_THERE
        if place.speaks_for_itself:
            feature = self._features.get(place.feature.name)
            presence = IS_MISSING if feature is None else IS_THERE if feature[0] else IS_NONE
        elif field.nullable or field.optional:
            presence = self.queues[place.sizes].popleft()
        if presence != IS_THERE or field.kind == "none":
            return MISSING if presence == IS_MISSING else None
        if field.item is not None:
            length = self._size(place, 1) if field.length is None else field.length
            self._made += 64 * length
            check_expansion(len(self._features), self._made, "Its schema")
            return field.joined([self.take(place.children[0]) for _ in range(length)])
        if field.fields is not None:
            return field.joined([self.take(child) for child in place.children])
        return self._leaf(place)

    def _size(self, place: Place, per_item: int) -> int:
        if place.sizes:
            return int(self.queues[place.sizes].popleft())
        queue = self.queues[place.feature.name]
        if place.field.spelling == "raw" and place.dtype is not None:
            return len(queue[0]) // place.dtype.itemsize // per_item
        return len(queue) // per_item

    def _leaf(self, place: Place) -> Any:
        field, dtype, queue = place.field, place.dtype, self.queues[place.name]
        if dtype is None:
            if field.kind in leaves.BINARIES:
                return leaves.BINARIES[field.kind](queue.popleft())
            return leaves.from_text(field.header, queue.popleft().decode("utf-8", "surrogatepass"))
        dims = field.dims or []
        per_item = math.prod(size for size in dims if size is not None)
        shape = [self._size(place, per_item) if size is None else size for size in dims]
        if field.spelling == "raw":
            array = np.frombuffer(queue.popleft(), dtype.newbyteorder("<")).astype(dtype)
        else:
            values = [queue.popleft() for _ in range(math.prod(shape))]
            if dtype.kind == "U":
                values = [value.decode("utf-8", "surrogatepass") for value in values]
            array = np.array(values, dtype)
        if field.kind in leaves.NUMBERS:
            return array.item()
        return leaves.in_class(field.header, array.reshape(shape), self._plain_tensors)
