"""A value as a rich tree that stays short, however large the value is."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text
from rich.tree import Tree

from fixdata.core.words import child_path, shortened, visible
from fixdata.show.values import Look, key_label, look_at, scalar_text

ITEMS = 5
_NAMES = 30
_VALUES = 8
_LINES = 60
_LINES_PER_ITEM = 20  # with --limit
_DEEPEST = 8


@dataclass
class _Line:
    """On a narrow terminal the first values give way; the name, dtype and shape never do."""

    head: Text
    values: str = ""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        line, tail = self.head.copy(), plain(self.values)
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


@dataclass(frozen=True)
class _Branch:
    node: Tree
    line: _Line
    look: Look
    path: str
    depth: int


def plain(text: str, style: str = "") -> Text:
    return Text(visible(text), style)


def tree_of(value: Any, path: str, limit: int | None) -> Tree:
    """Opens the outer levels first, for as long as there are lines to spare."""
    grower = _Grower(limit)
    root = grower.node(path or None, value, path, 0)
    grower.grow()
    return root


class _Grower:
    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._lines_left = max(_LINES, _LINES_PER_ITEM * (limit or 0))
        self._waiting: deque[_Branch] = deque()
        self._seen: dict[int, tuple[Any, str]] = {}  # holds each value, so its id stays its own

    def node(self, label: str | None, value: Any, path: str, depth: int) -> Tree:
        line = _Line(Text() if label is None else Text.assemble(plain(label, "bold"), ": "))
        node = Tree(line, guide_style="dim")
        if (text := scalar_text(value)) is not None:
            line.head.append(plain(text))
            return node
        look = look_at(value, self._limit or _VALUES, is_root=depth == 0)
        line.head.append(plain(look.kind, "cyan"))
        if id(value) in self._seen and (look.count or not isinstance(value, tuple | frozenset)):
            first = shortened(self._seen[id(value)][1]) or "the whole value"
            line.head.append(plain(f", the same object as {first}"))
            return node
        self._seen[id(value)] = value, path
        line.values = look.values
        if look.count != 0:
            self._waiting.append(_Branch(node, line, look, path, depth))
        return node

    def grow(self) -> None:
        while self._waiting:
            branch = self._waiting.popleft()
            look = branch.look
            parts = list(islice(look.parts, self._limit or (_NAMES if look.is_named else ITEMS)))
            has_more = look.count is None or look.count > len(parts)
            if len(parts) + has_more > self._lines_left or branch.depth >= _DEEPEST:
                names = [key_label(key) for key, _ in parts] if look.is_named else []
                branch.line.values = ", ".join([*names, "..."] if has_more or not names else names)
                continue
            self._lines_left -= len(parts) + has_more
            for key, part in parts:
                label = key_label(key)
                child = self.node(label, part, child_path(branch.path, label), branch.depth + 1)
                branch.node.children.append(child)
            if has_more:
                rest = "" if look.count is None else f" {look.count - len(parts):,} more"
                branch.node.add(Text(f"...{rest}", "dim"))
