"""Other ways to write the same thing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from dbstar_profiling.words import stems, word_set

_ABBREVIATIONS = """acct account, addr address, amt amount, avg average, bal balance, cat category, cd code,
    cnt count, ctry country, cust customer, ccy currency, dept department, desc description, dob birth,
    dt date, emp employee, fx exchange, geo geography, hr hour, inv invoice, inv inventory, lat latitude,
    lng longitude, lon longitude, mgr manager, mkt market, mktg marketing, msg message, nbr number, nm name,
    num number, org organization, pct percent, pmt payment, pop population, prcp precipitation, qtr quarter,
    qty quantity, rx prescription, dx diagnosis, temp temperature, trx transaction, tx transaction,
    txn transaction, wh warehouse, wk week, yr year"""
ABBREVIATIONS = dict(map(str.split, reversed(_ABBREVIATIONS.split(","))))
_SURE = word_set("qty amt num desc dept acct txn addr bal cnt cust ccy mgr msg nbr pmt qtr yr")
# Words whose consonants alone spell nothing else: `chnl`, `rgn`.
_KNOWN_BY_CONSONANTS = word_set(
    "branch brand channel charge claim class client contract discount district flag gross group level "
    "master member method month number payment product reason region salary score segment status "
    "supplier vendor"
)


def _consonants(word: str) -> str:
    return re.sub(r"(.)\1", r"\1", word[0] + re.sub("[aeiou]", "", word[1:]))


SURE_ABBREVIATIONS = {
    **{_consonants(word): word for word in _KNOWN_BY_CONSONANTS},
    **{short: ABBREVIATIONS[short] for short in _SURE},
    "dsc": "description",
    "descr": "description",
    "mth": "month",
    "mths": "months",
    "yrs": "years",
}
"""Those that can be taken for the word itself, with no other evidence."""
OPEN_ABBREVIATIONS = {
    "orig": ("origin", "original", "origination", "originating"),
    "curr": ("current", "currency"),
    "eff": ("effective",),
    "prev": ("previous",),
    "sched": ("schedule", "scheduled"),
}
"""Those that any of several words may be said for, and so are never spelt out."""
_LAST_WORDS = {"nm": "name", "cd": "code", "dt": "date"}

_SYNONYMS = """customer client buyer purchaser shopper, employee staff worker personnel,
    supplier vendor seller provider, product item goods merchandise sku article, order purchase,
    revenue sales sold, salary wage pay compensation, country nation nationality, movie film,
    car vehicle automobile, doctor physician, teacher instructor professor faculty advisor tutor lecturer,
    shop store branch outlet, company firm business organization organisation employer, author writer,
    cost expense spend, shipment delivery shipping, shipper carrier, invoice bill, inventory stock,
    drug medication medicine, gender sex, zip postal postcode, song track, paper publication article,
    crash accident collision, trip ride journey, rain rainfall precipitation, death fatality died,
    user member, payment paid, daily day, hourly hour, annual yearly year, birth born, game match,
    team club"""


def spelt_out(words: Sequence[str], is_number: bool = False) -> list[str]:
    """A name's words in full. Some are short only at its end, and a number's `nm` is a unit."""
    full = [SURE_ABBREVIATIONS.get(word, word) for word in words]
    if full and not (is_number and full[-1] == "nm"):
        full[-1] = _LAST_WORDS.get(full[-1], full[-1])
    return full


@cache
def synonym_groups() -> list[frozenset[str]]:
    return [stems(group) for group in _SYNONYMS.split(",")]


def alternatives(term: str) -> dict[str, float]:
    """Stems that may stand for this one, each with the confidence that it does."""
    return _alternatives().get(term, {})


@cache
def _alternatives() -> dict[str, dict[str, float]]:
    found: dict[str, dict[str, float]] = {}
    abbreviations = [stems(pair) for pair in _ABBREVIATIONS.split(",")]
    for groups, confidence in ((synonym_groups(), 0.5), (abbreviations, 0.85)):
        for group in groups:
            for term in group:
                found.setdefault(term, {}).update(dict.fromkeys(sorted(group - {term}), confidence))
    return found
