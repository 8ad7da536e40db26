"""The joins that multiply a statement's own rows, whether or not anything adds those rows up."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dbstar.probes.joins.links import Link, links
from dbstar.probes.joins.repeats import extra_rows_sql, grains_of
from dbstar.probes.probe import EVIDENCE_ROWS
from dbstar.probes.reading.rows import rows_of
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Source, Statement
from dbstar.sql.analysis.expressions import value_columns
from dbstar.sql.render import render

Fetch = Callable[[str], list[tuple[Any, ...]]]


@dataclass
class Multiplied:
    source: Source
    extra_rows: int
    link: Link | None = None
    """Leads to the source that has several rows for one value, if one can be singled out."""
    evidence_sql: str | None = None

    def describe(self, key: Sequence[str]) -> str:
        cause, advice = "A join", "Check its condition."
        if self.link:
            columns = _named([label(end.expression) for _, end in self.link.pairs])
            cause = f"The join to {self.link.sources[1].name}, which has several rows for one {columns},"
            advice = "Reduce it to one row for each first, or join on its whole key."
        return f"{cause} repeats rows of {self.source.name}, so {_named(key)} repeats. {advice}"


def _named(columns: Sequence[str]) -> str:
    names = list(dict.fromkeys(columns))
    return names[0] if len(names) == 1 else f"({', '.join(names)})"


def multiplied(statement: Statement, key: Sequence[str], fetch: Fetch) -> Iterator[Multiplied]:
    """The sources of `key`'s columns whose rows a join repeats; with no key, those that a SELECT starts from.

    Outer SELECTs come first. Raises CannotTell if the key has too many origins.
    """

    def whole(sql: str) -> str:
        return statement.ctes.prefix(sql, statement.dialect)

    for source in _subjects(statement, key):
        if len(source.block.sources) > 1 and (extra := fetch(whole(extra_rows_sql(source)))[0][0]):
            found = Multiplied(source, int(extra))
            for link in _outwards(source):
                repeats = _repeated_values(link)
                if fetch(whole(f"{repeats} LIMIT 1")):
                    found.link = link
                    found.evidence_sql = whole(f"{repeats} ORDER BY copies DESC LIMIT {EVIDENCE_ROWS}")
                    break
            yield found


def _subjects(statement: Statement, key: Sequence[str]) -> list[Source]:
    if not key:
        return [block.sources[0] for block in reversed(statement.blocks) if block.sources]
    if (top := statement.top) is None:
        return []
    wanted = {column.lower() for column in key}
    items = (item for item in top.select.selects if item.alias_or_name.lower() in wanted)
    choices = grains_of(top, [column for item in items for column in value_columns(item)])
    # A key drawn from several tables is meant to repeat the rows of each.
    levels = (level for grains in choices if len(grains) == 1 for level in grains[0].levels)
    return [source for source in dict.fromkeys(levels) if source.block.keeps_rows]


def _outwards(source: Source) -> Iterator[Link]:
    joined = [link for link in links(source.block) if not link.is_semi]
    reached = [source]
    for near in reached:
        for link in (way for found in joined for way in (found, found.reversed())):
            if link.sources[0] is near and link.sources[1] not in reached:
                reached.append(link.sources[1])
                yield link


def _repeated_values(link: Link) -> str:
    """Among the far side's rows that the block's conditions keep."""
    block, far = link.block, link.sources[1]
    ends = {f"key_{number}": end.expression for number, (_, end) in enumerate(link.pairs, 1)}
    own = [condition for condition in block.all_conditions if block.sources_in(condition) == {far}]
    rows = render(rows_of([far], own, *(end.as_(key) for key, end in ends.items())), block.statement.dialect)
    return (
        f"SELECT {', '.join(ends)}, COUNT(*) AS copies FROM ({rows}) AS joined "
        f"WHERE key_1 IS NOT NULL GROUP BY {', '.join(ends)} HAVING COUNT(*) > 1"
    )
