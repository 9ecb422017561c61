"""For each row of the registry: some items, and the format's own way to save and load them."""

import json
import pickle
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple

import joblib
import numpy as np
from helpers import dumped, load_each, tf_example, tf_read, tf_write


class Sample(NamedTuple):
    value: Any  # a list, a dict or an array, none of whose items is like another
    save: Callable  # (value, path)
    load: Callable | None = None  # (path); None if the format is only recognised


ROWS = [{"id": index, "score": index / 4} for index in range(1, 9)]
ARRAYS = {f"layer{index}": np.arange(4, dtype="f4") + 10 * index + 1 for index in range(4)}


def save_tfrecord(rows, path):
    tf_write(path, [tf_example(**row) for row in rows])


def load_tfrecord(path):
    import tensorflow as tf

    examples = [tf.train.Example.FromString(payload).features.feature for payload in tf_read(path)]
    return [
        {"id": one["id"].int64_list.value[0], "score": one["score"].float_list.value[0]}
        for one in examples
    ]


def save_torch(arrays, path):
    import torch

    torch.save({name: torch.from_numpy(array) for name, array in arrays.items()}, path)


def load_torch(path):
    import torch

    return {name: tensor.numpy() for name, tensor in torch.load(path, weights_only=True).items()}


def save_parquet(rows, path):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)


def load_parquet(path):
    import pyarrow.parquet

    return pyarrow.parquet.read_table(path).to_pylist()


def save_safetensors(arrays, path):
    import safetensors.numpy

    safetensors.numpy.save_file(arrays, path)


def load_safetensors(path):
    import safetensors.numpy

    return safetensors.numpy.load_file(path)


def save_zip(rows, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("rows.txt", str(rows))


def load_pickles(path):
    values = load_each(path)
    return values if len(values) > 1 else values[0]


def saving(to_bytes):
    return lambda value, path: path.write_bytes(to_bytes(value))


SAMPLES = {
    "tfrecord": Sample(ROWS, save_tfrecord, load_tfrecord),
    "npy": Sample(np.arange(1.0, 25).reshape(8, 3), saving(lambda x: dumped(np.save, x)), np.load),
    "parquet": Sample(ROWS, save_parquet, load_parquet),
    "safetensors": Sample(ARRAYS, save_safetensors, load_safetensors),
    "torch": Sample(ARRAYS, save_torch, load_torch),
    "npz": Sample(
        ARRAYS, saving(lambda arrays: dumped(np.savez, **arrays)), lambda path: dict(np.load(path))
    ),
    "zip": Sample(ROWS, save_zip),
    "pickle": Sample(ROWS, saving(pickle.dumps), load_pickles),
    "joblib": Sample(ARRAYS, joblib.dump, joblib.load),
    "json": Sample(ROWS, saving(lambda rows: json.dumps(rows).encode())),
    "jsonl": Sample(
        ROWS,
        saving(lambda rows: "".join(json.dumps(row) + "\n" for row in rows).encode()),
        lambda path: [json.loads(line) for line in path.read_text().splitlines()],
    ),
    "hdf5": Sample(b"\x89HDF\r\n\x1a\n" + bytes(88), saving(bytes)),
    "html": Sample(b"<!doctype html><title>Sign in</title>", saving(bytes)),
}
