"""The tests that a project already has, as claims about columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlglot
from sqlglot import exp

from dbstar.dbt.manifest import COMPOSITE_KEY_ARGUMENTS, tested_node, texts

TestKind = Literal["unique", "not_null", "relationships", "accepted_values"]
_KINDS: dict[str, TestKind] = {
    **dict.fromkeys(("unique", "expect_column_values_to_be_unique", *COMPOSITE_KEY_ARGUMENTS), "unique"),
    **dict.fromkeys(("not_null", "expect_column_values_to_not_be_null"), "not_null"),
    **dict.fromkeys(("relationships", "relationships_where"), "relationships"),
    **dict.fromkeys(("accepted_values", "expect_column_values_to_be_in_set"), "accepted_values"),
}


@dataclass
class Claim:
    kind: TestKind
    columns: list[str]
    """As the project spells them, without quotes."""
    test: Mapping[str, Any] = field(repr=False)

    @property
    def config(self) -> Mapping[str, Any]:
        return self.test.get("config") or {}

    @property
    def is_enabled(self) -> bool:
        return bool(self.config.get("enabled", True))

    @property
    def is_partial(self) -> bool:
        """Whether it is about some of the rows only."""
        return bool(self.config.get("where") or self.arguments.get("row_condition"))

    @property
    def arguments(self) -> Mapping[str, Any]:
        return self.test["test_metadata"].get("kwargs") or {}

    def is_about(self, kind: TestKind, columns: Iterable[str]) -> bool:
        return self.kind == kind and folded(self.columns) == folded(columns)


def folded(columns: Iterable[str]) -> frozenset[str]:
    return frozenset(column.lower() for column in columns)


def read_claims(manifest: Mapping[str, Any]) -> dict[str, list[Claim]]:
    """By the unique id of what is tested. Disabled tests are included, since someone chose that."""
    nodes = {**manifest.get("sources", {}), **manifest.get("nodes", {})}
    disabled = [node for group in (manifest.get("disabled") or {}).values() for node in group]
    claims = defaultdict(list)
    for test in (*nodes.values(), *disabled):
        name = (test.get("test_metadata") or {}).get("name")
        if name in _KINDS and (key := tested_node(test, nodes) or _disabled_source(test, nodes)):
            arguments = test["test_metadata"].get("kwargs") or {}
            listed = texts(arguments.get(COMPOSITE_KEY_ARGUMENTS.get(name)))
            written = listed or [str(test.get("column_name") or arguments.get("column_name") or "")]
            claims[key].append(Claim(_KINDS[name], columns_in(written), test))
    return claims


def columns_in(expressions: Iterable[str]) -> list[str]:
    """A key is often written as an expression, such as `order_id || '-' || line`."""
    found: list[str] = []
    for text in expressions:
        try:
            names = [column.name for column in sqlglot.parse_one(text).find_all(exp.Column, bfs=False)]
        except sqlglot.errors.SqlglotError:
            names = []
        found += names or [text.strip('"')]
    return list(dict.fromkeys(found))


def _disabled_source(test: Mapping[str, Any], nodes: Mapping[str, Any]) -> str | None:
    """dbt doesn't resolve a disabled test's dependencies; the tested source is the last that it names."""
    named = (test.get("sources") or [None])[-1]
    return next(
        (key for key, node in nodes.items() if [node.get("source_name"), node["name"]] == named), None
    )
