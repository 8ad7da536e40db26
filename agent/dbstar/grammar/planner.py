"""Try every reading of a question, and answer only if the likeliest ones agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from dbstar.answer import Plan
from dbstar.grammar.analysis import ANALYSES, with_cues
from dbstar.grammar.chart import Parser, TooManyReadings
from dbstar.grammar.cues import cue_grammar
from dbstar.grammar.definitions import with_definition
from dbstar.grammar.doubts import MOST_CHOICES, Reading, doubt
from dbstar.grammar.fiscal import fiscal_words, stated_year
from dbstar.grammar.grammar import english
from dbstar.grammar.interpret import interpret
from dbstar.grammar.lexicon import Lexicon
from dbstar.grammar.likelihood import attachment_cost
from dbstar.grammar.meaning import Part, Show
from dbstar.grammar.periods import vague_period, with_onwards, with_years
from dbstar.grammar.pointers import dangling
from dbstar.grammar.refusal import Refusal
from dbstar.grammar.sentence import Lifter, Sentence, tidied
from dbstar.grammar.sources import lexicon_for, schema_for
from dbstar.grammar.tokens import tokenize
from dbstar.grammar.unknown import near_matches, unbound_runs, unknown_message
from dbstar.spec import (
    During,
    Entity,
    Field,
    Grain,
    Misfit,
    Moment,
    Schema,
    Spec,
    SpecError,
    Unclear,
    compile_with,
    from_json,
)
from dbstar.spec.question import transformed, walk
from dbstar_profiling.months import MONTH_NAMES

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

_MAX_TOKENS = 60
_MAX_READINGS = 400
_MAX_STRAY = 3
_MOST_SHORTENINGS = 8
_USUAL_FIRST_MONTHS = (2, 4, 7, 10, 1)


def too_long(question: str) -> Refusal | None:
    if 0 < len(tokenize(question[:2000])) <= _MAX_TOKENS and len(question) <= 2000:
        return None
    return Refusal("unanswerable", f"Ask one question of at most {_MAX_TOKENS} words.")


def plan_question(question: str, workspace: Workspace, today: date) -> Plan | Refusal:
    if refusal := too_long(question):
        return refusal
    schema = schema_for(question, workspace)
    lexicon = lexicon_for(question, schema, workspace)
    planner = Planner(schema, lexicon, today, workspace.settings.fiscal_year_starts)
    outcome = planner.plan(question)
    if isinstance(outcome, Refusal):
        outcome.understood = planner.understood(question, outcome)
    return outcome


def read_question(question: str, workspace: Workspace, today: date) -> Spec | Refusal:
    plan = plan_question(question, workspace, today)
    return from_json(plan.spec) if isinstance(plan, Plan) else plan


class _Nonsense(Refusal):
    """The words were covered, but in no way that leads anywhere, so perhaps only by chance."""


class Planner:
    def __init__(
        self, schema: Schema, lexicon: Lexicon, today: date | None = None, first_month: int | None = None
    ) -> None:
        """`first_month` is that of the fiscal year, if it is known."""
        self._schema, self._lexicon = schema, lexicon
        self._today, self._first_month = today or date.today(), first_month

    def answers(self, question: str) -> bool:
        return self.spec(question) is not None

    def spec(self, question: str) -> Spec | None:
        """The one reading of a question, if it has one that can be answered."""
        plan = self.plan(question, depth=0)
        return from_json(plan.spec) if isinstance(plan, Plan) else None

    def plan(self, question: str, depth: int = 2) -> Plan | Refusal:
        """`depth` is how many doubts in a row may be settled in search of choices that work."""
        if vague := vague_period(question):
            return self._ask(
                f"'{vague[0]}' could be a calendar period, or one ending today.", vague[1], depth
            )
        try:
            whole, sentence = self._sentences(question)
            if word := self._dangling(whole):
                return Refusal("unanswerable", f"It isn't clear what '{word}' stands for; name it.")
            outcome = self._outcome(sentence, depth)
            # A cue may have been part of a plain question after all.
            if outcome is None and sentence is not whole:
                outcome = self._outcome(whole, depth)
            if not isinstance(outcome, Plan) and not (outcome and outcome.choices):
                returning = self._returning(whole, depth)
                is_better = (
                    isinstance(returning, Plan) or (returning and returning.choices) or outcome is None
                )
                outcome = returning if is_better else outcome
            if depth and (outcome is None or isinstance(outcome, _Nonsense)):
                outcome = self._loosely(whole, depth) or outcome
            if isinstance(outcome, Plan) and (table := self._nameless(whole, outcome)):
                return Refusal("unanswerable", f"No column of {table} is known to hold a name; say which.")
            return outcome or self._unread(sentence, depth)
        except TooManyReadings:
            return Refusal("unanswerable", "The question can be read in too many ways; ask a shorter one.")

    def _dangling(self, whole: Sentence) -> str | None:
        return dangling(whole)

    def _nameless(self, whole: Sentence, plan: Plan) -> str | None:
        """The table of things whose names are asked for, if only their keys would be shown."""
        if {"name", "names"}.isdisjoint(token.word for token in whole.tokens):
            return None
        schema, labels = self._schema, from_json(plan.spec).labels
        keyed = [each for each in labels if isinstance(each, Entity)]
        is_named = any(map(schema.label, keyed)) or any(
            isinstance(each, Field) and schema.is_label(each) for each in labels
        )
        is_named = is_named or any("name" in getattr(each, "column", "").lower() for each in labels)
        return keyed[0].table if keyed and not is_named else None

    def _sentences(self, question: str) -> tuple[Sentence, Sentence]:
        """With its cues, and without."""
        tokens, stated = with_onwards(tokenize(question)), stated_year(question)
        if stated:
            tokens = tidied([token for token in tokens if not stated.start <= token.start < stated.end])
        lifter = Lifter(self._lexicon, stated.first_month if stated else self._first_month)
        whole = lifter.plain(question, tokens)
        if defined := with_definition(whole):
            whole = lifter.plain(question, defined)
        return whole, self._lifted(lifter, whole)

    def _lifted(self, lifter: Lifter, whole: Sentence) -> Sentence:
        return lifter.lifted(whole, cue_grammar())

    def _symbol(self, sentence: Sentence) -> str:
        return "contest" if sentence.all("contest") else "analysis" if sentence.all(*ANALYSES) else "question"

    def _cost(self, parts: Sequence[Part]) -> int:
        return attachment_cost(parts, self._schema)

    def _spec(self, parts: Sequence[Part], sentence: Sentence) -> Spec:
        return with_cues(interpret(parts, self._schema).spec(), sentence, self._schema, self._today)

    def _outcome(self, sentence: Sentence, depth: int) -> Plan | Refusal | None:
        """None if the grammar can't cover the words."""
        try:
            readings = self._likeliest(sentence)
        except Misfit as misfit:
            return _Nonsense("unanswerable", str(misfit))
        if len(readings) == 1 and isinstance(readings[0].outcome, Plan):
            return readings[0].outcome
        if not readings:
            return None
        asked = self._ask(*doubt(sentence, readings, self._schema), depth)
        return _Nonsense(asked.status, asked.message) if readings[1:] and not asked.choices else asked

    def _likeliest(self, sentence: Sentence) -> list[Reading]:
        """One reading for each different outcome among the cheapest that make sense."""
        matches = Parser(english(), sentence.tokens, sentence.terminals).parse(self._symbol(sentence))
        costed = [(sum(binding.cost for binding in m.bindings) + self._cost(m.value), m) for m in matches]
        found: dict[object, Reading] = {}
        best, misfits = None, []
        cheapest = min((cost for cost, _ in costed), default=0)
        outcomes: dict[Spec, Plan] = {}
        for tried, (cost, match) in enumerate(sorted(costed, key=lambda pair: pair[0])):
            # A reading far less likely than one that made no sense is a coincidence, not what was meant.
            if cost > (best if best is not None else cheapest + _MAX_STRAY):
                break
            if tried > _MAX_READINGS:
                raise TooManyReadings
            outcome: Plan | Unclear
            parts = _with_periods(match.value, sentence)
            try:
                spec = _in_stated_year(self._spec(parts, sentence), sentence.text)
                outcome = outcomes[spec] = outcomes.get(spec) or compile_with(spec, self._schema, self._today)
            except Misfit as misfit:
                misfits.append(misfit)
                continue
            except Unclear as unclear:
                outcome = unclear
            best = cost
            found.setdefault(_key(outcome), Reading(match.bindings, outcome, parts))
        if misfits and not found:
            raise misfits[0]
        return list(found.values())

    def _loosely(self, whole: Sentence, depth: int) -> Plan | Refusal | None:
        """The question said again plainly. Its doubts are put only if nothing of it was left out."""
        from dbstar.grammar.loose.reader import restated

        if not (plain := restated(whole, self._schema, self._today)):
            return None
        outcome = self.plan(plain.wording, depth=0)
        if isinstance(outcome, Plan):
            remarks = [f'Passed over: "{remark.rstrip(".")}".' for remark in plain.left.remarks]
            spec = from_json(outcome.spec)
            holds = plain.holds_for(spec, self._schema) and not (spec.listed and not spec.limit)
            holds = holds and (bool(spec.labels) or not plain.asks_which)
            return replace(outcome, reading=" ".join([outcome.reading, *remarks])) if holds else None
        if plain.unknown or not outcome.message:
            return None
        doubted = self._outcome(self._sentences(plain.wording)[1], depth)
        return doubted if isinstance(doubted, Refusal) and not isinstance(doubted, _Nonsense) else None

    def _returning(self, sentence: Sentence, depth: int) -> Plan | Refusal | None:
        from dbstar.grammar.returning import returning_specs

        try:
            specs = returning_specs(sentence, self._schema, self._today)
            plans = {words: compile_with(spec, self._schema, self._today) for spec, words in specs}
        except SpecError as error:
            return _Nonsense("unanswerable", str(error))
        if len(specs) < 2:
            return next(iter(plans.values()), None)
        choices = [f"{sentence.text.rstrip('?. ')}, of {words}?" for words in plans]
        return self._ask("It isn't clear who comes back, or for what.", choices, depth)

    def _unread(self, sentence: Sentence, depth: int) -> Refusal:
        question, tokens = sentence.text, sentence.tokens
        if not depth:
            return Refusal("unanswerable", "")
        if any(fiscal_words(tokens, 1)) and not (self._first_month or stated_year(question)):
            starts = [
                f"{question.rstrip()} Our fiscal year starts in {MONTH_NAMES[m - 1]}."
                for m in _USUAL_FIRST_MONTHS
            ]
            if choices := self._working(starts, depth):
                message = (
                    "When does the fiscal year start? The setting fiscal_year_starts can say it for good."
                )
                return Refusal("needs_input", message, choices)
        if choices := self._working(with_years(question), depth):
            return Refusal("needs_input", "It isn't clear which year is meant.", choices)
        if runs := unbound_runs(sentence):
            near = near_matches(sentence, runs, self._lexicon, self._schema)
            rewordings = [match.question for match in near] if len(runs) == 1 else []
            choices = self._working(rewordings, depth)
            return Refusal("needs_input" if choices else "unanswerable", unknown_message(runs, near), choices)
        parser = Parser(english(), tokens, sentence.terminals)
        parser.parse(self._symbol(sentence))
        words = [token for token in tokens if token.kind != "sign"]
        if not words:
            return Refusal("unanswerable", "Say what to count, total or list.")
        stuck = tokens[parser.furthest] if parser.furthest < len(tokens) else words[-1]
        rest = question[min(stuck.start, words[-1].start) :].strip(" ?.")
        return Refusal("unanswerable", f"The built-in planner can't follow the question from '{rest}' on.")

    def understood(self, question: str, refusal: Refusal) -> dict[str, Any] | None:
        """A start for the person to go on from, and never an answer: what is left without the hard words."""
        if refusal.choices:
            return _spec_of(self.plan(refusal.choices[0], depth=0))
        try:
            sentence = self._sentences(question)[1]
        except TooManyReadings:
            return None
        unknown = {token for run in unbound_runs(sentence) for token in run}
        tokens = [token for token in sentence.tokens if token not in unknown]
        # An unknown name takes with it the word that led up to it, as in "by zodiac".
        leads = {one for one, after in pairwise(sentence.tokens) if after in unknown}
        shorter = [[token for token in tokens if token not in leads]]
        shorter += [tokens[:end] for end in range(len(tokens), 0, -1)][:_MOST_SHORTENINGS]
        texts = (" ".join(question[t.start : t.end] for t in each).replace(" '", "'") for each in shorter)
        return next(filter(None, (_spec_of(self.plan(text, depth=0)) for text in texts)), None)

    def _ask(self, message: str, rewordings: list[str], depth: int) -> Refusal:
        choices = self._working(rewordings, depth) if depth else []
        return Refusal("needs_input" if choices else "unanswerable", message, choices)

    def _working(self, rewordings: list[str], depth: int) -> list[str]:
        choices: dict[object, str] = {}
        for question in list(dict.fromkeys(rewordings))[: 2 * MOST_CHOICES]:
            outcome = self.plan(question, depth - 1)
            for choice in [question] if isinstance(outcome, Plan) else outcome.choices:
                plan = outcome if choice == question else self.plan(choice, depth=0)
                if isinstance(plan, Plan):
                    choices.setdefault(_key(plan), choice)
        return list(choices.values())[:MOST_CHOICES]


