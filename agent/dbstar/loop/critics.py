"""The Verifier's second half: one isolated critic per axis, in parallel.

A critic sees the question, its reading, the SQL, the result and its own evidence. It never sees the plan, the
Coder's comments or another critic's verdict, since it would then tend to share their mistake.
"""

from __future__ import annotations

from functools import partial
from typing import Literal

from sqlglot import exp

from dbstar.core.background import in_parallel
from dbstar.core.errors import LimitExceeded, ModelError
from dbstar.core.findings import Check, Finding
from dbstar.llm.prompts import instructions, sections, untrusted
from dbstar.llm.replies import Reply, UnreadableReply
from dbstar.loop.briefing import Briefing
from dbstar.loop.conclusion import CRITIC_PREFIX, SECOND_DERIVATION
from dbstar.loop.evidence import Evidence
from dbstar.loop.finalizer import masked_draft
from dbstar.loop.result_text import unindented
from dbstar.loop.state import Attempt
from dbstar.sql.compose import steps_needed
from dbstar.workspace.run import Run
from dbstar_profiling.words import counted

_ABOUT_FILES = ("file_reading", "source")
_SETS_SCOPE = (exp.Where, exp.Join, exp.Func, exp.Binary, exp.Limit, exp.Distinct, exp.SetOperation)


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
    warnings = attempt.blockers
    prompts = _prompts(run, briefing, attempt, warnings)
    run.progress(f"Asking {counted(len(prompts), 'critic')}")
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


def _prompts(run: Run, briefing: Briefing, attempt: Attempt, warnings: list[Finding]) -> dict[str, str]:
    """By axis, for those that have something to judge."""
    evidence, privacy = Evidence(run, briefing, [attempt]), briefing.privacy
    draft = untrusted("draft of the answer's text", masked_draft(run, briefing, attempt))
    own = {"question": sections(evidence.names(), briefing.short_glossary, draft)}
    if definitions := evidence.definitions():
        own["definitions"] = definitions
    notes = [f for f in attempt.findings if f.severity == "note" and f.check not in _ABOUT_FILES]
    found = [f"Note: {privacy.finding(note)}" for note in notes]
    found += [f"Warning {i}: {privacy.finding(warning)}" for i, warning in enumerate(warnings, 1)]
    if fractions := privacy.column_names(attempt.query, attempt.percentages):
        found.append(f"Taken to be fractions, where 1 means 100%: {', '.join(fractions)}.")
    if found or attempt.query.tree.find(*_SETS_SCOPE):
        own["scope"] = sections(
            evidence.profiles(),
            evidence.documents(0.15),
            briefing.short_glossary,
            untrusted("checks on the data", "\n".join([*attempt.periods, *found])),
        )
    return {axis: sections(briefing.dialect, text, _work(briefing, attempt)) for axis, text in own.items()}


def _work(briefing: Briefing, attempt: Attempt) -> str:
    numbers = [*steps_needed([step.tree for step in attempt.steps]), len(attempt.steps)]
    governed = ", ".join(str(k) for k in numbers if attempt.steps[k - 1].planned.language == "metric")
    # Word of another derivation's agreement would only lull a critic.
    passed = [c.name for c in attempt.checks if c.outcome == "passed" and c.name != SECOND_DERIVATION]
    return sections(
        briefing.question(guidelines=False),
        untrusted("the author's reading", attempt.reading),
        untrusted(f"SQL, whose outer SELECT is step {len(attempt.steps)}", unindented(attempt.query.sql)),
        f"Step {governed} was compiled from a governed metric's definition." if governed else None,
        f"These checks on the data passed: {', '.join(passed)}.",
        briefing.result(attempt),
    )
