"""What a column's name says about the tests that suit it."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar_profiling.naming import Name
from dbstar_profiling.words import split_name, stem, stems

_LABELS = stems("name firstname lastname fullname username surname nickname title label")
# Sets that grow as the business does, however few members they have today.
_OPEN_SETS = _LABELS | stems(
    "city town country county province street address zip zipcode postcode postal location brand company "
    "manufacturer vendor supplier employer customer product store author owner manager user by email phone "
    "url domain file path tag campaign version sku year yr quarter month week day hour date period season "
    "semester rank ranking position round room floor"
)
_CLOSED_SETS = stems(
    "status state type kind class category level tier grade priority severity flag method channel region "
    "segment stage phase mode plan currency gender sex role outcome result direction frequency unit weekday"
)
_OPTIONAL = stems(
    "end ended until deleted cancelled canceled cancellation closed resolved completed finished returned "
    "refunded shipped delivered expired expiry terminated churned archived optional middle secondary "
    "alternate suffix nickname coupon promo referrer referral parent previous prev next"
)
_VALIDITY = stems("valid effective")


def is_label(name: Name) -> bool:
    return not name.marker and bool(_LABELS.intersection(name.words[-1:]))


def is_open_set(name: Name) -> bool:
    return bool(_OPEN_SETS.intersection(name.words[-1:]))


def is_closed_set(name: Name) -> bool:
    return bool(_CLOSED_SETS.intersection(name.words[-1:])) or name.words[:1] in (("is",), ("has",))


def is_optional(name: Name) -> bool:
    """Such as `cancelled_at` or `valid_to`, which are NULL until something happens."""
    is_validity_end = name.words[-1:] == ("to",) and bool(_VALIDITY.intersection(name.words))
    return is_validity_end or bool(_OPTIONAL.intersection(name.words))


def is_snapshot(columns: Sequence[str]) -> bool:
    return "dbt_valid_from" in map(str.lower, columns)


def validity_start(columns: Sequence[str]) -> str | None:
    """In a table that keeps each row's history, the column that says when a version begins."""
    for column in columns:
        words = split_name(column)
        if _VALIDITY.intersection(map(stem, words)) and {"from", "start"}.intersection(words):
            return column
    return None
