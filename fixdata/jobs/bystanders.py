"""Tells the data files in a folder from those that only lie beside them, as a README does."""

from fixdata.formats import registry
from fixdata.sniff.finding import Finding


def is_bystander(path: str, found: Finding) -> bool:
    """Whether neither the file's content nor its name is that of a data file."""
    if found.format.is_readable or found.is_damaged:
        return False
    return not registry.named(registry.suggested_format(path)).is_readable
