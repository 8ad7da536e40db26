"""The words of everything that a query reads or spells out, to set against those of its question."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sqlglot import exp

from dbstar.probes.asked import Asked
from dbstar.probes.probe import Context
from dbstar.sql.analysis.expressions import number
from dbstar_profiling.find.english import FUNCTION_WORDS, QUERY_WORDS
from dbstar_profiling.naming.synonyms import alternatives
from dbstar_profiling.profile import TableProfile
from dbstar_profiling.words import stems

FLAG_WORDS = stems("is has flag yn ind if")
# Questions use these words without meaning a column of that name.
VAGUE = stems(
    "name title code id number type value amount total count date time description detail average "
    "percentage percent proportion share ratio"
)


@dataclass
class Touched:
    columns: set[str]
    """In lower case."""
    stems: frozenset[str]
    text: str
    numbers: list[float]

    def covers(self, name: str) -> bool:
        """Names may be glued together, so a part of one counts."""
        return all(s in self.text or not self.stems.isdisjoint([s, *alternatives(s)]) for s in stems(name))

    def spare_words(self, asked: Asked) -> list[str]:
        """The question's words that nothing in the query answers to. `French` answers to `France`."""
        starts = {term[:2] for term in self.stems}
        telling = [
            word for word in asked.words if word not in FUNCTION_WORDS | QUERY_WORDS and word.isalpha()
        ]
        names = {word.lower() for word in re.findall(r"(?<= )[A-Z][a-z]+", asked.written)}
        return [w for w in telling if not self.covers(w) and not (w in names and w[:2] in starts)]


def row_marks(table: TableProfile) -> set[str | None]:
    """Whether these columns are rightly read, or left unread, is for the probes of rows to say."""
    return {
        table.deletion.column if table.deletion else None,
        table.history.current_flag if table.history else None,
    }


def touched(context: Context) -> Touched:
    return context.once("touched", lambda: _read(context))


def _read(context: Context) -> Touched:
    tables, literals = context.query.tables, list(context.query.tree.find_all(exp.Literal))
    columns = {column.name.lower() for block in context.blocks for column in block.find(exp.Column)}
    names = [column.name for table in tables for column in table.columns if column.name.lower() in columns]
    text = " ".join([*names, *(table.name for table in tables), *(literal.name for literal in literals)])
    numbers = [abs(value) for literal in literals if (value := number(literal)) is not None]
    numbers += map(float, re.findall(r"\d+(?:\.\d+)?", text))
    return Touched(columns, stems(text), text.lower(), numbers)
