"""Which large tables a question can't do without, judged before any of them is read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dbstar_profiling.catalog import Table
from dbstar_profiling.find.english import QUERY_WORDS, terms_of
from dbstar_profiling.metadata import Metadata
from dbstar_profiling.naming import names_period
from dbstar_profiling.naming.tables import table_words
from dbstar_profiling.profile import TableProfile
from dbstar_profiling.words import split_name


def needed_tables(
    question: str, large: Sequence[Table], others: Sequence[tuple[Table, TableProfile]], metadata: Metadata
) -> list[Table]:
    """Those that the question names, or that have a column or metric for a word that `others` lack."""
    asked = _terms(
        word for word in split_name(question) if word not in QUERY_WORDS and not names_period(word)
    )
    unnamed = set(terms_of(question)).difference(*(_own_terms(table, metadata) for table, _ in others))
    for table, profile in others:
        asked -= _own_terms(table, metadata) | _column_terms(table, metadata) | _value_terms(profile)
    needed = []
    # The table that is named goes first, and then accounts for the words that it shares with the rest.
    for table in sorted(large, key=lambda table: -_naming(table, unnamed, metadata)):
        own, columns = _own_terms(table, metadata), _column_terms(table, metadata)
        if own & unnamed or columns & asked:
            needed.append(table)
            unnamed, asked = unnamed - own, asked - own - columns
    return needed


def _naming(table: Table, terms: set[str], metadata: Metadata) -> float:
    own = _own_terms(table, metadata)
    return len(own & terms) + len(own & terms) / max(len(own), 1)


def _own_terms(table: Table, metadata: Metadata) -> set[str]:
    written = metadata.tables.get(table.name)
    return set(table_words(table.parts[-1])) | _terms(written.synonyms if written else [])


def _column_terms(table: Table, metadata: Metadata) -> set[str]:
    names = [column.name for column in table.columns]
    if written := metadata.tables.get(table.name):
        names += [synonym for column in written.columns.values() for synonym in column.synonyms]
    for metric in metadata.metrics:
        names += [metric.name, metric.label, *metric.synonyms] if table.name in metric.tables else []
    return _terms(names)


def _value_terms(profile: TableProfile) -> set[str]:
    listed = (column for column in profile.columns if column.has_all_values and column.kind == "text")
    return _terms(str(value) for column in listed for value, _ in column.common_values)


def _terms(texts: Iterable[str]) -> set[str]:
    return {term for text in texts for term in terms_of(text)}
