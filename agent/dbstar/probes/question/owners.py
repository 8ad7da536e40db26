"""The things that a query answers about, when what it tests is one of their many related rows."""

from __future__ import annotations

from sqlglot import exp

from dbstar.probes.joins.relations import name_of, related_to
from dbstar.probes.probe import Context
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block, Source
from dbstar.sql.analysis.expressions import own_columns
from dbstar.sql.analysis.lineage import base_column
from dbstar_profiling.naming.tables import table_words
from dbstar_profiling.words import stem


def owner_of(context: Context, rows: Rows, tested: Source) -> tuple[str, exp.Expr] | None:
    """What the block lists or adds up, in words and as a value. None if that is the tested rows."""
    block = rows.block
    shown = [column for item in block.select.selects for column in own_columns(item)]
    own = [column for column in shown if context.statement.source_of(column) is tested]
    counts_rows = any(not own_columns(count) for count in block.find(exp.Count))
    if (counts_rows and block.group_keys) or not all(_is_reference(context, block, c) for c in own):
        return None
    others = [source for source in block.sources if source is not tested and not source.is_lateral]
    if listed := [source for source in others if any(source in block.sources_in(column) for column in shown)]:
        return f"rows of {listed[0].name}", rows.row_id((), listed[0])
    if own:
        return f"values of {label(own[0])}", own[0]
    nouns = {stem(noun[-1]) for noun in context.asked.counted()} if context.asked else set()
    counted = [source for source in others if nouns.intersection(table_words(source.name)[-1:])]
    return (f"rows of {counted[0].name}", rows.row_id((), counted[0])) if counted else None


def _is_reference(context: Context, block: Block, column: exp.Column) -> bool:
    base = base_column(block, column)
    return base is not None and (bool(name_of(base).marker) or len(related_to(context, base)) > 1)
