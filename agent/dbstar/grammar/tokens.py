"""A question cut into words, numbers, dates, quotations and signs. No character is dropped unseen."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

from dbstar_profiling.naming.synonyms import SURE_ABBREVIATIONS
from dbstar_profiling.words import singulars, stem

TokenKind = Literal["quoted", "date", "number", "word", "sign"]

_TOKEN = re.compile(
    r"""
    (?P<quoted>"[^"]+"|“[^”]+”|‘[^’]+’|``.+?''|(?<!\w)'.+?'(?!\w))
    |(?P<date>\d{4}-\d\d(?:-\d\d)?(?![\w-]))
    |(?P<number>(?:(?<![\w-])-)?\$?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?(?![^\W_]))
    |(?P<word>[^\W_]+?(?=n['’]t\b)|n['’]t\b|(?<=\w)['’]s\b|[^\W_]+)
    |(?P<space>[\s_]+|(?<=[^\W\d])-(?=\w)|(?<=\w)-(?=[^\W\d])|(?<=s)['’](?=\s))
    |(?P<sign>[<>!]=|<>|.)
    """,
    re.VERBOSE | re.DOTALL,
)
_PARTICIPLES = ("born", "paid", "sent", "sold", "built", "won", "lost", "left")
# Nouns that a stemmer doesn't bring together with their verbs.
_VERBS = {"delivery": "delivered", "payment": "paid", "resolution": "resolved", "shipment": "shipped"}
_VERBS |= {"registration": "registered", "creation": "created", "closure": "closed", "birth": "born"}
_VERBS |= {"admission": "admitted", "submission": "submitted", "expiry": "expired", "dob": "born"}


@dataclass(frozen=True)
class Token:
    kind: TokenKind
    text: str
    """As typed, less any quotation marks."""
    word: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        kind, typed = match.lastgroup, match.group()
        if kind == "space":
            continue
        if kind == "quoted":
            typed = typed[2:-2].strip() if typed.startswith("``") else typed[1:-1]
        word = typed.lower().replace("’", "'")
        word = "not" if word == "n't" else word
        tokens.append(Token(cast(TokenKind, kind), typed, word, match.start(), match.end()))
    return tokens


def name_keys(words: Sequence[str]) -> set[str]:
    """Keys that two names share when they differ only in spacing and plurals."""
    keys = {""}
    for word in words[:6]:
        keys = {key + form for key in keys for form in {*singulars(word), SURE_ABBREVIATIONS.get(word, word)}}
    return {key + "".join(words[6:]) for key in keys}


def same_name(one: Sequence[str], other: Sequence[str]) -> bool:
    return not name_keys(one).isdisjoint(name_keys(other))


def is_participle(word: str) -> bool:
    return (len(word) > 4 and word.endswith("ed")) or word in _PARTICIPLES


def verb_stem(word: str) -> str:
    """What a verb shares with its noun, as `delivered` does with `deliveries`."""
    return stem(next((_VERBS[form] for form in singulars(word) if form in _VERBS), word))


def undoubled(word: str) -> str:
    """British and American spellings of a participle are one code."""
    return word[:-3] + "ed" if len(word) > 7 and word.endswith("elled") else word
