"""Read a question as concepts, each with the spellings under which a schema may hold it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from dbstar_profiling.find.english import QUERY_WORDS, content_words
from dbstar_profiling.naming.synonyms import alternatives
from dbstar_profiling.words import singulars, stem

MAX_WORDS = 200
PAIR_WEIGHT = 0.5
REPETITION_POWER = 0.25
MAX_LOOSE_SPELLINGS = 24
_VOWELS = re.compile("[aeiou]")


@dataclass
class Concept:
    weight: float
    spellings: dict[str, float]
    """Index terms, each with the confidence that it means this concept."""


class Vocabulary:
    """The words of a schema's names, one a line, so that searching inside them runs at C speed."""

    def __init__(self, text: str) -> None:
        self.text = text

    @classmethod
    def of(cls, terms: Iterable[str]) -> Vocabulary:
        words = sorted({term for term in terms if term.isalpha()}, key=lambda term: (len(term), term))
        return cls("\n" + "\n".join(words) + "\n")

    def __contains__(self, term: str) -> bool:
        return f"\n{term}\n" in self.text

    def containing(self, part: str) -> Iterator[str]:
        """The shortest words that hold `part`."""
        end = 0
        for _ in range(MAX_LOOSE_SPELLINGS):
            at = self.text.find(part, end)
            if at < 0:
                return
            end = self.text.index("\n", at)
            yield self.text[self.text.rindex("\n", 0, at) + 1 : end]

    def shortenings(self, word: str) -> Iterator[tuple[str, float]]:
        """Words that cut this one short (`cust`) or drop its vowels (`violatn`)."""
        if len(word) > 24 or not word.isalpha():
            return
        pattern = "\n(" + word[0] + "".join(f"{letter}?+" for letter in word[1:]) + ")(?=\n)"
        for short in re.findall(pattern, self.text):
            if not 3 <= len(short) <= len(word) - 2:
                continue
            consonants = _VOWELS.sub("", short[1:])
            keeps_every_consonant = len(short) > 4 and _VOWELS.sub("", word[1:]) == consonants
            if word.startswith(short) or consonants == short[1:] or keeps_every_consonant:
                yield short, 0.55 if len(short) > 3 else 0.35

    def misspellings(self, term: str) -> list[str]:
        """Words one slip away: a letter added, dropped, changed, or swapped with the next."""
        if len(term) > 24:
            return []
        rest = term[1:]
        slips = [f"{rest[:at]}.?{rest[at]}?{rest[at + 1 :]}" for at in range(len(rest))]
        slips += [rest[:at] + rest[at + 1] + rest[at] + rest[at + 2 :] for at in range(len(rest) - 1)]
        return re.findall(f"\n({term[0]}(?:{'|'.join(slips)}))(?=\n)", self.text)


def read_concepts(question: str, vocabulary: Vocabulary) -> list[Concept]:
    words = content_words(question)[:MAX_WORDS]
    mentions = Counter(map(stem, words))
    by_stem: dict[str, Concept] = {}
    for word in words:
        if stem(word) not in by_stem:
            by_stem[stem(word)] = Concept(
                _weight(word) * min(mentions[stem(word)], 4) ** REPETITION_POWER, _spellings(word, vocabulary)
            )
    for run, term, confidence in _joined_forms(words):
        if term in vocabulary:
            for word in run:
                spellings = by_stem[stem(word)].spellings
                spellings[term] = max(confidence, spellings.get(term, 0))
    pairs = dict.fromkeys(f"{stem(first)} {stem(second)}" for first, second in pairwise(words))
    return [*by_stem.values(), *(Concept(PAIR_WEIGHT, {pair: 1.0}) for pair in pairs)]


def _weight(word: str) -> float:
    if not QUERY_WORDS.isdisjoint(singulars(word)):
        return 0.3
    return 0.15 if len(word) == 1 or (word.isdigit() and len(word) < 4) else 1.0


def _spellings(word: str, vocabulary: Vocabulary) -> dict[str, float]:
    term = stem(word)
    found = {term: 1.0}
    if _weight(word) < 1 or not word.isalpha():
        return found
    # A schema that has the word itself is less likely to have also disguised it.
    trust = 0.75 if term in vocabulary else 1.0
    known = alternatives(term)
    guesses = [*known.items(), *vocabulary.shortenings(word), *_halves(word, vocabulary)]
    guesses += _glued(word, vocabulary)
    if term not in vocabulary and len(term) >= 6:
        guesses += [(near, 0.6) for near in vocabulary.misspellings(term)]
    for spelling, confidence in guesses:
        found[spelling] = max(confidence * trust, found.get(spelling, 0))
    return found


def _glued(word: str, vocabulary: Vocabulary) -> Iterator[tuple[str, float]]:
    """Names that run this word together with others: `lineitem`, `rawinventor`, `custkey`."""
    for part in dict.fromkeys((stem(word), word.removesuffix("s"))):
        for term in vocabulary.containing(part) if len(part) >= 3 else ():
            at_edge = term.startswith(part) or term.endswith(part)
            if len(part) >= 5:
                yield term, 0.8 if at_edge else 0.7
            elif len(part) == 4:
                yield term, 0.6 if at_edge else 0.3
            elif at_edge and len(term) >= 6:
                yield term, 0.3


def _halves(word: str, vocabulary: Vocabulary) -> Iterator[tuple[str, float]]:
    """The question may glue what the schema splits: `zipcode` for `zip_code`."""
    for cut in range(3, min(len(word) - 2, 16)):
        first, second = stem(word[:cut]), stem(word[cut:])
        if first in vocabulary and second in vocabulary:
            yield from ((f"{first} {second}", 1.0), (first, 0.4), (second, 0.4))


def _joined_forms(words: list[str]) -> Iterator[tuple[list[str], str, float]]:
    """Neighbouring words as one name: run together (`zipcode`, `rnaseq`), or as initials (`mcc`)."""
    for first, second in pairwise(words):
        yield [first, second], stem(first + second), 1.0
        yield from (([first, second], first + second[:size], 0.8) for size in (3, 4))
    for size in (3, 4):
        for start in range(len(words) - size + 1):
            run = words[start : start + size]
            if all(_weight(word) == 1 for word in run):
                yield run, "".join(word[0] for word in run), 0.3
