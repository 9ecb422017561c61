"""What a format needs to know to write the Python lines that load a file into `data`."""

from textwrap import indent
from typing import NamedTuple

from fixdata.core.compression import Codec


class FileToLoad(NamedTuple):
    path: str  # as Python source: a quoted name, or a variable
    codec: Codec | None
    is_zf: bool  # see core/zf.py
    has_extra_zlib_streams: bool
    is_fully_read: bool  # all of it was surveyed, so its items were counted

    def opened(self, module: str, body: str) -> str | None:
        """Lines that import `module`, and run `body` with the unpacked file open as `file`."""
        if self.codec is None:
            modules, opener = [module], "open"
        elif self.codec.module:
            modules, opener = sorted([module, self.codec.module]), f"{self.codec.module}.open"
        else:
            return None
        imports = [f"import {name}" for name in modules]
        return "\n".join(
            [*imports, f"with {opener}({self.path}, 'rb') as file:", indent(body, "    ")]
        )
