"""Opens the files in which old joblib kept arrays, beside the pickle that names them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from fixdata.core import filesystem
from fixdata.core.errors import InputError
from fixdata.core.paths import is_remote, is_web
from fixdata.core.source import Source
from fixdata.migrate.rebuild.context import RebuildContext


@contextmanager
def side_file(context: RebuildContext, name: str) -> Iterator[Source]:
    path = None if context.folder is None else _inside(context.folder, name)
    if path is None:
        raise InputError(f"The file names a side file outside its own folder: {name}")
    if not filesystem.is_file(path):
        raise InputError(f"An array is in the side file {name}, which is not beside this file.")
    context.side_files.append(path)
    with filesystem.open_source(path) as source:
        context.earn(source.size)
        yield source


def _inside(folder: str, name: str) -> str | None:
    if is_remote(folder):
        from urllib.parse import quote

        name = os.path.normpath(name)
        if "/" in name or "\\" in name or name in (".", ".."):
            return None
        return f"{folder}/{quote(name) if is_web(folder) else name}"
    folder = os.path.realpath(folder or ".")
    path = os.path.realpath(os.path.join(folder, name))
    return path if os.path.dirname(path) == folder else None
