"""Says whether a path on the command line is a file, a folder or a glob."""

import re

from fixdata.core import filesystem
from fixdata.core.errors import InputError
from fixdata.core.paths import FILE, FOLDER, is_web, split_path

GLOB = "glob"
WILDCARD = re.compile(r"[*?[]")


class Argument:
    def __init__(self, path: str) -> None:
        self.path = path
        self.failure: InputError | None = None  # why the path cannot be reached
        try:
            found = FILE if is_web(path) else filesystem.file_type(path)
        except OSError as error:
            found, self.failure = FILE, InputError(f"Cannot open the file: {error.strerror}.")
        self.file_type = GLOB if found is None and WILDCARD.search(path) else found
        # A missing file counts as a file: opening it will say that it is missing.
        self.is_file = self.file_type not in (GLOB, FOLDER)

    @property
    def root(self) -> str:
        """The folder that all its files are under."""
        if self.file_type == FOLDER:
            return self.path
        return split_path(self.path if self.is_file else WILDCARD.split(self.path)[0])[0]
