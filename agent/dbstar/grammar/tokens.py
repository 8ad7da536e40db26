"""A question cut into words, numbers, dates, quotations and signs. No character is dropped unseen."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal, cast

TokenKind = Literal["quoted", "date", "number", "word", "sign"]

_TOKEN = re.compile(
    r"""
    (?P<quoted>"[^"]+"|“[^”]+”|‘[^’]+’|``.+?''|(?<!\w)'.+?'(?!\w))
    |(?P<date>\d{4}-\d\d(?:-\d\d)?(?![\w-]))
    |(?P<number>(?:(?<![\w-])-)?\$?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?(?![^\W_]))
    |(?P<word>[^\W_]+?(?=n['’]t\b)|n['’]t\b|(?<=\w)['’](?:s|ve|d|re|m|ll)\b|[^\W_]+)
    |(?P<space>[\s_]+|(?<=[^\W\d])-(?=\w)|(?<=\w)-(?=[^\W\d])|(?<=s)['’](?=\s))
    |(?P<sign>[<>!]=|<>|.)
    """,
    re.VERBOSE | re.DOTALL,
)

_CONTRACTIONS = {"n't": "not", "'ve": "have", "'d": "would", "'re": "are", "'m": "am", "'ll": "will"}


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
        word = _CONTRACTIONS.get(word, word)
        tokens.append(Token(cast(TokenKind, kind), typed, word, match.start(), match.end()))
    return tokens
