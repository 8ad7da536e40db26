"""What a judge is shown about the data behind a query: every column that it reads, and what defines them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from sqlglot import exp

from dbstar.llm.prompts import sections, untrusted
from dbstar.loop.briefing import Briefing, documents_text
from dbstar.loop.catalog_text import metrics_text
from dbstar.loop.state import Attempt
from dbstar.sql.analysis.blocks import Statement
from dbstar.sql.analysis.lineage import base_column
from dbstar.sql.lineage import columns_used
from dbstar.sql.query import Query
from dbstar.workspace.run import Run
from dbstar_profiling.find import Passage
from dbstar_profiling.profile import TableProfile

_CHARACTERS_A_TOKEN = 4
_UNREAD_NAMES = 40


def _columns_read(query: Query) -> set[tuple[str, str]]:
    """`columns_used` goes by name alone, so it would add each namesake in the other tables."""
    blocks = Statement(query).blocks
    sources = [source for block in blocks for source in block.sources]
    if not all(source.table or source.branches for source in sources):
        return columns_used(query)
    bases = (base_column(block, column) for block in blocks for column in block.find(exp.Column))
    return {base.key for base in bases if base}


class Evidence:
    def __init__(self, run: Run, briefing: Briefing, attempts: Sequence[Attempt]) -> None:
        self._briefing, self._text = briefing, briefing.catalog_text
        self._used = {source for attempt in attempts for source in _columns_read(attempt.query)}
        self._tables = {table.name: table for attempt in attempts for table in attempt.query.tables}
        self._worked = {
            column.name.lower()
            for attempt in attempts
            for column in attempt.query.tree.find_all(exp.Column)
            if not isinstance(column.parent, exp.Alias | exp.Select)
        }
        self._profile = run.workspace.analyzer.profile(list(self._tables))

    def _read(self, table: TableProfile) -> list[str]:
        return [column.name for column in table.columns if (table.name, column.name) in self._used]

    def _tables_text(self, wanted: Callable[[TableProfile], list[str]], share_of_budget: float) -> str:
        """Every column that is filtered on or computed with, and as many other wanted ones as fit."""
        room = self._characters(share_of_budget) // max(len(self._profile.tables), 1)
        texts = []
        for table in self._profile.tables:
            shown = [name for name in self._read(table) if name.lower() in self._worked]
            for name in wanted(table):
                if shown and len(self._text.table(table, [*shown, name])) > room:
                    break
                shown.append(name)
            texts.append(self._text.table(table, shown))
        return "\n".join(texts)

    def _characters(self, share_of_budget: float) -> int:
        return int(self._briefing.budget * _CHARACTERS_A_TOKEN * share_of_budget)

    def _passages(self, characters: int) -> list[Passage]:
        columns = " ".join(name for table in self._profile.tables for name in self._read(table)[:12])
        chosen = self._briefing.selection.passages
        found = self._briefing.passages(f"{self._briefing.search_text} {columns}")
        passages = [*found, *(passage for passage in chosen if passage not in found)]
        sizes = itertools.accumulate(len(passage.text) for passage in passages)
        return passages[: max(1, sum(size <= characters for size in sizes))]

    def names(self) -> str:
        """The columns read, and what else was there to be read."""
        lines = []
        for table in self._profile.tables:
            read, chosen = self._read(table), self._briefing.selection.columns.get(table.name, [])
            unread = sorted(
                (c.name for c in table.columns if c.name not in read), key=lambda n: n not in chosen
            )
            shown = {*read, *unread[:_UNREAD_NAMES]}
            lines.append(self._text.bare_table(self._tables[table.name], shown, typed=False))
        others = [t.name for t in self._briefing.selection.profile.tables if t.name not in self._tables]
        return untrusted(
            "tables", "\n".join(lines) + (f"\nOther tables: {', '.join(others)}" if others else "")
        )

    def profiles(self) -> str:
        lines = [self._tables_text(self._read, 0.25), *map(self._text.join, self._profile.joins)]
        return untrusted("profile of the columns used", "\n".join(lines))

    def documents(self, share_of_budget: float) -> str:
        return documents_text(self._passages(self._characters(share_of_budget)))

    def definitions(self) -> str:
        """Empty if nobody has defined anything that could bear on the query."""
        briefing = self._briefing
        written = sections(
            untrusted("governed metrics", metrics_text(briefing.selection.metrics, dimensions=False)),
            self.documents(0.35),
            briefing.glossary,
        )
        if not written and not any(t.description or self._described(t) for t in self._profile.tables):
            return ""
        return sections(untrusted("descriptions", self._tables_text(self._described, 0.3)), written)

    def _described(self, table: TableProfile) -> list[str]:
        """An unused column's description may be the rule that was missed."""
        names = dict.fromkeys([*self._read(table), *self._briefing.selection.columns.get(table.name, [])])
        return [name for name in names if (column := table.column(name)) and column.description]

    def for_settling(self) -> str:
        return sections(
            self.profiles(),
            self.names(),
            untrusted("governed metrics", metrics_text(self._briefing.selection.metrics, dimensions=False)),
            self.documents(0.5),
            self._briefing.glossary,
        )
