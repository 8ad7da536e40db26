"""NOT IN over a subquery that returns a NULL, which makes it true for no row."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.nulls.nullable import can_be_null
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block, bare
from dbstar.sql.analysis.expressions import is_negated
from dbstar_profiling.words import counted

Subject = tuple[Block, exp.Expr, exp.Query]


def subjects(context: Context) -> Iterator[Subject]:
    for block in context.blocks:
        for node in block.find(exp.In):
            if node.args.get("query") and is_negated(node):
                yield block, node.this, node.args["query"].unnest()
        # The same test, and the form in which the parser holds Snowflake's.
        for test in block.find(exp.NEQ):
            if isinstance(test.right, exp.All) and isinstance(test.right.this, exp.Query):
                yield block, test.left, cast(exp.Query, bare(test.right.this))


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    block, tested, query = subject
    inner = context.statement.block_of(query)
    if inner and not any(can_be_null(context, inner, item) for item in inner.select.selects):
        return
    names = [f"value_{n}" for n in range(1, len(query.selects) + 1)]
    values = Rows(inner).returned({}) if inner and inner.outer_columns else context.sql(query)
    evidence = (
        f"SELECT COUNT(*) AS null_rows FROM ({values}) AS listed({', '.join(names)}) "
        f"WHERE {' OR '.join(f'{name} IS NULL' for name in names)}"
    )
    if count := int(context.row(evidence)[0]):
        is_total = len(names) == 1 and not (inner and inner.outer_columns)
        start = (
            f"{label(tested)} NOT IN (…) is "
            f"{'never true' if is_total else 'unknown for some rows'}, since the subquery returns"
        )
        advice = "Use NOT EXISTS, or filter the NULLs out of the subquery."
        yield context.finding(
            "error" if is_total else "warning",
            block,
            f"{start} {counted(count, 'NULL')}. {advice}",
            schema_message=f"{start} NULL. {advice}",
            evidence=evidence,
        )


PROBE = Probe("not_in_nulls", "No NOT IN subquery returns a NULL.", subjects, examine)
