"""A question about things that lack something, answered by finding those that have something else."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.asked import NEGATION, Asked
from dbstar.probes.filters.values import Comparison, comparisons
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.question.owners import owner_of
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Block, Source
from dbstar.sql.analysis.expressions import is_negated, own_columns
from dbstar_profiling.naming.tables import table_words
from dbstar_profiling.words import split_name, stem, stems


@dataclass
class Exclusion:
    comparison: Comparison
    condition: exp.Expr
    """The whole conjunct that the comparison is part of."""
    source: Source


def subjects(context: Context) -> Iterator[Exclusion]:
    asked = context.asked
    if not asked or not (denial := re.search(NEGATION, asked.text)):
        return
    for comparison in comparisons(context):
        block, source = comparison.block, context.statement.source_of(comparison.column)
        conditions = [c for c in block.conditions if any(node is comparison.node for node in c.walk())]
        if not (comparison.excludes and conditions and source and source.table) or _is_subtracted(block):
            continue
        if _is_named(asked, comparison) and not _denies_its_own_rows(
            asked.text[: denial.start()], comparison, source
        ):
            yield Exclusion(comparison, conditions[0], source)


def _is_named(asked: Asked, comparison: Comparison) -> bool:
    return asked.mentions(comparison.literal.name) or asked.mentions(comparison.column.name)


def _denies_its_own_rows(lead: str, comparison: Comparison, source: Source) -> bool:
    """In "customers with orders that were not paid", it is the orders that lack something."""
    before = list(map(stem, split_name(lead)))
    names_column = re.search(r"\b(that|which) (are|is|were|was) $", lead) and stems(
        comparison.column.name
    ) & set(before[-3:])
    return bool(names_column) or not set(table_words(source.name)[-1:]).isdisjoint(before[-5:])


def _is_subtracted(block: Block) -> bool:
    """Whether the block finds what is to be left out, where a negation means "only"."""
    node: exp.Expr | None = block.select
    while node is not None:
        is_right_side = isinstance(node.parent, exp.Except) and node.arg_key == "expression"
        if is_right_side or (isinstance(node, exp.In | exp.Exists) and is_negated(node)):
            return True
        node = node.parent
    return False


def examine(context: Context, exclusion: Exclusion) -> Iterator[Finding]:
    block, column = exclusion.source.block, exclusion.comparison.column
    rows = Rows(block)
    if not (owner := owner_of(context, rows, exclusion.source)):
        return
    tests = [c for c in block.conditions if column in own_columns(c) and len(block.sources_in(c)) == 1]
    columns = {
        "owner": owner[1],
        "kept": exp.case().when(exp.and_(exclusion.condition, *tests), "1").else_("0"),
        "denied": exp.case().when(exp.not_(exp.paren(exclusion.condition)), "1").else_("0"),
    }
    owned = rows.without([exclusion.condition, *tests]).read(columns)
    each = (
        f"SELECT owner, MAX(denied) AS has_it FROM ({owned}) AS owned "
        "WHERE owner IS NOT NULL GROUP BY owner HAVING MAX(kept) = 1"
    )
    kept, wrong = context.row(f"SELECT COUNT(*), SUM(has_it) FROM ({each}) AS owners")
    if wrong:
        start = (
            f"The question asks for those that have none, but {label(exclusion.condition)} only drops rows"
        )
        start += f" of {exclusion.source.name}"
        advice = "Use NOT EXISTS or EXCEPT, which also keep those with no rows at all."
        yield context.finding(
            "warning",
            block,
            f"{start}: {int(wrong):,} of the {kept:,} {owner[0]} kept have such a row too. {advice}",
            schema_message=f"{start}: some {owner[0]} kept have such a row too. {advice}",
            evidence=f"{each} AND MAX(denied) = 1 LIMIT {EVIDENCE_ROWS}",
            effect=int(wrong) / kept,
        )


PROBE = Probe("negation", "What is asked to be absent is absent from every related row.", subjects, examine)
