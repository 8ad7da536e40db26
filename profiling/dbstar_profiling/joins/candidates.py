"""Proposes the joins worth measuring, from names and from what the profiles already show of the values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dbstar_profiling.catalog import ForeignKey, Table
from dbstar_profiling.joins.calendars import to_calendars
from dbstar_profiling.joins.composites import composites
from dbstar_profiling.joins.names import (
    index_terms,
    is_link_end,
    likeness,
    points_at_people,
    points_at_places,
    reference_strength,
    upward_strength,
)
from dbstar_profiling.joins.sides import Candidate, Side, sides_of
from dbstar_profiling.joins.values import chance_of_fitting, may_match, spans_key
from dbstar_profiling.naming import read_names
from dbstar_profiling.profile import TableProfile
from dbstar_profiling.words import is_plural, split_name, stems

_PER_COLUMN = 3
# Among more keys than this, loose names or values alone would fit one by luck, and comparing is slow.
_MAX_RIVALS = 300
_CLEAR_NAME = 0.75
_LEADING = 3
_ROW_WORDS = stems("row record entry line seq sequence serial index idx")


class _Reason(NamedTuple):
    strength: float
    needed_match: float
    evidence: str


class _KeyIndex:
    """Finds the keys that a column's name could point at, without comparing it with them all."""

    def __init__(self, keys: Sequence[Side]) -> None:
        self._by_table: dict[str, list[Side]] = defaultdict(list)
        self._by_words: dict[tuple[str, ...], list[Side]] = defaultdict(list)
        self._by_term: dict[str, list[Side]] = defaultdict(list)
        for key in keys:
            self._by_table[key.table.name].append(key)
            for words in {key.subject, key.name.words}:
                self._by_words[words].append(key)
            for term in index_terms(key.subject) | index_terms(key.name.words):
                self._by_term[term].append(key)

    def near(self, side: Side) -> list[Side]:
        words = side.name.words
        exact = [self._by_words[words[start:]] for start in range(len(words))]
        loose = [self._by_term[term] for term in sorted(index_terms(words))]
        groups = [
            self._by_table[side.table.name],
            *exact,
            *(self._by_words[end] for end in (side.subject[:-1], side.subject[1:]) if end),
            *(keys for keys in loose if len(keys) <= _MAX_RIVALS),
        ]
        return list(dict.fromkeys(key for keys in groups for key in keys))


def propose(
    tables: Sequence[tuple[Table, TableProfile]], layers: Mapping[str, str | None]
) -> list[Candidate]:
    wholes = {part.name: table.name for table, _ in tables if table.family for part in table.stored}
    sides = [
        side
        for table, profile in tables
        for side in sides_of(table, profile, layers.get(table.name), wholes.get(table.name, table.name))
    ]
    keys = [side for side in sides if side.identity]
    index = _KeyIndex(keys)
    primaries = [key for key in keys if key.is_primary or (key.is_unique and key.identity == 1)]
    candidates = []
    for side in sides:
        near = index.near(side)
        reasons = {key: why for key in near if _can_refer(side, key) and (why := _by_name(side, key))}
        is_named = any(why.strength >= _CLEAR_NAME and key.identity >= 0.7 for key, why in reasons.items())
        if len(primaries) <= _MAX_RIVALS and not is_named:
            for key, why in _by_value(side, [key for key in primaries if _can_refer(side, key)]):
                reasons[key] = max(why, reasons.get(key, why))
        found = [
            _candidate(side, key, why)
            for key, why in reasons.items()
            if may_match(side.column, key.column, why.needed_match)
        ]
        found.sort(key=lambda candidate: (-candidate.score, candidate.link.ref_table))
        candidates += [c for c in found[:_PER_COLUMN] if c.score >= found[0].score - 0.3]
    return [*candidates, *composites(sides), *to_calendars(sides)]


