"""The little of a question's English that can be relied on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from dbstar_profiling.naming.synonyms import alternatives
from dbstar_profiling.words import split_name, stem, stems

Operator = Literal["<", "<=", ">", ">="]

NEGATION = r"\b(not|no|never|none|neither|without|cannot)\b|n't\b"
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten".split()
_NUMBER = rf"[$€£]?(?P<number>\d[\d,]*(\.\d+)?|{'|'.join(_NUMBER_WORDS)})\b(?![-/%]|\.\d)"
_MORE = "more|greater|larger|higher|bigger|longer|older|heavier|taller|later"
_LESS = "less|fewer|smaller|lower|shorter|younger|lighter|earlier"
# The longer phrases come first, since they contain the shorter.
_BOUNDS: tuple[tuple[Operator, str], ...] = (
    (">=", rf"(at least|not? ({_LESS}) than|({_MORE}) than or equal to) {_NUMBER}"),
    ("<=", rf"(at most|not? ({_MORE}) than|less than or equal to) {_NUMBER}"),
    (">=", rf"{_NUMBER}( \w+)? (or|and) ({_MORE}|above|over|after)\b(?! than)(?! \d)"),
    ("<=", rf"{_NUMBER}( \w+)? (or|and) ({_LESS}|below|under|before)\b(?! than)(?! \d)"),
    (">", rf"(({_MORE}) than|above|over|exceed(s|ing)?|after)( the)?( age( of)?| year)? {_NUMBER}"),
    ("<", rf"(({_LESS}) than|below|under|before)( the)?( age( of)?| year)? {_NUMBER}"),
)
_COUNTING = r"\b(how many|number of|count of|count the|count all)( the| all| different| distinct| unique)* "
_OPENING = r"(what|which|list|show|give|return|find)( (is|are|was|were|me|all))*( the)? "
_NOUN_ENDS = frozenset(
    "are is were was do does did have has had in of for by per from with that which who whose there at on "
    "to and or each can will where when".split()
)


@dataclass(frozen=True)
class Bound:
    number: float
    operator: Operator
    phrase: str


class Asked:
    def __init__(self, question: str) -> None:
        self.text = " ".join(question.lower().replace("’", "'").split())
        self.written = question
        self.words = split_name(question)
        self._stemmed = list(map(stem, self.words))
        self.stems = set(self._stemmed)

    def says(self, pattern: str) -> str | None:
        return found[0] if (found := re.search(pattern, self.text)) else None

    def mentions(self, name: str) -> bool:
        """Whether every word of a name or a value is there, in some form."""
        wanted = stems(name)
        return bool(wanted) and all(map(self.has_stem, wanted))

    def place_of(self, name: str) -> int | None:
        """Where the words of a name stand together in the question, counted in words."""
        wanted, said = list(map(stem, split_name(name))), self._stemmed
        return next((n for n in range(len(said)) if wanted and said[n : n + len(wanted)] == wanted), None)

    def proper_name(self, value: str) -> str | None:
        """The value as the question writes it, if a capital or quotation marks set it apart as a name."""
        if len(value) < 4 or value.lower() not in self.text:
            return None
        found = re.search(rf"(?<=[\w,] )(['\"]?)({re.escape(value)})\b", self.written, re.IGNORECASE)
        is_shouted = self.written.isupper() or self.written.istitle()
        return found[2] if found and (found[1] or (found[2][0].isupper() and not is_shouted)) else None

    def has_stem(self, term: str) -> bool:
        return term in self.stems or not self.stems.isdisjoint(alternatives(term))

    @cached_property
    def numbers(self) -> list[float]:
        return [_value(found["number"]) for found in re.finditer(rf"(?<![\w.]){_NUMBER}", self.text)]

    @cached_property
    def bounds(self) -> list[Bound]:
        """Such as "more than 30", for each number that the question gives only once."""
        found: dict[float, Bound] = {}
        for operator, pattern in _BOUNDS:
            for match in re.finditer(rf"(?<![\w.]){pattern}", self.text):
                number = _value(match["number"])
                found.setdefault(number, Bound(number, operator, match[0]))
        return [bound for bound in found.values() if self.numbers.count(bound.number) == 1]

    @cached_property
    def wanted(self) -> range:
        """The places of the words that say what to give: `name and age` in "list the name and age of ..."."""
        opening = re.match(_OPENING, " ".join(self.words))
        start = len(opening[0].split()) if opening else len(self.words)
        ends = (n for n in range(start, len(self.words)) if self.words[n] in _NOUN_ENDS - {"and"})
        return range(start, min(next(ends, len(self.words)), start + 8))

    def counted(self) -> Iterator[list[str]]:
        """The words for each thing that is to be counted: `car makers` in "how many car makers are there"."""
        for match in re.finditer(_COUNTING, self.text):
            words = re.findall(r"[^\W_]+|[,.?;]", self.text[match.end() :])[:4]
            ends = [n for n, word in enumerate(words) if word in _NOUN_ENDS or not word.isalnum()]
            if noun := words[: ends[0] if ends else None]:
                yield noun


def _value(text: str) -> float:
    return _NUMBER_WORDS.index(text) if text in _NUMBER_WORDS else float(text.replace(",", ""))
