"""Makes a report as one run: writes it, keeps it, and logs its headline answer."""

from __future__ import annotations

import dataclasses
import datetime as dt
from collections.abc import Callable, Sequence
from functools import partial

from dbstar.answer import Answer, AnsweredBy
from dbstar.core.checklist import status_of_whole
from dbstar.core.errors import DbstarError, LimitExceeded
from dbstar.core.findings import Check, Finding, Severity
from dbstar.report import store
from dbstar.report.budget import Budget
from dbstar.report.document import Gap, Report, Section, with_choices
from dbstar.report.markdown import as_markdown
from dbstar.report.pack import checked_parts, write_from_words
from dbstar.report.page import as_page
from dbstar.saved.drift import OF_THE_DATA
from dbstar.workspace.run import Run

Writer = Callable[[Budget, Report], None]


def make_report(run: Run, measures: Sequence[str], saved: Sequence[str], currency: str) -> Report:
    reports, pack = [], checked_parts(run.workspace, measures, saved, currency)

    def work(run: Run) -> Answer:
        if run.workspace.llm and not (measures or saved):
            report = compose(run, "model", _with_model)
        else:
            report = compose(run, "built-in", partial(write_from_words, pack, measures))
        reports.append(report)
        return headline_answer(run, report)

    run.perform(work)
    return reports[0]


def _with_model(budget: Budget, report: Report) -> None:
    from dbstar.report.with_model import write_with_model

    write_with_model(budget, report)


def compose(run: Run, answered_by: AnsweredBy, write: Writer) -> Report:
    workspace, budget = run.workspace, Budget(run)
    if not len(workspace.catalog):
        raise DbstarError("The source has no table that can be read; check the path, role and settings.")
    now = dt.datetime.now(dt.UTC).isoformat(timespec="seconds")
    report = Report(run.run_id, now, run.request.question, run.today.isoformat(), answered_by)
    is_cut_short = False
    try:
        write(budget, report)
    except LimitExceeded as error:
        is_cut_short = True
        report.not_established.append(Gap("The rest of the report", str(error)))
    _settle(report, is_cut_short)
    report.headline = report.headline or next((statement.section for statement in report.summary), None)
    report.usage = budget.spent
    run.progress("Drawing the charts")
    report.markdown, report.html = as_markdown(report), as_page(report)
    store.keep(workspace, report)
    return report


def _settle(report: Report, is_cut_short: bool) -> None:
    verified = [section for section in report.sections if section.is_verified]
    open_questions = [section for section in report.sections if not section.is_verified]
    # One fault in the data puts many questions in doubt, and is told once.
    reasons = {_doubt(section): section.answer.question for section in reversed(open_questions)}
    report.not_established[:0] = [Gap(question, reason) for reason, question in reversed(reasons.items())]
    findings = [finding for section in verified for finding in section.answer.findings]
    notes = [f"{f.message} Accepted: {f.waived}" if f.waived else f.message for f in findings]
    report.caveats = list(dict.fromkeys([*report.caveats, *notes]))
    if not report.sections:
        report.basis = "no query was run"
        return
    parts = [section.answer.status for section in report.sections]
    report.status = status_of_whole(parts, has_conclusion=bool(report.summary), is_cut_short=is_cut_short)
    bases = [*dict.fromkeys(section.answer.basis for section in verified)]
    if len({basis.partition("; ")[0] for basis in bases}) == 1:
        # A method adds a clause to the same basis.
        bases = ["; ".join(dict.fromkeys(clause for basis in bases for clause in basis.split("; ")))]
    count = len(report.sections)
    report.basis = f"{len(verified)} of {count} question{'s' * (count != 1)} verified"
    report.basis += f": {' / '.join(bases)}" if bases else ""
    report.basis += "; stopped at a limit" * is_cut_short


def _doubt(section: Section) -> str:
    answer = section.answer
    if answer.status != "unverified":
        return with_choices(answer.text, answer.choices)
    reasons = [finding.message for finding in answer.findings if finding.blocks]
    reasons += [f"{c.name} couldn't be checked. {c.detail}" for c in answer.checks if c.outcome == "not_run"]
    return " ".join(reasons[:2]) or f"It isn't verified ({answer.basis})."


def headline_answer(run: Run, report: Report) -> Answer:
    """The report's first statement with its result: what the log, and so alerts and changes, go by."""
    status = report.status
    severity: Severity = "note" if status == "verified" else "error"
    findings = [Finding("report", severity, f"{g.question}: {g.reason}") for g in report.not_established]
    page = store.page_path(run.workspace, report.report_id)
    findings.append(Finding("report", "note", f"The whole report is in {page}"))
    checks = [Check("report", "passed" if status == "verified" else "failed", report.basis)]
    # The data's own findings go with it, so that a change can be accepted as for a saved question.
    own = report.section(report.headline).answer.findings if report.headline else []
    drifts = (f for s in report.sections for f in s.answer.findings if f.blocks and f.check in OF_THE_DATA)
    findings[:0] = {finding.message: finding for finding in drifts if finding not in own}.values()
    told = [finding.message for finding in findings if finding.check != "report"]
    findings = [
        f for f in findings if f.check != "report" or not any(message in f.message for message in told)
    ]
    if not report.headline:
        details = {"basis": report.basis, "choices": report.choices, "findings": findings, "checks": checks}
        return run.answer(status, report.answered_by, report.text, **details)
    section = report.section(report.headline)
    answer = section.answer
    lead = next((s for s in report.summary if s.section == section.number), section.statement)
    return dataclasses.replace(
        answer,
        question=report.topic,
        status=status,
        answered_by=report.answered_by,
        basis=report.basis,
        text=lead.text if lead else answer.text,
        citations=lead.citations if lead else answer.citations,
        checks=[*answer.checks, *checks],
        saved_name=None,
        changes=[],
        findings=[*answer.findings, *findings],
    )
