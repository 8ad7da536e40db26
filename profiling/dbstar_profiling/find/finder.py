"""The one entry to retrieval: tables, columns, cell values, metrics and passages for a question."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from dbstar_profiling.cache import Cache, digest
from dbstar_profiling.catalog import Catalog, Connection, ForeignKey, QueryError, Table
from dbstar_profiling.find.columns import choose_columns, column_tokens, estimated_tokens, frame_tokens
from dbstar_profiling.find.english import count_tokens
from dbstar_profiling.find.index import Index
from dbstar_profiling.find.indexing import index_entries
from dbstar_profiling.find.metrics import choose_metrics
from dbstar_profiling.find.needs import needed_tables
from dbstar_profiling.find.passages import Library, Passage
from dbstar_profiling.find.phrases import candidate_phrases
from dbstar_profiling.find.ranking import Match, rank
from dbstar_profiling.find.tables import TableChoice, choose_tables
from dbstar_profiling.find.values import ValueMatch, ValueSearch, is_plausible, is_telling, listed_matches
from dbstar_profiling.metadata import Metadata, Metric
from dbstar_profiling.profile import Profile

if TYPE_CHECKING:
    from dbstar_profiling.analyzer import Analyzer

DEFAULT_TOKEN_BUDGET = 3000
PASSAGE_SHARE = 0.4
VALUE_SHARE = 0.15
MAX_TABLES_ADDED_BY_VALUE = 2
VALUE_HOLDERS = 20

T = TypeVar("T")


@dataclass
class Selection:
    profile: Profile
    """The chosen tables, the most relevant first, with all their columns."""
    columns: dict[str, list[str]]
    """By table, the columns that fit the budget, in the table's own order."""
    families: dict[str, list[str]]
    """For each chosen table that is one of several versions or look-alikes, all of them, oldest first."""
    values: list[ValueMatch]
    metrics: list[Metric]
    passages: list[Passage]
    other_tables: list[str]
    """A shortlist of the next best names, best first."""
    tables_left_out: int
    """A family counts as one."""


