"""When two names, or a verb and its noun, are the same."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from dbstar_profiling.naming.synonyms import OPEN_ABBREVIATIONS, SURE_ABBREVIATIONS
from dbstar_profiling.words import singulars, stem

_PARTICIPLES = (
    "born",
    "paid",
    "sent",
    "sold",
    "built",
    "won",
    "lost",
    "left",
    "spent",
    "taken",
    "driven",
    "flown",
)
_PASTS = {"sell": "sold", "pay": "paid", "send": "sent", "win": "won", "lose": "lost", "build": "built"}
_PASTS |= {
    "buy": "bought",
    "spend": "spent",
    "make": "made",
    "bring": "brought",
    "come": "came",
    "get": "got",
}
_PASTS |= {"take": "took", "taken": "took", "see": "saw", "seen": "saw", "run": "ran", "do": "did"}
_PASTS |= {
    "drive": "drove",
    "fly": "flew",
    "teach": "taught",
    "write": "wrote",
    "written": "wrote",
    "give": "gave",
    "given": "gave",
    "lend": "lent",
    "draw": "drew",
    "put": "put",
    "hold": "held",
    "gotten": "got",
    "done": "did",
    "leave": "left",
    "go": "went",
    "gone": "went",
}
# Nouns that a stemmer doesn't bring together with their verbs.
_VERBS = {"delivery": "delivered", "payment": "paid", "resolution": "resolved", "shipment": "shipped"}
_VERBS |= {"registration": "registered", "creation": "created", "closure": "closed", "birth": "born"}
_VERBS |= {"admission": "admitted", "submission": "submitted", "expiry": "expired", "dob": "born"}
_VERBS |= {"receipt": "received", "settlement": "settled", "enrolment": "enrolled", "enrollment": "enrolled"}
_VERBS |= {
    "subscription": "subscribed",
    "application": "applied",
    "rental": "rented",
    "withdrawal": "withdrew",
}


@lru_cache(maxsize=1 << 14)
def _forms(word: str) -> frozenset[str]:
    forms = singulars(word)
    full = (
        each for form in forms if form in SURE_ABBREVIATIONS for each in singulars(SURE_ABBREVIATIONS[form])
    )
    return forms.union(full, OPEN_ABBREVIATIONS.get(word, ()))


def name_keys(words: Sequence[str]) -> set[str]:
    """Keys that two names share when they differ only in spacing, plurals and abbreviations."""
    keys = {""}
    for word in words[:6]:
        keys = {key + form for key in keys for form in _forms(word)}
    return {key + "".join(words[6:]) for key in keys}


def same_name(one: Sequence[str], other: Sequence[str]) -> bool:
    return not name_keys(one).isdisjoint(name_keys(other))


def is_participle(word: str) -> bool:
    return (len(word) > 4 and word.endswith("ed")) or word in _PARTICIPLES


def past_form(word: str) -> str:
    """One form for all of a verb's: `raised` for `raise` and `raises`. Only for comparing."""
    if word.endswith("ing") and len(word) > 5 and word not in _PASTS:
        root = word[:-3]
        return _PASTS.get(root) or _PASTS.get(root + "e") or _PASTS.get(root[:-1]) or root + "ed"
    base = word if word in _PASTS else word.removesuffix("s")
    if base in _PASTS or word in _PASTS.values() or word.endswith("ed"):
        return _PASTS.get(base, word)
    if re.search(r"(?:^[^aeiou]+[aeiou][gp]|mit|cur)$", base):
        return f"{base}{base[-1]}ed"
    return re.sub(r"(?<=[^aeiou])y$", "i", word if word.endswith("ss") else base).removesuffix("e") + "ed"


def verb_stem(word: str) -> str:
    """What a verb shares with its noun, as `delivered` does with `deliveries`."""
    return stem(next((_VERBS[form] for form in singulars(word) if form in _VERBS), word))


def undoubled(word: str) -> str:
    """British and American spellings of a participle are one code."""
    return word[:-3] + "ed" if len(word) > 7 and word.endswith("elled") else word
