"""The tables that a query reads, and what it does with their columns."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from dbstar.probes.difference import Difference, difference
from dbstar.probes.probe import Context
from dbstar.sql.analysis.blocks import Block, Source, Statement
from dbstar.sql.analysis.expressions import unwrap
from dbstar.sql.analysis.lineage import Origin, branches_of, trace
from dbstar_profiling.catalog import Table, quote
from dbstar_profiling.profile import TableProfile
from dbstar_profiling.rows.default import DefaultRows
from dbstar_profiling.words import split_name


@dataclass
class Reading:
    """One table, and each place where the query reads it."""

    profile: TableProfile
    sources: list[Source]


def readings(context: Context, has_fact: Callable[[TableProfile], object]) -> Iterator[Reading]:
    for table in context.query.tables:
        sources = [source for block in context.blocks for source in block.sources if source.table is table]
        if sources and has_fact(profile := context.described(table)):
            yield Reading(profile, sources)


def uses(context: Context, source: Source, columns: Iterable[str]) -> list[exp.Column]:
    """Wherever the query tests, computes with or shows these columns, as against only passing them on."""
    wanted = {name.lower() for name in columns}
    return [
        node
        for node, origin in context.once("uses", lambda: list(_all_uses(context)))
        if origin.source is source and origin.expression.name.lower() in wanted
    ]


def _all_uses(context: Context) -> Iterator[tuple[exp.Column, Origin]]:
    feeding = {branch for block in context.blocks for source in block.sources for branch in source.branches}
    for block in context.blocks:
        passed_on = {id(unwrap(item)) for item in block.select.selects} if block in feeding else set()
        for node in block.find(exp.Column):
            if id(node) not in passed_on:
                yield from ((node, origin) for origin in _origins(trace(block, block.resolve(node))))


def _origins(origin: Origin) -> Iterator[Origin]:
    yield origin
    for branch in branches_of(origin):
        yield from _origins(branch.follow(branch.expression))


def is_used(context: Context, window: exp.Window) -> bool:
    """Whether a window's value is tested, computed with or shown."""
    select = window.find_ancestor(exp.Select)
    block = context.statement.block_of(select) if select else None
    if block is context.statement.top or not isinstance(window.parent, exp.Alias):
        return True
    return any(
        origin.expression == window for _, origin in context.once("uses", lambda: list(_all_uses(context)))
    )


def only_tests_presence(context: Context, block: Block) -> bool:
    """Whether all that is asked of a block's counts is that each is, or isn't, some small fixed number."""
    if block is context.statement.top or block.find(exp.Sum, exp.Avg):
        return False
    tests = [
        node.parent
        for node, origin in context.once("uses", lambda: list(_all_uses(context)))
        if origin.block is block and isinstance(origin.expression, exp.Count)
    ]
    return bool(tests) and all(
        isinstance(test, exp.Predicate) and isinstance(test.expression, exp.Literal) for test in tests
    )


def is_in(node: exp.Expr, *kinds: type[exp.Expr]) -> bool:
    """Whether the node is inside one of these, within its own SELECT."""
    return not isinstance(node.find_ancestor(exp.Select, *kinds), exp.Select | None)


def is_meant(context: Context, pattern: str) -> bool:
    """Whether the question, or a name that the query gives to a column, says so."""
    names = [item.alias for block in context.blocks for item in block.select.selects if _is_named(item)]
    return any(re.search(pattern, " ".join(split_name(text))) for text in (context.question or "", *names))


def _is_named(item: exp.Expr) -> bool:
    return isinstance(item, exp.Alias) and item.alias.lower() != item.this.name.lower()


def counts_rows_per_key(context: Context, source: Source, key: list[str]) -> bool:
    """Whether the query counts the rows of each key, or sets the number of rows against that of keys."""
    for node in uses(context, source, key):
        select = node.find_ancestor(exp.Select)
        block = context.statement.block_of(select) if select else None
        if block is None or not _counts_rows(block):
            continue
        is_grouped_by = node in block.group_keys and not block.find(exp.Sum, exp.Avg)
        if is_grouped_by or is_in(node, exp.Window) or (is_in(node, exp.Distinct) and is_in(node, exp.Count)):
            return True
    return False


def _counts_rows(block: Block) -> bool:
    return any(not isinstance(count.this, exp.Distinct) for count in block.find(exp.Count))


def without_the_rest(context: Context, sources: Iterable[Source], rows: DefaultRows) -> Difference | None:
    """How the result changes if these sources hold only `rows`: not at all, if it deals with the rest."""
    return with_relation(
        context, sources, lambda table, read: rows.relation(table.sql, map(quote, read or rows.columns))
    )


def with_relation(
    context: Context, sources: Iterable[Source], relation: Callable[[Table, list[str]], str]
) -> Difference | None:
    """How the result changes if these sources are replaced. `relation` is given the columns that are read."""
    numbers = {source.number for source in sources}

    def replace(statement: Statement) -> None:
        columns = [column for block in statement.blocks for column in block.find(exp.Column)]
        for source in (source for block in statement.blocks for source in block.sources):
            if source.number in numbers and source.table:
                # A star could take in columns that may not be read.
                read = list(dict.fromkeys(c.name for c in columns if statement.source_of(c) is source))
                source.node.replace(exp.Var(this=f"{relation(source.table, read)} AS {quote(source.alias)}"))

    return difference(context, replace)
