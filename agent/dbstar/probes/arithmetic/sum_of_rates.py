"""A sum of rates, percentages, averages or unit prices, which means nothing."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.arithmetic.quantities import (
    is_conversion,
    is_stored_per_unit,
    is_stored_rate,
    quantity,
    ratio_parts,
)
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates, group_by
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label, shown
from dbstar.sql.analysis.lineage import Origin
from dbstar_profiling.naming.quantities import RATES
from dbstar_profiling.words import word_forms

Subject = tuple[Aggregate, Origin]


def subjects(context: Context) -> Iterator[Subject]:
    for aggregate in aggregates(context.blocks, exp.Sum):
        origin = quantity(aggregate.block, aggregate.argument)
        parts = ratio_parts(origin)
        if (
            is_stored_rate(origin)
            or is_stored_per_unit(origin)
            or (parts and not is_conversion(origin, parts[1]))
        ):
            yield aggregate, origin


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    aggregate, origin = subject
    rows, parts = Rows(aggregate.block), ratio_parts(origin)
    if parts and parts[1].find(exp.Window, exp.Query):
        return
    columns = {"rate": aggregate.argument, **({"whole": rows.carry(origin.path, parts[1])} if parts else {})}
    rates, keys = aggregate.grouped(rows, **columns)
    # Shares of one whole do add up.
    several = "COUNT(DISTINCT whole) > 1" if parts else "COUNT(*) > 1"
    evidence = (
        f"SELECT {''.join(f'{key}, ' for key in keys)}COUNT(*) AS rates_added, SUM(rate) AS their_sum "
        f"FROM ({rates}) AS rates WHERE rate <> 0{group_by(*keys)} HAVING {several} "
        f"ORDER BY their_sum DESC LIMIT {EVIDENCE_ROWS}"
    )
    if not (found := context.fetch(evidence).rows):
        return
    count, total = found[0][-2:]
    is_whole = not is_stored_per_unit(origin) and any(
        abs(float(total) / whole - 1) < 0.005 for whole in (1, 100)
    )
    # A row's own quotient may be an amount, as when a fee is spread over instalments.
    is_rate = (
        not parts
        or origin.block.is_grouped
        or bool(word_forms(aggregate.output_name + " " + aggregate.argument.name) & RATES)
    )
    is_rate = is_rate or _is_fraction(context, rates)
    advice = "Rates don't add up: divide the sum of the numerators by the sum of the denominators."
    if is_stored_per_unit(origin):
        advice = f"{origin.base} is for one unit: multiply it by the quantity first."
    yield context.finding(
        "warning" if is_rate and not is_whole else "note",
        aggregate.block,
        f"{label(aggregate.call)} adds {count:,} rates together, to {shown(total)}. {advice}",
        schema_message=f"{label(aggregate.call)} adds rates together. {advice}",
        evidence=evidence,
        effect=1 - 1 / int(count),
    )


def _is_fraction(context: Context, rates: str) -> bool:
    return bool(context.row(f"SELECT MAX(ABS(rate)) <= 1 FROM ({rates}) AS rates")[0])


PROBE = Probe("sum_of_rates", "No rates or averages are added together.", subjects, examine)
