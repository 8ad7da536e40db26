"""A ranking by a ratio that is led by a row with very little behind it."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.findings import Finding
from dbstar.probes.arithmetic.quantities import is_conversion, quantity, ratio_parts
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.expressions import number
from dbstar.probes.reading.leaders import ranked_sql
from dbstar.probes.reading.lineage import Origin, base_columns
from dbstar.probes.reading.ranking import Ranking, rankings
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label, shown

Subject = tuple[Ranking, Origin, exp.Expr]

_TINY = 0.1
"""A denominator is tiny at this share of the median one, or less."""
_ENOUGH = 30
"""A count this large is no fluke, however large the others are."""


def subjects(context: Context) -> Iterator[Subject]:
    for ranking in rankings(context.statement):
        origin = quantity(ranking.block, ranking.keys[0].expression)
        parts = ratio_parts(origin)
        if parts and not is_conversion(origin, parts[1]) and not parts[1].find(exp.Query):
            yield ranking, origin, parts[1]


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    ranking, origin, denominator = subject
    rows = Rows(ranking.block)
    ranked = ranked_sql(ranking, rows, {"denominator": rows.carry(origin.path, denominator)})
    size = "ABS(CAST(denominator AS DOUBLE))"
    least, median = context.row(
        f"SELECT MIN(CASE WHEN place = 1 THEN {size} END), MEDIAN({size}) "
        f"FROM ({ranked}) AS places WHERE key_1 IS NOT NULL"
    )
    is_count = isinstance(origin.follow(denominator, quantity=True).expression, exp.Count | exp.CountIf)
    if not least or not median or least > _TINY * median or (is_count and least >= _ENOUGH):
        return
    value = origin.expression
    start = f"The ranking by {label(value)} is led by a row whose {label(denominator)} is"
    advice = "It may be a fluke: set a minimum, or show the denominator."
    is_floored = any(
        isinstance(test, exp.GT | exp.GTE) and number(test.right) for test in origin.block.clause("having")
    )
    yield context.finding(
        "warning" if not is_floored and (ranking.cut or ranking.keys[0].descending) else "note",
        ranking.block,
        f"{start} only {shown(least)}, where the median is {shown(median)}. {advice}",
        schema_message=f"{start} far below the others'. {advice}",
        evidence=f"SELECT * FROM ({ranked}) AS places ORDER BY place LIMIT {EVIDENCE_ROWS}",
        effect=1 - least / median,
        quotes=base_columns(origin.block, denominator),
    )


PROBE = Probe("tiny_denominator", "No ranking by a ratio is led by a tiny denominator.", subjects, examine)
