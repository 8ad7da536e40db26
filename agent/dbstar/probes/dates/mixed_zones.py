"""Times that keep their own offsets, grouped by each row's calendar while filters use the session's."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.lineage import base_column
from dbstar_profiling.engines import ENGINES

_CALENDAR = (
    *(exp.DateTrunc, exp.TimestampTrunc, exp.Extract, exp.Date, exp.TsOrDsToDate, exp.TimeToStr, exp.ToChar),
    *(exp.Year, exp.Quarter, exp.Month, exp.Week, exp.Day, exp.DayOfWeek, exp.Hour),
)


def subjects(context: Context) -> Iterator[tuple[Block, exp.Expr, exp.Column]]:
    own_offset = ENGINES[context.query.dialect].keeps_offset
    for block in context.blocks if own_offset else []:
        for column in block.find(exp.Column):
            call = column.parent
            if isinstance(call, _CALENDAR) or (isinstance(call, exp.Cast) and call.to.is_type("date")):
                base = base_column(block, column)
                if base and own_offset and base.column.type.upper().startswith(own_offset[0]):
                    yield block, call, column


def examine(context: Context, subject: tuple[Block, exp.Expr, exp.Column]) -> Iterator[Finding]:
    block, call, column = subject
    _, session_type = ENGINES[context.query.dialect].keeps_offset or ("", "")
    converted = call.transform(
        lambda node: exp.cast(node, session_type, dialect=context.query.dialect) if node == column else node
    )
    # As text, the same month's start in two zones is still one month.
    own, shared = (f"LEFT(CAST({name} AS VARCHAR), 19)" for name in ("own_zone", "session_zone"))
    values = Rows(block).read({"own_zone": call, "session_zone": converted})
    evidence = (
        f"SELECT COUNT(own_zone) AS row_count, COUNT(CASE WHEN {own} <> {shared} THEN 1 END) AS moved "
        f"FROM ({values}) AS times"
    )
    rows, moved = context.row(evidence)
    if moved:
        start = f"{label(call)} goes by each row's own offset, and not by the session's time zone"
        advice = f"Cast {column.name} to {session_type} first."
        yield context.finding(
            "warning",
            block,
            f"{start}: {moved:,} of {rows:,} rows fall in another period. {advice}",
            schema_message=f"{start}. {advice}",
            evidence=evidence,
            effect=moved / rows,
        )


PROBE = Probe("mixed_zones", "Times are grouped and filtered in one time zone.", subjects, examine)
