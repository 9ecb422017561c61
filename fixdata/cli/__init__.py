"""The command line: its commands, and how reports look in a terminal."""

from fixdata.cli.entry import commands, main

__all__ = ["commands", "main"]
