"""Try every reading of a question, and answer only if the likeliest ones agree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from dbstar.answer import Plan
from dbstar.core.calendar import UNITS
from dbstar.grammar.chart import Binding, Parser, TooManyReadings
from dbstar.grammar.explain import explicit_words, unbound_words, unknown_words_refusal
from dbstar.grammar.grammar import english
from dbstar.grammar.interpret import interpret
from dbstar.grammar.lexicon import Lexicon
from dbstar.grammar.likelihood import attachment_cost
from dbstar.grammar.meaning import Part
from dbstar.grammar.periods import vague_period, with_years
from dbstar.grammar.refusal import MODEL_ADVICE, Refusal
from dbstar.grammar.sources import lexicon_for, schema_for
from dbstar.grammar.tokens import Token, tokenize
from dbstar.spec import Spec, compile_with, from_json
from dbstar.spec.errors import Misfit, Unclear
from dbstar.spec.naming import listing
from dbstar.spec.schema import Schema
from dbstar.spec.terms import During, Entity, Field, Grain

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

_MAX_TOKENS = 60
_MAX_READINGS = 400
_MAX_STRAY = 3
_MAX_CHOICES = 6
_IDLE_VERBS = ("placed", "made", "listed", "recorded", "located", "based")


def plan_question(question: str, workspace: Workspace, today: date) -> Plan | Refusal:
    if not 0 < len(tokenize(question[:2000])) <= _MAX_TOKENS or len(question) > 2000:
        return Refusal("unanswerable", f"Ask one question of at most {_MAX_TOKENS} words. {MODEL_ADVICE}")
    schema = schema_for(question, workspace)
    return Planner(schema, lexicon_for(question, schema, workspace), today).plan(question)


def read_question(question: str, workspace: Workspace, today: date) -> Spec | Refusal:
    plan = plan_question(question, workspace, today)
    return from_json(plan.spec) if isinstance(plan, Plan) else plan


@dataclass
class _Reading:
    bindings: tuple[Binding, ...]
    outcome: Plan | Unclear
    parts: tuple[Part, ...]


class Planner:
    def __init__(self, schema: Schema, lexicon: Lexicon, today: date | None = None) -> None:
        self._today = today or date.today()
        self._schema, self._lexicon = schema, lexicon

    def answers(self, question: str) -> bool:
        return self.spec(question) is not None

    def spec(self, question: str) -> Spec | None:
        """The one reading of a question, if it has one that can be answered."""
        if vague_period(question):
            return None
        tokens, grammar = tokenize(question), english()
        try:
            readings = self._likeliest(
                Parser(grammar, tokens, self._lexicon.terminals(tokens, grammar.words))
            )
        except (Misfit, TooManyReadings):
            return None
        is_plain = len(readings) == 1 and isinstance(readings[0].outcome, Plan)
        return interpret(readings[0].parts, self._schema).spec() if is_plain else None

    def plan(self, question: str, depth: int = 2) -> Plan | Refusal:
        """`depth` is how many doubts in a row may be settled in search of choices that work."""
        tokens, grammar = tokenize(question), english()
        terminals = self._lexicon.terminals(tokens, grammar.words)
        if unknown := unbound_words(tokens, terminals, grammar.words):
            return unknown_words_refusal(unknown, self._lexicon) if depth else Refusal("unanswerable", "")
        if vague := vague_period(question):
            return self._ask(
                f"'{vague[0]}' could be a calendar period, or one ending today.", vague[1], depth
            )
        parser = Parser(grammar, tokens, terminals)
        try:
            readings = self._likeliest(parser)
        except TooManyReadings:
            return _unanswerable("The question can be read in too many ways; ask a shorter one.")
        except Misfit as misfit:
            return _unanswerable(str(misfit))
        if not readings and depth and (choices := self._working(with_years(question), depth)):
            return Refusal("needs_input", "It isn't clear which year is meant.", choices)
        if not readings:
            words = [token for token in tokens if token.kind != "sign"] or tokens
            stuck = tokens[parser.furthest] if parser.furthest < len(tokens) else words[-1]
            rest = question[min(stuck.start, words[-1].start) :].strip(" ?.")
            return _unanswerable(f"The built-in planner can't follow the question from '{rest}' on.")
        if len(readings) == 1 and isinstance(readings[0].outcome, Plan):
            return readings[0].outcome
        return self._ask(*self._doubt(question, tokens, readings), depth)

    def _ask(self, message: str, rewordings: list[str], depth: int) -> Refusal:
        choices = self._working(rewordings, depth) if depth else []
        return Refusal("needs_input", message, choices) if choices else _unanswerable(message)

    def _likeliest(self, parser: Parser) -> list[_Reading]:
        """One reading for each different outcome among the cheapest that make sense."""
        costed = [
            (
                sum(binding.cost for binding in match.bindings) + attachment_cost(match.value, self._schema),
                match,
            )
            for match in parser.parse("question")
        ]
        found: dict[object, _Reading] = {}
        best, misfits = None, []
        cheapest = min((cost for cost, _ in costed), default=0)
        for tried, (cost, match) in enumerate(sorted(costed, key=lambda pair: pair[0])):
            # A reading far less likely than one that made no sense is a coincidence, not what was meant.
            if cost > (best if best is not None else cheapest + _MAX_STRAY):
                break
            if tried > _MAX_READINGS:
                raise TooManyReadings
            outcome: Plan | Unclear
            try:
                outcome = compile_with(interpret(match.value, self._schema).spec(), self._schema, self._today)
            except Misfit as misfit:
                misfits.append(misfit)
                continue
            except Unclear as unclear:
                outcome = unclear
            best = cost
            key = tuple(step.code for step in outcome.steps) if isinstance(outcome, Plan) else str(outcome)
            found.setdefault(key, _Reading(match.bindings, outcome, match.value))
        if misfits and not found:
            raise misfits[0]
        return list(found.values())

    def _doubt(
        self, question: str, tokens: Sequence[Token], readings: list[_Reading]
    ) -> tuple[str, list[str]]:
        """What is in doubt, and the question reworded in each way that might settle it."""
        if len(readings) == 1:
            unclear = readings[0].outcome
            assert isinstance(unclear, Unclear)
            return str(unclear), list(_settled(question, tokens, readings[0], unclear))
        shared = set.intersection(*(set(reading.bindings) for reading in readings))
        rewordings, meanings, phrases = [], [], []
        for reading in readings:
            own = [binding for binding in reading.bindings if binding not in shared]
            words = [(b, text) for b in own if (text := explicit_words(b.value, self._schema))]
            edits = [(*_span(tokens, binding), text) for binding, text in words]
            # Where this reading takes a word as a mere link and another as a value, it can do without it.
            idle = [] if own else [t for t in tokens if t.word in _IDLE_VERBS]
            edits += [(max(token.start - 1, 0), token.end, "") for token in idle]
            rewordings.append(_reworded(question, edits))
            meanings += [text for _, text in words[:1]]
            phrases += [question[slice(*_span(tokens, b))] for b, _ in words[:1]]
        meanings = list(dict.fromkeys(meanings))
        if len(meanings) == 1:
            return f"'{phrases[0]}' may or may not mean {meanings[0]}.", rewordings
        if not meanings:
            return "The question can be read in more than one way.", rewordings
        return f"'{max(phrases, key=len)}' could mean {listing(meanings[:_MAX_CHOICES], 'or')}.", rewordings

    def _working(self, rewordings: list[str], depth: int) -> list[str]:
        choices: dict[object, str] = {}
        for question in list(dict.fromkeys(rewordings))[: 2 * _MAX_CHOICES]:
            outcome = self.plan(question, depth - 1)
            for choice in [question] if isinstance(outcome, Plan) else outcome.choices:
                plan = outcome if choice == question else self.plan(choice, depth=0)
                if isinstance(plan, Plan):
                    choices.setdefault(tuple(step.code for step in plan.steps), choice)
        return list(choices.values())[:_MAX_CHOICES]


def _unanswerable(message: str) -> Refusal:
    return Refusal("unanswerable", f"{message} {MODEL_ADVICE}")


def _span(tokens: Sequence[Token], binding: Binding) -> tuple[int, int]:
    return tokens[binding.start].start, tokens[binding.end - 1].end


def _reworded(question: str, edits: list[tuple[int, int, str]]) -> str:
    for start, end, text in sorted(edits, reverse=True):
        text = text.removeprefix("a ") if question[:start].endswith(" a ") else text
        question = question[:start] + text.replace("{}", question[start:end]) + question[end:]
    return question


def _settled(question: str, tokens: Sequence[Token], reading: _Reading, unclear: Unclear) -> Iterator[str]:
    for about, wording in unclear.rewordings:
        if about == "time":
            # The date is named after the first thing that goes by one.
            grains = [part for part in reading.parts if isinstance(getattr(part, "item", None), Grain)]
            unit = next((token for token in tokens if token.word in UNITS), None)
            if grains and unit:
                yield _reworded(question, [(unit.start, unit.end, f"{{}} of {wording}")])
            if any(isinstance(part, During) for part in reading.parts):
                yield f"{question.rstrip('?.! ')} using {wording}" + "?" * question.rstrip().endswith("?")
        elif isinstance(about, Field | Entity):
            spans = [_span(tokens, b) for b in reading.bindings if _names(b.value, about)]
            yield from (_reworded(question, [(*span, wording)]) for span in spans[-1:])
        else:
            yield from (_reworded(question, [(t.start, t.end, wording)]) for t in tokens if t.word == about)


def _names(value: object, target: Field | Entity) -> bool:
    if isinstance(target, Field):
        return value == target or value == Entity(target.table)
    return value == target
