"""The one place that decides what happens to a value which a target cannot hold."""

import re
from collections import Counter
from dataclasses import dataclass, field

from fixdata.core.errors import LossError
from fixdata.core.words import counted, shortened

_MOST_WARNINGS = 10
LEFT_OUT, BECAME_FLOATS = "It was left out.", "All became floats."
_POSITION = re.compile(r"\d+|\*|args|items")  # the last two lead into an object's sequence
_CLIMBING = re.compile(r"^[/\\]|(?<![^/\\])\.\.(?=[/\\])")


@dataclass
class Losses:
    """Raises at the first loss. If losses are `allowed`, it collects warnings instead."""

    target: str
    allowed: bool
    advice: str = ""  # for a value that comes back changed, if the target has any of its own
    warnings: list[str] = field(default_factory=list)
    has_changes: bool = False
    _noted: set[tuple[str, str]] = field(default_factory=set)  # each loss's field and outcome
    # By field, for the values that came back changed: the first one's path, and how many there are.
    _first_changed: dict[str, str] = field(default_factory=dict)
    _changed: Counter[str] = field(default_factory=Counter)
    _unlisted: int = 0

    def note(self, path: str, problem: str, outcome: str = LEFT_OUT) -> None:
        """Refuses, unless --allow-lossy was given. `problem` follows "The value at PATH"."""
        sentence = f"{self._subject(path)} {problem}, which {self.target} cannot hold."
        if not self.allowed:
            raise LossError(f"{sentence} --to pickle keeps it; --allow-lossy accepts the loss.")
        self.has_changes = True
        self._noted.add((_field_of(path), outcome))
        if (warning := f"{sentence} {outcome}") in self.warnings:
            return
        if len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(warning)
        else:
            self._unlisted += 1

    def changed(self, path: str, now: object) -> None:
        """Like `note`, for a value that is read back as `now`. A noted loss is not told twice."""
        if not self.allowed:
            better = self.advice or "--to pickle keeps it"
            raise LossError(f"{self._change(path)} {better}; --allow-lossy accepts the change.")
        self.has_changes = True
        name = _field_of(path)
        outcome = LEFT_OUT if now is None else BECAME_FLOATS if type(now) is float else ""
        if (name, outcome) in self._noted:
            return
        if name in self._changed or len(self._changed) < _MOST_WARNINGS:
            self._first_changed.setdefault(name, path)
            self._changed[name] += 1
        else:
            self._unlisted += 1

    def is_changed(self, path: str) -> bool:
        """Whether some value of this path's field has come back changed."""
        return _field_of(path) in self._changed

    def all_warnings(self) -> list[str]:
        """Complete once every output has been read back."""
        changes = [
            self._change(self._first_changed[name])
            + (f" In that field, {count:,} values changed." if count > 1 else "")
            for name, count in self._changed.items()
        ]
        others = [f"There are losses in {counted(self._unlisted, 'more place')}."]
        return self.warnings + changes + (others if self._unlisted else [])

    def _change(self, path: str) -> str:
        return f"{self._subject(path)} does not come back the same from {self.target}."

    def refuse(self, path: str, problem: str, better: str = "pickle") -> LossError:
        """The error for a loss that not even --allow-lossy accepts."""
        sentence = f"{self._subject(path)} {problem}, which {self.target} cannot hold."
        return LossError(f"{sentence} --to {better} keeps it.")

    @staticmethod
    def _subject(path: str) -> str:
        return f"The value at {shortened(path, 200)}" if path else "The file's value"


def _field_of(path: str) -> str:
    """A path without its positions, which the same part of every record shares: 3/x/0 gives x."""
    return "/".join(step for step in path.split("/") if not _POSITION.fullmatch(step))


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
