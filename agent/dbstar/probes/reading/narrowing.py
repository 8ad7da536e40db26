"""Keeps a probe's queries of a costly table to the period that the statement itself reads.

The statement gives the same result on those rows alone, so a fault that matters to it is among them.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from sqlglot import exp

from dbstar.sql.analysis.blocks import Block, Source, Statement
from dbstar.sql.analysis.lineage import Origin, trace
from dbstar.sql.parsing import parse_select
from dbstar.sql.query import table_name
from dbstar.sql.render import render
from dbstar_profiling.catalog import Dialect, Table, quote


class Narrowing:
    def __init__(self, statement: Statement, is_costly: Callable[[Table], bool]) -> None:
        self._dialect: Dialect = statement.dialect
        self._statement = statement
        self._uses = Counter(b for block in statement.blocks for s in block.sources for b in s.branches)
        mentions = defaultdict(list)
        for source in (source for block in statement.blocks for source in block.sources):
            if source.table and is_costly(source.table):
                mentions[source.table].append(source)
        filters = self._filters() if mentions else {}
        # Nodes that aren't sources, as under a pivot, are counted too: each may read other rows.
        roots = (statement.root, *statement.ctes.bodies)
        named = Counter(table_name(node) for root in roots for node in root.find_all(exp.Table))
        self.conditions: dict[Table, str] = {
            table: " OR ".join(dict.fromkeys(filters[source] for source in sources))
            for table, sources in mentions.items()
            if all(source in filters for source in sources) and named[table.name] == len(sources)
        }

    def apply(self, sql: str) -> str:
        tables = {table.parts: table for table in self.conditions if table.parts[-1] in sql}
        if not tables:
            return sql
        tree = parse_select(sql, self._dialect, verbatim=True)
        for node in list(tree.find_all(exp.Table)):
            if table := tables.get((node.catalog, node.db, node.name)):
                rows = f"SELECT * FROM {table.sql} WHERE {self.conditions[table]}"
                alias = node.args.get("alias") or exp.TableAlias(this=node.this)
                narrowed = exp.Subquery(this=parse_select(rows, self._dialect, verbatim=True), alias=alias)
                narrowed.set("joins", node.args.get("joins"))
                node.replace(narrowed)
        return render(tree, self._dialect)

    def _filters(self) -> dict[Source, str]:
        """For each mention of a table, its conditions on one date. Rows with no date stay, since leaving
        those out may be the fault."""
        by_column: dict[Source, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for block in self._statement.blocks:
            for source, name, condition in self._date_conditions(block):
                by_column[source][name].append(f"({condition})")
        filters = {}
        for source, columns in by_column.items():
            name = max(columns, key=lambda name: len(columns[name]))
            filters[source] = f"({' AND '.join(columns[name])}) OR {quote(name)} IS NULL"
        return filters

    def _date_conditions(self, block: Block) -> Iterator[tuple[Source, str, str]]:
        for condition in block.conditions:
            columns = list(condition.find_all(exp.Column))
            if len(set(columns)) != 1 or condition.find(exp.Query):
                continue
            origin = trace(block, columns[0])
            source, base = origin.source, origin.base
            is_date = base is not None and base.column.kind in ("date", "timestamp")
            if source and base and is_date and self._passes_rows(block, origin, source):
                own = condition.copy()
                for column in list(own.find_all(exp.Column)):
                    column.replace(exp.column(base.column.name, quoted=True))
                yield source, base.column.name, render(own, self._dialect)

    def _passes_rows(self, block: Block, origin: Origin, source: Source) -> bool:
        """Whether a row that the condition drops can have had no effect on its way there."""
        sources = [*(hop.source for hop in origin.path), source]
        is_padded = any(s.side or any(o.side in ("RIGHT", "FULL") for o in s.block.sources) for s in sources)
        return (
            not is_padded
            and sources[0].block is block
            and all(
                hop.block.keeps_rows
                and self._uses[hop.block] == 1
                and not hop.block.find(exp.Window)
                and not any(hop.block.select.args.get(clause) for clause in ("limit", "offset"))
                for hop in origin.path
            )
        )
