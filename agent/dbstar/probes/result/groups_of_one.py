"""A ranking by how many rows each group has, where the groups are single rows by design."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.joins.relations import is_own_id, name_of
from dbstar.probes.probe import Context, Probe
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.lineage import BaseColumn, base_column
from dbstar.sql.analysis.ranking import rankings
from dbstar_profiling.catalog import quote
from dbstar_profiling.naming.tables import table_words


def subjects(context: Context) -> Iterator[tuple[Block, BaseColumn]]:
    for ranking in rankings(context.statement):
        block = ranking.block
        if (
            len(block.sources) == 1
            and block.sources[0].table
            and isinstance(ranking.keys[0].expression, exp.Count)
        ):
            for base in filter(None, (base_column(block, key) for key in block.group_keys)):
                # Any column of a small table may happen not to repeat.
                if is_own_id(base) or name_of(base).words == table_words(base.table.parts[-1]):
                    yield block, base


def examine(context: Context, subject: tuple[Block, BaseColumn]) -> Iterator[Finding]:
    block, base = subject
    name = quote(base.column.name)
    evidence = f"SELECT COUNT({name}) AS row_count, COUNT(DISTINCT {name}) AS different FROM {base.table.sql}"
    rows, different = context.row(evidence)
    if rows == different > 1:
        yield context.finding(
            "warning",
            block,
            f"{base} never repeats, so every group counts 1 and the ranking is arbitrary. "
            f"Count the rows of a table that refers to {base.table.name}.",
            evidence=evidence,
        )


PROBE = Probe("groups_of_one", "No ranking counts groups that are single rows.", subjects, examine)
