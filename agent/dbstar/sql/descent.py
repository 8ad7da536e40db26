"""Which stored columns a view's or model's columns are made from, read from its SQL alone.

The tables that it reads may be hidden, so their columns needn't be known. In doubt it names too many.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from dbstar.sql.refusal import MALFORMED

Place = tuple[str, ...]
"""A table's full name, in lower case."""
Resolve = Callable[[Sequence[str]], tuple[Place, Sequence[str] | None]]
"""From a written name to the table, and its columns if they are known."""

ANY = "*"
OPAQUE_CALL = "dbstar_macro"
"""Stands for a macro. Its one argument is text that lists the names it may read, or ANY."""
_HIDE_THEIR_VALUES = (exp.Count, exp.CountIf, exp.ApproxDistinct, exp.Exists)


class Input(NamedTuple):
    place: Place
    column: str
    """In lower case, or ANY."""
    is_sure: bool = True


def guessed(inputs: Iterable[Input]) -> set[Input]:
    return {item._replace(is_sure=False) for item in inputs}


@dataclass
class Shape:
    """A relation's columns, each with what it is made from."""

    columns: list[tuple[str, set[Input]]] = field(default_factory=list)
    passing: list[tuple[Place, frozenset[str]]] = field(default_factory=list)
    """Tables whose unknown columns pass under their own names, except for some."""
    rest: set[Input] = field(default_factory=set)
    """What a column that isn't listed may hold."""

    def of(self, name: str) -> set[Input] | None:
        """None if there is no such column."""
        listed = [inputs for own, inputs in self.columns if own == name]
        passed = {Input(place, name) for place, dropped in self.passing if name not in dropped}
        if not (listed or passed or self.rest):
            return None
        return passed.union(*listed or [self.rest])

    @property
    def everything(self) -> set[Input]:
        unknown = {Input(place, ANY, False) for place, _ in self.passing}
        return unknown.union(self.rest, *(inputs for _, inputs in self.columns))

    @property
    def is_closed(self) -> bool:
        return not self.passing and not self.rest

    def renamed(self, names: Sequence[str]) -> Shape:
        if not names:
            return self
        if not self.is_closed:
            return Shape(rest=guessed(self.everything))
        new = [name.lower() for name in names] + [name for name, _ in self.columns[len(names) :]]
        return Shape([(name, inputs) for name, (_, inputs) in zip(new, self.columns, strict=False)])


class Traced(NamedTuple):
    shape: Shape
    reads_files: bool

    def inputs(self, column: str) -> set[Input]:
        found = None if column == ANY else self.shape.of(column)
        return guessed(self.shape.everything) if found is None else found


def trace(sql: str, dialect: str, resolve: Resolve) -> Traced | None:
    """`sql` is a query or a CREATE VIEW. None if it can't be read."""
    statement = _parsed(sql, dialect)
    names: list[str] = []
    if isinstance(statement, exp.Create):
        names = [column.name for column in statement.this.expressions]
        statement = statement.expression
    if not isinstance(statement, exp.Query):
        return None
    tracer = _Tracer(resolve)
    try:
        return Traced(tracer.query(statement, {}, []).renamed(names), tracer.reads_files)
    except (*MALFORMED, RecursionError):
        return None


@lru_cache(maxsize=512)
def _parsed(sql: str, dialect: str) -> exp.Expr | None:
    try:
        return sqlglot.parse_one(sql, read=dialect)
    except (*MALFORMED, RecursionError):
        return None


Sources = list[tuple[str, Shape]]


