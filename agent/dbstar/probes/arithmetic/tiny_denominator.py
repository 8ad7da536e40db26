"""A ranking by a ratio that is led by a row with very little behind it."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.arithmetic.quantities import is_conversion, quantity, ratio_parts
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates
from dbstar.probes.reading.leaders import partition_by, ranked_sql
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label, shown
from dbstar.sql.analysis.expressions import number
from dbstar.sql.analysis.lineage import Origin, base_columns
from dbstar.sql.analysis.ranking import Ranking, rankings

Subject = tuple[Ranking | Aggregate, Origin, exp.Expr]

_TINY = 0.1
"""A denominator is tiny at this share of the median one, or less."""
_ENOUGH = 30
"""A count this large is no fluke, however large the others are."""


def subjects(context: Context) -> Iterator[Subject]:
    orderings: list[tuple[Ranking | Aggregate, exp.Expr]] = [
        (ranking, ranking.keys[0].expression) for ranking in rankings(context.statement)
    ]
    orderings += [(top, _maximised(top)) for top in aggregates(context.blocks, exp.Max, exp.ArgMax)]
    for ordering, value in orderings:
        origin = quantity(ordering.block, value)
        parts = ratio_parts(origin)
        # The highest of the rows' own quotients is a plain fact; the highest of the groups' names a winner.
        if isinstance(ordering, Aggregate) and (origin.keeps_rows or not _picks_winner(ordering)):
            continue
        if parts and not is_conversion(origin, parts[1]) and not parts[1].find(exp.Query):
            yield ordering, origin, parts[1]


def _maximised(top: Aggregate) -> exp.Expr:
    value: exp.Expr = top.call.expression if isinstance(top.call, exp.ArgMax) else top.argument
    return value


def _picks_winner(top: Aggregate) -> bool:
    return isinstance(top.call, exp.ArgMax) or isinstance(top.call.find_ancestor(exp.Predicate), exp.EQ)


def _places(ordering: Ranking | Aggregate, origin: Origin, denominator: exp.Expr) -> str:
    rows = Rows(ordering.block)
    carried = rows.carry(origin.path, denominator)
    if isinstance(ordering, Ranking):
        return ranked_sql(ordering, rows, {"denominator": carried})
    values, keys = ordering.grouped(rows, key_1=_maximised(ordering), denominator=carried)
    place = f"ROW_NUMBER() OVER ({partition_by(keys)}ORDER BY key_1 DESC NULLS LAST)"
    return f"SELECT *, {place} AS place FROM ({values}) AS ranked"


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    ranking, origin, denominator = subject
    ranked = _places(*subject)
    size = "ABS(CAST(denominator AS DOUBLE))"
    least, median = context.row(
        f"SELECT MIN(CASE WHEN place = 1 THEN {size} END), MEDIAN({size}) "
        f"FROM ({ranked}) AS places WHERE key_1 IS NOT NULL"
    )
    is_count = isinstance(origin.follow(denominator, quantity=True).expression, exp.Count | exp.CountIf)
    if not least or not median or least > _TINY * median or (is_count and least >= _ENOUGH):
        return
    value = origin.expression
    size = "number of rows" if isinstance(value, exp.Avg) else label(denominator)
    start = f"The ranking by {label(value)} is led by a row whose {size} is"
    advice = "It may be a fluke: set a minimum, or show the denominator."
    is_floored = any(
        isinstance(test, exp.GT | exp.GTE) and number(test.right) for test in origin.block.clause("having")
    )
    has_winner = isinstance(ranking, Aggregate) or ranking.cut or ranking.keys[0].descending
    yield context.finding(
        "warning" if has_winner and not is_floored else "note",
        ranking.block,
        f"{start} only {shown(least)}, where the median is {shown(median)}. {advice}",
        schema_message=f"{start} far below the others'. {advice}",
        evidence=f"SELECT * FROM ({ranked}) AS places ORDER BY place LIMIT {EVIDENCE_ROWS}",
        effect=1 - least / median,
        quotes=base_columns(origin.block, denominator),
    )


PROBE = Probe("tiny_denominator", "No ranking by a ratio is led by a tiny denominator.", subjects, examine)
