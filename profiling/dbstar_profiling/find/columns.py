"""Choose the columns that fit a token budget, the most useful first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from dbstar_profiling.catalog import Table
from dbstar_profiling.find.concepts import Vocabulary, read_concepts
from dbstar_profiling.find.english import count_tokens, name_terms, rarity, terms_of
from dbstar_profiling.find.values import ValueMatch
from dbstar_profiling.metadata import Metadata, TableMetadata
from dbstar_profiling.profile import ColumnProfile, Profile, TableProfile

TABLE_TOKENS = 20
COLUMN_TOKENS = 12
JOIN_TOKENS = 15
VALUES_SHOWN = 8
DESCRIPTION_LENGTH = 240
_ESSENTIAL = 100.0
_LABEL_WORDS = frozenset(("name", "titl", "label"))


def column_tokens(column: ColumnProfile) -> int:
    """What a prompt spends on a column: a short list of values is shown whole, and a long one in part."""
    values = [value for value, _ in column.common_values] if column.kind in ("text", "other") else []
    if not column.has_all_values or len(values) > 2 * VALUES_SHOWN:
        values = values[: VALUES_SHOWN if column.role == "category" else 3]
    listed = sum(count_tokens(str(value)[:60]) + 1 for value in (*values, *column.json_paths[:12]))
    return COLUMN_TOKENS + count_tokens(column.description[:DESCRIPTION_LENGTH]) + listed


def frame_tokens(profile: Profile) -> int:
    """What tables and joins cost before any column is listed."""
    prose = (text for table in profile.tables for text in (table.description, *table.notes[:4]))
    described = sum(count_tokens(text[:DESCRIPTION_LENGTH]) for text in prose)
    return described + TABLE_TOKENS * len(profile.tables) + JOIN_TOKENS * len(profile.joins)


def estimated_tokens(table: Table, metadata: Metadata) -> int:
    """What a whole table and one join will cost, judged before it is profiled."""
    written = metadata.tables.get(table.name) or TableMetadata()
    prose = {column.name: column.comment for column in table.columns}
    prose.update((name, about.description) for name, about in written.columns.items() if about.description)
    texts = written.description or table.comment, *table.notes[:4], *prose.values()
    text_columns = sum(column.kind == "text" for column in table.columns)
    described = sum(count_tokens(text[:DESCRIPTION_LENGTH]) for text in texts)
    return TABLE_TOKENS + JOIN_TOKENS + COLUMN_TOKENS * (len(table.columns) + text_columns) + described


def choose_columns(
    question: str, profile: Profile, values: Sequence[ValueMatch], metadata: Metadata, token_budget: int
) -> dict[str, list[str]]:
    """Tables are taken to be in order of relevance. Each keeps one column, whatever the budget."""
    relevance = _relevance(question, profile, metadata)
    essential = {*_structural_columns(profile), *((match.table, match.column) for match in values)}
    queue = []
    for place, table in enumerate(profile.tables):
        worth = {
            column.name: _ESSENTIAL * ((table.name, column.name) in essential)
            + relevance[table.name, column.name]
            + _general_use(column, table)
            for column in table.columns
        }
        for turn, column in enumerate(sorted(table.columns, key=lambda column: -worth[column.name])):
            # Returns diminish within a table, so that one wide table can't crowd out the rest.
            priority = worth[column.name] / (1 + 0.25 * place) / (1 + 0.05 * turn)
            queue.append((turn > 0, -priority, table.name, column))
    kept = set()
    for optional, _, table_name, column in sorted(queue, key=lambda entry: entry[:2]):
        cost = column_tokens(column)
        if cost <= token_budget or not optional:
            token_budget -= cost
            kept.add((table_name, column.name))
    return {t.name: [c.name for c in t.columns if (t.name, c.name) in kept] for t in profile.tables}


def _structural_columns(profile: Profile) -> Iterator[tuple[str, str]]:
    for table in profile.tables:
        yield from ((table.name, column) for key in table.keys[:1] for column in key)
        if table.time_column:
            yield table.name, table.time_column
    for join in profile.joins:
        yield from ((join.table, column) for column in join.columns)
        yield from ((join.ref_table, column) for column in join.ref_columns)


def _general_use(column: ColumnProfile, table: TableProfile) -> float:
    """How likely a column is to be needed by a question that doesn't name it."""
    if table.row_count and column.null_count == table.row_count:
        return 0.01
    if _LABEL_WORDS.intersection(name_terms(column.name)):
        return 1.0
    return {"key": 0.8, "time": 0.8, "category": 0.6, "measure": 0.5}.get(column.role, 0.3)


def _relevance(question: str, profile: Profile, metadata: Metadata) -> dict[tuple[str, str], float]:
    terms: dict[tuple[str, str], dict[str, float]] = {}
    for table in profile.tables:
        written = metadata.tables[table.name].columns if table.name in metadata.tables else {}
        for column in table.columns:
            synonyms = written[column.name].synonyms if column.name in written else []
            weights = dict.fromkeys(terms_of(" ".join([column.description, *column.json_paths])), 0.4)
            for name in (column.name, *synonyms):
                # A word counts for more in a short name than as one of many.
                weights.update(dict.fromkeys(name_terms(name), 1 + 1 / max(len(name_terms(name)), 1)))
            terms[table.name, column.name] = weights
    holders = Counter(chain.from_iterable(terms.values()))
    relevance = dict.fromkeys(terms, 0.0)
    for concept in read_concepts(question, Vocabulary.of(holders)):
        known = {t: c * rarity(holders[t], len(terms)) for t, c in concept.spellings.items() if t in holders}
        for place, weights in terms.items() if known else ():
            relevance[place] += concept.weight * max(c * weights.get(term, 0) for term, c in known.items())
    return relevance
