"""What is in doubt between the readings of a question, and the rewordings that would settle it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dbstar.answer import Plan
from dbstar.core.calendar import UNITS
from dbstar.grammar.chart import Binding
from dbstar.grammar.meaning import Part
from dbstar.grammar.sentence import Sentence
from dbstar.grammar.tokens import Token
from dbstar.spec.errors import Unclear
from dbstar.spec.naming import listing, thing_words
from dbstar.spec.schema import Schema
from dbstar.spec.terms import During, Entity, Field, Governed, Grain, Is
from dbstar_profiling.naming.quantities import FLOWS, MINOR_UNITS
from dbstar_profiling.words import plural, split_name

MOST_CHOICES = 6
_IDLE_VERBS = ("placed", "made", "listed", "recorded", "located", "based")


@dataclass
class Reading:
    bindings: tuple[Binding, ...]
    outcome: Plan | Unclear
    parts: tuple[Part, ...]


def doubt(sentence: Sentence, readings: list[Reading], schema: Schema) -> tuple[str, list[str]]:
    """What is in doubt, and the question reworded in each way that might settle it."""
    question, tokens = sentence.text, sentence.tokens
    if len(readings) == 1:
        unclear = readings[0].outcome
        assert isinstance(unclear, Unclear)
        return str(unclear), list(_settled(question, tokens, readings[0], unclear))
    shared = set.intersection(*(set(reading.bindings) for reading in readings))
    rewordings, meanings, phrases = [], [], []
    for reading in readings:
        own = [binding for binding in reading.bindings if binding not in shared]
        words = [(b, text) for b in own if (text := explicit_words(b.value, schema))]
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
    return f"'{max(phrases, key=len)}' could mean {listing(meanings[:MOST_CHOICES], 'or')}.", rewordings


def _span(tokens: Sequence[Token], binding: Binding) -> tuple[int, int]:
    return tokens[binding.start].start, tokens[binding.end - 1].end


def _reworded(question: str, edits: list[tuple[int, int, str]]) -> str:
    for start, end, text in sorted(edits, reverse=True):
        text = text.removeprefix("a ") if question[:start].endswith(" a ") else text
        question = question[:start] + text.replace("{}", question[start:end]) + question[end:]
    return question


def _appended(question: str, words: str) -> str:
    return f"{question.rstrip('?.! ')} {words}" + "?" * question.rstrip().endswith("?")


def _settled(question: str, tokens: Sequence[Token], reading: Reading, unclear: Unclear) -> Iterator[str]:
    for about, wording in unclear.rewordings:
        if about == "time":
            # The date is named after the first thing that goes by one.
            grains = [part for part in reading.parts if isinstance(getattr(part, "item", None), Grain)]
            unit = next((token for token in tokens if token.word in UNITS), None)
            if grains and unit:
                yield _reworded(question, [(unit.start, unit.end, f"{{}} of {wording}")])
            if any(isinstance(part, During) for part in reading.parts):
                yield _appended(question, f"using {wording}")
        elif about == "currency":
            yield re.sub(r",? in (?:dollars|euros|pounds|usd)\b", wording, question, flags=re.IGNORECASE)
        elif about == "end":
            yield _appended(question, wording)
        elif about == "last by":
            yield re.sub(r"\bby\b(?!.*\bby\b)", wording, question)
        elif about == "period":
            yield re.sub(r"\b(?:in|during)\b(?!.*\b(?:in|during)\b)", wording, question)
        elif isinstance(about, Field | Entity | Governed | Is):
            spans = [_span(tokens, b) for b in reading.bindings if _names(b.value, about)]
            yield from (_reworded(question, [(*span, wording)]) for span in spans[-1:])
        else:
            yield from (_reworded(question, [(t.start, t.end, wording)]) for t in tokens if t.word == about)


def _names(value: object, target: Field | Entity | Governed | Is) -> bool:
    if isinstance(target, Field):
        return value == target or value == Entity(target.table)
    return value == target


def amount_words(field: Field, schema: Schema) -> str:
    """Words for an amount that don't ask for it in cents."""
    words = (explicit_words(field, schema) or "").split()
    plain = [word for word in words if word not in MINOR_UNITS]
    return " ".join(plain + ["amount"] * (plain != words and plain[-1] not in FLOWS))


def explicit_words(value: object, schema: Schema) -> str | None:
    """Words that can name only this thing."""
    match value:
        case Field():
            owner = None if value.via else schema.own_name(value.table)
            return " ".join([*(owner or thing_words(value, schema)), *schema.own_words(value)])
        case Entity(table, via):
            words = thing_words(value, schema) if via else schema.own_name(table) or split_name(table)
            return " ".join(plural(words) if value.plural else words)
        case Is(field, (str() as text, *_)):
            mark = "'" if '"' in text else '"'
            return f"{explicit_words(field, schema)} {mark}{text.strip()}{mark}"
        case Governed(name):
            return name
    return None
