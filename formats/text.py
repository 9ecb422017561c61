"""Whether the head of a file is text."""

import codecs
import re

REPLACED = "\N{REPLACEMENT CHARACTER}"
_CONTROL = r"[\x00-\x08\x0e-\x1a\x1c-\x1f]"


def decoded(head: bytes, errors: str = "strict") -> str:
    """The head as UTF-8, without a character that its end cuts in two. Empty if it is not UTF-8."""
    try:
        return codecs.getincrementaldecoder("utf-8-sig")(errors).decode(head)
    except UnicodeDecodeError:
        return ""


def as_plain_text(head: bytes) -> str | None:
    """Text in an older encoding counts too, with its few other characters replaced."""
    text = decoded(head, "replace")
    return None if re.search(_CONTROL, text) or text.count(REPLACED) * 4 > len(text) else text
