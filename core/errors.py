"""Every failure that fixdata expects. Anything else is a bug in fixdata."""

from fixdata.core.report import Report


class Error(Exception):
    """The job could not be done. `report` holds what was learnt before that, if anything."""

    report: Report | None = None


class UsageError(Error):
    """The arguments are wrong, whatever the files hold."""


class InputError(Error):
    """The input cannot be opened, or is not something that fixdata can read."""


class DamagedError(InputError):
    """The input is damaged."""


class LimitError(InputError):
    """The input asks for more than a limit allows."""


class LossError(Error):
    """The target format would lose or change a value."""


class OutputError(Error):
    """The output cannot be written."""
