"""How a project writes its YAML, and what its version of dbt accepts."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import yaml

from dbstar.dbt_tools.proposals.outline import TEST_KEYS, Outline, Place

_NESTING_FLAG = "require_generic_test_arguments_property"
_PLAIN = re.compile(r"\w([\w ./-]*\w)?")
_CALL = re.compile(r"\w+\([\w', ]+\)")


@dataclass(frozen=True)
class Style:
    tests_key: str = "data_tests"
    nests_arguments: bool = True
    list_indent: int = 2
    """From a key to the dashes of its list."""
    item_indent: int = 2
    """From a dash to its item."""
    map_indent: int = 2
    argument_indent: int = 2
    """From a test's name to its arguments."""
    quote: str = ""
    inline_values: bool = True
    inline_tests: bool = False
    spaced_columns: bool = False
    spaced_entries: bool = True

    def scalar(self, value: Any, quote: str = "") -> str:
        """As YAML that reads back as the same value, in a block or between brackets."""
        if not isinstance(value, str):
            return json.dumps(value)
        if not quote and _PLAIN.fullmatch(value) and _reads_as_text(value):
            return value
        if quote == "'" and "'" not in value:
            return f"'{value}'"
        return json.dumps(value, ensure_ascii=False)

    def mapping(self, fields: Mapping[str, Any], indent: int, step: int | None = None) -> list[str]:
        lines = []
        for key, value in fields.items():
            start = f"{' ' * indent}{key}:"
            if isinstance(value, dict):
                lines += [start, *self.mapping(value, indent + (step or self.map_indent))]
            elif not isinstance(value, list):
                is_call = key == "to" and _CALL.fullmatch(value)
                lines.append(f"{start} {value if is_call else self.scalar(value)}")
            elif self._is_inline(key, value):
                quote = self.quote if key == "values" else ""
                lines.append(f"{start} [{', '.join(self.scalar(item, quote) for item in value)}]")
            else:
                lines += [start, *self.sequence(key, value, indent + self.list_indent)]
        return lines

    def sequence(self, key: str, items: list[Any], indent: int, offset: int | None = None) -> list[str]:
        offset = offset or self.item_indent
        lines: list[str] = []
        for item in items:
            if isinstance(item, dict):
                first, *rest = self.mapping(item, indent + offset, self.argument_indent)
            else:
                first, rest = self.scalar(item, self.quote if key == "values" else ""), []
            lines += [""] * (bool(lines) and self.is_spaced(key))
            lines += [" " * indent + "-".ljust(offset) + first.lstrip(), *rest]
        return lines

    def is_spaced(self, key: str) -> bool:
        if key == "columns":
            return self.spaced_columns
        return key in ("models", "seeds", "snapshots") and self.spaced_entries

    def _is_inline(self, key: str, items: list[Any]) -> bool:
        if any(isinstance(item, dict) for item in items):
            return False
        return self.inline_tests if key in TEST_KEYS else self.inline_values


def learn_style(outlines: Iterable[Outline], otherwise: Style) -> Style:
    """The commonest of each habit that the files show."""
    votes: dict[str, Counter[Any]] = defaultdict(Counter)
    for outline in outlines:
        for place in outline.root.walk() if outline.root else ():
            for habit, choice in _habits(outline, place):
                votes[habit][choice] += 1
    return replace(otherwise, **{habit: seen.most_common(1)[0][0] for habit, seen in votes.items()})


def required_style(dbt_version: str, flags: Mapping[str, Any]) -> dict[str, Any]:
    """What this dbt leaves no choice about."""
    version = tuple(map(int, re.findall(r"\d+", dbt_version)[:3])) or (1, 11, 0)
    required: dict[str, Any] = {"tests_key": "tests"} if version < (1, 8) else {}
    if version >= (2,):
        required["nests_arguments"] = True
    elif version < (1, 10, 5) or not flags.get(_NESTING_FLAG, version >= (1, 10, 8)):
        required["nests_arguments"] = False
    return required


def _reads_as_text(value: str) -> bool:
    try:
        # YAML 1.2, which newer dbt engines read, has numbers that 1.1 lacks, such as 1e3 and 08.
        return yaml.safe_load(value) == value and not value[0].isdigit()
    except ValueError:
        return False


def _habits(outline: Outline, place: Place) -> Iterator[tuple[str, Any]]:
    if place.key is None:
        return
    key, column, items = place.key.value, place.key.start_mark.column, place.items
    if place.is_block and items:
        dash, offset = outline.dash(place)
        yield "list_indent", dash - column
        yield "item_indent", offset
        for item in items[1:] if key in ("columns", "models", "seeds") else ():
            before = outline.text[: item.node.start_mark.index].rsplit("\n", 2)[-2]
            yield "spaced_columns" if key == "columns" else "spaced_entries", not before.strip()
    elif place.is_block:
        is_test = key in ("relationships", "accepted_values")
        yield "argument_indent" if is_test else "map_indent", place.indent - column
    if key in ("relationships", "accepted_values") and isinstance(place.value, dict):
        yield "nests_arguments", place.has("arguments")
    if key in TEST_KEYS:
        yield "tests_key", key
        if items and all(isinstance(item.value, str) for item in items):
            yield "inline_tests", not place.is_block
    if key == "values" and items:
        yield "inline_values", not place.is_block
        if isinstance(items[0].value, str):
            quote = getattr(items[0].node, "style", None)
            yield "quote", quote if quote in ("'", '"') else ""
