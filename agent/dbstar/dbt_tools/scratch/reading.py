"""Compiled SQL as the guard's resolver binds it: what each name stands for, and those that don't bind."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from dbstar.core.errors import StepError
from dbstar.core.findings import Finding
from dbstar.core.settings import Access
from dbstar.sql.analysis.blocks import Block, Statement
from dbstar.sql.analysis.lineage import Origin, outputs
from dbstar.sql.parsing import parse_select
from dbstar.sql.qualified import qualify
from dbstar.sql.query import Query, table_name
from dbstar.sql.refusal import MALFORMED
from dbstar.sql.render import render
from dbstar.sql.resolver import Resolver
from dbstar.sql.scope import Field, Output, Scope
from dbstar.sql.tables import Tables
from dbstar_profiling.catalog import Catalog, Table

_MOST_FAULTS = 1000
_PLACE_KEY = "dbstar_select"


@dataclass
class NameFault:
    """Every use, in one SELECT, of one name that means nothing or means two things."""

    kind: str
    """`unknown_column` or `ambiguous_column`."""
    uses: list[exp.Column]
    scope: Scope

    @property
    def name(self) -> str:
        return self.uses[0].name

    @property
    def written(self) -> str:
        return ".".join(part.name for part in self.uses[0].parts)


class Reading:
    def __init__(self, sql: str, catalog: Catalog) -> None:
        self.sql = sql
        self.dialect = catalog.dialect
        self._tables = Tables(catalog, Access())
        self.findings: list[Finding] = []
        self.outputs: list[Field] = []
        self.resolver: Resolver | None = None
        """None if the SQL can't be read at all."""
        try:
            tree = parse_select(sql, self.dialect, verbatim=True)
            resolver = Resolver(tree, self._tables, self.dialect, self.findings)
            resolver.binder.most_findings = _MOST_FAULTS
            self.outputs = resolver.resolve().fields
            self.resolver = resolver
        except (StepError, RecursionError, *MALFORMED) as error:
            self.findings.append(Finding("syntax", "error", str(error)))

    @cached_property
    def statement(self) -> Statement | None:
        """For analysis, once every name binds. It may call functions that the guard wouldn't allow."""
        if self.findings:
            return None
        try:
            resolver = Resolver(parse_select(self.sql, self.dialect), self._tables, self.dialect, [])
            resolver.resolve()
            qualify(resolver)
            for place, (select, _) in enumerate(resolver.selects):
                select.meta[_PLACE_KEY] = place
            return Statement(Query(self.sql, self.dialect, resolver.tree, [*resolver.sources.read.values()]))
        except (StepError, RecursionError, *MALFORMED):
            return None

    def block(self, place: int) -> Block | None:
        """The statement's form of one of `selects`; None for a CTE that nothing reads."""
        blocks = self.statement.blocks if self.statement else []
        return next((block for block in blocks if block.select.meta.get(_PLACE_KEY) == place), None)

    def values(self, name: str) -> list[Origin]:
        """What the outermost SELECT, or each one of a union, puts in a column."""
        return outputs(self.statement, self.statement.root, name) if self.statement else []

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

    def bound_columns(self) -> list[tuple[exp.Expr, Field]]:
        return [entry[:2] for entry in self.resolver.binder.columns.values()] if self.resolver else []

    def faults(self) -> list[NameFault]:
        """Inner SELECTs first, as a fault there often causes those that follow."""
        faults: list[NameFault] = []
        kinds = self.resolver.binder.faults if self.resolver else {}
        for select, scope in self.selects:
            grouped: dict[tuple[str, str, str], NameFault] = {}
            for column in sorted(_own_columns(select), key=lambda column: span(column.this)):
                if kind := kinds.get(id(column)):
                    key = (kind, column.table.lower(), column.name.lower())
                    grouped.setdefault(key, NameFault(kind, [], scope)).uses.append(column)
            faults += grouped.values()
        return faults

    def steps(self, column: Field) -> Iterator[Field | Output]:
        """Back through the CTEs and subqueries that pass a column on unchanged."""
        step: object = column
        while isinstance(step, Field | Output):
            yield step
            if isinstance(step, Field):
                step = step.origin
            else:
                step = step.field if step.field and not step.replacement else self.bound(_value_of(step))

    def is_starred(self, column: Field) -> bool:
        """Whether only stars pass it on, so that the SQL never names it."""
        return all(step.field for step in self.steps(column) if isinstance(step, Output))

    def stored(self, column: Field) -> list[tuple[Table, str]]:
        """The stored column that a name stands for, unless it is computed."""
        *_, last = self.steps(column)
        table = last.relation.table if isinstance(last, Field) and last.relation else None
        return [(table, last.name)] if table else []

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


def _value_of(output: Output) -> exp.Expr:
    return (output.replacement or output.projection).unalias().unnest()


def _own_columns(select: exp.Select) -> Iterator[exp.Column]:
    for node in select.walk(prune=lambda node: isinstance(node, exp.Select) and node is not select):
        if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
            yield node
