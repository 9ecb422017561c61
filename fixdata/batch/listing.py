"""Lists a folder in natural order, together with the shards that should be in it and are not."""

import re
from typing import NamedTuple

from fixdata.batch import shards
from fixdata.core import filesystem
from fixdata.core.errors import InputError
from fixdata.jobs.job import Task

MISSING = "missing"  # the file type of a shard that only an index file knows of
_NUMBER = re.compile("[0-9]+")


class Entry(NamedTuple):
    name: str
    file_type: str
    note: str = ""  # a warning to go with the file's report, or the error of a missing one

    def task(self, path: str, in_folder: bool) -> Task:
        if self.file_type == MISSING:
            return Task(path, in_folder=in_folder, failure=InputError(self.note))
        return Task(path, in_folder=in_folder, warning=self.note)


def natural_order(name: str) -> str:
    """A sort key that puts run2 before run10. It is one string, since names may be very many."""

    def by_length(number: re.Match[str]) -> str:
        digits = number[0].lstrip("0")
        return f"\0{chr(len(digits) + 1)}{digits}"

    return f"{_NUMBER.sub(by_length, name)}\0\0{name}"


def sorted_listing(folder: str) -> list[Entry]:
    types = dict(filesystem.listing(folder))
    errors = {
        shard: f"This file is missing, though {index} names it. Download or copy it again."
        for shard, index in shards.missing_from_indexes(folder, types).items()
    }
    types |= dict.fromkeys(errors, MISSING)
    notes = shards.gap_warnings(types) | errors
    names = sorted(types, key=natural_order)
    return [Entry(name, types[name], notes.get(name, "")) for name in names]
