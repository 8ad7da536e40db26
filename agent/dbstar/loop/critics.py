"""The Verifier's second half: one isolated critic per axis, in parallel.

A critic sees the question, the SQL, the result and its own evidence. It never sees the Planner's or
Coder's words, nor another critic's verdict, since it would then tend to share their mistake.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial
from typing import Literal

from sqlglot import exp

from dbstar.core.background import in_parallel
from dbstar.core.errors import LimitExceeded, ModelError
from dbstar.core.findings import Check, Finding
from dbstar.llm.prompts import instructions, sections, untrusted
from dbstar.llm.replies import Reply, UnreadableReply
from dbstar.loop.briefing import Briefing, documents_text
from dbstar.loop.catalog_text import metrics_text
from dbstar.loop.conclusion import CRITIC_PREFIX
from dbstar.loop.finalizer import masked_draft
from dbstar.loop.state import Attempt
from dbstar.sql.compose import steps_needed
from dbstar.sql.lineage import columns_used
from dbstar.workspace.run import Run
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
            attempt.waive(lambda finding: reasons.get(id(finding)))  # noqa: B023


def _consult(run: Run, axis: str, prompt: str) -> Review | str:
    """The review, or why there is none."""
    system = instructions("critic", CRITIC_PREFIX + axis)
    try:
        return run.consult(f"Critic ({axis})", system, prompt, Review, run.workspace.critic_llm)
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
        self._worked = {
            column.name.lower()
            for column in attempt.query.tree.find_all(exp.Column)
            if not isinstance(column.parent, exp.Alias | exp.Select)
        }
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
        """Those that the query filters on or computes with come before those that it only shows."""
        used = (name for owner, name in self._used if owner == table)
        return sorted(used, key=lambda name: (name.lower() not in self._worked, name))

    def _passages(self) -> list[Passage]:
        columns = " ".join(
            name for table in self._profile.tables for name in self._columns_of(table.name)[:12]
        )
        return self._briefing.passages(f"{self._briefing.search_text} {columns}")

    def for_question(self) -> str:
        text = self._briefing.catalog_text
        read = self._attempt.query.tables[:8]
        tables = "\n".join(text.bare_table(table)[: min(700, 1400 // len(read))] for table in read)
        shown = {table.name for table in self._attempt.query.tables}
        others = [table.name for table in self._briefing.selection.profile.tables if table.name not in shown]
        return sections(
            untrusted("tables", tables + (f"\nOther tables: {', '.join(others)}" if others else "")),
            self._briefing.short_glossary,
            untrusted("draft of the answer's text", masked_draft(self._run, self._briefing, self._attempt)),
        )

    def for_definitions(self) -> str:
        briefing, wanted = self._briefing, []
        for table in self._profile.tables:
            # An unused column's description may be the rule that was missed.
            used, chosen = self._columns_of(table.name), briefing.selection.columns.get(table.name, [])
            described = [c.name for c in table.columns if c.description and c.name in chosen]
            wanted.append((table, list(dict.fromkeys([*used, *described]))))
        metrics = metrics_text(briefing.selection.metrics, dimensions=False)
        # Characters, at four to a token: two thirds of what the Planner is given.
        room = briefing.budget * 8 // 3 - len(metrics)
        found = self._passages()
        passages = [*briefing.selection.passages, *(p for p in found if p not in briefing.selection.passages)]
        documents = documents_text(_first_within(passages, room * 3 // 4))
        return sections(
            untrusted("descriptions", briefing.catalog_text.tables_within(wanted, room - len(documents))),
            untrusted("governed metrics", metrics),
            documents,
            briefing.glossary,
        )

    def for_scope(self) -> str:
        text, privacy = self._briefing.catalog_text, self._briefing.privacy
        wanted = [(table, self._columns_of(table.name)) for table in self._profile.tables]
        lines = [text.tables_within(wanted, self._briefing.budget // 2)]
        notes = [finding for finding in self._attempt.findings if finding.severity == "note"]
        found = [f"Note: {privacy.finding(note)}" for note in notes if note.check not in _ABOUT_FILES]
        found += [f"Warning {i}: {privacy.finding(warning)}" for i, warning in enumerate(self._warnings, 1)]
        if fractions := privacy.column_names(self._attempt.query, self._attempt.percentages):
            found.append(f"Taken as fractions, and shown multiplied by 100: {', '.join(fractions)}.")
        return sections(
            untrusted(
                "profile of the columns used", "\n".join([*lines, *map(text.join, self._profile.joins)])
            ),
            documents_text(_first_within(self._passages(), self._briefing.budget)),
            self._briefing.short_glossary,
            untrusted("checks on the data", "\n".join([*self._attempt.periods, *found])),
        )


def _first_within(passages: list[Passage], characters: int) -> list[Passage]:
    sizes = itertools.accumulate(len(passage.text) for passage in passages)
    return passages[: max(1, sum(size <= characters for size in sizes))]


def _unindented(sql: str) -> str:
    """Indentation would only cost tokens."""
    return "\n".join(line.strip() for line in sql.splitlines())


_EVIDENCE: dict[str, Callable[[_Evidence], str]] = {
    "question": _Evidence.for_question,
    "definitions": _Evidence.for_definitions,
    "scope": _Evidence.for_scope,
}
