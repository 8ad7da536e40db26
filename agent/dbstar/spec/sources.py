"""The tables that a question may be about, profiling as little as will do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from dbstar.spec.names import name_keys
from dbstar.spec.question import Spec
from dbstar.spec.schema import Schema
from dbstar.spec.schema.table_names import short_words, spoken_words
from dbstar.spec.schema.tables import SERIAL_WORDS
from dbstar.workspace.privacy import Privacy
from dbstar_profiling.catalog import Table
from dbstar_profiling.metadata import Metric
from dbstar_profiling.naming.synonyms import spelt_out
from dbstar_profiling.words import split_name

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

# A source this small is read whole, since a table left out can hide a second meaning or a second join.
_SMALL_TABLES = 30
_SMALL_ROWS = 3_000_000
_TOKEN_BUDGET = 4000
_MOST_NAMED = 12
_HOPS = 2


def schema_of(spec: Spec, workspace: Workspace) -> Schema:
    metrics = [metric for metric in workspace.metadata.metrics if metric.name in spec.metrics]
    names = [spoken_words(workspace.catalog[table].parts[-1]) for table in sorted(spec.tables)]
    phrases = {key for name in names for key in name_keys(name)}
    text = " ".join(word for name in names for word in name)
    return read_schema(workspace, text, phrases, metrics, lambda table: table.name in spec.tables)


def read_schema(
    workspace: Workspace,
    text: str,
    phrases: set[str],
    metrics: Iterable[Metric],
    is_wanted: Callable[[Table], bool],
) -> Schema:
    """`phrases` are the keys of names that are said. A table outside the marts is read only if wanted."""
    catalog, metadata = workspace.catalog, workspace.metadata
    is_personal = Privacy(workspace).is_personal
    needed = {name for metric in metrics for name in (*metric.tables, *(d.table for d in metric.dimensions))}
    needed = {name for name in needed if name in catalog} | {t.name for t in catalog if is_wanted(t)}
    marts = [
        catalog[name] for name, about in metadata.tables.items() if about.layer == "mart" and name in catalog
    ]
    # A family stands for its members, unless the question is about one of them by name.
    split_up = {catalog.family_of(name) for name in needed}
    front = [t for t in marts or catalog.tables if t not in split_up and not catalog.family_of(t.name)]
    is_small = len(front) <= _SMALL_TABLES and not any(table.is_view for table in front)
    if is_small and sum(table.row_count or 0 for table in front) <= _SMALL_ROWS:
        profile = workspace.finder.profile(sorted(needed | {table.name for table in front}), text)
        return Schema(profile, catalog, metadata, is_personal)
    needed |= set(_named_or_referred_to(phrases, front))
    selection = workspace.finder.select(text, token_budget=_TOKEN_BUDGET, also=sorted(needed))
    return Schema(selection.profile, catalog, metadata, is_personal, sharded=selection.families)


def _named_or_referred_to(phrases: set[str], tables: Sequence[Table]) -> list[str]:
    """Every table of a name that is said, and those that they seem to refer to, where a value may be too."""
    names = [(table, spoken_words(table.parts[-1])) for table in tables]
    keys = [(table, name_keys(words) | name_keys(short_words(words))) for table, words in names]
    found: dict[str, None] = {}
    for _ in range(_HOPS + 1):
        level = [table for table, own in keys if not own.isdisjoint(phrases) and table.name not in found]
        if len(found) + len(level) > _MOST_NAMED:
            break
        found |= dict.fromkeys(table.name for table in level)
        columns = (spelt_out(split_name(column.name)) for table in level for column in table.columns)
        phrases = {
            key for name in columns if name[1:] and name[-1] in SERIAL_WORDS for key in name_keys(name[:-1])
        }
    return list(found)
