"""A divisor that is zero on some rows: an error on Snowflake, and infinity or NaN on DuckDB."""

from __future__ import annotations

import math
from collections.abc import Iterator
from decimal import Decimal

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import conjuncts, is_constant, number, window_of
from dbstar_profiling.words import counted

Subject = tuple[Block, exp.Binary]


def subjects(context: Context) -> Iterator[Subject]:
    for block in context.blocks:
        for division in block.find(exp.Div, exp.IntDiv, exp.Mod):
            if not is_constant(division.right) or number(division.right) == 0:
                yield block, division


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    block, division = subject
    divisor = block.resolve(division.right) if not is_constant(division.right) else division.right
    if _is_guarded(divisor) or _shows_finite(context, block, division):
        return
    reached = _branch_conditions(division)
    columns = {
        "divisor": exp.case().when(exp.and_(*map(block.resolve, reached)), divisor) if reached else divisor
    }
    clause = next(node for node in (division, *_ancestors(division)) if node.parent is block.select)
    in_aggregate = any(isinstance(node, exp.AggFunc) and not window_of(node) for node in _ancestors(division))
    rows = Rows(block)
    if isinstance(clause, exp.Having):
        for condition in conjuncts(rows.select.args["having"].this):
            if any(node == division for node in condition.walk()):
                condition.replace(exp.true())
    if isinstance(clause, exp.Where | exp.Join):
        rows.without(c for c in block.all_conditions if any(node is division for node in c.walk()))
    if isinstance(clause, exp.Where | exp.Join | exp.Group) or in_aggregate:
        values = rows.read(columns)
    else:
        # Left as it is, the division would fail the probe's own query on Snowflake.
        for copy in list(rows.select.find_all(type(division))):
            if copy == division:
                copy.set("expression", exp.Nullif(this=copy.right.copy(), expression=exp.Literal.number(0)))
        values = rows.returned(columns)
    evidence = (
        "SELECT COUNT(CASE WHEN divisor = 0 THEN 1 END) AS zero_rows, "
        f"COUNT(*) AS all_rows FROM ({values}) AS divisors"
    )
    zeros, total = map(int, context.row(evidence))
    if zeros:
        name = label(divisor)
        advice = f"Divide by NULLIF({name}, 0)."
        yield context.finding(
            "warning",
            block,
            f"The divisor {name} is zero in {zeros:,} of {counted(total, 'row')}. {advice}",
            schema_message=f"The divisor {name} is sometimes zero. {advice}",
            evidence=evidence,
            effect=zeros / total,
        )


def _is_guarded(divisor: exp.Expr) -> bool:
    while isinstance(divisor, exp.Paren | exp.Cast):
        divisor = divisor.this
    return isinstance(divisor, exp.Nullif) and number(divisor.expression) == 0


def _shows_finite(context: Context, block: Block, division: exp.Binary) -> bool:
    """Whether the whole result is at hand, with this quotient a number in every row."""
    values = context.shown_values(block, division)
    if values is None or block.select.args.get("limit") or context.result.truncated:
        return False
    return all(isinstance(value, int | float | Decimal) and math.isfinite(value) for value in values)


def _ancestors(node: exp.Expr) -> Iterator[exp.Expr]:
    while node.parent and not isinstance(node.parent, exp.Select):
        node = node.parent
        yield node


def _branch_conditions(division: exp.Expr) -> list[exp.Expr]:
    """What must hold for the CASE and IF branches around a division to reach it."""
    conditions: list[exp.Expr] = []
    for node in (division, *_ancestors(division)):
        parent = node.parent
        if isinstance(parent, exp.If) and node.arg_key != "this":
            test = _test(parent)
            conditions.append(test if node.arg_key == "true" else _fails(test))
        elif isinstance(parent, exp.Case) and node.arg_key != "this":
            earlier = parent.args["ifs"][: node.index] if node.arg_key == "ifs" else parent.args["ifs"]
            conditions += [_fails(_test(branch)) for branch in earlier]
        elif isinstance(parent, exp.AggFunc) and not window_of(parent):
            return (
                [*conditions, parent.parent.expression.this]
                if isinstance(parent.parent, exp.Filter)
                else conditions
            )
    return conditions


def _test(branch: exp.Expr) -> exp.Expr:
    case = branch.parent
    is_simple = isinstance(case, exp.Case) and case.this and branch.arg_key == "ifs"
    test: exp.Expr = case.this.eq(branch.this) if is_simple and case else branch.this
    return test


def _fails(test: exp.Expr) -> exp.Expr:
    return exp.not_(exp.Coalesce(this=test.copy(), expressions=[exp.false()]))


PROBE = Probe("division_by_zero", "No divisor is zero.", subjects, examine)
