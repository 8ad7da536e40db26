"""NULLs at the head of a ranking, where Snowflake puts them in a descending order."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.core.findings import Finding
from dbstar.probes.nulls.nullable import can_be_null
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.leaders import part_names, partition_by, ranked_sql
from dbstar.probes.wording import label
from dbstar.sql.analysis.ranking import Ranking, rankings
from dbstar_profiling.words import counted


def subjects(context: Context) -> Iterator[Ranking]:
    return (ranking for ranking in rankings(context.statement) if ranking.keys[0].nulls_first)


def examine(context: Context, ranking: Ranking) -> Iterator[Finding]:
    lead = ranking.keys[0]
    if not can_be_null(context, ranking.block, lead.expression):
        return
    is_own_order = not ranking.window and not ranking.block.select.args.get("offset")
    shown = context.shown_values(ranking.block, lead.expression) if is_own_order else None
    if shown and shown[0] is not None:
        return
    ranked = ranked_sql(ranking)
    known = f"COUNT(key_1) OVER ({partition_by(part_names(ranking))})"
    nulls, rows = context.row(
        "SELECT COUNT(*) - COUNT(key_1), COUNT(*) FROM (SELECT key_1, "
        f"{known} AS known FROM ({ranked}) AS places) "
        "AS counted WHERE known > 0"
    )
    if nulls:
        end = (
            f"where {label(lead.expression)} is NULL sort ahead of every "
            "value. Add NULLS LAST, or filter them out."
        )
        is_ranked = ranking.cut is not None or ranking.window is not None
        yield context.finding(
            "warning" if is_ranked else "note",
            ranking.block,
            f"{nulls:,} of {counted(rows, 'row')} {end}",
            schema_message=f"Rows {end}",
            evidence=f"SELECT * FROM ({ranked}) AS places ORDER BY place LIMIT {EVIDENCE_ROWS}",
            effect=nulls / rows,
        )


PROBE = Probe("nulls_first", "No NULL leads a ranking.", subjects, examine)
