"""`<>`, NOT IN and NOT LIKE, which drop the rows where the column is NULL along with those named."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.nulls.nullable import can_be_null
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.aggregates import aggregates
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import conjuncts, is_constant, is_negated, number, outcomes, unwrap

Subject = tuple[Block, exp.Column, list[exp.Expr], list[exp.Expr]]
"""A column, the conditions that exclude values of it, and the others that must hold with them."""


def subjects(context: Context) -> Iterator[Subject]:
    for block in context.blocks:
        for site in (block.conditions, *_aggregate_filters(block)):
            exclusions: dict[exp.Column, list[exp.Expr]] = {}
            for condition in site:
                if column := _excluded_from(condition):
                    exclusions.setdefault(column, []).append(condition)
            for column, conditions in exclusions.items():
                others = [] if site is block.conditions else [c for c in site if c not in conditions]
                yield block, column, conditions, others


def _aggregate_filters(block: Block) -> Iterator[list[exp.Expr]]:
    """The conditions by which one aggregate picks its rows."""
    for aggregate in aggregates([block], exp.Sum, exp.Count, exp.CountIf, exp.Avg):
        value = aggregate.argument
        if isinstance(value, exp.Case) and not value.this and len(value.args["ifs"]) == 1:
            value = value.args["ifs"][0]
        tests = [value] if isinstance(aggregate.call, exp.CountIf) else []
        # With a value on both branches, a NULL row takes the other one and isn't dropped.
        if isinstance(value, exp.If) and _picks_or_skips(aggregate.argument):
            tests = [value.this]
        yield [part for test in (*tests, *aggregate.filters) for part in conjuncts(test)]


def _picks_or_skips(branching: exp.Expr) -> bool:
    return all(isinstance(other, exp.Null) or number(other) == 0 for other in outcomes(branching)[1:])


def _excluded_from(condition: exp.Expr) -> exp.Column | None:
    test = condition
    while isinstance(test, exp.Not | exp.Paren | exp.Escape):
        test = test.this
    if not isinstance(test, exp.EQ | exp.NEQ | exp.In | exp.Like | exp.ILike):
        return None
    if isinstance(test, exp.NEQ) == is_negated(test):
        return None
    operands = list(test.iter_expressions())
    varying = [unwrap(operand) for operand in operands if not is_constant(operand)]
    # Whoever excludes zero or empty text is after real values, and doesn't want NULLs either.
    if len(varying) != 1 or any(
        number(o) == 0 or (o.is_string and not o.name) or isinstance(o, exp.Null) for o in operands
    ):
        return None
    column = varying[0]
    while isinstance(column, exp.Lower | exp.Upper | exp.Trim):
        column = column.this
    return column if isinstance(column, exp.Column) else None


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    block, column, conditions, others = subject
    source = context.statement.source_of(column)
    if (source and source.side) or not can_be_null(context, block, column):
        return
    kept = exp.and_(*conditions)
    in_where = [c for c in conditions if any(c is own for own in block.conditions)]
    marks = {"tested": column, "is_kept": exp.case().when(kept, "1")}
    rows = Rows(block).without(in_where).read(marks, others)
    evidence = (
        "SELECT COUNT(*) - COUNT(tested) AS null_rows, "
        f"COUNT(is_kept) AS kept_rows FROM ({rows}) AS candidates"
    )
    dropped, remaining = map(int, context.row(evidence))
    if dropped:
        name = label(column)
        advice = f"If they should stay, add OR {name} IS NULL; if not, say so with {name} IS NOT NULL."
        yield context.finding(
            "warning",
            block,
            f"{label(kept)} also drops the {dropped:,} of "
            f"{dropped + remaining:,} rows where {name} is NULL. {advice}",
            schema_message=f"{label(kept)} also drops the rows where {name} is NULL. {advice}",
            evidence=evidence,
            effect=dropped / (dropped + remaining),
        )


PROBE = Probe("dropped_nulls", "No exclusion also drops rows that are NULL.", subjects, examine)
