"""Adds tests to one YAML file by inserting lines, so that nothing already there is changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from dbstar.core.errors import StepError
from dbstar.dbt_tools.proposals.outline import TEST_KEYS, Outline, Place
from dbstar.dbt_tools.proposals.style import Style


@dataclass(eq=False)
class NewTest:
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    column: str | None = None
    """As the YAML names it; None for a test of the whole table."""
    is_quoted: bool = False
    """Whether SQL must quote the column."""


@dataclass
class Entry:
    """The tests for one model, seed, snapshot or source."""

    path: list[str]
    """Keys and names in turn: `models, orders`, or `sources, shop, tables, orders`."""
    columns: list[str]
    """All of the table's, in its order."""
    tests: list[NewTest]
    exists: bool = True
    version: str | None = None
    """For tests that hold for only one version of a model."""
    description: str = ""
    """Written only in a new entry."""
    descriptions: dict[str, str] = field(default_factory=dict)
    """For columns that have no entry yet."""


def add_tests(text: str, entries: Sequence[Entry], style: Style) -> tuple[str, list[NewTest]]:
    """The new text, and the tests that no inserted line could add."""
    writer = _Writer(Outline(text), style)
    new: dict[str, list[dict[str, Any]]] = {}
    for entry in entries:
        if entry.exists:
            writer.extend(entry)
        else:
            new.setdefault(entry.path[0], []).append(writer.describe(entry))
    for section, described in new.items():
        if not writer.add_entries(section, described):
            writer.refused += [t for e in entries if not e.exists and e.path[0] == section for t in e.tests]
    result = writer.outline.result()
    _confirm(text, result)
    return result, writer.refused


def takes_entries(outline: Outline, section: str) -> bool:
    return outline.root is not None and _can_add(outline, outline.root, section)


def _can_add(outline: Outline, owner: Place, key: str) -> bool:
    """Whether items can be added to the list under `key`, or the key itself if it is absent."""
    if not owner.is_block or not outline.is_open(owner):
        return False
    place = owner.get(key)
    return outline.is_open(place) if place else not owner.has(key)


