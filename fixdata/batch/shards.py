"""Finds the shards that a folder lacks, by their numbers and by the index files beside them."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from fixdata.core import filesystem
from fixdata.core.errors import InputError
from fixdata.core.words import counted, listed

# train-00001-of-00003.tfrecord says how many there are, and shard-000001.tar does not.
_NUMBERED = re.compile(r"(?<![0-9])([0-9]{1,9})-of-([0-9]{1,9})(?![0-9])")
_COUNTED_UP = re.compile(r"(?:shard|part|chunk)s?[-_.]?([0-9]{1,9})(?:\.[a-z]\w*)*$")
# The hash in train-00001-of-00003-9f86d081.parquet is another in each shard.
_OWN_PART = re.compile(r"(?<=[0-9][-_])(?!of-)[^.]+")
_MADE_FROM_ONE = re.compile(r"\.(repaired|new)\b")  # what fixdata names the copy of one shard
# Such as model.safetensors.index.json, model.safetensors.index.fp16.json and model.weights.json.
_INDEX = re.compile(r"\.(?:index(?:\.\w+)?|weights)\.json$")
_LARGEST_INDEX = 64 << 20
_MOST_NAMES = 3


class _Series(NamedTuple):
    """What the names of a set of shards have in common: all but the number."""

    before: str
    after: str
    total: int | None


def is_shard(name: str) -> bool:
    return bool(_number_in(name))


def _number_in(name: str) -> re.Match[str] | None:
    return _NUMBERED.search(name) if "-of-" in name else _COUNTED_UP.search(name)


def gap_warnings(names: Iterable[str]) -> dict[str, str]:
    """A warning for each set of shards that has a gap, by the name of its first shard."""
    sets: defaultdict[_Series, dict[int, str]] = defaultdict(dict)
    for found in filter(None, map(_number_in, names)):
        name, total = found.string, int(found[2]) if found.re is _NUMBERED else None
        if not _MADE_FROM_ONE.search(name):
            after = _OWN_PART.sub("*", name[found.end(1) :])
            sets[_Series(name[: found.start(1)], after, total)][int(found[1])] = name
    return {
        present[min(present)]: warning
        for series, present in sets.items()
        if (warning := _gap_warning(series, present))
    }


def _gap_warning(series: _Series, present: dict[int, str]) -> str | None:
    first, last, total = min(present), max(present), series.total
    width = len(present[first][len(series.before) :].replace("-", ".").partition(".")[0])

    def name_of(number: int) -> str:
        return f"{series.before}{number:0{width}}{series.after}"

    if total is None:
        expected = range(first, last + 1)
        if len(expected) > 2 * len(present):  # these numbers count something else, such as steps
            return None
    elif last - first >= total or last > total:  # not shards, as in 7-of-5
        return None
    else:  # TensorFlow counts from 0, and Hugging Face's models from 1
        expected = range(total) if first == 0 else range(1, total + 1)
    count = len(expected) - len(present)
    if not count:
        return None
    absent = (number for number in expected if number not in present)
    names = listed([*map(name_of, islice(absent, _MOST_NAMES))], _MOST_NAMES, count)
    verb = "is" if count == 1 else "are"
    warning = f"Of {counted(len(expected), 'numbered shard')}, {count:,} {verb} missing: {names}."
    if total is not None and first > 0 and last < total:
        warning += f" If they count from 0, {name_of(0)} is missing in place of the last."
    return warning


def missing_from_indexes(folder: str, names: Collection[str]) -> dict[str, str]:
    """For each shard that an index file names and the folder lacks, the name of that index."""
    indexes = [name for name in names if name.endswith(".json") and _INDEX.search(name)]
    return {
        shard: index
        for index in sorted(indexes)
        for shard in _shards_in_index(os.path.join(folder, index))
        if shard not in names and not filesystem.file_type(os.path.join(folder, shard))
    }


def _shards_in_index(path: str) -> set[str]:
    """The files in `{"weight_map": {"layer.bias": "model-00001-of-00002.safetensors"}}`."""
    try:
        with filesystem.open_source(path) as source:
            if source.size > _LARGEST_INDEX:
                return set()
            places = json.loads(bytes(source.read(0, source.size)))["weight_map"].values()
    except (InputError, ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return set()  # it is no index of weights, or its own report says what is wrong with it
    files = (file for place in places for file in (place if isinstance(place, list) else [place]))
    return set(filter(_stays_inside, {file for file in files if isinstance(file, str)}))


def _stays_inside(name: str) -> bool:
    """An index is a stranger's text, and must not make fixdata look outside its folder."""
    return name.isprintable() and not {"", ".."} & set(name.split("/"))
