"""Where a value comes from, through CTEs, subqueries and aliases."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

from dbstar.sql.analysis.blocks import Block, Source, Statement, bare
from dbstar.sql.analysis.expressions import core, unwrap
from dbstar_profiling.catalog import Column, Table


class Hop(NamedTuple):
    """A move from a CTE or subquery into one of the SELECTs behind it."""

    source: Source
    block: Block


Path = tuple[Hop, ...]


class BaseColumn(NamedTuple):
    table: Table
    column: Column

    def __str__(self) -> str:
        return f"{self.table.name}.{self.column.name}"

    @property
    def key(self) -> tuple[str, str]:
        return self.table.name, self.column.name


@dataclass(frozen=True)
class Origin:
    """An expression, the block in which it is written, and the way there."""

    path: Path
    block: Block
    expression: exp.Expr

    @property
    def source(self) -> Source | None:
        return self.block.statement.source_of(self.expression)

    @property
    def base(self) -> BaseColumn | None:
        table = self.source.table if self.source else None
        column = table.column(self.expression.name) if table else None
        return BaseColumn(table, column) if table and column else None

    @property
    def keeps_rows(self) -> bool:
        """Whether nothing on the way merges rows."""
        return all(hop.block.keeps_rows for hop in self.path)

    def follow(self, part: exp.Expr, *, quantity: bool = False) -> Origin:
        """Trace on from a part of this expression."""
        further = trace(self.block, part, quantity=quantity)
        return Origin(self.path + further.path, further.block, further.expression)


def definition(source: Source, branch: Block, name: str) -> exp.Expr | None:
    """What one branch of a CTE or subquery puts in the named column."""
    if source.body and bare(source.body).args.get("by_name"):
        return branch.output(name)
    declared = source.node.alias_column_names
    if not declared and source.body and isinstance(source.body.parent, exp.CTE):
        declared = source.body.parent.alias_column_names
    names = [*declared, *source.branches[0].select.named_selects[len(declared) :]]
    items = branch.select.selects
    return unwrap(items[names.index(name)]) if name in names and len(names) == len(items) else None


def trace(block: Block, node: exp.Expr, *, quantity: bool = False) -> Origin:
    """Follow a column back to a table, a union or the expression that computes it.

    With `quantity`, casts, rounding and constant factors are passed through as well.
    """
    path: Path = ()
    while True:
        node = core(node) if quantity else unwrap(node)
        source = block.statement.source_of(node)
        if not source or len(source.branches) != 1:
            return Origin(path, block, node)
        inner = definition(source, source.branches[0], node.name)
        if inner is None:
            return Origin(path, block, node)
        block, node = source.branches[0], inner
        path += (Hop(source, block),)


def branches_of(origin: Origin) -> list[Origin]:
    """What each SELECT behind a CTE's or subquery's column puts in it; nothing unless all are known."""
    source = origin.source
    if not source or source.is_lateral or source.block is not origin.block:
        return []
    values = [(branch, definition(source, branch, origin.expression.name)) for branch in source.branches]
    found = [Origin((*origin.path, Hop(source, branch)), branch, value) for branch, value in values if value]
    return found if len(found) == len(values) else []


def base_column(block: Block, node: exp.Expr) -> BaseColumn | None:
    return trace(block, node).base


def base_columns(block: Block, node: exp.Expr) -> list[BaseColumn]:
    """Every table column that goes into a value, through unions and computations too."""
    return list(dict.fromkeys(origin.base for origin in _inputs(block, node, set()) if origin.base))


def formulas(block: Block, node: exp.Expr) -> list[exp.Expr]:
    """The expression, and each one further in by which a part of its value is computed."""
    inner = (origin.expression for origin in _inputs(block, node, set()) if not origin.base)
    return [part for part in map(unwrap, (node, *inner)) if not isinstance(part, exp.Column)]


def outputs(statement: Statement, query: exp.Expr, name: str) -> list[Origin]:
    """What a SELECT, or each one of a set operation, puts in the named column."""
    query = bare(query)
    blocks = [block for select in _operands(query) if (block := statement.block_of(select))]
    names = [each.lower() for each in blocks[0].select.named_selects] if blocks else []
    found = []
    for block in blocks:
        own = [item.alias_or_name.lower() for item in block.select.selects]
        order = own if query.args.get("by_name") or len(own) != len(names) else names
        if name.lower() in order:
            found.append(Origin((), block, block.select.selects[order.index(name.lower())]))
    return found


def _operands(query: exp.Expr) -> list[exp.Expr]:
    query = bare(query)
    return _operands(query.left) + _operands(query.right) if isinstance(query, exp.SetOperation) else [query]


def _inputs(block: Block, node: exp.Expr, seen: set[int]) -> Iterator[Origin]:
    if id(node) in seen:
        return
    seen.add(id(node))
    for column in dict.fromkeys(node.find_all(exp.Column)):
        origin = trace(block, column)
        yield origin
        if origin.source and not origin.base:
            for value in _behind(origin.source, origin.expression.name):
                yield value
                yield from _inputs(value.block, value.expression, seen)
        elif origin.path and not origin.base:
            yield from _inputs(origin.block, origin.expression, seen)


def _behind(source: Source, name: str) -> list[Origin]:
    """Where it is unclear which of a source's values fill a column, all of them."""
    statement, body = source.block.statement, source.body or source.node
    defined = [Origin((), b, value) for b in source.branches if (value := definition(source, b, name))]
    if defined or (source.body and (defined := outputs(statement, source.body, name))):
        return defined
    inner = [block for query in body.find_all(exp.Select) if (block := statement.block_of(query))]
    found = [Origin((), block, item) for block in inner for item in block.select.selects]
    # An unnested list is made of what its FROM item reads.
    return found or [Origin((), source.block, column) for column in source.node.find_all(exp.Column)]


def optional_sources(block: Block, node: exp.Expr) -> list[Source]:
    """The outer-joined sources on the way to a value, which give NULL where they find no match."""
    found: list[Source] = []
    for column in node.find_all(exp.Column):
        origin = trace(block, column)
        passed = (*(hop.source for hop in origin.path), origin.source)
        found += [source for source in passed if source and source.side in ("LEFT", "FULL")]
        if origin.path and not origin.source:
            found += optional_sources(origin.block, origin.expression)
    return list(dict.fromkeys(found))
