"""The way to a plan with no model: a reply or a follow-up taken up, terms spelt out, corrections applied."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from dbstar.answer import Answer, Plan
from dbstar.asking import clarifying
from dbstar.core.errors import DbstarError
from dbstar.glossary.checks import check_unread_entries
from dbstar.glossary.entries import Term
from dbstar.glossary.file import load_glossary
from dbstar.glossary.teaching import define
from dbstar.grammar import Refusal, plan_question
from dbstar.grammar.analyses import cued_kinds, plan_analysis
from dbstar.grammar.fiscal import stated_year
from dbstar.grammar.planner import too_long
from dbstar.loop.fixed import run_plan
from dbstar.loop.state import Attempt
from dbstar.spec import Spec, SpecError, from_json, resolve
from dbstar.workspace.run import Run
from dbstar_profiling.words import split_name, stem

if TYPE_CHECKING:
    from dbstar.grammar.follow_up import Editor

_LONGEST_THREAD = 50
_SHARED_LETTERS = 4
_OPENS_FOLLOW_UP = re.compile(r"\s*(?:and|now|what about|how about|same|just|only)\b", re.IGNORECASE)
_POINTS_BACK = re.compile(
    r"\b(?:they|their|its|that|this)\b(?! (?:year|quarter|month|week|fiscal))", re.IGNORECASE
)
_THE_NEXT = re.compile(r"\bthe next(?= (?:day|week|month|quarter|year)\b)", re.IGNORECASE)
_WHOLE_QUESTION = re.compile(r"\s*(?:how (?:many|much)|what(?! about)|which|who|when|list)\b", re.IGNORECASE)


@dataclass
class Outcome:
    plan: Plan | Refusal
    question: str
    """In whole, as it is to be shown and saved."""
    applied: list[str] = field(default_factory=list)
    """The digests of the glossary's entries that the plan has taken into account."""
    edits: list[str] = field(default_factory=list)


def answer_built_in(run: Run) -> Answer:
    request = run.request
    run.progress("Reading the question with the built-in planner")
    outcome = (
        _following(run, request.question, request.follows) if request.follows else read(run, request.question)
    )
    request.question, plan = outcome.question, outcome.plan
    if isinstance(plan, Refusal):
        details = {"choices": list(plan.choices), "understood": plan.understood}
        return run.answer(
            plan.status,
            "built-in",
            plan.message,
            basis="the built-in planner; no answer was computed",
            **details,
        )

    def review(attempt: Attempt) -> None:
        check_unread_entries(run.workspace, outcome.question, attempt.planned, outcome.applied, attempt)

    answer = run_plan(run, plan, "built-in", review=review)
    answer.edits = outcome.edits
    return answer


def read(run: Run, question: str) -> Outcome:
    """A question that stands alone."""
    glossary = load_glossary(run.workspace)
    reworded, terms = glossary.spell_out(question)
    plan = _planned(run, reworded)
    applied = [term.digest for term in terms]
    if terms and isinstance(plan, Refusal):
        literal = _planned(run, question) if plan.status == "unanswerable" else None
        if isinstance(literal, Plan):
            applied = [term.digest for term in terms if _only_names_one(term, run)]
            plan, terms = literal, []
    if terms:
        defined = "By the glossary, " + "; ".join(f'"{term.name}" means "{term.meaning}"' for term in terms)
        if isinstance(plan, Plan):
            plan.reading = f"{defined}. {plan.reading}"
        else:
            plan = replace(plan, message=f"{defined}. {plan.message}")
    return _with_corrections(run, Outcome(plan, question, applied))


def _planned(run: Run, question: str) -> Plan | Refusal:
    """A plain reading comes first, since `forecast` may be a column; but none answers a "why"."""
    plan, kinds = plan_question(question, run.workspace, run.today), cued_kinds(question)
    if isinstance(plan, Refusal):
        return plan_analysis(question, run.workspace, run.today) or plan
    analysis = plan_analysis(question, run.workspace, run.today) if "why" in kinds else None
    return analysis if isinstance(analysis, Plan) else plan


def _only_names_one(term: Term, run: Run) -> bool:
    """That `amount` means `net amount` says nothing of a question about the `gross amount`."""
    is_qualified = term.meaning.lower().endswith(f" {term.name.lower()}")
    return is_qualified and isinstance(plan_question(term.meaning, run.workspace, run.today), Plan)


def _with_corrections(run: Run, outcome: Outcome, question: str = "") -> Outcome:
    glossary = load_glossary(run.workspace)
    if glossary.corrections and isinstance(outcome.plan, Plan):
        from dbstar.asking.corrections import corrected

        outcome.plan, settled = corrected(
            outcome.plan, question or outcome.question, glossary, run.workspace, run.today
        )
        outcome.applied += settled
    return outcome


