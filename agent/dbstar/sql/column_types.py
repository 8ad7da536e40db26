"""The types of a resolved statement's columns, as far as they can be worked out."""

from __future__ import annotations

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types

from dbstar.sql.resolver import Resolver
from dbstar.sql.scope import Field, Output
from dbstar_profiling.catalog import Column


class ColumnTypes:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._known: dict[int, exp.DataType | None] = {}

    def annotate(self) -> None:
        """Type every expression, since what a translation should be often depends on it."""
        for select, _ in self._resolver.selects:
            for clause in select.iter_expressions():
                if clause.arg_key not in ("with_", "from_"):
                    self._expression(clause)

    def of(self, item: Field | Output | Column | None) -> exp.DataType | None:
        if id(item) not in self._known:
            self._known[id(item)] = None
            self._known[id(item)] = self._work_out(item)
        return self._known[id(item)]

    def _work_out(self, item: Field | Output | Column | None) -> exp.DataType | None:
        if isinstance(item, Field):
            return self.of(item.either[0] if item.either else item.origin)
        if isinstance(item, Output):
            if item.field and item.replacement is None:
                return self.of(item.field)
            return self._expression(item.replacement or item.projection)
        try:
            return exp.DataType.build(item.type, dialect=self._resolver.naming.dialect) if item else None
        except SqlglotError:
            return None

    def _expression(self, node: exp.Expr) -> exp.DataType | None:
        """Annotates a copy, in which each column is a value of its type, and carries the types back."""
        binder = self._resolver.binder
        copy = exp.Paren(this=node.copy())
        pairs = list(zip(node.walk(prune=_is_query), copy.this.walk(prune=_is_query), strict=True))
        stand_ins: dict[int, exp.Expr] = {}
        for original, twin in pairs:
            found = None
            if (bound := binder.columns.get(id(original))) and not bound[2]:
                found = self.of(bound[1])
            elif alias := binder.aliases.get(id(original)):
                found = self.of(alias[1])
            if found or _is_query(original):
                stand_in = exp.Cast(
                    this=exp.Null(), to=found.copy() if found else exp.DataType.build("UNKNOWN")
                )
                stand_ins[id(twin)] = twin.replace(stand_in)
        annotate_types(copy, dialect=self._resolver.written_in)
        for original, twin in pairs:
            found = stand_ins.get(id(twin), twin).type
            if found and not found.is_type("unknown") and not isinstance(original, exp.DataType):
                original.type = found
        return node.type


def _is_query(node: exp.Expr) -> bool:
    return isinstance(node, exp.Query)
