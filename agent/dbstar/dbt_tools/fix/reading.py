"""Compiled SQL as the guard's resolver binds it: the names that don't bind, and where columns come from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from sqlglot import exp

from dbstar.core.errors import StepError
from dbstar.core.findings import Finding
from dbstar.core.settings import Access
from dbstar.sql.parsing import parse_select
from dbstar.sql.query import table_name
from dbstar.sql.refusal import MALFORMED
from dbstar.sql.render import render
from dbstar.sql.resolver import Resolver
from dbstar.sql.scope import Field, Output, Scope
from dbstar.sql.tables import Tables
from dbstar_profiling.catalog import Catalog, Table


@dataclass
class NameFault:
    """Every use, in one SELECT, of one name that means nothing or means two things."""

    kind: Literal["unknown_column", "ambiguous_column"]
    uses: list[exp.Column]
    scope: Scope

    @property
    def name(self) -> str:
        return self.uses[0].name

    @property
    def written(self) -> str:
        return ".".join(part.name for part in self.uses[0].parts)


@dataclass
class Lineage:
    columns: list[tuple[Table, str]] = field(default_factory=list)
    is_copy: bool = True
    """Its values are one stored column's, unchanged."""
    is_aggregate: bool = False
    outer_joins: list[exp.Join] = field(default_factory=list)
    """The joins on its way that give NULL where they find no match."""


class Reading:
    def __init__(self, sql: str, catalog: Catalog) -> None:
        self.sql = sql
        self.dialect = catalog.dialect
        self.findings: list[Finding] = []
        self.outputs: list[Field] = []
        self.resolver: Resolver | None = None
        """None if the SQL can't be read at all."""
        try:
            tree = parse_select(sql, self.dialect, verbatim=True)
            resolver = Resolver(tree, Tables(catalog, Access()), self.dialect, self.findings)
            self.outputs = resolver.resolve().fields
            self.resolver = resolver
        except (StepError, RecursionError, *MALFORMED) as error:
            self.findings.append(Finding("syntax", "error", str(error)))

    @property
    def names(self) -> list[str]:
        return [output.name.lower() for output in self.outputs]

    @property
    def selects(self) -> list[tuple[exp.Select, Scope]]:
        return self.resolver.selects if self.resolver else []

    def output(self, name: str) -> Field | None:
        return next((output for output in self.outputs if output.name.lower() == name.lower()), None)

    def bound(self, node: exp.Expr) -> Field | None:
        entry = self.resolver.binder.columns.get(id(node)) if self.resolver else None
        return entry[1] if entry else None

    def aliased(self, node: exp.Expr) -> Output | None:
        """The column of its own SELECT that a name stands for."""
        entry = self.resolver.binder.aliases.get(id(node)) if self.resolver else None
        return entry[1] if entry else None

    def bound_columns(self) -> list[tuple[exp.Expr, Field]]:
        return [entry[:2] for entry in self.resolver.binder.columns.values()] if self.resolver else []

    def faults(self) -> list[NameFault]:
        """Inner SELECTs first, as a fault there often causes those that follow."""
        faults: list[NameFault] = []
        for select, scope in self.selects:
            grouped: dict[tuple[str, str, str], NameFault] = {}
            for column in sorted(_own_columns(select), key=lambda column: span(column.this)):
                if kind := self._fault_kind(column, scope):
                    key = (kind, column.table.lower(), column.name.lower())
                    grouped.setdefault(key, NameFault(kind, [], scope)).uses.append(column)
            faults += grouped.values()
        return faults

    def _fault_kind(
        self, column: exp.Column, scope: Scope
    ) -> Literal["unknown_column", "ambiguous_column", None]:
        assert self.resolver
        name = column.name.lower()
        if id(column) in self.resolver.binder.aliases:
            return None
        if self.bound(column):
            rivals = scope.fields.get(self.resolver.naming.key(column.this), [])
            is_ambiguous = not column.table and len(rivals) > 1 and self._reported("ambiguous_column", name)
            return "ambiguous_column" if is_ambiguous else None
        words = (name, column.table.lower() or name)
        return "unknown_column" if any(self._reported("unknown_column", word) for word in words) else None

    def _reported(self, check: str, name: str) -> bool:
        subjects = (
            f.message.lower().split(";")[0].split(" in ")[0] for f in self.findings if f.check == check
        )
        return any(f" {name} " in subject.replace('"', "").rstrip(".") + " " for subject in subjects)

    def steps(self, column: Field) -> Iterator[Field | Output]:
        """Back through the CTEs and subqueries that pass a column on unchanged."""
        step: object = column
        while isinstance(step, Field | Output):
            yield step
            if isinstance(step, Field):
                step = step.origin
            else:
                step = step.field if step.field and not step.replacement else self.bound(value_of(step))

    def lineage(self, column: Field) -> Lineage:
        found = Lineage()
        steps = list(self.steps(column))
        for step in steps:
            node = step.relation.node if isinstance(step, Field) and step.relation else None
            if node and isinstance(node.parent, exp.Join) and node.parent.side in ("LEFT", "FULL"):
                found.outer_joins.append(node.parent)
        last = steps[-1]
        if isinstance(last, Field) and last.relation and last.relation.table:
            found.columns.append((last.relation.table, last.name))
            return found
        found.is_copy = False
        if isinstance(last, Output):
            select = last.projection.parent_select
            found.is_aggregate = bool(select and select.args.get("group")) or bool(
                value_of(last).find(exp.Window)
            )
            for inner in filter(None, map(self.bound, value_of(last).find_all(exp.Column))):
                part = self.lineage(inner)
                found.columns += [column for column in part.columns if column not in found.columns]
                found.outer_joins += part.outer_joins
                found.is_aggregate |= part.is_aggregate
        return found

    def standalone(self, query: exp.Select, place: exp.Expr) -> str:
        """`query` as a statement, with the CTEs that are in sight at `place`."""
        ctes: list[exp.Expr] = []
        node: exp.Expr | None = place
        inside, is_recursive = None, False
        while node is not None:
            inside = node if isinstance(node, exp.CTE) else inside
            if clause := node.args.get("with_"):
                end = inside.index if inside is not None and inside.parent is clause else None
                ctes[:0] = [cte.copy() for cte in clause.expressions[:end]]
                is_recursive |= bool(clause.args.get("recursive"))
            node = node.parent
        query = query.copy()
        query.set("with_", exp.With(expressions=ctes, recursive=is_recursive) if ctes else None)
        return render(query, self.dialect)

    def whole_history(self, own: Table | None) -> tuple[str, list[tuple[int, int]]]:
        """The SQL without an incremental model's filter on its own table, and the names' spans in that."""
        assert self.resolver
        tree, spans = self.resolver.tree.copy(), []
        for where in list(tree.find_all(exp.Where)) if own else []:
            for term in list(where.this.flatten()) if isinstance(where.this, exp.And) else [where.this]:
                if own and any(table_name(t) == own.name for t in term.find_all(exp.Table)):
                    spans += [span(name) for name in term.find_all(exp.Identifier)]
                    term.replace(exp.true())
        return render(tree, self.dialect), spans


def span(name: exp.Expr) -> tuple[int, int]:
    """Where an identifier lies in the SQL, quotes included."""
    return name.meta.get("start", 0), name.meta.get("end", -1) + 1


def value_of(output: Output) -> exp.Expr:
    return (output.replacement or output.projection).unalias().unnest()


def _own_columns(select: exp.Select) -> Iterator[exp.Column]:
    for node in select.walk(prune=lambda node: isinstance(node, exp.Select) and node is not select):
        if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
            yield node
