"""Which files belong to an output, and whether they are up to date."""

import os
import re
from collections.abc import Sequence

from fixdata.core import extensions, filesystem
from fixdata.core.output import temporary_name
from fixdata.core.paths import is_remote, split_path


def shard_files(output: str) -> list[str]:
    """Those that exist, of any run, with their companions and drafts."""
    folder, name = split_path(output)
    stem = extensions.split_name(name)[0]
    pattern = re.compile(rf"{re.escape(stem)}-\d+-of-|\.{re.escape(stem[:40])}.*\.fixdata-tmp$")
    try:
        return [
            os.path.join(folder, one) for one, _ in filesystem.listing(folder) if pattern.match(one)
        ]
    except (FileNotFoundError, NotADirectoryError):
        return []


def replaceable_paths(output: str, is_sharded: bool) -> list[str]:
    """What writing this output might replace."""
    if is_sharded:
        return shard_files(output)
    names = [output, output + extensions.SCHEMA_SUFFIX]
    return names if is_remote(output) else [*names, *map(temporary_name, names)]


def is_up_to_date(outputs: Sequence[str], inputs: Sequence[str]) -> bool:
    try:
        newest = max(map(filesystem.modified, inputs))
        if is_remote(outputs[0]):  # stores count whole seconds
            newest = int(newest)
        return all(filesystem.modified(output) >= newest for output in outputs)
    except OSError:
        return False
