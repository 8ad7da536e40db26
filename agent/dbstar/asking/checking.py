"""The guard and the probes for any query, whoever wrote it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, cast

from dbstar.answer import PlannedStep, Usage
from dbstar.core.checklist import Checklist
from dbstar.core.errors import DbstarError, LimitExceeded, StepError
from dbstar.core.findings import Check, Finding
from dbstar.core.jsonable import to_jsonable
from dbstar.loop.executor import Refused, compile_step, execute
from dbstar.loop.fixed import failure_findings
from dbstar.probes import run_probes
from dbstar.probes.files.doubts import file_findings
from dbstar.sql.dates import reads_clock
from dbstar.sql.query import Query
from dbstar.workspace.run import Run
from dbstar_profiling.catalog import Dialect, QueryError
from dbstar_profiling.engines import ENGINES


@dataclass
class CheckResult:
    allowed: bool
    """Whether the guard lets it run. An allowed query may still have findings."""
    sql: str | None
    findings: list[Finding] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)
    """As many as were asked for."""
    row_count: int | None = None
    usage: Usage = field(default_factory=Usage)

    @property
    def clean(self) -> bool:
        """Allowed, with no error or warning, and with every check that applies run."""
        return self.allowed and Checklist(checks=self.checks, findings=self.findings).is_verified

    def to_dict(self) -> dict[str, Any]:
        return dict(to_jsonable(self)) | {"clean": self.clean}


def check_code(
    run: Run, code: str, *, dialect: str | None, is_snowpark: bool, static: bool, rows: int
) -> CheckResult:
    workspace = run.workspace
    if dialect is not None and dialect.lower() not in ENGINES:
        raise DbstarError(f"The dialect {dialect!r} is unknown; use {' or '.join(ENGINES)}.")
    written_in = cast(Dialect, dialect.lower()) if dialect else None
    try:
        if is_snowpark:
            from dbstar.snowpark import compile_snowpark

            code = compile_snowpark(code, workspace.warehouse.catalog(), {}, workspace.settings.access)
            written_in = "snowflake"
        verdict = workspace.guard.check(code, written_in)
        if verdict.query is None:
            raise Refused(verdict.findings)
    except StepError as error:
        findings = (
            error.findings if isinstance(error, Refused) else [Finding("snowpark", "error", str(error))]
        )
        return CheckResult(False, None, findings, [Check("guard", "failed")])
    outcome = CheckResult(True, verdict.query.sql, list(verdict.findings), [Check("guard", "passed")])
    if not static:
        try:
            _probe(run, as_of_today(run, verdict.query), outcome, rows)
        except (StepError, QueryError, LimitExceeded) as error:
            outcome.findings += failure_findings(error, None)
            outcome.checks.append(Check("probes", "not_run", "The query itself didn't run."))
    outcome.usage = Usage().with_meter(run.meter)
    return outcome


def as_of_today(run: Run, query: Query) -> Query:
    if not reads_clock(query.tree):
        return query
    return compile_step(run, PlannedStep("", query.sql), [], {}).query


def _probe(run: Run, query: Query, outcome: CheckResult, rows: int) -> None:
    workspace = run.workspace
    result = execute(workspace.warehouse, query, run.limits.rows)
    outcome.columns, outcome.row_count = result.columns, result.total_rows
    outcome.rows = [list(row) for row in result.rows[:rows]]
    report = run_probes(
        query,
        workspace.warehouse,
        workspace.analyzer,
        metadata=workspace.metadata,
        today=run.today,
        result=result,
        question=run.request.question or None,
    )
    outcome.checks += report.checks
    outcome.findings += [*report.findings, *file_findings(query, result, workspace.warehouse)]
