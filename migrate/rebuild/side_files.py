"""Opens the files in which old joblib kept arrays, beside the pickle that names them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from fixdata.formats import places
from fixdata.formats.errors import InputError
from fixdata.formats.source import Source
from fixdata.migrate.rebuild.workshop import Workshop


@contextmanager
def side_file(shop: Workshop, name: str) -> Iterator[Source]:
    path = None if shop.folder is None else _inside(shop.folder, name)
    if path is None:
        raise InputError(f"The file names a side file outside its own folder: {name}")
    if not places.is_file(path):
        raise InputError(f"An array is in the side file {name}, which is not beside this file.")
    shop.side_files.append(path)
    with places.open_source(path) as source:
        shop.earn(source.size)
        yield source


def _inside(folder: str, name: str) -> str | None:
    if places.is_remote(folder):
        from urllib.parse import quote

        name = os.path.normpath(name)
        if "/" in name or "\\" in name or name in (".", ".."):
            return None
        return f"{folder}/{quote(name) if places.is_web(folder) else name}"
    folder = os.path.realpath(folder or ".")
    path = os.path.realpath(os.path.join(folder, name))
    return path if os.path.dirname(path) == folder else None
