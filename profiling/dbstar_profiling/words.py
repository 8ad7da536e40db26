"""Identifiers and English reduced to words that can be compared."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from functools import cache, lru_cache

_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s(?![a-z]))[a-z])")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_IRREGULAR_PLURALS = {
    "people": "person",
    "children": "child",
    "men": "man",
    "women": "woman",
    "indices": "index",
    "analyses": "analysis",
    "diagnoses": "diagnosis",
    "criteria": "criterion",
    "skus": "sku",
    "menus": "menu",
    "buses": "bus",
    "shelves": "shelf",
}
# A Snowball stemmer keeps the word it is working on in its own attributes.
_STEMMER_LOCK = threading.Lock()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def split_name(identifier: str) -> list[str]:
    """The lower-case words and numbers of a name or a sentence: `orderIDs_2024` gives order, ids, 2024."""
    return _WORD.findall(_CASE_CHANGE.sub(" ", identifier).lower())


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """What a word shares with its inflections. For comparing, not showing: `countries` gives `countri`."""
    word = word.lower()
    with _STEMMER_LOCK:
        return _stemmer()(_IRREGULAR_PLURALS.get(word, word))


@cache
def _stemmer() -> Callable[[str], str]:
    import snowballstemmer

    stem_word: Callable[[str], str] = snowballstemmer.stemmer("english").stemWord
    return stem_word
