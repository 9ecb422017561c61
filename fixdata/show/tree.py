"""Lays a value out as a tree for the terminal, which stays short however large the value is."""

from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text
from rich.tree import Tree

from fixdata.core.words import child_path, shortened, visible
from fixdata.show.values import Description, describe, key_label, scalar_text

ITEMS = 5  # shown of each list, unless --limit is given
_FIELDS = 30  # shown of each dict, object or table
_VALUES_IN_A_LINE = 8
_MOST_LINES = 60
_LINES_PER_ITEM = 20  # with --limit
_DEEPEST = 8


@dataclass
class _Line:
    """A node's text. A narrow terminal cuts `values` short, and wraps `head` (name and type)."""

    head: Text
    values: str = ""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        line, tail = self.head.copy(), _text(self.values)
        room = options.max_width - line.cell_len - 2
        if tail.cell_len > room:
            tail.truncate(max(0, room - 3))
            whole, comma, _ = tail.plain.rpartition(", ")
            tail = Text(f"{whole}, ..." if comma else "")
        if tail:
            line.append("  ").append(tail.plain, "dim")
        for wrapped in line.wrap(console, options.max_width, overflow="fold"):
            wrapped.rstrip()
            yield wrapped


def _text(text: str, style: str = "") -> Text:
    return Text(visible(text), style)


def tree_of(value: Any, path: str, limit: int | None) -> Tree:
    """Expands the value breadth first, until the tree has used up its lines."""
    unexpanded: deque[tuple[Tree, _Line, Description, str, int]] = deque()
    seen: dict[int, tuple[Any, str]] = {}  # holds each value, so that its id is not reused

    def node_for(label: str | None, value: Any, path: str, depth: int) -> Tree:
        line = _Line(Text() if label is None else Text.assemble(_text(label, "bold"), ": "))
        node = Tree(line, guide_style="dim")
        if (text := scalar_text(value)) is not None:
            line.head.append(_text(text))
            return node
        about = describe(value, limit or _VALUES_IN_A_LINE, is_root=depth == 0)
        line.head.append(_text(about.kind, "cyan"))
        if id(value) in seen and (about.count or not isinstance(value, tuple | frozenset)):
            first = shortened(seen[id(value)][1]) or "the whole value"
            line.head.append(_text(f", the same object as {first}"))
            return node
        seen[id(value)] = value, path
        line.values = about.values
        if about.count != 0:
            unexpanded.append((node, line, about, path, depth))
        return node

    root = node_for(path or None, value, path, 0)
    lines_left = max(_MOST_LINES, _LINES_PER_ITEM * (limit or 0))
    while unexpanded:
        node, line, about, path, depth = unexpanded.popleft()
        parts = list(islice(about.parts, limit or (_FIELDS if about.is_named else ITEMS)))
        has_more = about.count is None or about.count > len(parts)
        if len(parts) + has_more > lines_left or depth >= _DEEPEST:
            names = [key_label(key) for key, _ in parts] if about.is_named else []
            line.values = ", ".join([*names, "..."] if has_more or not names else names)
            continue
        lines_left -= len(parts) + has_more
        for key, part in parts:
            label = key_label(key)
            node.children.append(node_for(label, part, child_path(path, label), depth + 1))
        if has_more:
            rest = "" if about.count is None else f" {about.count - len(parts):,} more"
            node.add(Text(f"...{rest}", "dim"))
    return root
