"""Which tables and columns a prompt shows. What the question names, or a look found, is always among them."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence

from dbstar.glossary.entries import phrase_spans
from dbstar.llm.client import estimate_tokens
from dbstar.loop.catalog_text import CatalogText
from dbstar.workspace.run import Run
from dbstar_profiling.find import Selection
from dbstar_profiling.find.values import ValueMatch
from dbstar_profiling.profile import Profile
from dbstar_profiling.words import split_name

_MOST_NAMED = 6
_MOST_COLUMNS = 150
# So narrow a table is useless without any one of its columns.
_NEVER_TRIMMED = 4
# The finder reckons a column's cost with its values, which take about as much room as the rest of it.
_ROOM_WITHOUT_VALUES = 2


def select(run: Run, text: CatalogText, question: str, budget: int) -> Selection:
    finder, named = run.workspace.finder, _written_out(run, question)

    def within(tokens: int) -> Selection:
        selection = finder.select(question, token_budget=tokens, also=named, progress=run.progress)
        text.privacy.forget_profiles()
        return selection

    selection = within(budget)
    if text.privacy.level != "rows" and _is_trimmed(selection):
        roomier = dataclasses.replace(within(budget * _ROOM_WITHOUT_VALUES), passages=selection.passages)
        every = {table.name: [column.name for column in table.columns] for table in roomier.profile.tables}
        larger = (dataclasses.replace(roomier, columns=every), roomier)
        selection = next((s for s in larger if estimate_tokens(text.selection(s)) <= budget), selection)
    columns = {
        table.name: [
            column.name
            for column in table.columns
            if column.name in selection.columns[table.name]
            or len(table.columns) <= _NEVER_TRIMMED
            or _says(question, column.name)
        ]
        for table in selection.profile.tables
    }
    values = [match for match in selection.values if not _is_chance(match, question)]
    selection = dataclasses.replace(selection, columns=columns, values=values)
    return widened(run, selection, _siblings_named(selection, question))


def widened(run: Run, selection: Selection, tables: Sequence[str]) -> Selection:
    """With these tables too, and every column of them."""
    if not tables:
        return selection
    names = list(dict.fromkeys([*(table.name for table in selection.profile.tables), *tables]))
    profiled = run.workspace.analyzer.profile(names, progress=run.progress)
    profile = Profile(sorted(profiled.tables, key=lambda table: names.index(table.name)), profiled.joins)
    columns = dict(selection.columns)
    for table in profile.tables:
        if table.name in tables:
            whole = [column.name for column in table.columns[:_MOST_COLUMNS]]
            columns[table.name] = [*whole, *columns.get(table.name, [])]
    others = [name for name in selection.other_tables if name not in names]
    left_out = selection.tables_left_out - (len(selection.other_tables) - len(others))
    return dataclasses.replace(
        selection, profile=profile, columns=columns, other_tables=others, tables_left_out=left_out
    )


def tables_named(step: str, selection: Selection) -> list[str]:
    return [table.name for table in selection.profile.tables if holds_name(step, table.name)]


def holds_name(text: str, table: str) -> bool:
    name = table.rpartition(".")[2].lower()
    return name in text.lower() and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text.lower()))


def _written_out(run: Run, question: str) -> list[str]:
    """Tables named as code is, such as `fct_orders`. A plain word is for the ranking to weigh."""
    words = re.findall(r"\w+(?:\.\w+)*", question)
    names = (name for word in words if "_" in word or "." in word for name in (word, word.rpartition(".")[0]))
    tables = (run.workspace.catalog.get(name) for name in names if name)
    return list(dict.fromkeys(table.name for table in tables if table))[:_MOST_NAMED]


def _siblings_named(selection: Selection, question: str) -> list[str]:
    """Of look-alike tables only one is shown, but a question about 2012 and 2013 needs both."""
    asked, named = {word.lower() for word in split_name(question)}, []
    for members in selection.families.values():
        words = {member: {word.lower() for word in split_name(member)} for member in members}
        shared = set.intersection(*words.values())
        named += [member for member in members if set() < words[member] - shared <= asked]
    return named[:_MOST_NAMED]


def _is_trimmed(selection: Selection) -> bool:
    tables = selection.profile.tables
    return bool(selection.tables_left_out) or any(
        len(selection.columns[t.name]) < len(t.columns) for t in tables
    )


def _says(question: str, column: str) -> bool:
    return bool(phrase_spans(" ".join(split_name(column)), question))


def _is_chance(match: ValueMatch, question: str) -> bool:
    """A bare number is in many columns of codes, and means one only if the question names that column."""
    is_number = not re.search(r"[^\W\d_]", match.phrase)
    return is_number and not any(_says(question, word) for word in split_name(match.column))
