"""The English that retrieval knows: words to pass over, and other ways to write the same thing."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from itertools import pairwise

from dbstar_profiling.words import split_name, stem, word_set

_LETTERS_BEFORE_DIGIT = re.compile(r"(?<![A-Za-z])([A-Za-z]{1,2})\d")


FUNCTION_WORDS = word_set(
    """a about across after all also along among an and any are as at be been before being between both but by
    can could did do does during each either every for from had has have he her here his how i if in into is
    it its me more most much many my no nor not of on once only or other our over per please s she should so
    some such t than that the their them then there these they this those through to under until up us was we
    were what when where whether which while who whom whose why will with within without would you your"""
)

# These say what to compute far more often than what to read, though a table may be named by one.
QUERY_WORDS = word_set(
    """average based bottom calculate compare compute consider corresponding count data dataset database
    decimal descending ascending determine difference display exclude find first get give greatest group help
    highest identify include including information largest last least list lowest maximum minimum number
    one output overall percentage provide rank respective result return round show smallest sort specifically
    sum table tell three top total two use using value want"""
)


def content_words(text: str) -> list[str]:
    # `so2` and `no2` are not "so" and "no".
    codes = {code.lower() for code in _LETTERS_BEFORE_DIGIT.findall(text)}
    return [word for word in split_name(text) if word not in FUNCTION_WORDS or word in codes]


def terms_of(text: str) -> list[str]:
    return [stem(word) for word in content_words(text)]


@lru_cache(maxsize=1 << 14)
def _part_terms(part: str) -> list[str]:
    return terms_of(part)


def name_terms(name: str) -> tuple[str, ...]:
    """The stems of an identifier and each adjacent pair, so that `start_station` beats the words apart."""
    # Whole names seldom repeat across a catalog, but their parts do.
    terms = [term for part in name.split("_") for term in _part_terms(part)]
    return (*terms, *map(" ".join, pairwise(terms)))


def count_tokens(text: str) -> int:
    """An estimate that needs no tokenizer: four bytes to a token."""
    return (len(text.encode(errors="replace")) + 3) // 4


def rarity(holders: int, total: int) -> float:
    """BM25's inverse document frequency."""
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))
