"""A YAML file's nodes with their places in its text, so that lines can be added between the others."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from dbstar.core.errors import StepError

_ALIAS = "alias"
TEST_KEYS = ("data_tests", "tests")


class _Composer(yaml.SafeLoader):
    """Gives an alias a node of its own, where it is written, and notes what is shared through one."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.shared: list[Node] = []

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        node: Any = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            self.shared.append(node)
            return ScalarNode(_ALIAS, f"*{event.anchor}", event.start_mark, event.end_mark)  # type: ignore[arg-type]
        return node


@dataclass(frozen=True)
class Place:
    """A node, and what it means once aliases and merges are resolved."""

    node: Node
    value: Any
    key: Node | None = None

    def get(self, key: str) -> Place | None:
        """What is written here under `key`; not what is merged in from elsewhere."""
        if not isinstance(self.node, MappingNode) or not self.has(key):
            return None
        found = [Place(value, self.value[key], name) for name, value in self.node.value if name.value == key]
        return found[-1] if found else None

    def has(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    @property
    def items(self) -> list[Place]:
        if not isinstance(self.node, SequenceNode):
            return []
        return [Place(*pair) for pair in zip(self.node.value, self.value, strict=True)]

    @property
    def name(self) -> str:
        return str(self.value["name"]) if self.has("name") else ""

    @property
    def is_block(self) -> bool:
        return isinstance(self.node, MappingNode | SequenceNode) and not self.node.flow_style

    @property
    def is_blank(self) -> bool:
        """A key with nothing after it."""
        return self.node.start_mark.index == self.node.end_mark.index

    @property
    def indent(self) -> int:
        """Of a mapping's keys."""
        return int(self.node.value[0][0].start_mark.column)

    def walk(self) -> Iterator[Place]:
        yield self
        keys = self.value if isinstance(self.value, dict) else ()
        for child in (*self.items, *filter(None, map(self.get, keys))):
            yield from child.walk()


class Outline:
    def __init__(self, text: str) -> None:
        self.text = text
        try:
            composer = _Composer(text)
            node = composer.get_single_node()
            self.root = Place(node, yaml.safe_load(text)) if node else None
        except (yaml.YAMLError, ValueError) as error:
            raise StepError(f"Its YAML can't be read: {' '.join(str(error).split())}") from None
        self._shared = [
            (node.start_mark.index, _end(node))
            for node in composer.shared
            if not isinstance(node, ScalarNode)
        ]
        self._insertions: list[tuple[int, list[str]]] = []

    def is_open(self, place: Place) -> bool:
        """Whether lines can be added to it, without their also turning up wherever an alias points."""
        start = place.node.start_mark.index
        is_shared = any(first <= start and _end(place.node) <= last for first, last in self._shared)
        return (place.is_block or place.is_blank) and not is_shared

    def dash(self, sequence: Place) -> tuple[int, int]:
        """The column of a block list's dashes, and how far to the right of them its items start."""
        start = sequence.items[0].node.start_mark
        lines = self.text[: start.index].split("\n")
        found = next(match for line in reversed(lines) if (match := re.match(r"( *)-( *)", line)))
        return len(found[1]), max(len(found[2]) + 1, 2)

    def insert_after(self, node: Node | None, lines: list[str]) -> None:
        """After the line on which `node` ends; with None, at the end of the file."""
        if node is None:
            offset = len(self.text)
        else:
            end = _end(node)
            if "+" not in self._block_header(node):
                end = len(self.text[:end].rstrip())
            offset = self.text.find("\n", max(end - 1, 0)) + 1 or len(self.text)
        self._insertions.append((offset, lines))

    def replaced(self, node: Node, text: str) -> str:
        """The file with other text where a scalar is. The blank lines after a `|` or `>` block stay."""
        start, end = node.start_mark.index, node.end_mark.index
        written = self.text[start:end].rstrip()
        return self.text[:start] + " " * (not written) + text + self.text[start + len(written) :]

    def result(self) -> str:
        newline = "\r\n" if self.text.count("\r\n") * 2 > self.text.count("\n") else "\n"
        parts, done = [], 0
        # Where several go in one place, the deeper lines belong to what ends there, so they come first.
        for offset, lines in sorted(self._insertions, key=lambda item: (item[0], -_depth(item[1]))):
            parts.append(self.text[done:offset])
            if parts[-1] and not parts[-1].endswith("\n"):
                parts.append(newline)
            parts += [line + newline for line in lines]
            done = offset
        return "".join(parts) + self.text[done:]

    def _block_header(self, node: Node) -> str:
        """Of the `|` or `>` text that the node ends with. With a `+`, its blank lines are part of it."""
        last = _last(node)
        if not isinstance(last, ScalarNode) or last.style not in ("|", ">"):
            return ""
        header = re.search(r"[|>]\S*", self.text[last.start_mark.index : last.end_mark.index])
        return header[0] if header else ""


def _last(node: Node) -> Node:
    while isinstance(node, MappingNode | SequenceNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return node


def _end(node: Node) -> int:
    """A block's own end mark lies beyond the comments that follow it."""
    return int(_last(node).end_mark.index)


def _depth(lines: list[str]) -> int:
    first = next(line for line in lines if line)
    return len(first) - len(first.lstrip())
