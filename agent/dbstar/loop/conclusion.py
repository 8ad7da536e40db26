"""Turns an attempt into the answer."""

from __future__ import annotations

from dataclasses import replace

from dbstar.answer import Answer, AnsweredBy, Step
from dbstar.core.findings import Finding
from dbstar.core.numbers import is_number
from dbstar.loop.executor import PREVIEW_ROWS
from dbstar.loop.method_step import method_table
from dbstar.loop.state import Attempt
from dbstar.present.wording.guidelines import Style, read_guidelines
from dbstar.present.wording.neutral import neutral_template
from dbstar.present.wording.template import Cells, fill
from dbstar.warehouse.families import written_out
from dbstar.workspace.run import Run

CRITIC_PREFIX = "critic_"
SECOND_DERIVATION = "second_derivation"
CHOICE = "choice"
RESOLVED = "resolved_value"
_UNMET_GUIDELINES = (
    "Code worded this answer, and of guidelines it can apply only decimal places, separators, percentages "
    "and a bare value."
)


def cells_of(attempt: Attempt) -> Cells:
    result = attempt.result
    fractions = {name.lower() for name in attempt.percentages}
    percentages = [name for name in result.columns if name.lower() in fractions]
    return Cells(len(attempt.steps), result.columns, result.rows, result.truncated, percentages)


def conclude(run: Run, attempt: Attempt, answered_by: AnsweredBy) -> Answer:
    result, cells, style = attempt.result, cells_of(attempt), read_guidelines(run.request.guidelines)
    method = method_table(result)
    template = attempt.template or neutral_template(cells, attempt.query.tree, run.request.question, style)
    if not attempt.is_last:
        template = "No answer was reached. The table is the result of an intermediate step."
    elif run.request.guidelines and not attempt.template and style == Style():
        attempt.findings.append(Finding("guidelines", "note", _UNMET_GUIDELINES))
    text, citations = fill(template, cells, style)
    rows = [list(row) for row in result.rows]
    return run.answer(
        attempt.status,
        answered_by,
        text,
        basis=_basis(run, attempt, answered_by),
        reading=attempt.reading,
        spec=attempt.spec,
        method=method and method.summary,
        periods=attempt.periods,
        columns=result.columns,
        rows=rows,
        row_count=result.total_rows or len(rows),
        truncated=result.truncated,
        percentages=list(cells.percentages),
        sql=written_out(attempt.query.sql, run.workspace.warehouse.catalog()),
        steps=_steps(attempt, max((cited.row + 1 for cited in citations), default=0)),
        citations=citations,
        checks=attempt.checks,
        findings=sorted(attempt.findings, key=lambda f: ("error", "warning", "note").index(f.severity)),
    )


def gist(attempt: Attempt, question: str) -> str:
    """The result in a sentence, for showing beside another. A figure comes without its workings."""
    cells, asked = cells_of(attempt), {name.lower() for name in attempt.asked_for}
    if len(cells.rows) == 1:
        row = list(zip(cells.columns, cells.rows[0], strict=True))
        kept = [(name, cell) for name, cell in row if name.lower() in asked or not is_number(cell)]
        if any(is_number(cell) for _, cell in kept):
            cells = replace(cells, columns=[name for name, _ in kept], rows=[[cell for _, cell in kept]])
    return fill(neutral_template(cells, attempt.query.tree, question, Style()), cells, Style())[0]


def no_result(run: Run, answered_by: AnsweredBy, findings: list[Finding], reading: str = "") -> Answer:
    text = "No answer was reached, because no query ran to its end."
    basis = "nothing could be checked"
    return run.answer("unverified", answered_by, text, basis=basis, reading=reading, findings=findings)


def _steps(attempt: Attempt, cited_rows: int) -> list[Step]:
    steps = []
    for number, compiled in enumerate(attempt.steps, 1):
        planned = compiled.planned
        step = Step(number, planned.description, planned.language, planned.code, compiled.query.sql)
        if result := attempt.results.get(number):
            step.columns, step.row_count, step.query_id = result.columns, result.total_rows, result.query_id
            step.rows = [list(row) for row in result.rows[: max(PREVIEW_ROWS, cited_rows)]]
        steps.append(step)
    return steps


def _basis(run: Run, attempt: Attempt, answered_by: AnsweredBy) -> str:
    ran = [check.name for check in attempt.checks if check.outcome != "not_run"]
    critics = sum(name.startswith(CRITIC_PREFIX) for name in ran)
    if critics:
        basis = f"data checks and {critics} critic{'s' * (critics > 1)}"
        if attempt.derivations > 1:
            basis += f", and {attempt.derivations} derivations that agree"
        elif run.effort == "quick":
            basis += "; quick, so derived only once"
    elif CHOICE in ran:
        basis = "data checks, on the reading that you chose"
    elif SECOND_DERIVATION in ran:
        basis = "data checks and a second derivation"
    elif answered_by == "saved":
        basis = "data checks on a saved question"
    else:
        basis = "data checks only; confirm the reading"
    if (method := method_table(attempt.result)) and method.summary.basis:
        basis += f"; {method.summary.basis}"
    failed = [check.name for check in attempt.checks if check.outcome == "failed"]
    failed += [finding.check for finding in attempt.blockers if finding.check not in failed]
    not_run = [check.name for check in attempt.checks if check.outcome == "not_run"]
    for label, names in (("failed", failed), ("not checked", not_run)):
        basis += f"; {label}: {', '.join(dict.fromkeys(names))}" if names else ""
    return basis
