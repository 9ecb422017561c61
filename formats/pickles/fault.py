"""The error that stops a walk."""

MISSING_MEMO = "a reference to a value that was never stored"


class FaultError(Exception):
    """The bytes stop being a pickle here. `cut` says that they ran out, and were not wrong."""

    def __init__(self, reason: str, cut: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.cut = reason, cut
