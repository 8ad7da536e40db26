"""Ways to seed one fault into a correct query. Each gives every place where it can be seeded."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

from dbstar.sql.query import table_name
from dbstar_profiling.catalog import Catalog, Column, Table, quote


@dataclass
class Seeding:
    tree: exp.Query
    """A qualified query, which seeders leave as it is."""
    catalog: Catalog
    foreign_keys: list[tuple[str, str, str, str]]
    """As the original schema declares them. The probes never see these."""
    fetch: Callable[[str], list[tuple[Any, ...]]]
    random: random.Random

    def __post_init__(self) -> None:
        self._tables: dict[int, Table] = {}
        for scope in traverse_scope(self.tree):
            for column in scope.columns:
                source = scope.sources.get(column.table)
                if isinstance(source, exp.Table) and (name := table_name(source)):
                    self._tables[id(column)] = self.catalog[name]

    def stored(self, node: exp.Expr) -> tuple[Table, Column] | None:
        table = self._tables.get(id(node))
        column = table.column(node.name) if table else None
        return (table, column) if table and column else None

    def changed(self, node: exp.Expr, change: Callable[[Any], object]) -> exp.Expr:
        """A copy of the query in which `change` has been applied to the node's copy."""
        copy = self.tree.copy()
        change(next(twin for twin, own in zip(copy.walk(), self.tree.walk(), strict=True) if own is node))
        return copy

    def replaced(self, node: exp.Expr, new: exp.Expr) -> exp.Expr:
        return self.changed(node, lambda twin: twin.replace(new))

    def siblings(self, node: exp.Column) -> Iterator[exp.Column]:
        """The other columns of the same table and kind."""
        if stored := self.stored(node):
            for other in stored[0].columns:
                if other != stored[1] and other.kind == stored[1].kind:
                    yield exp.column(other.name, node.table, quoted=True)

    def text_filters(self) -> Iterator[tuple[exp.Column, exp.Literal]]:
        for test in self.tree.find_all(exp.EQ, exp.NEQ, exp.In, exp.Like, exp.ILike):
            column = test.this.this if isinstance(test.this, exp.Lower | exp.Upper) else test.this
            stored = self.stored(column)
            for literal in test.expressions or [test.expression]:
                if (
                    literal
                    and literal.is_string
                    and literal.name.strip("%")
                    and stored
                    and stored[1].kind == "text"
                ):
                    yield column, literal

    def join_equalities(self) -> Iterator[exp.EQ]:
        for test in self.tree.find_all(exp.EQ):
            if self.stored(test.left) and self.stored(test.right) and test.left.table != test.right.table:
                yield test

    def children(self, select: exp.Select) -> Iterator[tuple[exp.Table, exp.Join]]:
        """Each table of a SELECT, with a join to a table that refers to it and isn't there yet."""
        start = select.args.get("from_")
        sources = [start.this, *(join.this for join in select.args.get("joins") or [])] if start else []
        names = {(table_name(node) or "").lower(): node for node in sources if isinstance(node, exp.Table)}
        for child, column, parent, parent_column in self.foreign_keys:
            if parent.lower() in names and child.lower() not in names:
                node = names[parent.lower()]
                on = exp.column(parent_column, node.alias, quoted=True).eq(
                    exp.column(column, "added", quoted=True)
                )
                yield node, exp.Join(this=exp.table_(child, quoted=True, alias="added"), on=on)


def wrong_literal(seeding: Seeding) -> Iterator[exp.Expr]:
    for _, literal in seeding.text_filters():
        text = literal.name.strip("%")
        cut = seeding.random.randrange(len(text))
        for wrong in (text.swapcase(), text[:cut] + text[cut + 1 :], text + "s", text[:3] + ".", "Unknown"):
            yield seeding.replaced(literal, exp.Literal.string(literal.name.replace(text, wrong)))


def wrong_column(seeding: Seeding) -> Iterator[exp.Expr]:
    for column, _ in seeding.text_filters():
        for other in seeding.siblings(column):
            yield seeding.replaced(column, other)


def _joined_children(seeding: Seeding, fits: Callable[[exp.Select, exp.Table], bool]) -> Iterator[exp.Expr]:
    for select in seeding.tree.find_all(exp.Select):
        for parent, join in seeding.children(select):
            if fits(select, parent):
                yield seeding.changed(select, lambda twin, join=join: twin.append("joins", join))


