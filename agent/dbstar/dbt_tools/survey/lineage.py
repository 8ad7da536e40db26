"""Which columns of the nodes upstream a model's columns are made from."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from dbstar.core.errors import StepError
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.survey.survey import Survey
from dbstar.sql.analysis.blocks import Statement
from dbstar.sql.analysis.lineage import BaseColumn, Origin, base_columns, outputs, trace
from dbstar.sql.refusal import MALFORMED


class Place(NamedTuple):
    node: Node
    column: str
    """In lower case."""


class Copy(NamedTuple):
    """A column that only passes on another's values, perhaps cast."""

    of: Place
    may_be_null: bool
    """Through an outer join."""
    may_repeat: bool
    """Through any join."""


class Lineage:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._statements: dict[Node, Statement | None] = {}

    def statement(self, node: Node) -> Statement | None:
        """None for a node that has no SQL, or whose SQL wasn't compiled or can't be read."""
        if node not in self._statements:
            try:
                self._statements[node] = Statement(self._survey.query(node)) if node.kind == "model" else None
            except (StepError, *MALFORMED):
                self._statements[node] = None
        return self._statements[node]

    def values(self, place: Place) -> list[Origin]:
        statement = self.statement(place.node)
        return outputs(statement, statement.root, place.column) if statement else []

    def inputs(self, place: Place) -> list[Place]:
        bases = (base for value in self.values(place) for base in base_columns(value.block, value.expression))
        return [found for base in bases if (found := self.place_of(base))]

    def copy(self, place: Place) -> Copy | None:
        values = self.values(place)
        if len(values) != 1:
            return None
        origin = trace(values[0].block, values[0].expression)
        while type(origin.expression) is exp.Cast:
            origin = origin.follow(origin.expression.this)
        if not (origin.base and origin.source and (source := self.place_of(origin.base))):
            return None
        passed = [*(hop.source for hop in origin.path), origin.source]
        is_outer = any(
            each.side in ("LEFT", "FULL")
            or any(other.side in ("RIGHT", "FULL") for other in each.block.sources)
            for each in passed
        )
        return Copy(source, is_outer, any(len(each.block.sources) > 1 for each in passed))

    def chain(self, place: Place) -> list[Place]:
        """The column, and each one upstream of which it is a copy."""
        found = [place]
        while (copy := self.copy(found[-1])) and copy.of not in found:
            found.append(copy.of)
        return found

    def below(self, node: Node) -> list[Node]:
        return [other for other in self._survey.nodes if node in other.ancestors]

    def place_of(self, base: BaseColumn) -> Place | None:
        owner = self._owners.get(base.table.name)
        return Place(owner, base.column.name.lower()) if owner else None

    @cached_property
    def _owners(self) -> dict[str, Node]:
        return {table.name: node for node in self._survey.nodes if (table := self._survey.table(node))}
