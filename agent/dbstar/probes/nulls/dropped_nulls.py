"""`<>`, NOT IN and NOT LIKE, which drop the rows where the column is NULL along with those named."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.findings import Finding
from dbstar.probes.nulls.nullable import can_be_null
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.blocks import Block
from dbstar.probes.reading.expressions import is_constant, is_negated, number, unwrap
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label

Subject = tuple[Block, exp.Column, list[exp.Expr]]


def subjects(context: Context) -> Iterator[Subject]:
    for block in context.blocks:
        exclusions: dict[exp.Column, list[exp.Expr]] = {}
        for condition in block.conditions:
            if column := _excluded_from(condition):
                exclusions.setdefault(column, []).append(condition)
        yield from ((block, column, conditions) for column, conditions in exclusions.items())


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
    block, column, conditions = subject
    source = context.statement.source_of(column)
    if (source and source.side) or not can_be_null(context, block, column):
        return
    kept = exp.and_(*conditions)
    rows = Rows(block).without(conditions).read({"tested": column, "is_kept": exp.case().when(kept, "1")})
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
