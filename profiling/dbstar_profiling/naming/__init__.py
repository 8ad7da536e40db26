"""What a name means. Here: what a column names, and whether it identifies, labels or measures that."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from dbstar_profiling.words import split_name, stem, stems, word_set

ID_MARKERS = frozenset({"id", "key", "pk", "fk", "sk", "uuid", "guid", "uid"})
CODE_MARKERS = frozenset({"code", "cd", "number", "num", "no", "nr", "nbr", "ref", "reference"})
KEY_WORDS = ID_MARKERS | {"code"}
"""Last words that never make a quantity, as the `number` of `total_number` does."""
_GLUED_MARKERS = ("uuid", "number", "code", "key", "num", "id", "no")
_NOT_GLUED = word_set(
    "paid unpaid prepaid repaid overpaid valid invalid void avoid grid bid acid liquid fluid solid hybrid "
    "rapid humid lipid covid android squid said laid raid maid turkey hockey monkey jockey whiskey casino "
    "piano mono latino filipino volcano techno domino platinum unicode"
)
CALENDAR_WORDS = word_set("year yr quarter month week day hour")
_RELATIVE = word_set("per by last this next prev previous prior same")
_POSTAL_CODES = word_set("zip zipcode postcode mcc")
_COUNTING = frozenset({"number", "num", "no", "n", "nb", "nbr", "total", "count", "cnt", "sum", "avg"})
_MEASURES = stems(
    "amount amt total sum count cnt quantity qty price cost revenue sales profit margin balance salary wage "
    "pay income earnings spend budget fee tax discount charge value cents usd eur dollars rate ratio percent "
    "pct percentage share score points rating average avg mean age weight height length width depth size "
    "area volume distance duration seconds minutes hours milliseconds bytes capacity population units stock "
    "votes views clicks attendance speed temperature latitude longitude credits enrollment goals wins losses"
)
_GLUED_MEASURES = tuple(stems("qty quantity amount amt price cost total balance"))
_CATEGORIES = stems(
    "year yr quarter month week day weekday dow hour status state type kind class category level tier grade "
    "rank ranking priority flag is has zip zipcode postcode postal version gender sex floor room season "
    "semester position round phone mcc"
)
TIME_WORDS = stems(
    "date time timestamp ts epoch unix datetime dt day at created updated modified when since until expires"
)


class Name(NamedTuple):
    words: tuple[str, ...]
    """Stems, without the marker: `custkey` and `cust_id` both give `cust`."""
    marker: str = ""
    """The word that says it is an identifier, if any."""

    @property
    def is_id(self) -> bool:
        return self.marker in ID_MARKERS

    @property
    def is_measure(self) -> bool:
        if self.marker or not self.words:
            return False
        is_count = len(self.words) > 1 and self.words[0] in _COUNTING
        is_amount = any(word in _MEASURES for word in self.words) or self.words[-1].endswith(_GLUED_MEASURES)
        return is_count or (is_amount and not self.is_category)

    @property
    def is_category(self) -> bool:
        return bool(self.words) and (self.words[-1] in _CATEGORIES or self.words[0] in ("is", "has"))


def read_names(columns: Sequence[str]) -> dict[str, Name]:
    """The names of one table's columns, without a short prefix that all share, such as TPC-H's `o_`."""
    split = [split_name(column) for column in columns]
    firsts = {words[0] if len(words) > 1 else "" for words in split}
    shared = len(columns) > 1 and len(firsts) == 1 and 0 < len(min(firsts)) <= 3
    return {column: _read(tuple(words[shared:])) for column, words in zip(columns, split, strict=True)}


def read_name(column: str) -> Name:
    return _read(tuple(split_name(column)))


def names_period(column: str) -> bool:
    """True of `order_day`, and not of `orders_per_day` or `revenue_last_year`, which are figures."""
    words = split_name(column)
    return bool(words) and words[-1] in CALENDAR_WORDS and _RELATIVE.isdisjoint(words)


def names_identifier(column: str) -> bool:
    """True of `order_num` and `zip`, and not of `num_orders` or `customer_id_count`, which are figures."""
    words = split_name(column)
    if not words or words == ["num"] or stem(words[-1]) in _MEASURES:
        return False
    is_tally = len(words) > 1 and words[0] in _COUNTING
    return not is_tally and bool(read_name(column).marker or words[-1] in _POSTAL_CODES)


@lru_cache(maxsize=1 << 12)
def names_rows(column: str) -> bool:
    """Whether a column's numbers are labels, such as years and identifiers, rather than quantities."""
    words = split_name(column)
    # On its own, `previous_year` is likelier to hold a year than that year's figure.
    if len(words) == 2 and words[0] in _RELATIVE - {"per"} and words[1] == "year":
        return True
    return names_identifier(column) or (names_period(column) and _MEASURES.isdisjoint(stems(column)))


@lru_cache(maxsize=1 << 14)
def _read(parts: tuple[str, ...]) -> Name:
    words = [word for word in parts if not word.isdigit()] or list(parts)
    marker = ""
    while words and words[-1] in ID_MARKERS | CODE_MARKERS and (not marker or words[-1] in ID_MARKERS):
        word = words.pop()
        marker = marker or word
    if not marker and len(words) > 1:
        # The marker may lead or be followed by a role, as in `id_customer` and `account_id_to`.
        marker = next((word for word in words if word in ID_MARKERS - {"key"}), "")
        words = [word for word in words if word != marker]
    if not marker and words and words[-1] not in _NOT_GLUED:
        marker = next((ending for ending in _GLUED_MARKERS if words[-1].endswith(ending)), "")
        words[-1] = words[-1].removesuffix(marker)
    return Name(tuple(map(stem, words)), marker)