def _can_refer(side: Side, key: Side) -> bool:
    if side is key or side.domain != key.domain:
        return False
    if side.table is key.table:
        return key.is_primary and not side.is_primary
    # Other tables refer to a family as a whole, and its members don't refer to it or to each other.
    if side.whole == key.whole or (key.whole != key.table.name and side.whole == side.table.name):
        return False
    # Copies and shards of one table share their keys without referring to each other.
    return not (side.identity >= 0.5 and side.subject == key.subject)


def _by_name(side: Side, key: Side) -> _Reason | None:
    name = side.name
    strength = reference_strength(name, key.name, key.subject)
    if side.table is key.table:
        if upward := _upward(side, key):
            needed = 0.9 if upward >= _CLEAR_NAME else 1.0
            return _Reason(upward, needed, "the name points at another row of the same table")
        if strength < 0.9 or name.words == key.name.words or not name.is_id:
            return None
        strength = 0.6
    if side.identity and (side.identity, side.count) > (key.identity, key.count):
        return None
    # A table's own key is also a reference only if its name is plainly that of the other's.
    if side.identity >= 0.7 and name.words != key.name.words and strength < 0.9:
        return None
    # `demo_sk` belongs to `household_demographics` as much as to `customer_demographics`.
    own_fit = likeness(name.words, side.subject)
    if side.is_primary and side.count != key.count and own_fit == likeness(name.words, key.subject) >= 0.7:
        return None
    if _are_row_numbers(side, key):
        return None
    if key.identity < 0.5 and name.words != key.name.words:
        return None
    if side.domain in ("date", "timestamp"):
        is_calendar = key.is_primary and key.identity >= 0.8 and strength >= 0.9
        return _Reason(strength, 0.9, "the dates are those of a calendar table") if is_calendar else None
    is_plain_number = side.domain == "number" and not name.marker
    if is_plain_number and strength < 1 and _is_figure(side, key):
        return None
    if strength >= _CLEAR_NAME:
        is_sure = bool(name.marker) and key.identity >= 0.7 and strength >= 0.85
        return _Reason(strength, 0.5 if is_sure else 0.9, "the names agree, and the values are found")
    # Small numbers fit any key, so `customer_type_id` must do more than fit to be taken for a customer.
    is_borne_out = side.domain == "text" or (name.marker and spans_key(side.column, key.column, 0.1))
    if strength >= (0.4 if is_borne_out else 0.6) and (key.is_primary or side.domain == "text"):
        return _Reason(strength, 1.0, "the names are alike, and every value is found")
    is_person = points_at_people(name, key.subject) or points_at_people(name, key.name.words)
    if is_person and key.is_primary and not side.is_primary:
        return _Reason(0.45, 1.0, "the name is a person's role, and every value is found")
    is_role = points_at_places(name, key.subject) or is_link_end(name, side.subject, key.subject)
    if is_role and name.marker and key.is_primary and not side.is_primary:
        return _Reason(0.45, 1.0, "the name is a role of that table's rows, and every value is found")
    if _is_unnamed_end(side, key):
        return _Reason(0.4, 1.0, "its table is named after that one, and every value is found")
    return None


def _is_figure(side: Side, key: Side) -> bool:
    words, size = side.name.words, len(key.subject)
    if words[-size:] != key.subject:
        return side.name.is_measure or _is_tally(side)
    if _is_tally(side):
        # At the head of a table with no identifier of its own, even a plural is one of the things it links.
        has_own_key = [side.profile.columns[0].name] in side.profile.keys
        return side.name.is_measure or has_own_key or side.position >= _LEADING
    # A `winning_team` is a team, though `wins` are a figure.
    is_role = split_name(side.column.name)[0].endswith(("ing", "ed"))
    return side.name.is_measure and not is_role


