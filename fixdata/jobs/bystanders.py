"""Tells the data files in a folder from those that only lie beside them, as a README does."""

import os
import re

from fixdata.core.extensions import split_name
from fixdata.formats import registry
from fixdata.sniff.finding import Finding

# Files with these extensions hold data, though often in a format that fixdata does not read.
_DATA_EXTENSIONS = (
    *(".bin", ".model", ".weights", ".params", ".pdparams", ".msgpack", ".distcp", ".dill"),
    *(".h5", ".hdf5", ".keras", ".pb", ".onnx", ".tflite", ".gguf", ".ot", ".nemo"),
    *(".arrow", ".feather", ".avro", ".orc", ".mat", ".nc", ".record", ".tar", ".tgz", ".zip"),
)
# Programs also log to files with these, so an empty one is nothing unusual.
_TEXT_EXTENSIONS = (".json", ".csv", ".tsv")
# Such as train-00001-of-00002 and model-00001-of-00002.bin, but not the .lock file beside it.
_SHARD = re.compile(r"[0-9]-of-[0-9]+(?P<extension>\.\w+)?$")
_TENSORFLOW_VARIABLES = re.compile(r"\.data-[0-9]+-of-[0-9]+$")  # bare numbers, with no signature


def is_bystander(path: str, found: Finding) -> bool:
    """Whether neither the file's content nor its name is that of a data file."""
    if found.format.is_readable or found.is_damaged:
        return False
    if registry.named(registry.suggested_format(path)).is_readable or is_ruined_shard(path, found):
        return False
    if found.state != "no-data":
        return True
    extension = split_name(os.path.basename(path))[1].lower()
    is_empty = not found.layout.source.size
    return extension not in _DATA_EXTENSIONS and (is_empty or extension not in _TEXT_EXTENSIONS)


def is_no_source(path: str, found: Finding) -> bool:
    """Whether `migrate` passes over the file in a folder, as it would if the file were sound."""
    suggested = registry.named(registry.suggested_format(path))
    if found.format.is_readable or suggested.is_readable or is_ruined_shard(path, found):
        return False
    is_cut_lookalike = found.layout.state == "truncated"
    return is_cut_lookalike or bool(suggested.extensions) or is_bystander(path, found)


def is_ruined_shard(path: str, found: Finding) -> bool:
    """Whether the name is that of a shard, and the content is no data that fixdata can read."""
    stem, extension, _ = split_name(os.path.basename(path))
    shard = _SHARD.search(stem + extension)
    if not shard:
        return False
    extension = (shard["extension"] or "").lower()
    if found.state == "no-data":
        return extension in ("", *_DATA_EXTENSIONS, *_TEXT_EXTENSIONS)
    # Plain text, and bare numbers in a .bin, are sharded too, and may well be sound.
    is_unusable = found.layout.format == registry.UNKNOWN or found.format.is_text
    return is_unusable and not extension and not _TENSORFLOW_VARIABLES.search(path)
