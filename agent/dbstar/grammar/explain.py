"""Words for what went wrong: the words that bound to nothing, and what a doubtful one could have meant."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import groupby

from dbstar.grammar.lexicon import Lexicon, Terminals
from dbstar.grammar.refusal import MODEL_ADVICE, Refusal
from dbstar.grammar.tokens import Token
from dbstar.spec.naming import listing, thing_words
from dbstar.spec.schema import Schema
from dbstar.spec.terms import Entity, Field, Governed, Is
from dbstar_profiling.naming.similarity import resemblance
from dbstar_profiling.words import plural, split_name, stem

_NEAREST = 5


def unbound_words(tokens: Sequence[Token], terminals: Terminals, grammar_words: Collection[str]) -> list[str]:
    """Runs of words that are neither grammar nor the name of anything."""
    takes_text = any(
        token.word.startswith(("contain", "start", "begin", "end", "includ")) for token in tokens
    )
    bound = {
        at
        for (kind, _), bindings in terminals.items()
        if kind != "quoted" or takes_text
        for binding in bindings
        for at in range(binding.start, binding.end)
    }
    is_known = [
        at in bound or (t.kind != "quoted" and t.word in grammar_words) for at, t in enumerate(tokens)
    ]
    runs = groupby(zip(is_known, tokens, strict=True), key=lambda pair: pair[0])
    return [" ".join(token.text for _, token in run) for known, run in runs if not known]


def unknown_words_refusal(phrases: Sequence[str], lexicon: Lexicon) -> Refusal:
    words = [word for phrase in phrases for word in split_name(phrase)]
    stems = set(map(stem, words))

    def likeness(name: str) -> float:
        described = not stems.isdisjoint(map(stem, split_name(lexicon.descriptions.get(name, ""))))
        # Among thousands of values, one word of some value always looks like the word typed.
        parts = [name.lower(), *(name.split() if name in lexicon.prominence else ())]
        ratios = [resemblance(word, part) for word in words[:6] for part in parts]
        spelt = max(ratios, default=0)
        if name not in lexicon.prominence and spelt < 0.8:
            return -1
        # With nothing alike, the figures and tables are the most useful things to hear of.
        return max(spelt if spelt > 0.7 else 0, 0.7 * described, 0.1 * lexicon.prominence.get(name, 0))

    known = lexicon.known | {code: of for code, of in lexicon.codes().items() if code not in lexicon.known}
    nearest = sorted(known, key=likeness, reverse=True)[:_NEAREST]
    message = f"Nothing in the data is called {listing([repr(phrase) for phrase in phrases[:4]], 'or')}."
    if nearest:
        message += f" The nearest known things are {listing([f'{n} ({known[n]})' for n in nearest])}."
    return Refusal("unanswerable", f"{message} {MODEL_ADVICE}")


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
