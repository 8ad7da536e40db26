"""The Verifier's second half: one isolated critic per axis, in parallel.

A critic sees the question, the SQL, the result and its own evidence. It never sees the Planner's or
Coder's words, nor another critic's verdict, since it would then tend to share their mistake.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Literal

from dbstar.background import in_parallel
from dbstar.errors import LimitExceeded, ModelError
from dbstar.findings import Check, Finding
from dbstar.loop.briefing import Briefing, documents_text
from dbstar.loop.catalog_text import metrics_text
from dbstar.loop.conclusion import CRITIC_PREFIX
from dbstar.loop.finalizer import masked_draft
from dbstar.loop.prompts import instructions, sections, untrusted
from dbstar.loop.run import Run
from dbstar.loop.state import Attempt
from dbstar.loop.verifier import waive
from dbstar.model.replies import Reply, UnreadableReply
from dbstar.sql.compose import steps_needed
from dbstar.sql.lineage import columns_used
from dbstar_profiling.find import Passage
from dbstar_profiling.profile import Profile

_ABOUT_FILES = ("file_reading", "source")


class Waiver(Reply):
    warning: int
    reason: str


class Review(Reply):
    reason: str = ""
    verdict: Literal["pass", "wrong", "incomplete", "cannot_tell"]
    step: int = 0
    wording_is_right: bool = True
    waivers: list[Waiver] = []


def review(run: Run, briefing: Briefing, attempt: Attempt) -> None:
    """Add the critics' checks, findings and waivers to the attempt."""
    run.progress(f"Asking {len(_EVIDENCE)} critics")
    # A doubt about how a file was read is settled by a setting, which a critic can't know.
    warnings = [finding for finding in attempt.blockers if finding.check != "file_reading"]
    evidence = _Evidence(run, briefing, attempt, warnings)
    prompts = {axis: sections(gather(evidence), evidence.work()) for axis, gather in _EVIDENCE.items()}
    reviews = in_parallel([partial(_consult, run, axis, prompt) for axis, prompt in prompts.items()])
    for axis, outcome in zip(prompts, reviews, strict=True):
        _record(attempt, CRITIC_PREFIX + axis, outcome)
        if axis == "question" and (isinstance(outcome, str) or not outcome.wording_is_right):
            attempt.template = None
        if axis == "scope" and isinstance(outcome, Review) and outcome.verdict == "pass":
            valid = (w for w in outcome.waivers if 1 <= w.warning <= len(warnings) and w.reason.strip())
            reasons = {id(warnings[w.warning - 1]): f"{w.reason.strip()} (critic)" for w in valid}
            waive(attempt, lambda finding: reasons.get(id(finding)))  # noqa: B023


def _consult(run: Run, axis: str, prompt: str) -> Review | str:
    """The review, or why there is none."""
    system = instructions("critic", CRITIC_PREFIX + axis)
    try:
        return run.consult(f"Critic ({axis})", system, prompt, Review, run.workspace.critic_model)
    except UnreadableReply as error:
        return f"The critic's reply couldn't be read: {error}."
    except (ModelError, LimitExceeded) as error:
        return str(error)


def _record(attempt: Attempt, name: str, outcome: Review | str) -> None:
    if isinstance(outcome, str):
        attempt.checks.append(Check(name, "not_run", outcome))
    elif outcome.verdict == "cannot_tell":
        attempt.checks.append(Check(name, "not_run", f"The critic couldn't tell: {outcome.reason}"))
    else:
        attempt.checks.append(
            Check(name, "passed" if outcome.verdict == "pass" else "failed", outcome.reason)
        )
        if outcome.verdict != "pass":
            names_step = outcome.verdict == "wrong" and 1 <= outcome.step <= len(attempt.steps)
            message = outcome.reason or f"The critic found the result {outcome.verdict}."
            step = outcome.step if names_step else None
            attempt.findings.append(Finding(name, "warning", message, step, schema_message=message))


class _Evidence:
    def __init__(self, run: Run, briefing: Briefing, attempt: Attempt, warnings: list[Finding]) -> None:
        self._run, self._briefing, self._attempt, self._warnings = run, briefing, attempt, warnings
        self._used = columns_used(attempt.query)
        self._profile: Profile = run.workspace.analyzer.profile(
            [table.name for table in attempt.query.tables]
        )

    def work(self) -> str:
        attempt = self._attempt
        sql = attempt.query.sql
        numbers = [*steps_needed([step.tree for step in attempt.steps]), len(attempt.steps)]
        governed = [str(k) for k in numbers if attempt.steps[k - 1].planned.language == "metric"]
        return sections(
            self._briefing.question(guidelines=False),
            untrusted(f"SQL, whose outer SELECT is step {len(attempt.steps)}", _unindented(sql)),
            f"Step {', '.join(governed)} was compiled from a governed metric's definition."
            if governed
            else None,
            self._briefing.result(attempt),
        )

    def _columns_of(self, table: str) -> list[str]:
        return sorted(name for owner, name in self._used if owner == table)[:40]

    def _passages(self) -> list[Passage]:
        columns = " ".join(column for _, column in sorted(self._used))
        return self._briefing.passages(f"{self._briefing.search_text} {columns}")

    def for_question(self) -> str:
        text = self._briefing.catalog_text
        tables = "\n".join(text.bare_table(table)[:700] for table in self._attempt.query.tables[:8])
        shown = {table.name for table in self._attempt.query.tables}
        others = [table.name for table in self._briefing.selection.profile.tables if table.name not in shown]
        return sections(
            untrusted("tables", tables + (f"\nOther tables: {', '.join(others)}" if others else "")),
            self._briefing.glossary,
            untrusted("draft of the answer's text", masked_draft(self._run, self._briefing, self._attempt)),
        )

    def for_definitions(self) -> str:
        briefing, lines = self._briefing, []
        for table in self._profile.tables:
            # An unused column's description may be the rule that was missed.
            chosen = briefing.selection.columns.get(table.name, [])
            described = [c.name for c in table.columns if c.description and c.name in chosen]
            lines.append(briefing.catalog_text.table(table, [*self._columns_of(table.name), *described]))
        found = self._passages()
        passages = [*briefing.selection.passages, *(p for p in found if p not in briefing.selection.passages)]
        return sections(
            untrusted("descriptions", "\n".join(lines)),
            untrusted("governed metrics", metrics_text(briefing.selection.metrics, dimensions=False)),
            documents_text(passages),
            briefing.glossary,
        )

    def for_scope(self) -> str:
        text, privacy = self._briefing.catalog_text, self._briefing.privacy
        lines = [text.table(table, self._columns_of(table.name)) for table in self._profile.tables]
        notes = [finding for finding in self._attempt.findings if finding.severity == "note"]
        found = [f"Note: {privacy.finding(note)}" for note in notes if note.check not in _ABOUT_FILES]
        found += [f"Warning {i}: {privacy.finding(warning)}" for i, warning in enumerate(self._warnings, 1)]
        return sections(
            untrusted(
                "profile of the columns used", "\n".join([*lines, *map(text.join, self._profile.joins)])
            ),
            documents_text(self._passages()),
            self._briefing.glossary,
            untrusted("checks on the data", "\n".join([*self._attempt.periods, *found])),
        )


def _unindented(sql: str) -> str:
    """Indentation would only cost tokens."""
    return "\n".join(line.strip() for line in sql.splitlines())


_EVIDENCE: dict[str, Callable[[_Evidence], str]] = {
    "question": _Evidence.for_question,
    "definitions": _Evidence.for_definitions,
    "scope": _Evidence.for_scope,
}
