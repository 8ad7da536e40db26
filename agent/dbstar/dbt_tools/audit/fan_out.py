"""The join that makes a model's key repeat. The probes look only for repeats under an aggregate."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.core.errors import StepError
from dbstar.core.findings import Severity
from dbstar.dbt_tools.survey.expectation import named
from dbstar.dbt_tools.survey.findings import ModelFinding
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.survey.survey import Survey
from dbstar.probes.joins.multiplying import multiplied
from dbstar.probes.probe import CannotTell
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Statement
from dbstar.sql.query import Query

_MEND = "Reduce it to one row for each first, or join on its whole key."


def examine(
    survey: Survey, node: Node, query: Query, key: list[str], severity: Severity
) -> Iterator[ModelFinding]:
    try:
        faults = list(multiplied(Statement(query), key, survey.workspace.warehouse.fetch))
    except CannotTell as error:
        raise StepError(str(error)) from None
    for found in faults:
        cause, advice = "A join", "Check its condition."
        if link := found.link:
            columns = named([label(end.expression) for _, end in link.pairs])
            cause, advice = (
                f"The join to {link.sources[1].name}, which has several rows for one {columns},",
                _MEND,
            )
        message = f"{cause} repeats rows of {found.source.name}, so {named(key)} repeats. {advice}"
        yield node.finding("fan_out", severity, message, evidence=found.evidence_sql, effect=1)
