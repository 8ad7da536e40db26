"""Rows that repeat: at the grain that the result is said to have, or through a join that only filters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from dbstar.core.findings import Finding
from dbstar.probes.joins.repeats import Grain, proven_single
from dbstar.probes.probe import EVIDENCE_ROWS, CannotTell, Context, Probe
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import listed
from dbstar.sql.analysis.blocks import Block


def subjects(context: Context) -> Iterator[Sequence[str] | Block]:
    top = context.statement.top
    while top and (inner := _only_listed(top)):
        top = inner
    if context.grain:
        yield context.grain
    elif top and top.keeps_rows and len(top.sources) > 1 and top.limit != 1 and not top.clause("qualify"):
        yield top


def _only_listed(block: Block) -> Block | None:
    """The one CTE or subquery whose rows the block returns just as they are."""
    is_plain = {key for key, part in block.select.args.items() if part} <= {
        "expressions",
        "from_",
        "with_",
        "order",
    }
    branches = block.sources[0].branches if is_plain and block.keeps_rows and block.sources else []
    return branches[0] if len(branches) == 1 else None


def examine(context: Context, subject: Sequence[str] | Block) -> Iterator[Finding]:
    return _examine_join(context, subject) if isinstance(subject, Block) else _examine_grain(context, subject)


def _examine_grain(context: Context, grain: Sequence[str]) -> Iterator[Finding]:
    result = context.result
    columns = [name.lower() for name in result.columns]
    if unknown := [name for name in grain if name.lower() not in columns]:
        raise CannotTell(f"The stated grain names {listed(unknown)}, which the result lacks.")
    places = [columns.index(name.lower()) for name in grain]
    names = [f"column_{n + 1}" for n in range(len(columns))]
    keys = ", ".join(names[n] for n in places)
    root = context.sql(context.statement.root)
    counts = f"SELECT {keys}, COUNT(*) AS copies FROM ({root}) AS result({', '.join(names)}) GROUP BY {keys}"
    if result.truncated:
        distinct, rows = map(int, context.row(f"SELECT COUNT(*), SUM(copies) FROM ({counts}) AS counts"))
    else:
        distinct, rows = len(Counter(repr([row[n] for n in places]) for row in result.rows)), len(result.rows)
    if rows > distinct:
        start = f"The result should have one row for each {listed(grain)}, but"
        yield context.finding(
            "error",
            None,
            f"{start} its {rows:,} rows hold only {distinct:,} different ones.",
            schema_message=f"{start} some appear more than once.",
            evidence=f"{counts} HAVING COUNT(*) > 1 ORDER BY copies DESC LIMIT {EVIDENCE_ROWS}",
            effect=1 - distinct / rows,
        )


def _examine_join(context: Context, block: Block) -> Iterator[Finding]:
    shown = {source for item in block.select.selects for source in block.sources_in(item)}
    hidden = [source for source in block.sources if source not in shown and not source.only_filters]
    if not shown or not hidden or any(proven_single(context, Grain((), source)) for source in shown):
        return
    result = context.result
    if not result.truncated and len(set(map(repr, result.rows))) == len(result.rows):
        return
    rows = Rows(block)
    listed_sources = [source for source in block.sources if source in shown and not source.is_lateral]
    ids = {f"row_{n}": rows.row_id((), source) for n, source in enumerate(listed_sources, 1)}
    if len(listed_sources) < len(shown):
        return
    counts = (
        f"SELECT {', '.join(ids)}, COUNT(*) AS copies "
        f"FROM ({rows.read(ids)}) AS joined GROUP BY {', '.join(ids)}"
    )
    distinct, total = (
        int(n or 0) for n in context.row(f"SELECT COUNT(*), SUM(copies) FROM ({counts}) AS counts")
    )
    if total > distinct:
        names = listed(dict.fromkeys(source.name for source in listed_sources))
        start = (
            "The join to "
            f"{listed(dict.fromkeys(source.name for source in hidden))} adds "
            f"no column but repeats rows of {names}"
        )
        advice = "Filter with EXISTS, or use DISTINCT."
        is_used = any(block.filters_on(source) for source in hidden) or bool(block.select.args.get("order"))
        yield context.finding(
            "note" if is_used else "warning",
            block,
            f"{start}: {distinct:,} become {total:,}. {advice}",
            schema_message=f"{start}. {advice}",
            evidence=f"{counts} HAVING COUNT(*) > 1 ORDER BY copies DESC LIMIT {EVIDENCE_ROWS}",
            effect=1 - distinct / total,
        )


PROBE = Probe("duplicate_rows", "No row of the result is repeated at its grain.", subjects, examine)
