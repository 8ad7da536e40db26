"""The tables and values that a question may be about, profiling as little as will do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dbstar.grammar.grammar import english
from dbstar.grammar.lexicon import LONGEST_NAME, Lexicon, metric_names
from dbstar.grammar.meaning import Field
from dbstar.grammar.schema import Schema
from dbstar.grammar.tokens import name_keys, tokenize
from dbstar.workspace.privacy import Privacy
from dbstar_profiling.catalog import Table
from dbstar_profiling.naming import KEY_WORDS
from dbstar_profiling.naming.tables import plain_words
from dbstar_profiling.words import split_name

if TYPE_CHECKING:
    from dbstar.workspace import Workspace

# A source this small is read whole, since a table left out can hide a second meaning or a second join.
_SMALL_TABLES = 30
_SMALL_ROWS = 3_000_000
_TOKEN_BUDGET = 4000
_MOST_NAMED = 12
_HOPS = 2


def schema_for(text: str, workspace: Workspace) -> Schema:
    catalog, metadata = workspace.catalog, workspace.metadata
    is_personal = Privacy(workspace).is_personal
    phrases = _phrase_keys([token.word for token in tokenize(text)])
    metrics = [m for m in metadata.metrics if any(name_keys(name) & phrases for name in metric_names(m))]
    needed = {name for metric in metrics for name in (*metric.tables, *(d.table for d in metric.dimensions))}
    needed = {name for name in needed if name in catalog}
    marts = [
        catalog[name] for name, about in metadata.tables.items() if about.layer == "mart" and name in catalog
    ]
    front = marts or catalog.tables
    is_small = len(front) <= _SMALL_TABLES and not any(table.is_view for table in front)
    is_small = is_small and sum(table.row_count or 0 for table in front) <= _SMALL_ROWS
    if is_small and marts:
        # A table outside the marts is read only where the question gives its exact name.
        needed |= {table.name for table in catalog if _is_spelt_out(table.parts[-1], text)}
    if is_small:
        profile = workspace.analyzer.profile(sorted(needed | {table.name for table in front}))
        return Schema(profile, catalog, metadata, is_personal)
    needed |= set(_named_or_referred_to(phrases, front))
    selection = workspace.finder.select(text, token_budget=_TOKEN_BUDGET, also=sorted(needed))
    return Schema(selection.profile, catalog, metadata, is_personal, sharded=selection.families)


def lexicon_for(question: str, schema: Schema, workspace: Workspace) -> Lexicon:
    """Searches long text columns only if some words are neither grammar nor a name."""
    lexicon, tokens, grammar = Lexicon(schema), tokenize(question), english()
    named = {
        at
        for (kind, _), bindings in lexicon.terminals(tokens, grammar.words).items()
        if kind not in ("value", "weak_value", "quoted")
        for binding in bindings
        for at in range(binding.start, binding.end)
    }
    if any(
        t.kind == "quoted" or (at not in named and t.word not in grammar.words) for at, t in enumerate(tokens)
    ):
        for match in workspace.finder.values(question, list(schema.tables)):
            lexicon.add_value(Field(match.table, match.column), match.value)
    return lexicon


def _phrase_keys(words: list[str]) -> set[str]:
    runs = (words[start : start + size] for start in range(len(words)) for size in range(1, LONGEST_NAME + 1))
    return {key for run in runs for key in name_keys(run)}


def _named_or_referred_to(phrases: set[str], tables: Sequence[Table]) -> list[str]:
    """Every table of a name that is said, and those that they seem to refer to, where a value may be too."""
    keys = [(table, name_keys(plain_words(table.parts[-1]))) for table in tables]
    found: dict[str, None] = {}
    for _ in range(_HOPS + 1):
        level = [table for table, own in keys if not own.isdisjoint(phrases) and table.name not in found]
        if len(found) + len(level) > _MOST_NAMED:
            break
        found |= dict.fromkeys(table.name for table in level)
        columns = (split_name(column.name) for table in level for column in table.columns)
        phrases = {
            key for name in columns if name[1:] and name[-1] in KEY_WORDS for key in name_keys(name[:-1])
        }
    return list(found)


def _is_spelt_out(name: str, text: str) -> bool:
    return "_" in name and name.lower() in text.lower()
