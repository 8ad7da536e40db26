"""The Verifier's probes, on a model's compiled SQL."""

from __future__ import annotations

from dbstar.dbt_tools.survey.claims import folded
from dbstar.dbt_tools.survey.findings import ModelCheck, ModelFinding
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.survey.survey import Survey
from dbstar.probes import run_probes
from dbstar.sql.query import Query

# These are about what a reader would conclude from an answer today, and a model answers no question.
_ABOUT_ANSWERS = ("unfinished_period", "stale_source", "tiny_denominator")


def examine(
    survey: Survey, node: Node, query: Query, key: list[str], known: list[ModelFinding]
) -> tuple[list[ModelFinding], list[ModelCheck]]:
    """`key` is expected not to repeat. `known` is what the model's rows have already shown."""
    workspace = survey.workspace
    report = run_probes(
        query,
        workspace.warehouse,
        workspace.analyzer,
        metadata=workspace.metadata,
        today=workspace.today(),
        grain=key if folded(key) <= folded(query.tree.named_selects) else [],
    )
    skipped = set(_ABOUT_ANSWERS)
    if any(finding.check == "empty_column" for finding in known):
        skipped.add("empty_result")
    return (
        [
            ModelFinding(**vars(f), model=node.label, file=node.file)
            for f in report.findings
            if f.check not in skipped
        ],
        [ModelCheck(**vars(check), model=node.label) for check in report.checks if check.name not in skipped],
    )
