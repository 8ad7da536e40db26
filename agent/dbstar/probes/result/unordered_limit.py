"""LIMIT without an order, which keeps whichever rows the engine meets first."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.rows import Rows
from dbstar.sql.analysis.blocks import Block, bare, row_limit
from dbstar_profiling.words import counted

_COUNTED_UP_TO = 100_000
_ANY_WILL_DO = r"\b(any (\d+|two|three|five|ten)|a few|some examples?|an example|a sample|examples of)\b"


def subjects(context: Context) -> Iterator[exp.Query]:
    for root in (context.statement.root, *context.statement.ctes.bodies):
        for query in root.find_all(exp.Query):
            if row_limit(query) and not isinstance(query.parent, exp.Exists):
                yield query


def examine(context: Context, query: exp.Query) -> Iterator[Finding]:
    limit, block = row_limit(query) or 0, context.statement.block_of(query)
    if _is_ordered(query) or _is_ordered(bare(query)) or (block and _reads_ordered(block)):
        return
    if block and query is block.select:
        rows = Rows(block)
        whole, outer = (
            rows.returned({f"outer_{n}": key for n, key in enumerate(rows.outer_keys)}),
            len(rows.outer_keys),
        )
    else:
        unlimited = query.copy()
        unlimited.set("limit", None)
        whole, outer = context.sql(unlimited.unnest()), 0
    if outer:
        keys = ", ".join(f"outer_{n}" for n in range(outer))
        counts = (
            f"SELECT COUNT(*) AS row_count FROM (SELECT DISTINCT * FROM ({whole}) AS a) AS b GROUP BY {keys}"
        )
        evidence = f"SELECT MAX(row_count) AS row_count FROM ({counts}) AS counts"
    else:
        head = f"SELECT * FROM ({whole}) AS a LIMIT {max(_COUNTED_UP_TO, limit + 1)}"
        evidence = f"SELECT COUNT(*) AS row_count FROM ({head}) AS b"
    count = int(context.row(evidence)[0] or 0)
    if count <= limit or (limit == 1 and context.count(f"SELECT DISTINCT * FROM ({whole}) AS a", 2) == 1):
        return
    amount = ("at least " if count >= _COUNTED_UP_TO else "") + counted(count, "row")
    advice = "Add an ORDER BY that says which are wanted."
    asked = context.asked
    is_sample = asked and (
        asked.says(_ANY_WILL_DO) or any(b.number == limit and b.operator == ">=" for b in asked.bounds)
    )
    yield context.finding(
        "note" if is_sample and query is context.statement.root else "warning",
        block,
        f"LIMIT {limit} has no ORDER BY, so it keeps an arbitrary {limit:,} of {amount}. {advice}",
        schema_message=f"LIMIT {limit} has no ORDER BY, so the rows that it keeps are arbitrary. {advice}",
        evidence=evidence,
        effect=1 - limit / count,
    )


def _is_ordered(query: exp.Expr) -> bool:
    return query.args.get("order") is not None


def _reads_ordered(block: Block) -> bool:
    """Whether it only passes on the rows of an ordered subquery, which is how Snowpark writes a limit."""
    if len(block.sources) != 1 or not block.keeps_rows or not block.sources[0].body:
        return False
    source = block.sources[0]
    if source.body and _is_ordered(bare(source.body)):
        return True
    return len(source.branches) == 1 and _reads_ordered(source.branches[0])


PROBE = Probe("unordered_limit", "Every LIMIT that cuts rows has an order.", subjects, examine)
