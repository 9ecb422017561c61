"""The flat arrays that torch's tensors are views of."""

from typing import Any

import numpy as np

from fixdata.core.source import Memory
from fixdata.formats import torch
from fixdata.formats.pickles.values import PersistentId
from fixdata.migrate.rebuild.context import RebuildContext, expect, on_call
from fixdata.migrate.rebuild.numpy.arrays import Array, dtype_named


class Storages:
    """Loads the storage for each persistent id in a checkpoint, once, so that tensors share it."""

    def __init__(self, checkpoint: torch.Checkpoint, context: RebuildContext) -> None:
        self._checkpoint, self._context = checkpoint, context
        self._loaded: dict[str, Array] = {}

    def __call__(self, key: Any) -> Any:
        storage = torch.storage_of(key)
        if storage is None:
            is_class = type(key) is tuple and len(key) > 1 and key[0] in ("module", b"module")
            return key[1] if is_class else PersistentId(key)
        if storage.key not in self._loaded:
            data = self._context.data(self._checkpoint.data[storage.key])
            array = np.frombuffer(data, dtype_named(storage.dtype))
            is_swapped = self._checkpoint.is_big_endian
            self._loaded[storage.key] = array.byteswap() if is_swapped else array
        return self._loaded[storage.key][storage.offset :]


@on_call("torch.storage._load_from_bytes")
def _embedded_storage(context: RebuildContext, data: Any) -> Any:
    """How `pickle.dump` writes a tensor's storage: as a legacy checkpoint in a bytes value."""
    checkpoint = torch.survey(Memory(bytes(context.raw(data))))
    expect(not checkpoint.gaps and len(checkpoint.storages) == 1, "its storage is damaged")
    (storage,) = checkpoint.storages.values()
    context.spend(storage.nbytes)
    return np.frombuffer(checkpoint.data[storage.key].contents(), dtype_named(storage.dtype))
