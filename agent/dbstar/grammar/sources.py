"""The tables and values that a question may be about, profiling as little as will do."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from dbstar.grammar.grammar import english
from dbstar.grammar.lexicon import LONGEST_NAME, Lexicon
from dbstar.grammar.tokens import tokenize
from dbstar.grammar.vocabulary import metric_names
from dbstar.spec.names import name_keys
from dbstar.spec.schema import Schema
from dbstar.spec.sources import read_schema
from dbstar.spec.terms import Field

if TYPE_CHECKING:
    from dbstar.workspace import Workspace


def schema_for(text: str, workspace: Workspace, also: Collection[str] = ()) -> Schema:
    phrases = _phrase_keys([token.word for token in tokenize(text.replace("%", " percent "))])
    metrics = [
        m for m in workspace.metadata.metrics if any(name_keys(name) & phrases for name in metric_names(m))
    ]
    return read_schema(
        workspace,
        text,
        phrases,
        metrics,
        lambda table: table.name in also or _is_spelt_out(table.parts[-1], text),
    )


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


def _is_spelt_out(name: str, text: str) -> bool:
    return "_" in name and name.lower() in text.lower()