def _spec_of(outcome: Plan | Refusal) -> dict[str, Any] | None:
    return outcome.spec if isinstance(outcome, Plan) else None


def _key(outcome: Plan | Unclear) -> object:
    return tuple(step.code for step in outcome.steps) if isinstance(outcome, Plan) else str(outcome)


def _with_periods(parts: tuple[Part, ...], sentence: Sentence) -> tuple[Part, ...]:
    """A period said before a noun is read as if it came after the first thing asked for."""
    at = next((at + 1 for at, part in enumerate(parts) if isinstance(part, Show)), 0)
    return (*parts[:at], *(During((cue.value,)) for cue in sentence.all("period")), *parts[at:])


def _in_stated_year(spec: Spec, question: str) -> Spec:
    """Whoever says when their year starts means that year by `last year` and `by quarter`."""
    stated = stated_year(question)
    if not stated or stated.start == stated.end or "calendar" in question.lower():
        return spec

    def fiscal(node: Any) -> Any:
        unit = node.anchor if isinstance(node, Moment) else node.unit if isinstance(node, Grain) else ""
        return replace(node, year_starts=stated.first_month) if unit in ("quarter", "year") else node

    rest = question[: stated.start] + " " + question[stated.end :]
    is_said = any(fiscal_words(tokenize(rest), 1))
    if not is_said and stated.first_month != 1 and any(isinstance(node, date) for node in walk(spec)):
        raise Unclear("That period could be the calendar's or the fiscal one; say 'fiscal' or 'calendar'.")
    if not is_said and any(name.lower() in rest.lower() for name in MONTH_NAMES):
        return spec
    return transformed(spec, fiscal)
