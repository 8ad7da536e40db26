"""Terms and corrections, and which of them bear on a question."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from dbstar.answer import PlannedStep
from dbstar_profiling.cache import digest
from dbstar_profiling.words import split_name, stem

_PROMPT_CHARACTERS = 4000
LONGEST_ENTRY = 2000
_DEEPEST_DEFINITION = 3
_FILLERS = frozenset(
    "a all an and any are as at be by can did do does each for from give had has have how i in is it its list"
    " many me much must no not number of on only or our per s should show t that the their them there these"
    " this those to total sum count average was we were what when where which who with wrong you day week"
    " month quarter year last next highest lowest top most".split()
)
_QUALIFIER = re.compile(r"\b(?:by|per|for|in|during|since|between|from|last|this|each)\b", re.IGNORECASE)


def question_key(question: str) -> str:
    """Signs stay, since `> 5` is not `< 5`; and so does the case of anything in quotes."""
    spaced = " ".join(question.split()).rstrip("?.! ")
    return spaced if spaced.count("'") > 1 or '"' in spaced else spaced.casefold()


def key_words(text: str) -> set[str]:
    return {stem(word) for word in split_name(text) if word not in _FILLERS and not word.isdigit()}


@dataclass
class Term:
    name: str
    meaning: str

    def __str__(self) -> str:
        return f"{self.name}: {self.meaning}"

    @property
    def digest(self) -> str:
        return digest(self.name.lower(), self.meaning.split())[:12]

    def spans(self, text: str) -> list[tuple[int, int]]:
        return phrase_spans(self.name, text)


@dataclass
class Correction:
    text: str
    question: str = ""
    steps: str = ""
    """A digest of the code that gave the wrong answer."""

    def __str__(self) -> str:
        return (
            f'Correction to "{self.question}": {self.text}' if self.question else f"Correction: {self.text}"
        )

    @property
    def digest(self) -> str:
        return digest(self.question, self.text.split())[:12]

    def is_about(self, question: str) -> bool:
        """Whether it asks about the same things, for whatever period or groups."""
        asked, own, said = key_words(question), key_words(self.question), key_words(self.text)
        if not own:
            return bool(asked & said) or question_key(question) == question_key(self.question)
        subject = next(filter(None, map(key_words, _QUALIFIER.split(self.question))), own)
        return subject <= asked or len(asked & own) / len(asked | own) >= 0.6


@dataclass
class Glossary:
    terms: list[Term] = field(default_factory=list)
    corrections: list[Correction] = field(default_factory=list)

    def terms_in(self, text: str) -> list[Term]:
        """With those that their meanings use in turn."""
        found = [term for term in self.terms if term.spans(text)]
        for term in found:
            found += [other for other in self.terms if other not in found and other.spans(term.meaning)]
        return found

    def spell_out(self, question: str) -> tuple[str, list[Term]]:
        """Each term is replaced once, the longest first, so that a meaning may use its own term."""
        applied: list[Term] = []
        for _ in range(_DEEPEST_DEFINITION):
            for term in sorted(self.terms, key=lambda term: -len(term.name)):
                if term in applied or not (spans := term.spans(question)):
                    continue
                applied.append(term)
                meaning = term.meaning.rstrip(". ")
                already = phrase_spans(meaning, question) if len(meaning) > len(term.name) else []
                for start, end in reversed(spans):
                    if not any(low <= start and end <= high for low, high in already):
                        question = question[:start] + meaning + question[end:]
        return question, applied

    def bearing_on(self, question: str, steps: Sequence[PlannedStep] = ()) -> list[Term | Correction]:
        code = code_digest(steps) if steps else None
        corrections = [c for c in reversed(self.corrections) if c.steps == code or c.is_about(question)]
        return [*corrections, *self.terms_in(question)]

    def marks_wrong(self, question: str, steps: Sequence[PlannedStep]) -> list[Correction]:
        code = code_digest(steps)
        return [c for c in self.corrections if c.steps == code and c.is_about(question)]

    def text_for(self, question: str, *, with_others: bool = False) -> str:
        """What bears on the question; then as much else as fits, since a model sees other links."""
        entries = self.bearing_on(question)
        if with_others:
            asked = key_words(question)
            everything: list[Term | Correction] = [*self.terms, *reversed(self.corrections)]
            others = [entry for entry in everything if entry not in entries]
            entries += sorted(others, key=lambda entry: -len(asked & key_words(str(entry))))
        lines: list[str] = []
        for entry in entries:
            if sum(map(len, lines)) < _PROMPT_CHARACTERS:
                lines.append(str(entry)[:LONGEST_ENTRY])
        return "\n".join(lines)


def phrase_spans(phrase: str, text: str) -> list[tuple[int, int]]:
    """Where `text` says `phrase`, in any case or inflection."""
    wanted = [stem(word) for word in re.findall(r"[^\W_]+", phrase)]
    words = list(re.finditer(r"[^\W_]+", text))
    stems = [stem(word[0]) for word in words]
    starts = (i for i in range(len(words)) if wanted and stems[i : i + len(wanted)] == wanted)
    return [(words[i].start(), words[i + len(wanted) - 1].end()) for i in starts]


def code_digest(steps: Sequence[PlannedStep]) -> str:
    """Blind to layout and case, which change each time a model writes the same query."""
    return digest([re.sub(r'[\s";]+', "", step.code.lower()) for step in steps])[:12]
