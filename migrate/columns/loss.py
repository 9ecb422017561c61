"""The one place that decides what happens to a value which a target cannot hold."""

import re
from dataclasses import dataclass, field

from fixdata.core.errors import LossError
from fixdata.core.words import shortened

_MOST_WARNINGS = 10
_CLIMBING = re.compile(r"^[/\\]|(?<![^/\\])\.\.(?=[/\\])")


@dataclass
class Losses:
    """Raises at the first loss. If losses are `allowed`, it collects warnings instead."""

    target: str
    allowed: bool
    advice: str = ""  # for a value that comes back changed, if the target has any of its own
    warnings: list[str] = field(default_factory=list)
    has_changes: bool = False

    def note(self, path: str, problem: str, outcome: str = "It was left out.") -> None:
        """Refuses, unless --allow-lossy was given. `problem` follows "The value at PATH"."""
        sentence = f"{self._subject(path)} {problem}, which {self.target} cannot hold."
        if not self.allowed:
            raise LossError(f"{sentence} --to pickle keeps it; --allow-lossy accepts the loss.")
        self.has_changes = True
        warning = f"{sentence} {outcome}"
        if len(self.warnings) < _MOST_WARNINGS and warning not in self.warnings:
            self.warnings.append(warning)

    def changed(self, path: str) -> None:
        """Like `note`, for a difference that shows when the output is read back."""
        sentence = f"{self._subject(path)} does not come back the same from {self.target}."
        if not self.allowed:
            better = self.advice or "--to pickle keeps it"
            raise LossError(f"{sentence} {better}; --allow-lossy accepts the change.")
        self.has_changes = True
        self.warnings.append(f"{sentence} Later values may have changed too.")

    def refuse(self, path: str, problem: str, better: str = "pickle") -> LossError:
        """The error for a loss that not even --allow-lossy accepts."""
        sentence = f"{self._subject(path)} {problem}, which {self.target} cannot hold."
        return LossError(f"{sentence} --to {better} keeps it.")

    @staticmethod
    def _subject(path: str) -> str:
        return f"The value at {shortened(path, 200)}" if path else "The file's value"


class Names:
    """Makes names unique: a second x is x~2. Writer and reader ask in one order, and so agree."""

    def __init__(self, *reserved: str) -> None:
        self._uses = dict.fromkeys(reserved, 1)

    def unique(self, name: str) -> str:
        name = name.encode("utf-8", "backslashreplace").decode().replace("\0", "\\x00")
        # A zip member's name must not climb out of the folder that someone unzips it in.
        name = _CLIMBING.sub(lambda found: "_" * len(found[0]), name)
        wanted = name
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{wanted}~{self._uses[wanted]}"
        self._uses[name] = 1
        return name
