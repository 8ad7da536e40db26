"""Words that stand for something said before. Passed over, they would widen a question to all the rows."""

from __future__ import annotations

from dbstar.grammar.loose.words import BE, PAUSES, PREPOSITIONS
from dbstar.grammar.sentence import Sentence
from dbstar_profiling.words import stem, word_set

_NAMES = ("field", "table", "value", "metric")
_PERSONAL = word_set("they them their its he him his she her")
_DEMONSTRATIVES = word_set("that this those these")
_EXISTING = BE | word_set("has have had exist exists not hi hello hey")
_AUXILIARIES = word_set("did does do has have had")


def dangling(sentence: Sentence) -> str | None:
    """The first such word for which the question itself has nothing to stand for."""
    words = [".", *(token.word for token in sentence.tokens), "."]
    bound = [(kind, b) for (kind, _), found in sentence.terminals.items() if kind in _NAMES for b in found]
    named = {at + 1 for _, binding in bound for at in range(binding.start, binding.end)}
    nouns = {binding.start + 1 for kind, binding in bound if kind in ("field", "table")}
    first = min(named, default=len(words))
    has_value = any(kind == "value" for kind, _ in bound)
    for at, word in enumerate(words[1:-1], 1):
        before, after = words[at - 1], words[at + 1]
        if at in named:
            continue
        if word == "there":
            is_place = before in PREPOSITIONS or _EXISTING.isdisjoint((before, after))
            points = is_place and not has_value and "each" not in words
        elif word == "then":
            is_last = after in PAUSES and before not in PAUSES and at > first
            points = is_last or before in ("back", "by", "since", "until", "before")
        elif word in _DEMONSTRATIVES and before in PREPOSITIONS | _AUXILIARIES and at + 1 in nouns:
            is_new = stem(after) not in map(stem, words[:at])
            is_described = word == "those" and not {"who", "that", "with", "which"}.isdisjoint(words[at:])
            points = is_new and not is_described and after not in ("year", "quarter", "month", "week")
        else:
            points = word in _PERSONAL and at < first and "each" not in words
        if points:
            return word
    return None


def means_the_leaders(sentence_words: list[str]) -> bool:
    """After a ranking, `they` and `there` are those that led it, who may not lead by anything else."""
    if not {"instead", "rank", "sort"}.isdisjoint(sentence_words):
        return False
    return any(
        word in _PERSONAL | {"those", "these"} or (word == "it" and before in PREPOSITIONS | _AUXILIARIES)
        for before, word in zip([".", *sentence_words], sentence_words, strict=False)
    )