def _following(run: Run, text: str, earlier: Answer) -> Outcome:
    thread = _thread(run, earlier)
    answered = next((answer for answer in thread if answer.status in ("verified", "unverified")), None)
    first_month = next((stated.first_month for a in thread if (stated := stated_year(a.question))), None)

    def taken(words: str) -> Outcome:
        return _edit(run, words, answered, first_month) if answered else read(run, words)

    if earlier is answered:
        return taken(text)
    choice = clarifying.chosen(text, earlier)
    is_whole = choice is None and bool(_WHOLE_QUESTION.match(text))
    is_reply = not is_whole and not (answered and _OPENS_FOLLOW_UP.match(text))
    for whole in [choice] if choice else clarifying.rewordings(text, earlier) if is_reply else ():
        outcome = taken(whole)
        if choice or isinstance(outcome.plan, Plan):
            if run.request.keep:
                _keep(run, earlier.question, whole, outcome)
            return outcome
    if not is_reply or not earlier.choices:
        outcome = taken(text)
        if outcome.edits and isinstance(outcome.plan, Plan) and not _tries_again(text, outcome, earlier):
            # The person may believe that the turn before took effect.
            message = f'"{earlier.question}" wasn\'t applied. Go on without it?'
            return Outcome(Refusal("needs_input", message, [text], outcome.plan.spec), earlier.question)
        return outcome
    # Read alone, the reply would be answered without the rest of the question that it replies to.
    message = f"That isn't one of the choices; choose one, or ask the whole question again. {earlier.text}"
    return Outcome(Refusal("needs_input", message, earlier.choices, earlier.understood), earlier.question)


def _tries_again(text: str, outcome: Outcome, refused: Answer) -> bool:
    """Whether a turn rewords the one before it, or gives a value in place of its unknown one."""
    names_another = clarifying.unknown_word(refused) and any(" the filter" in edit for edit in outcome.edits)
    return bool(names_another) or not _content(text).isdisjoint(_content(refused.question))


def _content(text: str) -> set[str]:
    from dbstar.grammar.loose.words import GLUE

    return {
        stem(word)[:_SHARED_LETTERS] for word in split_name(text) if word not in GLUE | {"by", "per", "now"}
    }


def _thread(run: Run, latest: Answer) -> list[Answer]:
    """The latest first. A run that has been pruned ends it."""
    thread = [latest]
    while thread[-1].follows and len(thread) < _LONGEST_THREAD:
        try:
            thread.append(run.workspace.log.answer(thread[-1].follows))
        except DbstarError:
            break
    return thread


def _keep(run: Run, question: str, choice: str, outcome: Outcome) -> None:
    if pair := clarifying.synonym(question, choice):
        define(run.workspace, *pair)
        outcome.applied.append(Term(*pair).digest)
        outcome.edits.append(f'Kept in the glossary: "{pair[0]}" means "{pair[1]}".')
    else:
        outcome.edits.append("Nothing was kept, since this choice gives no word a meaning of its own.")


def _edit(run: Run, text: str, earlier: Answer, first_month: int | None) -> Outcome:
    from dbstar.grammar.follow_up import editor_for

    if refusal := too_long(text):
        return Outcome(refusal, text)
    workspace, glossary = run.workspace, load_glossary(run.workspace)
    words, terms = glossary.spell_out(text)
    given = earlier.spec or getattr(read(run, earlier.question).plan, "spec", None)
    try:
        last = resolve(from_json(given or {}), workspace)[0]
        if last.span and last.span.dates(run.today)[1] <= run.today:
            # After a period that is over, "the next month" is the one after it, and no forecast.
            words = _THE_NEXT.sub("the following", words)
        editor = editor_for(words, last, workspace, run.today, first_month)
    except SpecError as error:
        return Outcome(Refusal("unanswerable", f"The last question no longer fits the data. {error}"), text)
    if cued_kinds(words):
        if isinstance((alone := read(run, text)).plan, Plan) and _ends_in_method(alone.plan):
            return alone
        if isinstance(analysis := plan_analysis(words, workspace, run.today, last), Plan):
            applied = [term.digest for term in glossary.terms if term in terms or not term.spans(text)]
            return Outcome(analysis, analysis.reading, applied)
    if not editor.points_back(words):
        alone = read(run, text)
        if _stands_alone(text, alone.plan) and not (given and _leans_on(last, words, alone.plan, editor)):
            return alone
    if not given:
        message = "The last answer has no spec for a follow-up to change; ask the whole question."
        return Outcome(Refusal("unanswerable", message), text)
    plan = editor.plan(words)
    if isinstance(plan, Refusal):
        return Outcome(replace(plan, understood=given), text)
    question, edits = editor.describe(plan)
    # The earlier question's terms are in its spec already.
    applied = [term.digest for term in glossary.terms if term in terms or not term.spans(text)]
    return _with_corrections(run, Outcome(plan, question, applied, edits))


def _ends_in_method(plan: Plan) -> bool:
    return plan.steps[-1].language == "method"


def _leans_on(last: Spec, words: str, alone: Plan | Refusal, editor: Editor) -> bool:
    """`Which had the most?` has the form of a whole question, but no figure of its own."""
    if isinstance(alone, Plan):
        if "they" in split_name(words):
            return True
        # Read loosely, almost any follow-up that names some things would be a question of its own.
        is_whole = (
            _WHOLE_QUESTION.match(words) or "period" in (alone.spec or {}) or editor.is_whole_question(words)
        )
        return not is_whole and isinstance(editor.plan(words), Plan)
    if alone.choices or not isinstance(plan := editor.plan(words), Plan):
        return False
    return from_json(plan.spec).measures == last.measures or bool(_POINTS_BACK.search(words))


def _stands_alone(text: str, plan: Plan | Refusal) -> bool:
    """A bare name, as in `revenue` or `France`, is a change to the last question and not a new one."""
    if _WHOLE_QUESTION.match(text):
        return True
    spec = plan.spec if isinstance(plan, Plan) else None
    return spec is not None and "measures" in spec and len(spec.keys() - {"version", "through"}) > 1
