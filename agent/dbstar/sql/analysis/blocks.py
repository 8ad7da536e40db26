"""A statement as its SELECT blocks, each with the sources that it reads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from sqlglot import exp

from dbstar.sql.analysis.brackets import remove_join_brackets
from dbstar.sql.analysis.ctes import Ctes
from dbstar.sql.analysis.expressions import conjuncts, has_aggregate, number, own_nodes, unwrap
from dbstar.sql.analysis.parameters import inline_parameters
from dbstar.sql.query import Query, table_name
from dbstar_profiling.catalog import Table

Node = TypeVar("Node", bound=exp.Expr)

# A number in a column's `meta`, so that copies of the column still know their source.
_SOURCE_KEY = "dbstar_source"


@dataclass(eq=False)
class Source:
    """One item of a FROM clause."""

    number: int
    node: exp.Expr
    block: Block
    join: exp.Join | None
    table: Table | None = None
    body: exp.Expr | None = None
    """The query behind a CTE or subquery."""
    branches: list[Block] = field(default_factory=list)
    """The SELECTs whose rows are this source's rows: one, or those of a UNION ALL."""
    is_lateral: bool = False

    @property
    def alias(self) -> str:
        return self.node.alias_or_name

    @property
    def name(self) -> str:
        """What a reader calls it."""
        if self.table:
            return self.table.name
        if isinstance(self.node, exp.Table) and self.node.name:
            return self.node.name.lower()
        if self.alias.startswith("_") and self.branches and self.branches[0].sources:
            return self.branches[0].sources[0].name
        return self.alias.lower()

    @property
    def side(self) -> str:
        return self.join.side if self.join else ""

    @property
    def only_filters(self) -> bool:
        return self.join is not None and self.join.kind in ("SEMI", "ANTI")

    @property
    def on(self) -> list[exp.Expr]:
        return conjuncts(self.join.args.get("on")) if self.join else []

    def column(self, name: str) -> exp.Column:
        column = exp.column(name, self.alias, quoted=True)
        column.meta[_SOURCE_KEY] = self.number
        return column


@dataclass(eq=False)
class Block:
    """One SELECT."""

    statement: Statement
    select: exp.Select
    parent: Block | None
    step: int | None
    sources: list[Source] = field(default_factory=list)
    outer_columns: list[exp.Column] = field(default_factory=list)
    """The columns of enclosing blocks that make this one correlated."""

    @cached_property
    def nodes(self) -> list[exp.Expr]:
        return list(own_nodes(self.select))

    def find(self, *kinds: type[Node]) -> list[Node]:
        return [node for node in self.nodes if isinstance(node, kinds)]

    def clause(self, key: str) -> list[exp.Expr]:
        """The conjuncts of `where`, `having` or `qualify`."""
        clause = self.select.args.get(key)
        return conjuncts(clause.this) if clause else []

    @cached_property
    def conditions(self) -> list[exp.Expr]:
        """What every row meets: WHERE, and the ON of inner joins."""
        inner = [source for source in self.sources if not source.side and not source.only_filters]
        return [*self.clause("where"), *(condition for source in inner for condition in source.on)]

    @cached_property
    def all_conditions(self) -> list[exp.Expr]:
        return [*self.clause("where"), *(condition for source in self.sources for condition in source.on)]

    @cached_property
    def is_grouped(self) -> bool:
        args = self.select.args
        return bool(args.get("group") or args.get("having")) or any(map(has_aggregate, self.select.selects))

    @property
    def keeps_rows(self) -> bool:
        """Whether each output row is one row of the join."""
        return not self.is_grouped and not self.select.args.get("distinct")

    @property
    def is_plain_distinct(self) -> bool:
        """Whether it is a SELECT DISTINCT that could as well be a GROUP BY."""
        distinct = self.select.args.get("distinct")
        return bool(
            distinct and not distinct.args.get("on") and not self.is_grouped and not self.find(exp.Window)
        )

    @cached_property
    def group_keys(self) -> list[exp.Expr]:
        """With ROLLUP, CUBE or GROUPING SETS, the keys of the finest grouping."""
        group = self.select.args.get("group")
        if not group:
            return []
        if group.args.get("all") and not group.expressions:
            keys = [item for item in self.select.selects if not has_aggregate(item)]
            keys = [item for item in keys if not item.find(exp.Window)]
        else:
            keys = list(_grouping_items(group))
        resolved = dict.fromkeys(self.resolve(key) for key in keys)
        return [key for key in resolved if key.find(exp.Column)]

    @property
    def has_subtotals(self) -> bool:
        return bool(self.find(exp.Rollup, exp.Cube, exp.GroupingSets))

    @property
    def limit(self) -> int | None:
        return row_limit(self.select)

    def output(self, name: str) -> exp.Expr | None:
        return next((unwrap(item) for item in self.select.selects if item.alias_or_name == name), None)

    def resolve(self, key: exp.Expr) -> exp.Expr:
        """A key of GROUP BY or ORDER BY, with positions and output names replaced by what they stand for."""
        key = unwrap(key)
        if key.is_int and 0 < int(key.name) <= len(self.select.selects):
            return unwrap(self.select.selects[int(key.name) - 1])
        if isinstance(key, exp.Column) and not key.table:
            return self.output(key.name) or key
        if all(column.table for column in key.find_all(exp.Column)):
            return key
        return key.transform(
            lambda node: (
                exp.paren(self.resolve(node)) if isinstance(node, exp.Column) and not node.table else node
            )
        )

    def sources_in(self, node: exp.Expr) -> set[Source]:
        """This block's sources that an expression reads, in its subqueries too."""
        found = (self.statement.source_of(column) for column in node.find_all(exp.Column))
        return {source for source in found if source and source.block is self}

    def filters_on(self, *sources: Source) -> list[exp.Expr]:
        """The conditions that read these sources and no others."""
        return [
            condition
            for condition in self.conditions
            if (read := self.sources_in(condition)) and read <= set(sources)
        ]


