"""How strongly names suggest that a column refers to a table's key."""

from __future__ import annotations

from functools import lru_cache

from dbstar_profiling.naming import Name
from dbstar_profiling.naming.synonyms import synonym_groups
from dbstar_profiling.words import stems

Words = tuple[str, ...]

_RELATED_ROWS = stems(
    "parent previous prev prior next predecessor successor root original reply prerequisite duplicate"
)
_RELATED_PEOPLE = stems(
    "manager mgr supervisor super boss report reportsto mentor referred referrer spouse father mother"
)
_PEOPLE = stems("person people user employee emp staff member individual agent personnel worker")
_AGENTS = stems(
    "by owner author creator assignee assigned rep representative manager mgr supervisor approver reviewer "
    "editor salesperson salesman head lead contact sender recipient receiver buyer seller requester "
    "reporter moderator admin uploader submitter operator driver coach referee technician cashier clerk"
)
_PLACES = stems("location place site address facility station airport port warehouse venue stadium")
_PLACE_ROLES = stems("origin destination dest pickup dropoff departure arrival depot ground headquarters hq")
_LINKS = stems("link edge relation relationship dependency connection hierarchy transfer")
_LINK_ENDS = stems("source src target from to parent child left right")
_CUSTOMERS = stems("customer client buyer purchaser shopper")
_PREPOSITIONS = stems("to from by of via for")
_TRAILING_ROLES = _PREPOSITIONS | stems(
    "home away source src target origin destination dest old new start end first second a b one two"
)
_LABELS = stems("name title label abbreviation abbrev abbr symbol")


def _abbreviates(short: str, long: str) -> bool:
    """Such as `cust` for `customer`, or `dept` and `acct`, which skip letters."""
    if not 3 <= len(short) <= len(long) - 2 or short[0] != long[0]:
        return False
    letters = iter(long)
    is_clipped = len(short) <= 4 and not set(short[1:-1]) & set("aiou") and all(c in letters for c in short)
    return long.startswith(short) or is_clipped


def _alike(first: str, second: str) -> bool:
    return first == second or _abbreviates(first, second) or _abbreviates(second, first)


def _same(first: Words, second: Words) -> bool:
    """Equal however the words are divided: `invoiceline` and `invoice line`."""
    if len(first) == len(second):
        # The stemmer takes the s of `pais` or `alias` for a plural's, but keeps it in `paises`.
        return bool(first) and first[:-1] == second[:-1] and first[-1].rstrip("s") == second[-1].rstrip("s")
    if len(first) > len(second):
        first, second = second, first
    return (
        len(first) == 1
        and first[0].startswith(second[0])
        and first[0].endswith(second[-1])
        and (len(first[0]) <= len("".join(second)) + 3 * (len(second) - 1))
    )


@lru_cache(maxsize=1 << 16)
def likeness(words: Words, target: Words) -> float:
    """From 1, where `words` are `target`, through a role before it or an abbreviation of it, to 0."""
    if not words or not target:
        return 0.0
    if _same(words, target):
        return 1.0
    size = len(target)
    if any(_same(words[start:], target) for start in range(1, len(words))):
        return 0.9
    if len(words) >= size and all(map(_alike, words[-size:], target)):
        return 0.8 if len(words) == size else 0.7
    if len(words) < size and all(map(_alike, words, target[-len(words) :])):
        return 0.7
    last, wanted = words[-1], target[-1]
    is_compound = min(len(last), len(wanted)) >= 4 and (wanted.endswith(last) or last.endswith(wanted))
    if is_compound or (size > 1 and last == "".join(word[0] for word in target)):
        return 0.65
    if len(words) > 1 and last in _TRAILING_ROLES:
        return 0.8 * likeness(words[:-1], target)
    if size == 1 and any(last in group and wanted in group for group in synonym_groups()):
        return 0.65
    if _alike(last, wanted):
        return 0.55
    if any(_same(words[start : start + size], target) for start in range(len(words) - size)):
        return 0.5
    return 0.45 if len(words) < size and set(words) <= set(target) else 0.0


def ownership(key: Name, table: Words, is_first: bool) -> float:
    """How surely a unique column names its own table's rows, and isn't a reference that never repeats."""
    if not key.words or set(key.words) <= _LABELS:
        return 1.0 if key.marker else 0.6
    words = _unlabelled(key)
    if len(words) == 1 and len(words[0]) <= 2 and len(table) == 1 and table[0].startswith(words[0]):
        return 0.9
    fit = likeness(words, table)
    if fit >= 0.8:
        return fit if key.marker or is_first else 0.7
    if is_first:
        return max(fit, 0.4) + 0.1
    # Such as `player_api_id`: a second identifier of the same rows.
    return 0.6 if key.marker and words[: len(table)] == table else fit / 2


def _unlabelled(key: Name) -> Words:
    return tuple(word for word in key.words if word not in _LABELS)


@lru_cache(maxsize=1 << 16)
def reference_strength(column: Name, key: Name, table: Words) -> float:
    """How much the column's name points at this key of this table."""
    by_key = likeness(column.words, key.words)
    if key.words and set(key.words) <= _LABELS:
        # `country_name` points at `countries.name`, and `name` at nothing.
        has_label = column.words[-len(key.words) :] == key.words
        return 0.85 * likeness(column.words[: -len(key.words)] if has_label else column.words, table)
    by_table = likeness(column.words, table)
    if key.words and not key.marker and not likeness(_unlabelled(key), table):
        by_table *= 0.7
    strength = max(by_key, by_table)
    return strength if column.marker == key.marker else strength * 0.95


def upward_strength(column: Name, table: Words) -> float:
    """How much a name such as `parent_id` or `reports_to` points at another row of its own table."""
    last = [word for word in column.words if word not in _PREPOSITIONS][-1:]
    if _RELATED_ROWS.intersection(last):
        return 0.85
    if _RELATED_PEOPLE.intersection(last):
        # A store's manager is likelier to be in a table of staff than to be another store.
        return 0.85 if (_PEOPLE | _CUSTOMERS).intersection(table) else 0.35
    return 0.0


def points_at_people(column: Name, table: Words) -> bool:
    """Such as `created_by` or `support_rep_id`, beside a table of staff or users."""
    return bool(column.words and table) and column.words[-1] in _AGENTS | _PEOPLE and table[-1] in _PEOPLE


def points_at_places(column: Name, table: Words) -> bool:
    """Such as `origin_id`, beside a table of locations."""
    return bool(column.words and table) and column.words[-1] in _PLACE_ROLES and table[-1] in _PLACES


def is_link_end(column: Name, own: Words, table: Words) -> bool:
    """Such as `source_id` in `issue_links`, beside `issues`."""
    is_end = column.is_id and len(column.words) == 1 and column.words[0] in _LINK_ENDS
    return is_end and own[:-1] == table and own[-1] in _LINKS


def index_terms(words: Words) -> set[str]:
    """Terms that any two names with some likeness share, so that others need never be compared."""
    terms = {word[:2] for word in words} | {word[-4:] for word in words}
    if len(words) > 1:
        terms.add("".join(word[0] for word in words)[:2])
    for group in (*synonym_groups(), _AGENTS | _PEOPLE, _PLACES | _PLACE_ROLES):
        if words and words[-1] in group:
            terms.add(min(group))
    return terms
