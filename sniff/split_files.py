"""Knows by its name one piece of a file that was split, such as `model.gguf.part1of2`."""

import os
import re
import shlex

from fixdata.core.paths import is_remote, local_path

# The whole file's name, a mark such as `.part`, and the piece's number or letters.
_PIECE = (
    r"(?i)(?P<whole>.+\.\w+?)(?P<mark>[._-](part|split|chunk)[._-]?|\.(?=0|a[a-h]$))"
    r"(?P<place>\d+|[a-z]{1,2})(?P<total>-?of-?\d+)?"
)


def advice_on_piece(path: str) -> str | None:
    """For a file that is damaged or not recognised."""
    folder, name = os.path.split(local_path(path))
    piece = re.fullmatch(_PIECE, name)
    if piece is None or (piece["mark"] == "." and piece["total"]):  # a shard is whole in itself
        return None
    advice = (
        "Its name suggests one piece of a split file. If it is, fetch all the pieces and join them "
        "in order"
    )
    place, total = piece["place"], piece["total"] or ""
    # A shell sorts part10 before part2.
    has_one_width = not place.isdigit() or place[0] == "0" or len(total.strip("-ofOF")) == 1
    if is_remote(path) or not has_one_width:
        return f"{advice}, with cat."
    start = os.path.join(folder or ".", piece["whole"])
    stem, extension = os.path.splitext(start)
    pieces = shlex.quote(start + piece["mark"]) + "?" * len(place) + total
    return f"{advice}: cat {pieces} > {shlex.quote(f'{stem}.whole{extension}')}"
