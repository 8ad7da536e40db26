"""Orderings: of a block's output, and inside ranking windows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from dbstar.sql.analysis.blocks import Block, Statement
from dbstar.sql.analysis.expressions import number, unwrap
from dbstar.sql.analysis.lineage import trace

_RANKS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.FirstValue)


@dataclass(frozen=True)
class SortKey:
    expression: exp.Expr
    descending: bool
    nulls_first: bool

    def sql(self, name: str) -> str:
        return f"{name}{' DESC' if self.descending else ''} NULLS {'FIRST' if self.nulls_first else 'LAST'}"


@dataclass(frozen=True)
class Ranking:
    block: Block
    keys: list[SortKey]
    cut: int | None
    """How many rows are kept, in each partition."""
    window: exp.Window | None = None

    @property
    def partition(self) -> list[exp.Expr]:
        parts = (self.window.args.get("partition_by") if self.window else None) or []
        return [self.block.resolve(part) for part in parts]


def sort_keys(block: Block, order: exp.Expr | None = None) -> list[SortKey]:
    order = order or block.select.args.get("order")
    keys = []
    for item in order.expressions if order else []:
        is_all = isinstance(item.this, exp.Var) and item.name.upper() == "ALL"
        for value in map(unwrap, block.select.selects) if is_all else [block.resolve(item.this)]:
            keys.append(SortKey(value, bool(item.args.get("desc")), bool(item.args.get("nulls_first"))))
    return keys


def rankings(statement: Statement) -> Iterator[Ranking]:
    """Each ORDER BY that is cut or that orders the result, and each ranking window."""
    for block in statement.blocks:
        keys = sort_keys(block)
        if keys and (block.limit or block is statement.top) and not keys[0].expression.find(exp.Rand):
            offset = block.select.args.get("offset")
            skipped = int(number(offset.expression) or 0) if offset else 0
            yield Ranking(block, keys, block.limit + skipped if block.limit else None)
        for window in dict.fromkeys(block.find(exp.Window)):
            order = window.args.get("order")
            if isinstance(window.this, _RANKS) and order and order.find(exp.Column, exp.AggFunc):
                cut = 1 if isinstance(window.this, exp.FirstValue) else _rank_kept(statement, window)
                yield Ranking(block, sort_keys(block, order), cut, window)


def _rank_kept(statement: Statement, window: exp.Window) -> int | None:
    for block in statement.blocks:
        for test in (*block.all_conditions, *block.clause("qualify")):
            bound = number(test.right) if isinstance(test, exp.EQ | exp.LT | exp.LTE) else None
            if bound and trace(block, block.resolve(test.this)).expression == window:
                return int(bound) - isinstance(test, exp.LT)
    return None
