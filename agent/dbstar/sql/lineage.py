"""Which stored columns each result column is made from. Where that is unclear, it names too many."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from dbstar.sql.query import Query, table_name

Source = tuple[str, str]
_COUNTS = (exp.Count, exp.CountIf, exp.ApproxDistinct)
# Nodes whose value can be any of their operands, or a text that holds it.
_CARRIERS = (
    exp.Alias, exp.Paren, exp.Neg, exp.Add, exp.Sub, exp.Coalesce, exp.Greatest, exp.Least, exp.Concat,
    exp.ConcatWs, exp.DPipe, exp.Tuple, exp.Array, exp.Subquery, exp.Distinct,
)  # fmt: skip


@dataclass
class Origin:
    values: set[Source] = field(default_factory=set)
    """Columns whose values may show in this one. Counting a column doesn't show its values."""
    from_data: bool = False
    """False for a constant that the query's author wrote."""
    constants: set[str] = field(default_factory=set)
    """Literals that can come out as this column's value, unlike those that it only tests or scales by."""
    times_hundred: bool = False

    def add(self, other: Origin, *, carried: bool = True) -> None:
        self.values |= other.values
        self.from_data |= other.from_data
        self.times_hundred |= other.times_hundred
        if carried:
            self.constants |= other.constants


def _is_carried(node: exp.Expr) -> bool:
    """Whether the node's own value can be the value of the projection, or the row of VALUES, it is in."""
    while (parent := node.parent) is not None:
        if isinstance(parent, exp.Select | exp.Values | exp.Unnest):
            return node.arg_key == "expressions"
        if isinstance(parent, exp.If | exp.Case):
            passes = node.arg_key != "this"
        elif isinstance(parent, (exp.Predicate, exp.Ntile, *_COUNTS)):
            passes = False
        elif isinstance(parent, exp.Func | exp.Window | exp.Filter) and node.arg_key == "this":
            passes = True
        else:
            passes = isinstance(parent, _CARRIERS)
        if not passes:
            return False
        node = parent
    return False


def _of_literal(literal: exp.Literal) -> Origin:
    factor = literal.parent if isinstance(literal.parent, exp.Cast) else literal
    times_hundred = isinstance(factor.parent, exp.Mul) and bool(re.fullmatch(r"100(\.0*)?", literal.name))
    return Origin(constants={literal.name} if _is_carried(literal) else set(), times_hundred=times_hundred)


def columns_used(query: Query) -> set[Source]:
    """Every stored column that the query may read, in any clause."""
    names = {node.name.lower() for node in query.tree.find_all(exp.Identifier)}
    everything = _reads_unnamed_columns(query)
    return {source for view in query.views for source in view.sources} | {
        (table.name, column.name)
        for table in query.tables
        for column in table.columns
        if everything or column.name.lower() in names
    }


def _reads_unnamed_columns(query: Query) -> bool:
    tree = query.tree
    if tree.find(exp.Columns, exp.PositionalColumn, exp.TableColumn, exp.Pivot):
        return True
    if any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star)):
        return True
    if any(table.alias_column_names for table in tree.find_all(exp.Table) if table_name(table)):
        return True
    # DuckDB reads a bare alias as the whole row.
    aliases = {alias.name.lower() for alias in tree.find_all(exp.TableAlias)}
    return any(not column.table and column.name.lower() in aliases for column in tree.find_all(exp.Column))


def result_origins(query: Query, width: int) -> list[Origin]:
    """One origin for each of the result's `width` columns."""
    tracer = _Tracer(query)
    is_traceable = tracer.scopes and not query.feeds_method and not _reads_unnamed_columns(query)
    origins = tracer.outputs(tracer.scopes[-1]) if is_traceable else []
    return origins if len(origins) == width else [tracer.unknown] * width


class _Tracer:
    def __init__(self, query: Query) -> None:
        self.scopes = traverse_scope(query.tree)
        self.unknown = Origin(columns_used(query), from_data=bool(query.tables or query.views))
        for literal in query.tree.find_all(exp.Literal):
            self.unknown.add(_of_literal(literal))
        self._tables = {table.name: table for table in query.tables}
        self._scope_of = {id(scope.expression): scope for scope in self.scopes}
        self._outputs: dict[int, list[Origin]] = {}

    def outputs(self, scope: Scope) -> list[Origin]:
        key = id(scope.expression)
        if key not in self._outputs:
            # A recursive CTE meets this placeholder, and so counts as unknown.
            self._outputs[key] = []
            self._outputs[key] = self._trace(scope)
        return self._outputs[key]

    def _trace(self, scope: Scope) -> list[Origin]:
        node = scope.expression
        if isinstance(node, exp.Select):
            return [self._origin(projection, scope) for projection in node.selects]
        if not isinstance(node, exp.SetOperation) or node.args.get("by_name"):
            return []
        sides = [self._scope_of.get(id(side.unnest())) for side in (node.left, node.right)]
        left, right = (self.outputs(side) if side else [] for side in sides)
        if len(left) != len(right) or (isinstance(node.parent, exp.CTE) and self._is_recursive(node)):
            return []
        merged = [Origin() for _ in left]
        for side in (left, right):
            for origin, part in zip(merged, side, strict=True):
                origin.add(part)
        return merged

    @staticmethod
    def _is_recursive(node: exp.SetOperation) -> bool:
        name = node.parent.alias.lower() if node.parent else ""
        return any(table.name.lower() == name and not table_name(table) for table in node.find_all(exp.Table))

    def _origin(self, projection: exp.Expr, scope: Scope) -> Origin:
        origin = Origin()
        for node in projection.walk(
            prune=lambda node: isinstance(node, (*_COUNTS, exp.Select, exp.SetOperation))
        ):
            if isinstance(node, exp.Select | exp.SetOperation):
                inner = self._scope_of.get(id(node))
                for part in (self.outputs(inner) if inner else []) or [self.unknown]:
                    origin.add(part, carried=_is_carried(node))
                origin.from_data |= isinstance(node.parent, exp.Exists)
            elif isinstance(node, exp.Column):
                origin.add(self._column(node, scope), carried=_is_carried(node))
            elif isinstance(node, exp.Literal):
                origin.add(_of_literal(node))
            elif isinstance(node, (*_COUNTS, exp.Sum, exp.Window)):
                origin.from_data |= bool(self._tables)
        return origin

    def _column(self, column: exp.Column, scope: Scope) -> Origin:
        owner: Scope | None = scope
        while owner is not None and column.table not in owner.sources:
            owner = owner.parent
        source = owner.sources[column.table] if owner else None
        if isinstance(source, exp.Table) and (table := self._tables.get(table_name(source) or "")):
            stored = table.column(column.name)
            return Origin({(table.name, stored.name)}, from_data=True) if stored else self.unknown
        if isinstance(source, Scope) and isinstance(source.expression, exp.Query):
            if (whole := source.expression.parent) is not None and isinstance(whole, exp.SetOperation):
                return self.unknown
            names = [name.lower() for name in source.outer_columns or source.expression.named_selects]
            outputs = self.outputs(source)
            if len(outputs) == len(names) and names.count(column.name.lower()) == 1:
                return outputs[names.index(column.name.lower())]
        return self.unknown