class _Tracer:
    def __init__(self, resolve: Resolve) -> None:
        self._resolve = resolve
        self.reads_files = False

    def query(self, node: exp.Expr, ctes: Mapping[str, Shape], outer: Sources) -> Shape:
        ctes = dict(ctes)
        for cte in node.args["with_"].expressions if node.args.get("with_") else []:
            name = cte.alias.lower()
            named = (table.name.lower() for table in cte.find_all(exp.Table) if not table.db)
            if isinstance(cte.this.unnest(), exp.Union) and name in named:
                # Values may move from column to column on each round of a recursion.
                ctes[name] = self._unknown(cte.this, ctes)
            ctes[name] = self.query(cte.this, ctes, outer).renamed(cte.alias_column_names)
        if isinstance(node, exp.Select):
            return self._select(node, ctes, outer)
        if isinstance(node, exp.SetOperation):
            left, right = self.query(node.left, ctes, outer), self.query(node.right, ctes, outer)
            return (
                _stacked(left, right, bool(node.args.get("by_name"))) if isinstance(node, exp.Union) else left
            )
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Query) and not node.this.alias:
            return self.query(node.this, ctes, outer)
        return self._unknown(node, ctes)

    def _unknown(self, node: exp.Expr, ctes: Mapping[str, Shape]) -> Shape:
        shapes = [self._table(table, ctes) for table in node.find_all(exp.Table) if table.name]
        return Shape(rest=guessed(item for shape in shapes for item in shape.everything))

    def _table(self, node: exp.Table, ctes: Mapping[str, Shape]) -> Shape:
        parts = [part.name.lower() for part in node.parts]
        if len(parts) == 1 and parts[0] in ctes:
            return ctes[parts[0]]
        place, columns = self._resolve(parts)
        self.reads_files |= "." in parts[-1]
        if columns is None:
            return Shape(passing=[(place, frozenset())])
        return Shape([(name, {Input(place, name)}) for name in columns])

    def _source(self, node: exp.Expr, ctes: Mapping[str, Shape], seen: Sources) -> Shape:
        if node.args.get("pivots") or node.args.get("joins"):
            return self._unknown(node, ctes)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            shape = self._table(node, ctes)
        elif isinstance(node, exp.Subquery | exp.Lateral) and isinstance(node.this, exp.Query):
            shape = self.query(node.this, ctes, seen)
        elif isinstance(node, exp.Subquery):
            shape = self._unknown(node, ctes)
        else:
            # Whatever a table function gives is made from its arguments.
            inputs = self._value(node, ctes, seen)
            is_named_by_text = any(text.is_string for text in node.find_all(exp.Literal))
            self.reads_files |= not inputs and is_named_by_text and not isinstance(node, exp.Values)
            names = node.alias_column_names
            return Shape([(name.lower(), inputs) for name in names]) if names else Shape(rest=inputs)
        return shape.renamed(node.alias_column_names)

    def _select(self, select: exp.Select, ctes: Mapping[str, Shape], outer: Sources) -> Shape:
        joins = select.args.get("joins") or []
        if select.args.get("match") or select.args.get("pivots") or any(j.args.get("pivots") for j in joins):
            return self._unknown(select, ctes)
        sources: Sources = []
        clauses = [*filter(None, [select.args.get("from_")]), *joins]
        for node in [*(clause.this for clause in clauses), *(select.args.get("laterals") or [])]:
            sources.append((node.alias_or_name.lower(), self._source(node, ctes, [*sources, *outer])))
        made, named = Shape(), Shape()
        for item in select.selects:
            visible = [*sources, ("", named), *outer]
            if item.is_star and not isinstance(item, exp.Query):
                self._star(item, made, ctes, sources)
            elif item.find(exp.Columns) or _may_be_several(item):
                made.rest |= guessed(self._value(item, ctes, visible))
            else:
                column = (item.alias_or_name.lower(), self._value(item, ctes, visible))
                made.columns.append(column)
                named.columns.append(column)
        return made

    def _star(self, item: exp.Expr, made: Shape, ctes: Mapping[str, Shape], sources: Sources) -> None:
        star = item.find(exp.Star)
        qualifier = item.text("table").lower()
        shapes = [shape for alias, shape in sources if alias == qualifier or isinstance(item, exp.Star)]
        if star is None or not shapes:
            # The members of a struct.
            made.rest |= guessed(one for _, shape in sources for one in shape.everything)
            return
        dropped = {column.name.lower() for column in star.args.get("except_") or []}
        replaced = {
            new.alias.lower(): self._value(new, ctes, sources) for new in star.args.get("replace") or []
        }
        renamed = {new.this.name.lower(): new.alias.lower() for new in star.args.get("rename") or []}
        for shape in shapes:
            made.columns += [
                (renamed.get(name, name), replaced.get(name, inputs))
                for name, inputs in shape.columns
                if name not in dropped
            ]
            if not shape.is_closed:
                made.columns += [
                    *replaced.items(),
                    *((new, shape.of(old) or set()) for old, new in renamed.items()),
                ]
            made.passing += [(place, gone | dropped) for place, gone in shape.passing]
            made.rest |= shape.rest

    def _value(self, value: exp.Expr, ctes: Mapping[str, Shape], sources: Sources) -> set[Input]:
        if isinstance(value, _HIDE_THEIR_VALUES):
            return set()
        if isinstance(value, exp.Query):
            return self.query(value, ctes, sources).everything
        if isinstance(value, exp.Window):
            return self._value(value.this, ctes, sources)
        if isinstance(value, exp.Column) and not value.is_star:
            found = _column([part.name.lower() for part in value.parts], sources)
            return guessed(_all_of(sources)) if found is None else found
        if isinstance(value, exp.Anonymous) and value.name.lower() == OPAQUE_CALL:
            names = value.expressions[0].name.split()
            found = {item for name in names for item in _column([name], sources) or ()}
            return guessed(_all_of(sources) if ANY in names else found)
        if isinstance(value, exp.Star | exp.Column | exp.Columns | exp.PositionalColumn | exp.Parameter):
            return guessed(_all_of(sources))
        return {item for part in value.iter_expressions() for item in self._value(part, ctes, sources)}


def _all_of(sources: Sources) -> set[Input]:
    return {item for _, shape in sources for item in shape.everything}


def _column(parts: Sequence[str], sources: Sources) -> set[Input] | None:
    """Any part may be the table, the column or a member of it, so every reading counts."""
    found = [
        shape.of(parts[place + 1])
        for alias, shape in sources
        for place in range(len(parts) - 1)
        if alias == parts[place]
    ]
    if not any(inputs is not None for inputs in found):
        found = [shape.of(parts[0]) for _, shape in sources]
        # DuckDB reads a table's name alone as its whole row.
        found += [shape.everything for alias, shape in sources if [alias] == parts]
    known = [inputs for inputs in found if inputs is not None]
    return set[Input]().union(*known) if known else None


def _may_be_several(item: exp.Expr) -> bool:
    """With no alias, a macro or an unnested struct may give any number of columns."""
    is_macro = isinstance(item, exp.Anonymous) and item.name.lower() == OPAQUE_CALL
    return is_macro or isinstance(item, exp.Explode)


def _stacked(left: Shape, right: Shape, by_name: bool) -> Shape:
    if by_name:
        columns = [(name, inputs | right.rest) for name, inputs in left.columns]
        columns += [(name, inputs | left.rest) for name, inputs in right.columns]
        return Shape(columns, left.passing + right.passing, left.rest | right.rest)
    if left.is_closed and right.is_closed and len(left.columns) == len(right.columns):
        pairs = zip(left.columns, right.columns, strict=True)
        return Shape([(name, inputs | other) for (name, inputs), (_, other) in pairs])
    return Shape(rest=guessed(left.everything | right.everything))
