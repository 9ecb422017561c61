"""Identify, repair and migrate data files that will not load, without running code from them."""

from fixdata._dataset import dataset
from fixdata._store import cached, save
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
    "cached",
    "convert",
    "dataset",
    "identify",
    "load",
    "records",
    "salvage",
    "save",
]
