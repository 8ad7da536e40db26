"""Find the cell values that a question names."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dbstar_profiling.budget import TooCostly
from dbstar_profiling.cache import Cache, digest
from dbstar_profiling.catalog import Connection, QueryError, Table, quote, text_literal
from dbstar_profiling.families.names import periods_in
from dbstar_profiling.find.english import FUNCTION_WORDS, terms_of
from dbstar_profiling.find.phrases import IGNORED_CHARACTERS, candidate_phrases, value_key
from dbstar_profiling.naming import TIME_WORDS, names_period, read_name
from dbstar_profiling.naming.tables import table_words
from dbstar_profiling.parallel import Fetch, in_parallel
from dbstar_profiling.profile import TableProfile
from dbstar_profiling.words import singulars, stem, stems

if TYPE_CHECKING:
    from dbstar_profiling.analyzer import Analyzer

FORMAT = 1
MAX_ROWS = 5_000_000
MAX_COLUMNS = 60
MAX_REMEMBERED_PHRASES = 20_000
VIEW_SECONDS = 900
PARALLEL_QUERIES = 4
_SHORT_NUMBER = re.compile(r"0|[1-9]\d{0,3}(?:\.\d+)?|[1-9][\d,]*000")

Found = dict[str, list[tuple[str, str]]]
"""By value key, the columns and stored values that have it."""


@dataclass(frozen=True)
class ValueMatch:
    table: str
    column: str
    value: str
    """As stored."""
    phrase: str
    """As written in the question."""


class ValueSearch:
    def __init__(self, connection: Connection, cache: Cache, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._connection = connection
        self._cache = cache

    def find(self, question: str, tables: Sequence[tuple[Table, TableProfile | None]]) -> list[ValueMatch]:
        """Look in each table's profile where it lists every value, and otherwise in the table."""
        phrases = candidate_phrases(question)
        if not phrases:
            return []
        matches = [m for _, profile in tables if profile for m in listed_matches(profile, phrases)]
        unlisted = {table: names for table, profile in tables if (names := _unlisted_columns(table, profile))}
        for table in [table for table in unlisted if self._analyzer.is_costly(table)]:
            del unlisted[table]
        for table, profile in tables:
            # What an old profile or a sample holds is still worth suggesting where a search isn't made.
            if table not in unlisted and (guide := profile or self._analyzer.cached(table.name)):
                matches += [m for m in listed_matches(guide, phrases, partly=True) if m not in matches]
        if unlisted:
            versions = self._connection.versions(list(unlisted))

            def search(table: Table, fetch: Fetch) -> list[ValueMatch]:
                return self._search(table, unlisted[table], versions.get(table.name), phrases, fetch)

            for found in in_parallel(search, list(unlisted), self._analyzer.budget.fetch, PARALLEL_QUERIES):
                matches += found
        matches = [match for match in matches if is_plausible(match, question)]
        return sorted(matches, key=lambda m: (-len(m.phrase), m.table, m.column, m.value))

    def _search(
        self, table: Table, columns: list[str], version: str | None, phrases: dict[str, str], fetch: Fetch
    ) -> list[ValueMatch]:
        entry = f"values:{table.parts!a}"
        state = digest(FORMAT, version, columns)
        found, since = _recall(self._cache.get(entry), state, expires=version is None)
        if missing := [key for key in phrases if key not in found]:
            try:
                rows = fetch(self._query(table, columns, missing))
            except (QueryError, TooCostly):
                # Values are hints; whoever goes on to read this table will report why it can't be read.
                return []
            found.update((key, []) for key in missing)
            for position, key, value in rows:
                found[key].append((columns[int(position)], value))
            self._cache.put({entry: {"state": state, "since": since, "found": found}})
        return [
            ValueMatch(table.name, column, value, phrase)
            for key, phrase in phrases.items()
            for column, value in found[key]
        ]

    def _query(self, table: Table, columns: list[str], keys: list[str]) -> str:
        wanted = ", ".join(f"({text_literal(key, self._connection.dialect)})" for key in keys)
        key = "LOWER(cell)"
        for character in IGNORED_CHARACTERS:
            key = f"REPLACE({key}, '{character}', '')"
        # The size of a view may be unknown until it is read.
        limit = f" LIMIT {MAX_ROWS}" if table.is_view else ""
        cells = " UNION ALL ".join(
            f"SELECT {position} AS place, CAST({quote(column)} AS VARCHAR) AS cell "
            f"FROM (SELECT {quote(column)} FROM {table.sql}{limit}) AS source"
            for position, column in enumerate(columns)
        )
        return (
            f"SELECT DISTINCT place, {key}, cell FROM ({cells}) AS cells "
            f"WHERE LENGTH(cell) <= {2 * max(map(len, keys)) + 40} "
            f"AND {key} IN (SELECT phrase FROM (VALUES {wanted}) AS phrases (phrase))"
        )


