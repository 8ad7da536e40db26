"""Words that bind to nothing, and the things that they really are near to."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from dbstar.grammar.grammar import english
from dbstar.grammar.lexicon import Lexicon
from dbstar.grammar.sentence import Sentence
from dbstar.grammar.tokens import Token
from dbstar.spec.naming import listing
from dbstar.spec.schema import Schema
from dbstar.spec.schema.tables import SUMS_OF_MONEY
from dbstar_profiling.naming.similarity import resemblance
from dbstar_profiling.naming.synonyms import alternatives
from dbstar_profiling.words import singulars, split_name, stem, word_set

_NEAREST = 5
_MISSPELT = 0.8
_MONEY = SUMS_OF_MONEY | word_set("value worth income turnover money spend amount")


class Near(NamedTuple):
    name: str
    what: str
    question: str
    """The question with it in place of the unknown words."""


def unbound_runs(sentence: Sentence) -> list[list[Token]]:
    """Runs of words that are neither grammar nor the name of anything."""
    tokens, words = sentence.tokens, english().words
    takes_text = any(
        token.word.startswith(("contain", "start", "begin", "end", "includ")) for token in tokens
    )
    bound = {
        at
        for (kind, _), bindings in sentence.terminals.items()
        if kind != "quoted" or takes_text
        for binding in bindings
        for at in range(binding.start, binding.end)
    }
    is_known = [at in bound or (t.kind != "quoted" and t.word in words) for at, t in enumerate(tokens)]
    runs = groupby(zip(is_known, tokens, strict=True), key=lambda pair: pair[0])
    return [[token for _, token in run] for known, run in runs if not known]


def near_matches(
    sentence: Sentence, runs: Sequence[list[Token]], lexicon: Lexicon, schema: Schema
) -> list[Near]:
    """Other spellings, other words for the same thing, and longer names that hold the word."""
    known = lexicon.known | {code: of for code, of in lexicon.codes().items() if code not in lexicon.known}
    scored = []
    for run in runs[:4]:
        words = [word for token in run for word in split_name(token.text)][:6]
        for name, what in known.items():
            if score := _likeness(words, name, lexicon):
                start, end = _extent(sentence, run, split_name(name))
                question = sentence.text[:start] + name + sentence.text[end:]
                scored.append((score + 0.01 * lexicon.prominence.get(name, 0), Near(name, what, question)))
    ranked = [near for _, near in sorted(scored, key=lambda pair: -pair[0])]
    return list({near.name: near for near in ranked}.values())[:_NEAREST]


def _likeness(words: list[str], name: str, lexicon: Lexicon) -> float:
    own, stems = split_name(name), set(map(stem, words))
    own_stems = set(map(stem, own))
    if not words or not own:
        return 0
    if (spelt := resemblance(" ".join(words), " ".join(own))) >= _MISSPELT:
        return spelt
    if stems <= own_stems:
        return 0.75
    # Among thousands of values, one word of some value always looks like the word typed.
    if name not in lexicon.prominence:
        return 0
    if len(words) == 1 and any(resemblance(words[0], part) >= _MISSPELT for part in own):
        return 0.7
    if all(word in own_stems or not own_stems.isdisjoint(alternatives(word)) for word in stems):
        return 0.6
    if stems <= set(map(stem, split_name(lexicon.descriptions[name]))):
        return 0.5
    is_money = len(words) == 1 and not _MONEY.isdisjoint(singulars(words[0]))
    return (
        0.4 if is_money and lexicon.prominence[name] >= 2 and not (_MONEY | {"total"}).isdisjoint(own) else 0
    )


def _extent(sentence: Sentence, run: list[Token], name: list[str]) -> tuple[int, int]:
    """The unknown words, and those beside them that the name has too: `order value` for `order total`."""
    first, last = sentence.tokens.index(run[0]), sentence.tokens.index(run[-1])
    while first and sentence.tokens[first - 1].word in name[:-1]:
        first -= 1
    while sentence.tokens[last + 1 :] and sentence.tokens[last + 1].word in name[1:]:
        last += 1
    return sentence.tokens[first].start, sentence.tokens[last].end


def unknown_message(runs: Sequence[list[Token]], near: Sequence[Near]) -> str:
    phrases = [repr(" ".join(token.text for token in run)) for run in runs[:4]]
    message = f"Nothing in the data is called {listing(phrases, 'or')}."
    names = listing([f"{each.name} ({each.what})" for each in near])
    return message + (
        f" The nearest known {'things are' if near[1:] else 'thing is'} {names}." if near else ""
    )
