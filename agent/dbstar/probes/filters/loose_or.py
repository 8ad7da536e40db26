"""`a AND b OR c`, where the brackets around `b OR c` were forgotten."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import conjuncts, disjuncts, own_columns

Subject = tuple[Block, exp.Expr, exp.Expr]


def subjects(context: Context) -> Iterator[Subject]:
    """Each WHERE in which an OR offers another value of one column but escapes the other conditions."""
    for block in context.blocks:
        for condition in block.clause("where"):
            branches = disjuncts(condition)
            bare_ands = [b for b in branches if isinstance(b, exp.And) and isinstance(b.parent, exp.Or)]
            alone = {column for b in branches if not isinstance(b, exp.And) for column in own_columns(b)}
            escaped = [
                part for b in bare_ands for part in conjuncts(b) if alone.isdisjoint(own_columns(part))
            ]
            if escaped and len(escaped) < sum(len(conjuncts(b)) for b in bare_ands):
                yield block, condition, exp.and_(*escaped)


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    block, _, escaped = subject
    rows = Rows(block).read({"meets": exp.case().when(escaped, "1")})
    evidence = f"SELECT COUNT(*) - COUNT(meets) AS escaping_rows, COUNT(*) AS all_rows FROM ({rows}) AS kept"
    escaping, total = map(int, context.row(evidence))
    if escaping:
        start, end = (
            "AND binds before OR, so",
            f"rows pass without meeting {label(escaped)}. Put brackets around the OR.",
        )
        yield context.finding(
            "warning",
            block,
            f"{start} {escaping:,} of {total:,} {end}",
            schema_message=f"{start} some {end}",
            evidence=evidence,
            effect=escaping / total,
        )


PROBE = Probe("loose_or", "No OR lets rows past the conditions beside it.", subjects, examine)
