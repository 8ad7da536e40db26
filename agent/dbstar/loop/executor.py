"""The Executor: compiles a step to one SELECT, passes it through the guard, and runs it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sqlglot import exp

from dbstar.answer import PlannedStep
from dbstar.core.errors import LimitExceeded, StepError
from dbstar.core.findings import Finding
from dbstar.loop.method_step import run_method
from dbstar.loop.state import CompiledStep
from dbstar.sql.compose import compose
from dbstar.sql.dates import describe_periods, pin_dates, relative_bounds
from dbstar.sql.guard import parse_select
from dbstar.sql.query import Query
from dbstar.sql.render import render
from dbstar.warehouse.base import Result, Warehouse
from dbstar.workspace.run import Run
from dbstar_profiling.catalog import Column, QueryError

PREVIEW_ROWS = 20


class Refused(StepError):
    """The guard didn't allow the step."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__(" ".join(finding.message for finding in findings))
        self.findings = findings


def compile_step(
    run: Run, planned: PlannedStep, earlier: Sequence[CompiledStep], results: Mapping[int, Result]
) -> CompiledStep:
    workspace, dialect = run.workspace, run.workspace.warehouse.dialect
    if earlier and earlier[-1].planned.language == "method":
        raise StepError("A method must be the last step, since SQL can't read its result.")
    if planned.language == "snowpark":
        from dbstar.snowpark import compile_snowpark

        columns = {f"step_{k}": _columns(step, results.get(k)) for k, step in enumerate(earlier, 1)}
        sql = compile_snowpark(
            planned.code, workspace.warehouse.catalog(), columns, workspace.settings.access
        )
        sql = workspace.guard.translate(sql, "snowflake", columns)
    elif planned.language == "metric":
        from dbstar.dbt.metric_query import MetricQuery
        from dbstar.metrics.compiling import compile_metric_query

        sql = compile_metric_query(MetricQuery.from_json(planned.code), workspace)
    elif planned.language == "method":
        return _compile_method(run, planned, earlier)
    else:
        sql = planned.code
    tree = pin_dates(parse_select(sql, dialect, verbatim=True), run.now)
    return CompiledStep(planned, tree, guarded(run, compose([*(step.tree for step in earlier), tree])))


def _compile_method(run: Run, planned: PlannedStep, earlier: Sequence[CompiledStep]) -> CompiledStep:
    from dbstar.methods.base import Source
    from dbstar.methods.registry import read_method

    if not earlier:
        raise StepError("A method works on the rows of the step before it, and there is none.")
    rows = earlier[-1].query
    source = Source(f"step_{len(earlier)}", rows.tree.named_selects, rows.dialect)
    method = read_method(planned.code)
    aggregate, plain = (
        compile_step(run, PlannedStep("", write(source, run.now)), earlier, {})
        for write in (method.aggregate, method.plain_figure)
    )
    aggregate.query.feeds_method = True
    return CompiledStep(planned, aggregate.tree, aggregate.query, probed=plain.query)


def guarded(run: Run, tree: exp.Query) -> Query:
    verdict = run.workspace.guard.check(render(tree, run.workspace.warehouse.dialect))
    if verdict.query is None:
        raise Refused(verdict.findings)
    return verdict.query


def run_step(run: Run, step: CompiledStep, max_rows: int) -> Result:
    if step.probed:
        return run_method(run, step.planned.code, step.query, step.probed)
    return execute(run.workspace.warehouse, step.query, max_rows)


def execute(warehouse: Warehouse, query: Query, max_rows: int) -> Result:
    """Fetch up to `max_rows`, and find out how many rows there are in all."""
    result = warehouse.query(query.sql, max_rows)
    if not result.truncated:
        result.total_rows = len(result.rows)
    elif result.total_rows is None:
        result.total_rows = int(warehouse.fetch(f"SELECT COUNT(*) FROM (\n{query.sql}\n) AS counted")[0][0])
    return result


def resolve_periods(run: Run, steps: Sequence[CompiledStep]) -> list[str]:
    """The dates that the steps' relative periods come to, as the warehouse itself works them out."""
    tree = compose([step.tree for step in steps])
    bounds = relative_bounds(tree)
    if not bounds:
        return []
    values = (bound.value.copy().as_(f"bound_{i}") for i, bound in enumerate(bounds))
    try:
        row = run.workspace.warehouse.query(guarded(run, exp.select(*values)).sql, 1).rows[0]
    except (StepError, QueryError, LimitExceeded):
        return [f"Today is taken as {run.today}."]
    return [*describe_periods(bounds, list(row)), f"Today is taken as {run.today}."]


def _columns(step: CompiledStep, result: Result | None) -> list[Column]:
    if result is None:
        return [Column(name, "VARCHAR") for name in step.query.tree.named_selects]
    return result.typed_columns(unknown="VARCHAR")