class Statement:
    """A private copy of a query's tree, in which every CTE is set apart under a name of its own."""

    def __init__(self, query: Query) -> None:
        self.dialect = query.dialect
        self.root = query.tree.copy()
        inline_parameters(self.root)
        self.blocks: list[Block] = []
        self.ctes = Ctes(self.root)
        self._tables = {table.name: table for table in query.tables}
        self._sources: list[Source] = []
        self._blocks: dict[int, Block] = {}
        self._read(self.root, None, None)

    def source_of(self, node: exp.Expr) -> Source | None:
        index = node.meta.get(_SOURCE_KEY) if isinstance(node, exp.Column) else None
        return None if index is None else self._sources[index]

    def block_of(self, query: exp.Expr) -> Block | None:
        return self._blocks.get(id(bare(query)))

    @property
    def top(self) -> Block | None:
        """The outermost SELECT; None for a set operation."""
        return self.block_of(self.root)

    def _read(self, query: exp.Expr, parent: Block | None, step: int | None) -> None:
        query = bare(query)
        if isinstance(query, exp.SetOperation):
            self._read(query.left, parent, step)
            self._read(query.right, parent, step)
        if not isinstance(query, exp.Select) or id(query) in self._blocks:
            return
        block = self._blocks[id(query)] = Block(self, query, parent, step)
        remove_join_brackets(query)
        if start := query.args.get("from_"):
            self._add_source(block, start.this, None)
        for join in query.args.get("joins") or []:
            self._add_source(block, join.this, join)
        for node in block.nodes:
            if isinstance(node, exp.Column):
                self._bind(node, block)
            elif isinstance(node, exp.Query) and node is not query:
                self._read(node, block, step)
        self.blocks.append(block)

    def _add_source(self, block: Block, node: exp.Expr, join: exp.Join | None) -> None:
        source = Source(len(self._sources), node, block, join)
        self._sources.append(source)
        if isinstance(node, exp.Table) and (cte := self.ctes.read_by(node)):
            self._read(cte.node.this, None, cte.step or block.step)
            source.body = None if cte.is_recursive else cte.node.this
        elif isinstance(node, exp.Table):
            source.table = self._tables.get(table_name(node) or "")
        elif isinstance(node, exp.Subquery):
            self._read(node.this, block, block.step)
            source.body = node.this
        if node.args.get("pivots") or (source.table and node.alias_column_names):
            source.table = source.body = None
        if source.body:
            source.branches = self._branches(source.body)
        earlier = {other.alias for other in block.sources}
        inside = {table.alias_or_name for table in node.find_all(exp.Table, exp.Subquery)}
        source.is_lateral = any(column.table in earlier - inside for column in node.find_all(exp.Column))
        block.sources.append(source)

    def _branches(self, query: exp.Expr) -> list[Block]:
        query = bare(query)
        if isinstance(query, exp.Union) and not query.args.get("distinct"):
            left, right = self._branches(query.left), self._branches(query.right)
            return left + right if left and right else []
        return [block] if (block := self.block_of(query)) else []

    def _bind(self, column: exp.Column, block: Block) -> None:
        passed: list[Block] = []
        owner = block if column.table else None
        while owner:
            for source in owner.sources:
                if source.alias == column.table:
                    column.meta[_SOURCE_KEY] = source.number
                    for inner in passed:
                        inner.outer_columns.append(column)
                    return
            passed.append(owner)
            owner = owner.parent


def bare(query: exp.Expr) -> exp.Expr:
    """A query without the brackets around it."""
    while isinstance(query, exp.Subquery | exp.Paren):
        query = query.this
    return query


def row_limit(query: exp.Expr) -> int | None:
    clause = query.args.get("limit")
    count = clause and (clause.args.get("expression") or clause.args.get("count"))
    options = clause and clause.args.get("limit_options")
    if not count or (options and (options.args.get("percent") or options.args.get("with_ties"))):
        return None
    value = number(count)
    return None if value is None else int(value)


def _grouping_items(node: exp.Expr) -> Iterator[exp.Expr]:
    for item in node.iter_expressions():
        if isinstance(item, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple):
            yield from _grouping_items(item)
        else:
            yield item
