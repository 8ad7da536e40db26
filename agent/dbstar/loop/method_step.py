"""A method step's result: the method's table, worked out from the aggregate that the warehouse returned."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dbstar.answer.method import MethodResult
from dbstar.core.checklist import Checklist
from dbstar.core.errors import LimitExceeded
from dbstar.core.findings import Finding
from dbstar.sql.lineage import columns_used
from dbstar.sql.query import Query
from dbstar.warehouse.base import Result
from dbstar.workspace.run import Run

if TYPE_CHECKING:
    from dbstar.methods.base import Outcome

MOST_AGGREGATE_ROWS = 50_000
# Probes of a result that nobody is shown, and of what every method checks for itself.
SUPERSEDED = ("runs", "empty_result", "duplicate_rows", "non_finite", "unfinished_period")


@dataclass(kw_only=True)
class MethodTable(Result):
    probed: Query
    """The same figure in plain SQL, which the probes examine in place of the aggregate. It isn't run."""
    outcome: Outcome
    summary: MethodResult

    def add_checks(self, checklist: Checklist, query: Query) -> None:
        """A method's messages may name any value that its query read."""
        fault = (
            [] if query.tables else [Finding("from_data", "error", "The method's rows come from no table.")]
        )
        checklist.record("from_data", fault, "Figures come from tables.")
        quotes = sorted(columns_used(query))
        for finding in self.outcome.findings:
            vague = f"The method's check {finding.check} {'failed' if finding.blocks else 'has a remark'}."
            checklist.findings.append(
                dataclasses.replace(finding, quotes=quotes, schema_message=finding.schema_message or vague)
            )
        checklist.checks += [dataclasses.replace(check) for check in self.outcome.checks]


def method_table(result: Result) -> MethodTable | None:
    return result if isinstance(result, MethodTable) else None


def run_method(run: Run, code: str, query: Query, probed: Query) -> MethodTable:
    from dbstar.methods.registry import read_method

    method = read_method(code)
    aggregate = run.workspace.warehouse.query(query.sql, MOST_AGGREGATE_ROWS)
    if aggregate.truncated:
        raise LimitExceeded(
            f"A method reads at most {MOST_AGGREGATE_ROWS:,} aggregated rows; give it "
            "fewer or coarser groups."
        )
    names = [name.lower() for name in aggregate.columns]
    outcome = method.outcome([dict(zip(names, row, strict=True)) for row in aggregate.rows], run.now)
    return MethodTable(
        outcome.columns,
        [tuple(row) for row in outcome.rows],
        query_id=aggregate.query_id,
        total_rows=len(outcome.rows),
        probed=probed,
        outcome=outcome,
        summary=MethodResult(
            method.method, outcome.basis, outcome.title, outcome.is_percentage, outcome.points
        ),
    )
