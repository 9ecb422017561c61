"""Opens the files in which old joblib kept arrays, beside the pickle that names them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from fixdata.formats.errors import InputError
from fixdata.formats.places import open_source
from fixdata.formats.source import Source
from fixdata.migrate.rebuild.workshop import Workshop


@contextmanager
def side_file(shop: Workshop, name: str) -> Iterator[Source]:
    folder = os.path.realpath(shop.folder or ".")
    path = os.path.realpath(os.path.join(folder, name))
    if shop.folder is None or os.path.dirname(path) != folder:
        raise InputError(f"The file names a side file outside its own folder: {name}")
    if not os.path.isfile(path):
        raise InputError(f"An array is in the side file {name}, which is not beside this file.")
    shop.side_files.append(path)
    with open_source(path) as source:
        shop.earn(source.size)
        yield source
