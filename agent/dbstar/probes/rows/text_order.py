"""Numbers or dates kept as text, and put in order as text: '9' comes after '100'."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.leaders import partition_by
from dbstar.probes.reading.rows import Rows
from dbstar.probes.rows.orderings import Ordering, orderings
from dbstar.probes.uses import uses, with_relation
from dbstar.probes.wording import label, shown
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.constraints import Constraint, constraints
from dbstar.sql.analysis.lineage import BaseColumn, base_column
from dbstar_profiling.catalog import QueryError, Table, quote, text_literal
from dbstar_profiling.profile import ColumnProfile
from dbstar_profiling.rows.default import as_time

Subject = Ordering | tuple[Block, BaseColumn, Constraint]


def subjects(context: Context) -> Iterator[Subject]:
    yield from (ordering for ordering in orderings(context) if _disguised(context, ordering.base))
    for block in context.blocks:
        for test in constraints(block.find(exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)):
            base = base_column(block, test.value)
            if base and test.operands[0].is_string and _disguised(context, base):
                yield block, base, test


def _disguised(context: Context, base: BaseColumn) -> ColumnProfile | None:
    """ISO dates sort rightly as text, so they don't count."""
    column = context.described_column(base) if base.column.kind == "text" else None
    is_misleading = column and (column.stored_as == "number_text" or column.date_format)
    return column if is_misleading else None


def _typed(context: Context, column: ColumnProfile, sql: str) -> str:
    if column.date_format:
        return as_time(column, context.query.dialect, lambda _: sql)
    return f"TRY_CAST(REPLACE(REPLACE(REPLACE({sql}, ',', ''), '$', ''), '%', '') AS DOUBLE)"


def examine(context: Context, subject: Subject) -> Iterator[Finding]:
    base = subject.base if isinstance(subject, Ordering) else subject[1]
    if not (column := _disguised(context, base)):
        return
    things, kind = ("dates", "a date") if column.date_format else ("numbers", "a number")
    start, advice = f"{base} holds {things} as text, so", f"Convert it to {kind} first."
    if isinstance(subject, Ordering):
        yield from _misordered(context, subject, column, f"{start} {subject.words} goes by spelling", advice)
    else:
        yield from _miscompared(context, subject, column, start, advice)


def _misordered(
    context: Context, ordering: Ordering, column: ColumnProfile, start: str, advice: str
) -> Iterator[Finding]:
    values, keys = ordering.values()
    way = f"{' DESC' * ordering.descending} NULLS LAST"
    ranks = ", ".join(
        f"DENSE_RANK() OVER ({partition_by(keys)} ORDER BY {value}{way}) AS {name}"
        for name, value in (("place_as_text", "ordered"), ("true_place", _typed(context, column, "ordered")))
    )
    within = f" AND LEAST(place_as_text, true_place) <= {ordering.cut}" if ordering.cut else ""
    evidence = (
        f"SELECT DISTINCT * FROM (SELECT ordered, {ranks} FROM ({values}) AS held WHERE ordered IS NOT NULL) "
        f"AS ranked WHERE place_as_text <> true_place{within} ORDER BY true_place LIMIT {EVIDENCE_ROWS}"
    )
    if found := context.fetch(evidence).rows:
        value, place, true_place = found[0]
        # A list of codes is as well in one order as in another.
        is_only_listed = (
            ordering.cut is None and column.role in ("key", "category") and not column.date_format
        )
        yield context.finding(
            "note" if is_only_listed or _is_harmless(context, ordering, column) else "warning",
            ordering.block,
            f"{start}: {shown(value)} comes at place {place:,} and belongs at {true_place:,}. {advice}",
            schema_message=f"{start}. {advice}",
            evidence=evidence,
            quotes=[ordering.base],
        )


def _is_harmless(context: Context, ordering: Ordering, column: ColumnProfile) -> bool:
    """Whether an extreme that only feeds a condition leaves the result as the true one would."""

    def converted(table: Table, read: list[str]) -> str:
        typed = {column.name.lower(): f"{_typed(context, column, quote(column.name))} AS "}
        return f"(SELECT {', '.join(typed.get(n.lower(), '') + quote(n) for n in read)} FROM {table.sql})"

    if ordering.block.select.find_ancestor(exp.Predicate) is None:
        return False
    sources = [s for block in context.blocks for s in block.sources if s.table is ordering.base.table]
    reading = [source for source in sources if uses(context, source, [column.name])]
    try:
        return with_relation(context, reading, converted) is None
    except QueryError:
        return False


def _miscompared(
    context: Context,
    subject: tuple[Block, BaseColumn, Constraint],
    column: ColumnProfile,
    start: str,
    advice: str,
) -> Iterator[Finding]:
    block, _, test = subject
    bound = text_literal(test.operands[0].name, context.query.dialect)
    true_bound = f"COALESCE({_typed(context, column, bound)}, TRY_CAST({bound} AS TIMESTAMP))"
    true_bound = true_bound if column.date_format else _typed(context, column, bound)
    values = Rows(block).without([test.condition]).read({"compared": test.value})
    truly = f"COALESCE({_typed(context, column, 'compared')} {test.operator} {true_bound}, FALSE)"
    differs = f"(compared {test.operator} {bound}) <> {truly}"
    rows, wrong = context.row(
        f"SELECT COUNT(*), COUNT(CASE WHEN {differs} THEN 1 END) FROM ({values}) AS held"
    )
    if wrong:
        misjudged = f"SELECT DISTINCT compared FROM ({values}) AS held WHERE {differs}"
        start = f"{start} {label(test.condition)} goes by spelling"
        yield context.finding(
            "warning",
            block,
            f"{start}, and is wrong of {wrong:,} of {rows:,} rows. {advice}",
            schema_message=f"{start}. {advice}",
            evidence=f"{misjudged} LIMIT {EVIDENCE_ROWS}",
            effect=wrong / rows,
        )


PROBE = Probe("text_order", "No numbers or dates kept as text are put in order as text.", subjects, examine)