def _totals(select: exp.Select) -> list[exp.Expr]:
    calls = select.find_all(exp.Sum, exp.Avg, exp.Count)
    return [
        call for call in calls if call.parent_select is select and not isinstance(call.this, exp.Distinct)
    ]


def fan_out(seeding: Seeding) -> Iterator[exp.Expr]:
    """Under SUM, AVG or COUNT of a column."""
    return _joined_children(seeding, lambda select, _: any(call.find(exp.Column) for call in _totals(select)))


def fan_out_under_count_star(seeding: Seeding) -> Iterator[exp.Expr]:
    def fits(select: exp.Select, _: exp.Table) -> bool:
        return bool(totals := _totals(select)) and not any(call.find(exp.Column) for call in totals)

    return _joined_children(seeding, fits)


def wrong_join_key(seeding: Seeding) -> Iterator[exp.Expr]:
    for test in seeding.join_equalities():
        for side in (test.left, test.right):
            for other in seeding.siblings(side):
                yield seeding.replaced(side, other)


def lost_join_condition(seeding: Seeding) -> Iterator[exp.Expr]:
    def cross(join: exp.Join) -> None:
        join.replace(exp.Join(this=join.this, kind="CROSS"))

    for test in seeding.join_equalities():
        yield seeding.replaced(test, exp.true())
        if isinstance(test.parent, exp.Join):
            yield seeding.changed(test.parent, cross)


def limit_without_order(seeding: Seeding) -> Iterator[exp.Expr]:
    for select in seeding.tree.find_all(exp.Select):
        if select.args.get("limit") and select.args.get("order"):
            yield seeding.changed(select, lambda twin: twin.set("order", None))


def equals_null(seeding: Seeding) -> Iterator[exp.Expr]:
    for test in seeding.tree.find_all(exp.Is):
        if isinstance(test.expression, exp.Null):
            yield seeding.replaced(test, exp.EQ(this=test.this.copy(), expression=exp.null()))


def null_in_not_in(seeding: Seeding) -> Iterator[exp.Expr]:
    """One of the subquery's values goes missing."""
    for test in seeding.tree.find_all(exp.In):
        query = test.args.get("query")
        if query and isinstance(test.parent, exp.Not) and isinstance(query.this, exp.Select):
            value = query.this.selects[0].unalias()
            if stored := seeding.stored(value):
                [(least,)] = seeding.fetch(f"SELECT MIN({quote(stored[1].name)}) FROM {stored[0].sql}")
                yield seeding.replaced(value, exp.Nullif(this=value.copy(), expression=exp.convert(least)))


def and_for_or(seeding: Seeding) -> Iterator[exp.Expr]:
    for test in seeding.tree.find_all(exp.Or):
        if test.left.this == test.right.this:
            yield seeding.replaced(test, exp.and_(test.left, test.right))
    for test in seeding.tree.find_all(exp.In):
        if len(test.expressions) > 1:
            yield seeding.replaced(
                test, exp.paren(exp.and_(*(test.this.eq(item) for item in test.expressions)))
            )


def wrong_year(seeding: Seeding) -> Iterator[exp.Expr]:
    """Every date of the query moves on by ten years."""

    def later(node: exp.Expr) -> exp.Expr:
        if node.is_string and node.name[:4].isdigit() and node.name[4:5] == "-":
            return exp.Literal.string(f"{int(node.name[:4]) + 10}{node.name[4:]}")
        return node

    yield seeding.tree.transform(later)


def nulls_first(seeding: Seeding) -> Iterator[exp.Expr]:
    for select in seeding.tree.find_all(exp.Select):
        if select.args.get("limit") and (order := select.args.get("order")):
            yield seeding.changed(order.expressions[0], lambda twin: twin.set("nulls_first", True))


FAULTS: list[Callable[[Seeding], Iterator[exp.Expr]]] = [
    wrong_literal,
    wrong_column,
    fan_out,
    fan_out_under_count_star,
    wrong_join_key,
    lost_join_condition,
    limit_without_order,
    equals_null,
    null_in_not_in,
    and_for_or,
    wrong_year,
    nulls_first,
]
