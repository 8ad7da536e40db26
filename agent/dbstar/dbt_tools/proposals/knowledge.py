"""What the project's descriptions and SQL say about a column, beyond what its rows show today."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from sqlglot import exp

from dbstar.dbt_tools.survey.expectation import Expectation
from dbstar.dbt_tools.survey.lineage import Lineage, Place
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import outcomes, unwrap
from dbstar.sql.analysis.lineage import base_column, trace

_REPEATS = re.compile(
    r"\b(not (necessarily |always )?unique|non-?unique|(may|can) (repeat|appear|be repeated)|duplicat)", re.I
)
_REFERS = re.compile(
    r"\b(foreign key|join key|references?|belongs? to|applies to|associated with|linked to)\b", re.I
)
_TO_MANY = re.compile(r"\b(1:(many|n)|(one|many)[- ]to[- ]many|mapping|bridge|junction)\b", re.I)
_MAY_BE_NULL = re.compile(
    r"\b(null(able)?|optional|blank|if (any|applicable|available|there|one|it|the)|only (if|for|when))\b",
    re.I,
)
_NEVER_NULL = re.compile(r"\b(never|not|non)[- ](be )?null", re.I)
_OPEN_LIST = re.compile(r"\b(e\.g\.|such as|for example|etc\b|including|among others)", re.I)
_CODE = r"""[`'"]?[\w./-]+[`'"]?"""
_LIST = re.compile(rf"{_CODE}(?:(?:\s*[,|]\s*(?:or |and )?|\s+(?:or|and)\s+){_CODE})+")
_TABLE_ROW = re.compile(r"""^\s*\|\s*[`'"]?([\w./-]+)[`'"]?\s*\|""", re.M)


class Knowledge:
    def __init__(self, lineage: Lineage, nodes: list[Node]) -> None:
        self._lineage, self._nodes = lineage, nodes

    def contradicts(self, node: Node, expected: Expectation) -> bool:
        """Whether the project says that the test isn't meant to hold."""
        if len(expected.columns) > 1:
            return False
        place = Place(node, expected.columns[0].lower())
        said = self._described(place)
        if expected.kind == "unique":
            about_rows = " ".join(
                each.node.fields.get("description") or "" for each in self._lineage.chain(place)
            )
            is_doubted = expected.is_guess and (_REFERS.search(said) or _TO_MANY.search(about_rows))
            return bool(is_doubted or _REPEATS.search(_own_description(place)))
        if expected.kind == "not_null":
            return bool(_MAY_BE_NULL.search(_NEVER_NULL.sub("", said)))
        if expected.kind == "accepted_values":
            return bool(_OPEN_LIST.search(said)) or None in self._handled[self._lineage.chain(place)[-1]]
        return False

    def other_values(self, node: Node, expected: Expectation) -> list[Any]:
        """Those that no row holds today, and that the SQL or a description provides for."""
        place, kind = Place(node, expected.columns[0].lower()), type(expected.values[0])
        chain = self._lineage.chain(place)
        written = [*self._handled[chain[-1]], *self._produced(chain[-1])]
        found = {value for value in written if type(value) is kind}
        said = self._described(place) if kind is str else ""
        lists = [
            re.findall(r"[\w./-]*\w", re.sub(r"\b(or|and)\b", ",", text)) for text in _LIST.findall(said)
        ]
        table = [cell for cell in _TABLE_ROW.findall(said)[1:] if cell.strip("-")]
        for items in (*lists, table):
            found.update(items if set(items) & set(expected.values) else ())
        return sorted(found - set(expected.values))

    def _described(self, place: Place) -> str:
        return next(filter(None, map(_own_description, self._lineage.chain(place))), "")

    def _produced(self, place: Place) -> Iterator[Any]:
        """What the CASE that makes a column can give."""
        for value in self._lineage.values(place):
            yield from map(_constant, outcomes(trace(value.block, value.expression).expression))

    @cached_property
    def _handled(self) -> dict[Place, set[Any]]:
        """By the first column of each chain of copies, what it is compared with; None for a pattern."""
        found = defaultdict(set)
        for statement in filter(None, map(self._lineage.statement, self._nodes)):
            for block in statement.blocks:
                for subject, values in _comparisons(block):
                    base = base_column(block, subject)
                    if base and (place := self._lineage.place_of(base)):
                        found[self._lineage.chain(place)[-1]].update(values)
        return found


def _own_description(place: Place) -> str:
    columns = place.node.fields.get("columns") or {}
    own = (
        column.get("description")
        for name, column in columns.items()
        if name.strip('"').lower() == place.column
    )
    return next(own, "") or ""


def _comparisons(block: Block) -> Iterator[tuple[exp.Expr, list[Any]]]:
    def constants(nodes: list[exp.Expr]) -> list[Any]:
        return [value for value in map(_constant, nodes) if value is not None]

    for node in block.nodes:
        if isinstance(node, exp.EQ | exp.NEQ):
            yield node.left, constants([node.right])
            yield node.right, constants([node.left])
        elif isinstance(node, exp.In):
            yield node.this, constants(node.expressions)
        elif isinstance(node, exp.Case) and node.this:
            yield node.this, constants([branch.this for branch in node.args["ifs"]])
        elif isinstance(node, exp.Like | exp.ILike):
            yield node.this, [None]


def _constant(node: exp.Expr) -> Any:
    node = unwrap(node)
    return (
        node.name
        if node.is_string
        else int(node.name)
        if isinstance(node, exp.Literal) and node.is_int
        else None
    )
