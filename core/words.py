"""Helpers for the wording of messages."""

import re
from collections.abc import Sequence

# Control characters, those that reorder text, and the stand-ins for undecodable bytes in names.
_INVISIBLE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def counted(count: int, noun: str) -> str:
    """`1 record`, `2,500 records`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 12, total: int | None = None) -> str:
    """`a, b, c and 4 more`."""
    shown = [shortened(name) for name in names[:most]]
    hidden = (len(names) if total is None else total) - len(shown)
    return ", ".join(shown) + (f" and {hidden:,} more" if hidden > 0 else "")


def shortened(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def child_path(path: str, key: object) -> str:
    """The path of a part as --select spells it, such as `log/0`. The root's path is empty."""
    return f"{path}/{key}" if path else str(key)


def visible(text: str) -> str:
    """The text with escapes for the characters that a terminal would act on or hide."""
    if text.isascii() and text.isprintable():
        return text
    return re.sub(_INVISIBLE, lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(error: BaseException) -> str:
    """Another library's error message, made fit to go inside one of our sentences."""
    return shortened(" ".join(str(error).split()).rstrip(".") or type(error).__name__, 300)
