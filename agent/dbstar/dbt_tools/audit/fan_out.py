"""The join that makes a model's key repeat. The probes look only for repeats under an aggregate."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.core.errors import StepError
from dbstar.core.findings import Severity
from dbstar.dbt_tools.survey.expectation import named
from dbstar.dbt_tools.survey.findings import ModelFinding
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.survey.survey import Survey
from dbstar.probes.joins.links import links
from dbstar.probes.joins.repeats import grains_of, is_repeated
from dbstar.probes.probe import EVIDENCE_ROWS, CannotTell, Context
from dbstar.probes.reading.rows import rows_of
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Source, Statement
from dbstar.sql.analysis.expressions import value_columns
from dbstar.sql.query import Query

_MEND = "Reduce it to one row for each first, or join on its whole key."


def examine(
    survey: Survey, node: Node, query: Query, key: list[str], severity: Severity
) -> Iterator[ModelFinding]:
    workspace, statement = survey.workspace, Statement(query)
    if (top := statement.top) is None:
        return
    context = Context(
        query,
        statement,
        workspace.warehouse,
        workspace.analyzer,
        workspace.metadata,
        workspace.today(),
        None,
        (),
    )
    wanted = {column.lower() for column in key}
    items = (item for item in top.select.selects if item.alias_or_name.lower() in wanted)
    try:
        choices = grains_of(top, [column for item in items for column in value_columns(item)])
    except CannotTell as error:
        raise StepError(str(error)) from None
    # A key drawn from several tables is meant to repeat the rows of each.
    levels = (level for grains in choices if len(grains) == 1 for level in grains[0].levels)
    for source in dict.fromkeys(levels):
        if len(source.block.sources) > 1 and source.block.keeps_rows and is_repeated(context, source):
            culprit = next(_repeating_joins(context, source), None)
            cause = f"The join to {culprit[0]}" if culprit else "A join"
            yield node.finding(
                "fan_out",
                severity,
                f"{cause} repeats rows of {source.name}, so {named(key)} repeats. "
                + (_MEND if culprit else "Check its condition."),
                evidence=culprit[1] if culprit else None,
                effect=1,
            )


def _repeating_joins(context: Context, source: Source) -> Iterator[tuple[str, str]]:
    """Outwards from `source`, each joined source with several rows for one value, and SQL to show those."""
    pending = [link for link in links(source.block) if not link.is_semi]
    reached = [source]
    for near in reached:
        for link in (way for found in pending for way in (found, found.reversed())):
            first, far = link.sources
            if first is not near or far in reached:
                continue
            reached.append(far)
            ends = [end.expression for _, end in link.pairs]
            keys = [f"key_{number}" for number in range(1, len(ends) + 1)]
            own = [c for c in source.block.all_conditions if source.block.sources_in(c) == {far}]
            rows = context.sql(rows_of([far], own, *(end.as_(k) for end, k in zip(ends, keys, strict=True))))
            repeats = (
                f"SELECT {', '.join(keys)}, COUNT(*) AS copies FROM ({rows}) AS joined "
                f"WHERE key_1 IS NOT NULL GROUP BY {', '.join(keys)} HAVING COUNT(*) > 1"
            )
            if context.count(repeats, at_most=1):
                columns = named([label(end) for end in ends])
                evidence = context.whole(f"{repeats} ORDER BY copies DESC LIMIT {EVIDENCE_ROWS}")
                yield f"{far.name}, which has several rows for one {columns},", evidence
