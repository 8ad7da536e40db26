"""SUM(DISTINCT x), the false cure for fan-out: it also drops different rows that have equal values."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.joins.repeats import Grain, grains_of
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, group_by
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.expressions import value_columns, window_of
from dbstar_profiling.words import counted

Subject = tuple[Aggregate, exp.Expr, list[Grain]]


def subjects(context: Context) -> Iterator[Subject]:
    for block in context.blocks:
        for call in block.find(exp.Sum, exp.Avg):
            if isinstance(call.this, exp.Distinct) and not (window_of(call) and block.is_grouped):
                value = call.this.expressions[0]
                for grains in filter(None, grains_of(block, value_columns(value))):
                    yield Aggregate(block, call), value, grains


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    aggregate, value, grains = subject
    rows = Rows(aggregate.block)
    ids = {f"row_{n}": rows.row_id(grain.path, grain.source) for n, grain in enumerate(grains, 1)}
    amounts, keys = aggregate.grouped(rows, amount=value, **ids)
    equal = (
        "SELECT amount, COUNT(*) AS row_count FROM (SELECT DISTINCT * "
        f"FROM ({amounts}) AS joined) AS amounts "
        f"WHERE amount <> 0 AND row_1 IS NOT NULL{group_by(*keys, 'amount')}"
    )
    kept, total = context.row(f"SELECT COUNT(*), SUM(row_count) FROM ({equal}) AS equal_amounts")
    if total and total > kept:
        start = f"{label(aggregate.call)} counts equal values once, so it leaves out"
        advice = "To undo a join's repeats, aggregate before joining."
        yield context.finding(
            "warning",
            aggregate.block,
            f"{start} {int(total - kept):,} of {counted(int(total), 'different row')}. {advice}",
            schema_message=f"{start} rows that only happen to be equal. {advice}",
            evidence=f"{equal} HAVING COUNT(*) > 1 ORDER BY row_count DESC LIMIT {EVIDENCE_ROWS}",
            effect=1 - kept / int(total),
        )


PROBE = Probe("sum_of_distinct", "No DISTINCT in a sum or average drops a different row.", subjects, examine)
