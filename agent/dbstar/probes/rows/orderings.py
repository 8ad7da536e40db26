"""Wherever a query relies on the order of a column's values: to rank, to take an extreme or to compare."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from dbstar.probes.probe import Context
from dbstar.probes.reading.aggregates import aggregates
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.lineage import BaseColumn, base_column
from dbstar.sql.analysis.ranking import rankings


@dataclass
class Ordering:
    block: Block
    base: BaseColumn
    value: exp.Expr
    partition: list[exp.Expr]
    descending: bool
    cut: int | None
    """How many of the first values matter; None for all."""
    words: str
    is_of_output: bool = False

    def values(self) -> tuple[str, list[str]]:
        """SQL for the values as `ordered`, and the names there of the partition's keys."""
        rows = Rows(self.block)
        keys = {f"group_{n}": key for n, key in enumerate([*rows.outer_keys, *self.partition], 1)}
        columns = {**keys, "ordered": self.value}
        return (rows.returned(columns) if self.is_of_output else rows.read(columns)), list(keys)


def orderings(context: Context) -> list[Ordering]:
    return context.once("orderings", lambda: list(_read(context)))


def _read(context: Context) -> Iterator[Ordering]:
    for each in aggregates(context.blocks, exp.Max, exp.Min, exp.ArgMax, exp.ArgMin, exp.Median):
        block, call = each.block, each.call
        value = call.expression if isinstance(call, exp.ArgMax | exp.ArgMin) else each.argument
        if base := base_column(block, value):
            cut = None if isinstance(call, exp.Median) else 1
            yield Ordering(
                block, base, value, each.keys, isinstance(call, exp.Max | exp.ArgMax), cut, label(call)
            )
    for ranking in rankings(context.statement):
        block, key = ranking.block, ranking.keys[0]
        if base := base_column(block, key.expression):
            words = f"ORDER BY {label(key.expression)}"
            yield Ordering(
                block,
                base,
                key.expression,
                ranking.partition,
                key.descending,
                ranking.cut,
                words,
                block.is_grouped,
            )
