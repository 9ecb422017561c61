"""What a file's name suggests. It never decides what an input is."""

from __future__ import annotations

import os
import re

from fixdata.core.compression import CODECS

SCHEMA_SUFFIX = ".schema.json"
_SUGGESTS = {
    ".npy": "npy",
    ".npz": "npz",
    **dict.fromkeys((".pkl", ".pickle", ".pck", ".pcl", ".p", ".pk", ".cpkl"), "pickle"),
    **dict.fromkeys((".joblib", ".jbl"), "joblib"),
    **dict.fromkeys((".tfrecord", ".tfrecords", ".tfrec"), "tfrecord"),
    **dict.fromkeys((".pt", ".pth", ".ckpt"), "torch"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".h5", ".hdf5"), "hdf5"),
    **dict.fromkeys((".html", ".htm"), "html"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    ".safetensors": "safetensors",
    ".json": "json",
    ".zip": "zip",
}
_CODECS = {codec.extension: codec.name for codec in CODECS.values()} | {".gzip": "gzip"}
_SHARD = re.compile(r"-\d+-of-\d+$")


def split_name(name: str) -> tuple[str, str, str]:
    """`a.b.pkl.gz` as `a.b`, `.pkl` and `.gz`."""
    rest, packing = os.path.splitext(name)
    if packing.lower() not in _CODECS:
        rest, packing = name, ""
    stem, extension = os.path.splitext(rest)
    return stem, extension, packing


def suggested_format(path: str) -> str | None:
    name = os.path.basename(path)
    if ".tfevents." in name:
        return "tfrecord"
    stem, dot, last = name.lstrip(".").rpartition(".")
    if stem and (usual := _SUGGESTS.get(dot + last)):
        return usual
    return _SUGGESTS.get(_SHARD.sub("", split_name(name)[1].lower()))


def suggested_codec(path: str) -> str | None:
    return _CODECS.get(split_name(os.path.basename(path))[2].lower())