class _Writer:
    def __init__(self, outline: Outline, style: Style) -> None:
        self.outline, self._style = outline, style
        self.refused: list[NewTest] = []

    def describe(self, entry: Entry) -> dict[str, Any]:
        whole = [self._test(test) for test in entry.tests if test.column is None]
        columns = [self._column(entry, name, tests) for name, tests in _by_column(entry).items()]
        fields = {
            "name": entry.path[-1],
            "description": entry.description,
            self._style.tests_key: whole,
            "columns": columns,
        }
        return {key: value for key, value in fields.items() if value}

    def add_entries(self, section: str, described: list[dict[str, Any]]) -> bool:
        root = self.outline.root
        if root is None or not takes_entries(self.outline, section):
            return False
        if root.has(section):
            self._append(root, section, described)
        else:
            self.outline.insert_after(
                root.node, ["", *self._style.mapping({section: described}, root.indent)]
            )
        return True

    def extend(self, entry: Entry) -> None:
        owner = self._find(entry.path)
        if owner is None:
            self.refused += entry.tests
            return
        if entry.version is not None:
            self._extend_version(owner, entry)
            return
        listed = owner.get("columns")
        written = {item.name.strip('"').lower(): item for item in (listed.items if listed else [])}
        whole = [test for test in entry.tests if test.column is None]
        new: dict[str, dict[str, Any]] = {}
        for name, tests in _by_column(entry).items():
            column = written.get(name.lower())
            if column is None and _can_add(self.outline, owner, "columns"):
                new[name] = self._column(entry, name, tests)
            elif column is None or (tests and not self._extend_column(column, tests)):
                # dbt also takes a column's test at the table's level.
                whole += tests
        if listed and listed.items:
            self._add_in_order(listed, written, new, entry.columns)
        elif new:
            self._append(owner, "columns", list(new.values()))
        if whole and _can_add(self.outline, owner, key := self._tests_key(owner)):
            self._append(
                owner, key, [self._test(test, names_column=True) for test in whole], before="columns"
            )
        else:
            self.refused += whole

    def _extend_version(self, model: Place, entry: Entry) -> None:
        """A version's own list of tests takes the place of the model's, so none is started beside one."""
        listed = model.get("versions")
        items = (item for item in (listed.items if listed else []) if item.has("v"))
        version = next((item for item in items if str(item.value["v"]) == entry.version), None)
        hides = version and any(map(model.has, TEST_KEYS)) and not any(map(version.has, TEST_KEYS))
        if version and not hides and _can_add(self.outline, version, key := self._tests_key(version)):
            self._append(version, key, [self._test(test, names_column=True) for test in entry.tests])
        else:
            self.refused += entry.tests

    def _find(self, path: list[str]) -> Place | None:
        place = self.outline.root
        for key, name in zip(path[::2], path[1::2], strict=True):
            listed = place.get(key) if place else None
            place = next((item for item in (listed.items if listed else []) if item.name == name), None)
        return place

    def _extend_column(self, column: Place, tests: list[NewTest]) -> bool:
        key = self._tests_key(column)
        is_quoted = column.name.startswith('"') or (column.has("quote") and column.value["quote"])
        is_exact = column.name.strip('"') == tests[0].column
        if (tests[0].is_quoted and not (is_quoted and is_exact)) or not _can_add(self.outline, column, key):
            return False
        self._append(column, key, [self._test(test) for test in tests])
        return True

    def _add_in_order(
        self, listed: Place, written: dict[str, Place], new: dict[str, dict[str, Any]], order: list[str]
    ) -> None:
        """Each after the documented column that comes before it in the table."""
        previous, gap = None, [""] * self._style.spaced_columns
        for name in order:
            previous = written.get(name.lower(), previous)
            if name in new:
                lines = self._style.sequence("columns", [new[name]], *self.outline.dash(listed))
                if previous:
                    self.outline.insert_after(previous.node, [*gap, *lines])
                else:
                    self.outline.insert_after(listed.key, [*lines, *gap])

    def _append(self, owner: Place, key: str, items: list[Any], before: str | None = None) -> None:
        style, place = self._style, owner.get(key)
        if place is None:
            pairs = owner.node.value
            position = next(
                (n for n, (name, _) in enumerate(pairs) if n and name.value == before), len(pairs)
            )
            self.outline.insert_after(pairs[position - 1][1], style.mapping({key: items}, owner.indent))
        elif place.items:
            lines = style.sequence(key, items, *self.outline.dash(place))
            self.outline.insert_after(place.node, [*[""] * style.is_spaced(key), *lines])
        else:
            self.outline.insert_after(place.key, style.sequence(key, items, owner.indent + style.list_indent))

    def _tests_key(self, owner: Place) -> str:
        """dbt refuses an entry that has both keys."""
        return next((key for key in TEST_KEYS if owner.has(key)), self._style.tests_key)

    def _column(self, entry: Entry, name: str, tests: list[NewTest]) -> dict[str, Any]:
        fields = {
            "name": name,
            "description": entry.descriptions.get(name),
            "quote": any(test.is_quoted for test in tests),
            self._style.tests_key: [self._test(test) for test in tests],
        }
        return {key: value for key, value in fields.items() if value}

    def _test(self, test: NewTest, names_column: bool = False) -> str | dict[str, Any]:
        arguments = test.arguments
        if names_column and test.column is not None:
            arguments = {"column_name": f'"{test.column}"' if test.is_quoted else test.column, **arguments}
        if not arguments:
            return test.name
        return {test.name: {"arguments": arguments} if self._style.nests_arguments else arguments}


def _by_column(entry: Entry) -> dict[str, list[NewTest]]:
    grouped = {name: [test for test in entry.tests if test.column == name] for name in entry.columns}
    return {name: tests for name, tests in grouped.items() if tests or name in entry.descriptions}


def _confirm(before: str, after: str) -> None:
    """A net under the rules above, for YAML written in some way that they don't foresee."""
    try:
        is_kept = _holds(yaml.safe_load(after), yaml.safe_load(before))
    except yaml.YAMLError:
        is_kept = False
    if not is_kept:
        raise StepError("Adding lines to its YAML file would change what is there.")


def _holds(new: Any, old: Any) -> bool:
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and _holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        rest = iter(new if isinstance(new, list) else [])
        return all(any(_holds(candidate, item) for candidate in rest) for item in old)
    # Text that ended the file without a line break gains one.
    return old is None or str(new).rstrip("\n") == str(old).rstrip("\n")
