"""Other ways to write the same thing."""

from __future__ import annotations

from functools import cache

from dbstar_profiling.words import stems

_ABBREVIATIONS = """acct account, addr address, amt amount, avg average, bal balance, cat category, cd code,
    cnt count, ctry country, cust customer, ccy currency, dept department, desc description, dob birth,
    dt date, emp employee, fx exchange, geo geography, hr hour, inv invoice, inv inventory, lat latitude,
    lng longitude, lon longitude, mgr manager, mkt market, mktg marketing, msg message, nbr number, nm name,
    num number, org organization, pct percent, pmt payment, pop population, prcp precipitation, qtr quarter,
    qty quantity, rx prescription, dx diagnosis, temp temperature, trx transaction, tx transaction,
    txn transaction, wh warehouse, wk week, yr year"""
ABBREVIATIONS = dict(map(str.split, reversed(_ABBREVIATIONS.split(","))))
SURE_ABBREVIATIONS = {
    short: long
    for short, long in map(str.split, _ABBREVIATIONS.split(","))
    if short in ("qty", "amt", "num", "desc", "dept", "acct", "txn")
}
"""Those that can be taken for the word itself, with no other evidence."""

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
