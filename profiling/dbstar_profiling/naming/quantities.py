"""What a figure's name says about its unit, and about whether it adds up."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dbstar_profiling.words import split_name, word_forms, word_set

CURRENCIES = word_set("usd eur gbp jpy chf cad aud dollars")
MINOR_UNITS = word_set("cents pence")
SCALES = MINOR_UNITS | word_set("thousands millions billions")
MEASURING_UNITS = word_set(
    "kg lb lbs grams km miles cm mm ms sec seconds minutes mins hours hrs days sqft kwh"
)
PERCENTS = word_set("pct percent percentage")
AVERAGES = word_set("avg average mean")
PROPORTIONS = PERCENTS | word_set("rate ratio share")
RATES = PROPORTIONS | AVERAGES
# Quantities that English adds up without being told to: "sales by month" means their total.
FLOWS = word_set(
    "amount revenue sales sold quantity qty amt total subtotal profit spend volume units turnover"
)
NOT_FLOWS = RATES | word_set("per margin min max running")
# Beside these, a rate or a share is an amount: `room_rate`, `share_count`.
_AMOUNTS = word_set("amount amt count total sum hourly daily nightly rental room pay day")
_PRICES = word_set("price cost")


def says_percent(name: str) -> bool:
    return "%" in name or any(word in name.lower() for word in PERCENTS)


def is_proportion(name: str) -> bool:
    """True of `margin_pct` and `market_share`, and not of `room_rate` or `shares`."""
    words = split_name(name)
    if "%" in name or not PERCENTS.isdisjoint(words):
        return True
    is_share = words[-1:] == ["share"] or words[:2] == ["share", "of"]
    is_rate = is_share or not word_forms(name).isdisjoint(("rate", "ratio"))
    return is_rate and _AMOUNTS.isdisjoint(word_forms(name))


def is_rate(name: str) -> bool:
    """A proportion or an average, whose sum means nothing."""
    return is_proportion(name) or not AVERAGES.isdisjoint(word_forms(name))


def is_per_unit(words: Sequence[str], siblings: Iterable[Sequence[str]]) -> bool:
    """True of `unit_price` and `cost_per_click`, and of a bare `price` in a table that has a quantity."""
    words = [word for word in words if word not in CURRENCIES | SCALES]
    if len(words) == 1 and words[0] in _PRICES:
        return any(list(other) in (["quantity"], ["qty"]) for other in siblings)
    is_price = bool(words) and (words[-1] in _PRICES or words[-1] in ("unitprice", "unitcost"))
    return "per" in words or (is_price and any(word.startswith("unit") for word in words))
