"""The error that stops a walk."""

MISSING_MEMO = "a reference to a value that was never stored"


class FaultError(Exception):
    """The bytes stop being a pickle here. `cut` says that they ran out, and were not wrong."""

    def __init__(self, reason: str, cut: bool = False, promised_end: int = 0) -> None:
        super().__init__(reason)
        self.reason, self.cut = reason, cut
        self.promised_end = promised_end  # of the value or frame in which they ran out
