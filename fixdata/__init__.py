"""Identify, repair and migrate data files that will not load, without running code from them."""

from importlib import import_module
from typing import TYPE_CHECKING

from fixdata.core.errors import (
    DamagedError,
    Error,
    InputError,
    LimitError,
    LossError,
    OutputError,
    UsageError,
)
from fixdata.core.report import Gap, Report

# Imported when they are first used, so that the command starts without them.
_HOMES = {
    **dict.fromkeys(("convert", "identify", "load", "records", "salvage"), "api"),
    **dict.fromkeys(("cached", "save"), "library.store"),
    **dict.fromkeys(("Global", "Placeholder"), "formats.pickles.values"),
    "dataset": "library.dataset",
}

if TYPE_CHECKING:
    from fixdata.api import convert, identify, load, records, salvage
    from fixdata.formats.pickles.values import Global, Placeholder
    from fixdata.library.dataset import dataset
    from fixdata.library.store import cached, save
else:

    def __getattr__(name):
        if name in ("api", "migrate", "repair", "sniff"):
            return import_module(f"fixdata.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'fixdata' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"fixdata.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = [
    "DamagedError",
    "Error",
    "Gap",
    "Global",
    "InputError",
    "LimitError",
    "LossError",
    "OutputError",
    "Placeholder",
    "Report",
    "UsageError",
    "cached",
    "convert",
    "dataset",
    "identify",
    "load",
    "records",
    "salvage",
    "save",
]
