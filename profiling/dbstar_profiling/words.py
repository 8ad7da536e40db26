"""Identifiers and English reduced to words that can be compared."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Sequence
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


def some(items: Sequence[str], limit: int = 3, separator: str = ", ") -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return separator.join(items[:limit]) + more


def split_name(identifier: str) -> list[str]:
    """The lower-case words and numbers of a name or a sentence: `orderIDs_2024` gives order, ids, 2024."""
    return _WORD.findall(_CASE_CHANGE.sub(" ", identifier).lower())


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, split_name(text)))


def word_forms(text: str) -> set[str]:
    """The words of a name or a sentence, each also in the singular."""
    return {form for word in split_name(text) for form in singulars(word)}


def is_plural(word: str) -> bool:
    is_regular = len(word) > 2 and word[-1] == "s" and word[-2:] not in ("ss", "us", "is")
    return is_regular or word in _IRREGULAR_PLURALS


@lru_cache(maxsize=1 << 14)
def singulars(word: str) -> frozenset[str]:
    """The word and whatever it could be the plural of.

    A stemmer won't do here: it makes one word of `rate`, `rated` and `rating`.
    """
    forms = {word, _IRREGULAR_PLURALS.get(word, word)}
    if is_plural(word) or (len(word) > 3 and word.endswith(("us", "is"))):
        forms.add(word.removesuffix("s"))
    if word.endswith("ies"):
        forms.add(word[:-3] + "y")
    if word.endswith(("ses", "xes", "zes", "ches", "shes", "oes")):
        forms.add(word[:-2])
    return frozenset(forms)


def singular(words: Sequence[str]) -> list[str]:
    """A name with its last word in the likeliest singular, for showing."""
    *others, last = words
    if last in _IRREGULAR_PLURALS:
        return [*others, _IRREGULAR_PLURALS[last]]
    if last.endswith("ies") and len(last) > 6:
        return [*others, last[:-3] + "y"]
    if last.endswith(("sses", "xes", "ches", "shes", "tuses")):
        return [*others, last[:-2]]
    return [*others, last.removesuffix("s") if is_plural(last) else last]


def plural(words: Sequence[str]) -> list[str]:
    *others, last = words
    if is_plural(last) or last in ("data", "staff"):
        return list(words)
    if irregular := [many for many, one in _IRREGULAR_PLURALS.items() if one == last]:
        return [*others, *irregular]
    if last.endswith("y") and last[-2:-1] not in "aeiou":
        return [*others, last[:-1] + "ies"]
    return [*others, last + ("es" if last.endswith(("s", "x", "ch", "sh")) else "s")]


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
