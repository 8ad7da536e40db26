"""The Verifier's first half, which needs no model: the probes, and checks on where the answer comes from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dbstar.core.background import in_background, results_of
from dbstar.core.findings import Check, Finding
from dbstar.glossary.checks import check_marked_wrong
from dbstar.loop.executor import resolve_periods
from dbstar.loop.method_step import SUPERSEDED, method_table
from dbstar.loop.provenance import invented_values
from dbstar.loop.state import Attempt
from dbstar.probes import run_probes
from dbstar.probes.files.doubts import file_findings, unread_findings
from dbstar.probes.probe import Probe
from dbstar.sql.compose import steps_needed
from dbstar.workspace.run import Run


def check_data(run: Run, attempt: Attempt, extra: Sequence[Probe[Any]] = ()) -> None:
    """Set the attempt's checks and findings from the data."""
    workspace, method = run.workspace, method_table(attempt.result)
    result = attempt.result
    by_lower_name = {name.lower(): name for name in result.columns}
    grain = [by_lower_name.get(name.lower()) for name in attempt.grain]
    # A method names its own periods, and reads more than those to know what is usual.
    names_periods = attempt.is_last and not method
    periods = in_background(lambda: resolve_periods(run, attempt.steps) if names_periods else [])
    report = run_probes(
        method.probed if method else attempt.query,
        workspace.warehouse,
        workspace.analyzer,
        metadata=workspace.metadata,
        today=run.today,
        result=None if method else result,
        grain=[name for name in grain if name] if all(grain) and not method else [],
        may_be_null=attempt.may_be_null,
        question=run.request.question if attempt.is_last and not method else None,
        extra=extra,
        without=SUPERSEDED if method else (),
    )
    attempt.checks = [Check("guard", "passed", "One read-only SELECT over known names."), *report.checks]
    attempt.findings = list(report.findings)
    for number in (*steps_needed([step.tree for step in attempt.steps]), len(attempt.steps)):
        attempt.findings += [replace(remark, step=number) for remark in attempt.steps[number - 1].remarks]
    if attempt.is_last:
        if method:
            method.add_checks(attempt, attempt.query)
            attempt.template, attempt.percentages = method.outcome.template, method.outcome.percentages
        else:
            invented = invented_values(attempt, run.request.question)
            attempt.record("from_data", invented, "Figures come from tables.")
        caveats = file_findings(attempt.query, result, workspace.warehouse)
        if any(caveat.blocks for caveat in caveats):
            attempt.record("file_reading", caveats)
        else:
            attempt.findings += caveats
        attempt.findings += [*unread_findings(workspace.warehouse), *_truncation(attempt)]
        [attempt.periods] = results_of([periods])
        check_marked_wrong(workspace, run.request.question, attempt.planned, attempt)
    for finding in attempt.findings:
        if not finding.step or finding.step > len(attempt.steps):
            finding.step = len(attempt.steps)
    waive_as_asked(run, attempt)


def waive_as_asked(run: Run, attempt: Attempt) -> None:
    """Apply the waivers that came with this run's request."""
    attempt.waive(lambda finding: run.request.waivers.get(finding.check))


def announce(run: Run, attempt: Attempt) -> None:
    passed = sum(check.outcome in ("passed", "waived") for check in attempt.checks)
    problems = "".join(f"\n  {finding.severity}: {finding.message}" for finding in attempt.blockers)
    message = f"Step {len(attempt.steps)}: {passed} of {len(attempt.checks)} checks passed{problems}"
    run.emit(
        "checked", message, len(attempt.steps), checks=list(attempt.checks), findings=list(attempt.findings)
    )


def _truncation(attempt: Attempt) -> list[Finding]:
    result = attempt.result
    if not result.truncated:
        return []
    message = f"The result is truncated: {len(result.rows):,} of {result.total_rows:,} rows (limits.rows)."
    return [Finding("truncated", "note", message, schema_message="The result is truncated.")]
