"""Rows marked as deleted, read as if they were still there."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.probe import Context, Probe
from dbstar.probes.uses import Reading, is_in, is_meant, readings, uses, with_relation, without_the_rest
from dbstar.sql.analysis.blocks import Source
from dbstar.sql.analysis.expressions import is_negated
from dbstar.sql.analysis.uniqueness import fixed_sources
from dbstar_profiling.catalog import Table, quote, text_literal
from dbstar_profiling.profile import TableProfile
from dbstar_profiling.rows.conventions import TRUE_WORDS
from dbstar_profiling.rows.default import default_rows

_ON_PURPOSE = (
    r"\b(incl\w*|with|even|plus)\b.*\b(delet|remov)|\bdeleted (or not|ones too|included)\b"
    r"|\bever\b|\b(raw|all|total|many|of) rows\b|\brow count\b"
)


def subjects(context: Context) -> Iterator[Reading]:
    return readings(context, lambda table: table.deletion)


def examine(context: Context, reading: Reading) -> Iterator[Finding]:
    table, deletion = reading.profile, reading.profile.deletion
    rows = default_rows(table, context.query.dialect, all_versions=True, keep_copies=True)
    if not deletion or not rows or (deletion.deleted_rows == 0 and context.is_proven(table)):
        return
    used = {source: uses(context, source, [deletion.column]) for source in reading.sources}
    if deletion.mark == "flag":
        yield from _loses_live_rows(context, table, deletion.column, used, rows.conditions[0])
        # Whether a flag is NULL says nothing of whether it is set.
        used = {source: [n for n in nodes if not _tests_null(n)] for source, nodes in used.items()}
    # Where one part of a query picks out the deleted rows, the other is the whole that they are set against.
    if is_meant(context, _ON_PURPOSE) or any(_picks_deleted(n) for nodes in used.values() for n in nodes):
        return
    ignoring = [source for source, nodes in used.items() if not nodes]
    counted = [source for source in ignoring if not _is_looked_up(context, source)]
    if counted and (change := without_the_rest(context, counted, rows)):
        start = f"The query reads rows of {table.name} that {deletion.column} marks as deleted"
        advice = f"Leave them out with {rows.conditions[0]}."
        yield change.warning(context, counted[0].block, start, advice)


def _loses_live_rows(
    context: Context, table: TableProfile, name: str, used: dict[Source, list[exp.Column]], live: str
) -> Iterator[Finding]:
    """Where live rows are marked both by NULL and by false, a filter may keep only one kind."""
    column, nodes = table.column(name), [node for nodes in used.values() for node in nodes]
    if not column or not column.null_count or not nodes or any(map(_picks_deleted, nodes)):
        return
    if not all(is_in(node, exp.Where, exp.Join, exp.Qualify) for node in nodes):
        return
    spellings = (str(value) for value, _ in column.common_values if str(value).lower() not in TRUE_WORDS)
    unset = {"boolean": "FALSE", "text": text_literal(next(spellings, "N"), context.query.dialect)}
    alike = "NULLIF" if all(map(_tests_null, nodes)) else "COALESCE"
    mark = f"{alike}({quote(name)}, {unset.get(column.kind, '0')}) AS {quote(name)}"

    def relation(stored: Table, read: list[str]) -> str:
        columns = (mark if each.lower() == name.lower() else quote(each) for each in read)
        return f"(SELECT {', '.join(columns)} FROM {stored.sql})"

    sources = [source for source, nodes in used.items() if nodes]
    if change := with_relation(context, sources, relation):
        start = f"In {table.name}, undeleted rows have {name} either NULL or unset, and the query drops some"
        yield change.warning(context, sources[0].block, start, f"Keep them with {live}.")


def _tests_null(node: exp.Column) -> bool:
    return isinstance(node.parent, exp.Is) and isinstance(node.parent.expression, exp.Null)


def _picks_deleted(node: exp.Column) -> bool:
    test = node.parent if isinstance(node.parent, exp.Predicate) else node
    if _tests_null(node):
        return is_negated(test)
    is_set = test is node or test.expression in (exp.true(), exp.Literal.number(1))
    is_bare = isinstance(test.parent, exp.Where | exp.And | exp.If | exp.AggFunc)
    return is_set and is_bare and not isinstance(test, exp.NEQ | exp.NullSafeNEQ)


def _is_looked_up(context: Context, source: Source) -> bool:
    """Whether it only labels another table's rows. A sale still counts though its product was deleted."""
    block = source.block
    names = [column.name for column in source.table.columns] if source.table else []
    if any(is_in(node, exp.AggFunc) for node in uses(context, source, names)):
        return False
    own = fixed_sources(block, context.keys, [source], ())
    shown = {other for item in block.select.selects for other in block.sources_in(item)}
    others = [other for other in block.sources if other not in own and (block.is_grouped or other in shown)]
    return any(source in fixed_sources(block, context.keys, [other], ()) for other in others)


PROBE = Probe("deleted_rows", "No row marked as deleted is counted unasked.", subjects, examine)
