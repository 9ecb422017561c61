"""Identify, repair and migrate data files that will not load, without running code from them."""

from fixdata.api import convert, identify, load, records, salvage
from fixdata.formats.errors import (
    DamagedError,
    Error,
    InputError,
    LimitError,
    LossError,
    OutputError,
    UsageError,
)
from fixdata.formats.pickles.values import Global, Placeholder
from fixdata.formats.report import Gap, Report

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
    "convert",
    "identify",
    "load",
    "records",
    "salvage",
]