def is_plausible(match: ValueMatch, question: str) -> bool:
    """A short number is in most columns of codes by chance, so it counts only beside its column's name."""
    number = re.escape(match.phrase)
    if not _SHORT_NUMBER.fullmatch(match.phrase) or re.search(f"['\"‘“`]{number}['\"’”`]", question):
        return True
    if periods_in(match.phrase) and (
        names_period(match.column) or not TIME_WORDS.isdisjoint(stems(match.column))
    ):
        return True
    name = read_name(match.column)
    own = set(name.words or table_words(match.table))
    places = re.finditer(rf"(?<![\w.]){number}(?!\w)", question)
    # In `zones 4, 7 and 9` the name is further from the last number than from the first.
    sides = ((terms_of(question[: place.start()]), terms_of(question[place.end() :])) for place in places)
    return any(
        not own.isdisjoint([*[term for term in before if not term.isdigit()][-2:], *after[:1]])
        for before, after in sides
    )


def is_telling(match: ValueMatch) -> bool:
    """False for a word that the question has for another reason: `others`, or the table's own subject."""
    if not match.phrase.isalpha():
        return True
    is_common = (
        match.phrase.islower()
        and len(match.phrase) > 3
        and not FUNCTION_WORDS.isdisjoint(singulars(match.phrase))
    )
    return not is_common and stem(match.phrase) not in table_words(match.table)


def listed_matches(
    profile: TableProfile, phrases: dict[str, str], *, partly: bool = False
) -> list[ValueMatch]:
    """Matches among the columns whose every value is in the profile or, `partly`, among any that it lists."""
    matches = []
    for column in profile.columns:
        if (partly or column.has_all_values) and column.kind == "text":
            values = [str(value) for value, _ in column.common_values]
            named = {value: phrases[key] for value in values if (key := value_key(value.strip())) in phrases}
            for group in column.variants:
                if phrase := next((named[value] for value in group if value in named), None):
                    named = dict.fromkeys(group, phrase) | named
            matches += [ValueMatch(profile.name, column.name, *pair) for pair in named.items()]
    return matches


def _unlisted_columns(table: Table, profile: TableProfile | None) -> list[str]:
    rows = profile.row_count if profile and profile.row_count is not None else table.row_count
    if (rows or 0) > MAX_ROWS or (profile and profile.row_count == 0):
        return []
    listed = {column.name for column in profile.columns if column.has_all_values} if profile else set()
    return [c.name for c in table.columns if c.kind == "text" and c.name not in listed][:MAX_COLUMNS]


def _recall(saved: Any, state: str, *, expires: bool) -> tuple[Found, float]:
    """Earlier searches of the same rows, and when the first was made."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        fresh = not expires or 0 <= time.time() - saved["since"] < VIEW_SECONDS
        if saved["state"] == state and fresh and len(saved["found"]) < MAX_REMEMBERED_PHRASES:
            found = {key: [(c, value) for c, value in hits] for key, hits in saved["found"].items()}
            return found, saved["since"]
    return {}, time.time()
