"""An average of ratios or of averages, which gives a small group the weight of a large one."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.arithmetic.quantities import is_conversion, is_stored_rate, quantity, ratio_parts
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates, group_by
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label, shown
from dbstar.sql.analysis.expressions import window_of
from dbstar.sql.analysis.lineage import Origin
from dbstar_profiling.figures import percent

Subject = tuple[Aggregate, Origin]

_NOTABLE = 0.01


def subjects(context: Context) -> Iterator[Subject]:
    for aggregate in aggregates(context.blocks, exp.Avg):
        origin = quantity(aggregate.block, aggregate.argument)
        parts = ratio_parts(origin)
        if not window_of(aggregate.call) and (
            is_stored_rate(origin) or (parts and not is_conversion(origin, parts[1]))
        ):
            yield aggregate, origin


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    aggregate, origin = subject
    name, parts = label(aggregate.call), ratio_parts(origin)
    if not parts:
        message = (
            f"{name} is a plain mean of {origin.base}: every row has the same weight, whatever its size."
        )
        yield context.finding("note", aggregate.block, message)
        return
    rows = Rows(aggregate.block)
    weight = rows.carry(origin.path, parts[1])
    ratios, keys = aggregate.grouped(rows, ratio=aggregate.argument, weight=weight)
    # Weighting by the denominator gives the ratio of the sums, in whatever scale the query uses.
    both = (
        f"SELECT {''.join(f'{key}, ' for key in keys)}AVG(CAST(ratio AS DOUBLE)) AS mean_of_ratios, "
        "SUM(CAST(ratio AS DOUBLE) * weight) / NULLIF(SUM(weight), 0) AS ratio_of_sums "
        f"FROM ({ratios}) AS ratios WHERE ratio IS NOT NULL AND weight <> 0{group_by(*keys)}"
    )
    gap = "ABS(mean_of_ratios / ratio_of_sums - 1)"
    evidence = (
        f"SELECT * FROM ({both}) AS means WHERE ratio_of_sums <> 0 "
        f"ORDER BY {gap} DESC NULLS LAST LIMIT {EVIDENCE_ROWS}"
    )
    found = context.fetch(evidence).rows
    plain, weighted = map(float, found[0][-2:]) if found else (1.0, 1.0)
    if abs(plain / weighted - 1) >= _NOTABLE:
        start = f"{name} averages ratios without weighting them by {label(parts[1])}"
        advice = "For the overall figure, divide the sum of the numerators by the sum of the denominators."
        is_asked = context.asked and context.asked.says(
            r"\b(average|mean)( of the)? ratios?\b|\bunweighted\b"
        )
        yield context.finding(
            "note" if is_asked else "warning",
            aggregate.block,
            f"{start}: {'in one group ' * bool(keys)}it gives {shown(plain)} where the ratio of the sums is "
            f"{shown(weighted)} ({percent(abs(plain / weighted - 1))} apart). {advice}",
            schema_message=f"{start}. {advice}",
            evidence=evidence,
            effect=abs(plain / weighted - 1),
        )


PROBE = Probe(
    "average_of_ratios", "No average of ratios differs from the ratio of the sums.", subjects, examine
)
