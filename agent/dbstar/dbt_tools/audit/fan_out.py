"""The join that makes a model's key repeat. The probes look only for repeats under an aggregate."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.core.errors import StepError
from dbstar.core.findings import Severity
from dbstar.dbt_tools.survey.findings import ModelFinding
from dbstar.dbt_tools.survey.lineage import Lineage
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.survey.survey import Survey
from dbstar.probes.joins.multiplying import multiplied
from dbstar.probes.probe import CannotTell
from dbstar.sql.analysis.blocks import Statement
from dbstar.sql.query import Query


def examine(
    survey: Survey, lineage: Lineage, node: Node, query: Query, key: list[str], severity: Severity
) -> Iterator[ModelFinding]:
    try:
        faults = list(multiplied(Statement(query), key, survey.workspace.warehouse.fetch))
    except CannotTell as error:
        raise StepError(str(error)) from None
    for found in faults:
        finding = node.finding(
            "fan_out", severity, found.describe(key), evidence=found.evidence_sql, effect=1
        )
        ends = [end.origin.base for _, end in found.link.pairs] if found.link else []
        joined = lineage.place_of(ends[0]) if len(ends) == 1 and ends[0] else None
        finding.follows = joined
        yield finding
