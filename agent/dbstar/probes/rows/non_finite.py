"""NaN or infinity among the values of a total or a ranking. NaN spoils a sum, and outranks every number."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.aggregates import aggregates
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label, listed
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.constraints import constraints
from dbstar.sql.analysis.lineage import base_columns
from dbstar.sql.analysis.ranking import rankings

_COUNTS = (exp.Count, exp.CountIf, exp.ApproxDistinct, exp.ArrayAgg, exp.GroupConcat, exp.AnyValue)
_HIGH, _LOW = ("NaN", "inf"), ("-inf",)


@dataclass
class Intake:
    block: Block
    words: str
    values_sql: str
    harmful: tuple[str, ...]


def subjects(context: Context) -> Iterator[Intake | None]:
    """None stands for the result itself."""
    is_spoilt = bool(context.given_result and _spoilt_columns(context))

    def is_suspect(block: Block, value: exp.Expr) -> bool:
        floats = [base for base in base_columns(block, value) if base.column.kind == "float"]
        described = map(context.described_column, floats)
        return bool(floats) and (is_spoilt or any(column and column.has_non_finite for column in described))

    found = []
    for each in aggregates(context.blocks, exp.AggFunc):
        if not isinstance(each.call, _COUNTS) and is_suspect(each.block, each.argument):
            harmful = {exp.Max: _HIGH, exp.Min: _LOW}.get(type(each.call), _HIGH + _LOW)
            values, _ = each.grouped(Rows(each.block), taken=each.argument)
            found.append(Intake(each.block, label(each.call), values, harmful))
    for ranking in rankings(context.statement):
        block, key = ranking.block, ranking.keys[0]
        if not block.is_grouped and is_suspect(block, key.expression):
            values, words = Rows(block).read({"taken": key.expression}), f"ORDER BY {label(key.expression)}"
            found.append(Intake(block, words, values, _HIGH if key.descending else _LOW))
    for block in context.blocks:
        for test in constraints(block.conditions):
            if test.operator in (">", ">=") and is_suspect(block, test.value):
                found.append(
                    Intake(block, label(test.condition), Rows(block).read({"taken": test.value}), ("NaN",))
                )
    yield from found
    if is_spoilt and not found:
        yield None


def _spoilt_columns(context: Context) -> list[str]:
    result = context.result
    return [
        name
        for position, name in enumerate(result.columns)
        if any(isinstance(row[position], float) and not math.isfinite(row[position]) for row in result.rows)
    ]


def examine(context: Context, intake: Intake | None) -> Iterator[Finding]:
    if intake is None:
        is_computed = any(block.find(exp.AggFunc, exp.Div) for block in context.blocks)
        message = f"The result has NaN or infinity in {listed(_spoilt_columns(context))}."
        yield context.finding("warning" if is_computed else "note", None, message)
        return
    harmful = ", ".join(f"CAST('{text}' AS DOUBLE)" for text in intake.harmful)
    evidence = (
        f"SELECT COUNT(taken) AS value_count, COUNT(CASE WHEN CAST(taken AS DOUBLE) IN ({harmful}) "
        f"THEN 1 END) AS not_finite FROM ({intake.values_sql}) AS intake"
    )
    count, spoilt = context.row(evidence)
    if spoilt:
        advice = "Leave those rows out, or make the values NULL."
        yield context.finding(
            "warning",
            intake.block,
            f"{intake.words} takes in NaN or infinity from {spoilt:,} of {count:,} rows. {advice}",
            schema_message=f"{intake.words} takes in NaN or infinity. {advice}",
            evidence=evidence,
            effect=spoilt / count,
        )


PROBE = Probe("non_finite", "No NaN or infinity enters a total or a ranking.", subjects, examine)