def _is_unnamed_end(side: Side, key: Side) -> bool:
    """In `band_sponsors`, the leading identifier that isn't the sponsor's is the band's, by any name."""
    if not (side.name.is_id and key.is_primary and side.position < _LEADING) or side.identity >= 0.5:
        return False
    size = len(key.subject)
    is_named_after = size < len(side.subject) and key.subject in (side.subject[:size], side.subject[-size:])
    names = read_names([column.name for column in side.profile.columns]).values()
    is_taken = any(name.marker and reference_strength(name, key.name, key.subject) >= 0.6 for name in names)
    return is_named_after and not is_taken and set(side.name.words).isdisjoint(side.subject)


def _upward(side: Side, key: Side) -> float:
    words = split_name(side.column.name)
    if "origin" in words:
        # It shares a stem with `original`.
        return 0.0
    strength = upward_strength(side.name, key.subject + key.name.words)
    if "by" in words and points_at_people(side.name, key.subject):
        strength = max(strength, 0.45)
    # Where the name leaves doubt, a hierarchy must at least have a top.
    has_top = side.column.null_count or (side.column.min == key.column.min and side.count * 2 < key.count)
    return strength if strength >= _CLEAR_NAME or has_top else 0.0


def _are_row_numbers(side: Side, key: Side) -> bool:
    """Tables that each count their rows from 0 or 1 share a name such as `column_1` or `rank` by habit."""
    counts_rows = side.domain == "number" and side.is_unique and side.column.min in (0, 1)
    is_habit = not side.name.marker or set(side.name.words) <= _ROW_WORDS
    return counts_rows and is_habit and key.identity < 0.7


def _is_tally(side: Side) -> bool:
    """A number named `rooms` or `played` counts; it doesn't name a room or a player."""
    name = side.column.name.lower()
    return is_plural(name) or (name.endswith("ed") and not name.endswith("eed"))


def _by_value(side: Side, keys: Sequence[Side]) -> Iterator[tuple[Side, _Reason]]:
    """Keys that the values alone point at. Small numbers fit any key that counts from 1, so never those."""
    name = side.name
    if side.count < 2 or side.domain not in ("text", "number"):
        return
    if side.domain == "number" and (name.is_measure or name.is_category or side.column.stored_as):
        return
    keys = [key for key in keys if not side.is_primary or _seniority(side) < _seniority(key)]
    if side.domain == "text":
        for key in keys:
            if key.is_primary or (key.name == name and name.marker):
                yield key, _Reason(0.6, 1.0, "every value is found among the key's codes")
        return
    for key in keys:
        if key.column.role == "key" and chance_of_fitting(side.column, key.column) < 0.02:
            yield key, _Reason(0.6, 1.0, "every value is found, among numbers too sparse to fit by chance")
    # A week's or a ticket's number runs from 1 too.
    is_in_grain = any(side.column.name in key for key in side.profile.keys)
    if _ROW_WORDS.intersection(name.words[-1:]) or (is_in_grain and name.marker and not name.is_id):
        return
    tolerance = 0.02 if name.is_id else 0
    spanned = [
        key for key in keys if key.table is not side.table and spans_key(side.column, key.column, tolerance)
    ]
    if len(spanned) == 1 and not side.is_unique and spanned[0].count >= (20 if name.is_id else 200):
        yield spanned[0], _Reason(0.4, 1.0, "the values run from the first to the last of this key alone")


def _seniority(side: Side) -> tuple[int, float, int]:
    """Of two tables with the same identifiers, the fuller one is taken as the one referred to."""
    return side.count, side.identity, len(side.profile.columns)


def _candidate(side: Side, key: Side, why: _Reason) -> Candidate:
    # Where several tables would do, the neighbour in the same schema and layer is the one meant.
    nearness = (side.table.parts[:2] == key.table.parts[:2]) + (side.layer == key.layer)
    fit = likeness(side.name.words, key.subject) + min(side.count / key.count, 1) / 2
    score = why.strength * (1 + key.identity) / 2 + 0.03 * nearness + 0.02 * fit
    link = ForeignKey(side.table.name, (side.column.name,), key.table.name, (key.column.name,))
    return Candidate(link, score, why.needed_match, why.evidence, key.is_primary)
