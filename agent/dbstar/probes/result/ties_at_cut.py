"""A cut through rows that tie, which keeps some of them and drops the rest."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.leaders import head_sql, part_names
from dbstar.probes.wording import label, shown
from dbstar.sql.analysis.expressions import unwrap
from dbstar.sql.analysis.lineage import base_columns
from dbstar.sql.analysis.ranking import Ranking, rankings
from dbstar_profiling.words import counted


def subjects(context: Context) -> Iterator[Ranking]:
    for ranking in rankings(context.statement):
        # RANK and DENSE_RANK keep ties.
        if ranking.cut and (not ranking.window or isinstance(ranking.window.this, exp.RowNumber)):
            yield ranking


def examine(context: Context, ranking: Ranking) -> Iterator[Finding]:
    block, cut, lead = ranking.block, ranking.cut or 0, ranking.keys[0].expression
    if not ranking.window and all(unwrap(item) == lead for item in block.select.selects):
        return
    if block is context.statement.top and not ranking.window and not block.select.args.get("offset"):
        result = context.result
        if not result.truncated and len(result.rows) < cut:
            return
    parts = part_names(ranking)
    names = [f"key_{n}" for n in range(1, len(ranking.keys) + 1)]
    head = head_sql(ranking)
    if parts or cut >= 1000:
        yield from _examine_partitions(context, ranking, head, names)
        return
    rows = context.fetch(head).rows
    if len(rows) <= cut or rows[cut - 1][0] != rows[cut][0] or rows[cut][0] is None:
        return
    is_arbitrary = rows[cut - 1][:-1] == rows[cut][:-1]
    start = f"The last row kept and the first left out tie on {label(lead)}"
    end = (
        ", so which of them appears is arbitrary."
        if is_arbitrary
        else f"; {label(ranking.keys[1].expression)} breaks the tie."
    )
    end += " Keep ties with RANK(), or say how to break them." if is_arbitrary else ""
    yield context.finding(
        # In the result the reader sees one of the tied rows; further in, the pick decides other figures.
        "warning"
        if is_arbitrary and block is not context.statement.top and not _is_passed_on(context)
        else "note",
        block,
        f"{start} ({shown(rows[cut][0])}, at place {cut:,}){end}",
        schema_message=start + end,
        evidence=head,
        quotes=base_columns(block, lead),
    )


def _is_passed_on(context: Context) -> bool:
    """Whether the statement only lists the rows of one CTE or subquery."""
    top = context.statement.top
    return top is not None and top.keeps_rows and len(top.sources) == 1 and top.sources[0].table is None


def _examine_partitions(context: Context, ranking: Ranking, head: str, names: list[str]) -> Iterator[Finding]:
    """Keeping one of several equal rows is also how duplicates are removed, so this is only a note."""
    keys = [*part_names(ranking), *names]
    tied = (
        f"SELECT {', '.join(keys)} FROM ({head}) AS head WHERE place >= {ranking.cut} "
        f"GROUP BY {', '.join(keys)} HAVING COUNT(*) > 1"
    )
    if count := context.count(tied):
        tie = (
            f"rows tie on {label(ranking.keys[0].expression)} at the "
            "cut, so which of them is kept is arbitrary."
        )
        yield context.finding(
            "note",
            ranking.block,
            f"In {counted(count, 'group')}, {tie}",
            schema_message=f"In some groups, {tie}",
            evidence=f"{tied} LIMIT {EVIDENCE_ROWS}",
        )


PROBE = Probe("ties_at_cut", "No tie decides which rows a ranking keeps.", subjects, examine)