class Finder:
    """Safe to use from several threads."""

    def __init__(
        self, connection: Connection, analyzer: Analyzer, cache_dir: Path, metadata: Metadata | None = None
    ) -> None:
        self._connection = connection
        self._analyzer = analyzer
        self._metadata = metadata or Metadata()
        self._cache = Cache(Path(cache_dir), connection.cache_key)
        self._index_path = Path(cache_dir) / f"find-{digest(connection.cache_key)}.sqlite"
        self._value_search = ValueSearch(connection, self._cache, analyzer)
        self._lock = threading.Lock()
        self._index: Index | None = None
        self._fingerprinted: tuple[Catalog | str, str] | None = None

    def find(self, question: str, top: int = 10) -> list[Match]:
        """The best table families, best first; none that is unrelated to the question. Scans no table."""
        return self._with_index(lambda index: rank(index, question, max(top, 0)))

    def select(
        self,
        question: str,
        *,
        token_budget: int = DEFAULT_TOKEN_BUDGET,
        also: Sequence[str] = (),
        progress: Callable[[str], None] | None = None,
    ) -> Selection:
        """The context for a prompt. Only chosen tables are profiled; unknown names in `also` are ignored."""
        catalog = self._connection.catalog()
        required = [table.name for table in _resolve(catalog, also)]
        table_budget = token_budget - min(self._library.tokens, int(token_budget * PASSAGE_SHARE)) // 2

        def cost(table: str) -> int:
            return estimated_tokens(catalog[table], self._metadata)

        def choose(required: list[str]) -> TableChoice:
            return self._with_index(
                lambda index: choose_tables(index, cost, question, table_budget, required)
            )

        tables, runners_up = choose(required)
        order = list(tables)
        if holders := self._known_to_hold_values(question, order, runners_up):
            tables, runners_up = choose([*required, *holders])
        order += [name for name in tables if name not in order]
        profiled = self.profile(list(tables), question, progress)
        profile = Profile(sorted(profiled.tables, key=lambda table: order.index(table.name)), profiled.joins)

        found = self._value_search.find(question, [(catalog[t.name], t) for t in profile.tables])
        values = _within(list(filter(is_telling, found)), int(token_budget * VALUE_SHARE))
        left = token_budget - frame_tokens(profile) - sum(map(_value_tokens, values))
        all_columns = [column for table in profile.tables for column in table.columns]
        passage_budget = max(int(left * PASSAGE_SHARE), left - sum(map(column_tokens, all_columns)))
        passages = self._library.choose(question, passage_budget, [column.name for column in all_columns])
        left -= sum(passage.tokens for passage in passages)
        offered = {catalog.family_of(name) or catalog[name] for names in tables.values() for name in names}
        return Selection(
            profile=profile,
            columns=choose_columns(question, profile, values, self._metadata, left),
            families={name: members for name, members in tables.items() if len(members) > 1},
            values=values,
            metrics=choose_metrics(question, self._metadata.metrics, tables),
            passages=passages,
            other_tables=runners_up,
            tables_left_out=len({catalog.family_of(t.name) or t for t in catalog} - offered),
        )

    def profile(
        self, tables: Sequence[str], question: str, progress: Callable[[str], None] | None = None
    ) -> Profile:
        """A large table is read only if the others can't account for the question's words."""
        needed = partial(needed_tables, question, metadata=self._metadata)
        return self._analyzer.profile(tables, progress=progress, needed=needed)

    def values(self, question: str, tables: Sequence[str]) -> list[ValueMatch]:
        """Cell values that phrases of the question name, in any case; those of the longest phrases first."""
        resolved = _resolve(self._connection.catalog(), tables)
        # A stale list of values would hide a new one, so a table that may have changed is searched instead.
        return self._value_search.find(question, [(t, self._analyzer.proven(t.name)) for t in resolved])

    def passages(self, text: str, token_budget: int) -> list[Passage]:
        """Whole passages that bear on some text, such as a question with its SQL, in reading order."""
        return self._library.choose(text, token_budget, _identifiers(text))

    @cached_property
    def _library(self) -> Library:
        return Library(self._metadata.documents)

    def _known_to_hold_values(self, question: str, chosen: Sequence[str], others: Sequence[str]) -> list[str]:
        """Other tables whose cached profiles hold a named value that no better table's does."""
        phrases = {key: text for key, text in candidate_phrases(question).items() if len(key) > 3}
        placed: set[str] = set()
        holders = []
        for profile in filter(
            None, map(self._analyzer.cached, [*chosen, *others[:VALUE_HOLDERS]] if others else [])
        ):
            held = {
                match.phrase
                for match in listed_matches(profile, phrases)
                if is_plausible(match, question) and is_telling(match)
            }
            if held - placed and profile.name not in chosen:
                holders.append(profile.name)
            placed |= held
        return holders[:MAX_TABLES_ADDED_BY_VALUE]

    def _with_index(self, use: Callable[[Index], T]) -> T:
        with self._lock:
            version = digest(self._catalog_fingerprint(), self._metadata.version or self._metadata)
            if self._index is None or self._index.header["version"] != version:
                self._keep(Index.open(self._index_path, version))
            if self._index is not None:
                try:
                    return use(self._index)
                except (sqlite3.DatabaseError, ValueError):
                    self._keep(None)  # Damaged, so it is built again.
            catalog = self._connection.catalog()
            entries = partial(index_entries, catalog, self._metadata, self._foreign_keys(catalog), version)
            self._index = Index.create(self._index_path, version, entries)
            return use(self._index)

    def _keep(self, index: Index | None) -> None:
        if self._index is not None:
            self._index.close()
        self._index = index

    def _catalog_fingerprint(self) -> str:
        """Changes with names and comments, but not when rows are loaded, as the catalog's version may."""
        version = self._connection.catalog_version()
        token = self._connection.catalog() if version is None else version
        if self._fingerprinted is None or self._fingerprinted[0] != token:
            saved = self._cache.get("find:fingerprint")
            if version is None or not isinstance(saved, dict) or version not in saved:
                tables = [
                    digest(t.parts, t.comment, len(t.stored), *map("|".join, t.columns))
                    for t in self._connection.catalog()
                ]
                saved = {version: digest(tables)}
                self._cache.put({"find:fingerprint": saved})
            self._fingerprinted = token, saved[version]
        return self._fingerprinted[1]

    def _foreign_keys(self, catalog: Catalog) -> list[ForeignKey]:
        try:
            return self._connection.declared_keys(catalog.tables).foreign
        except QueryError:
            return []  # Names alone still suggest most joins.


def _resolve(catalog: Catalog, names: Sequence[str]) -> list[Table]:
    return list(dict.fromkeys(table for name in names if (table := catalog.get(name))))


def _identifiers(text: str) -> list[str]:
    return "".join(c if c.isalnum() or c == "_" else " " for c in text).split()


def _value_tokens(match: ValueMatch) -> int:
    return count_tokens(match.table + match.column + match.value + match.phrase) + 4


def _within(matches: list[ValueMatch], token_budget: int) -> list[ValueMatch]:
    """Keep all the spellings of a code or none, since a filter on some of them would lose rows."""
    groups: dict[tuple[str, str, str], list[ValueMatch]] = {}
    for match in matches:
        groups.setdefault((match.table, match.column, match.phrase), []).append(match)
    kept = []
    for group in groups.values():
        cost = sum(map(_value_tokens, group))
        if cost <= token_budget:
            token_budget -= cost
            kept += group
    return kept
