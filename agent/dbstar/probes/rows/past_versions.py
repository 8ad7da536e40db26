"""A table of versions, read as if each row were a different thing."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.arithmetic.quantities import quantity
from dbstar.probes.probe import EVIDENCE_ROWS, CannotTell, Context, Probe
from dbstar.probes.reading.aggregates import Aggregate, aggregates, group_by
from dbstar.probes.reading.rows import Rows
from dbstar.probes.uses import (
    Reading,
    counts_rows_per_key,
    is_in,
    is_meant,
    readings,
    uses,
    without_the_rest,
)
from dbstar.probes.wording import label
from dbstar.sql.analysis.blocks import Source
from dbstar.sql.analysis.constraints import constraints
from dbstar_profiling.profile import TableProfile
from dbstar_profiling.row_facts import History
from dbstar_profiling.rows.conventions import is_bookkeeping, says_validity, version_columns
from dbstar_profiling.rows.default import default_rows
from dbstar_profiling.words import split_name

_ON_PURPOSE = (
    r"\b(ever|versions|version count|changes|change count|changed|previous(ly)?|former(ly)?|historic\w*"
    r"|switched|upgraded|downgraded|at (any|some) (time|point)|once (was|were|had|been))\b"
    r"|\b(full|whole|entire|its|their) history\b|\bhistory (of|rows)\b"
    r"|\b(raw|all|total|many|of) rows\b|\brow count\b"
)
_NOW = r"\b(currently|right now|at present|current(?! (year|quarter|month|week|period|fiscal)))\b"


def subjects(context: Context) -> Iterator[Reading]:
    return readings(context, lambda table: table.history or _may_hold_history(table))


def _may_hold_history(table: TableProfile) -> bool:
    named = None if table.scanned else version_columns(table)
    return named is not None and bool(named.current_flag or says_validity(named.valid_from or ""))


def examine(context: Context, reading: Reading) -> Iterator[Finding]:
    table, history = reading.profile, reading.profile.history
    if history is None:
        raise CannotTell(f"{table.name} may hold past versions of its rows, and it couldn't be profiled.")
    if history.past_rows == 0 and context.is_proven(table):
        return
    is_purposeful, ignoring = is_meant(context, _ON_PURPOSE), []
    for source in reading.sources:
        if dated := uses(context, source, _dating_columns(table, history)):
            yield from _loses_open_versions(context, table, history, source)
            if not is_purposeful:
                yield from _spans_versions(context, table, history, source)
                yield from _joins_earlier_versions(context, history, source, dated)
                yield from _misses_the_present(context, reading, dated)
        elif not is_purposeful and not _compares_versions(context, source, history):
            ignoring.append(source)
    rows = default_rows(table, context.query.dialect, keep_deleted=True, keep_copies=True)
    if ignoring and rows and (change := without_the_rest(context, ignoring, rows)):
        whose = f" of each {' and '.join(history.key)}" if history.key else ""
        start = f"{table.name} holds every past version{whose}, and the query reads them all"
        advice = f"Keep the current ones with {' AND '.join(rows.conditions)}, or those in force at one time."
        yield change.warning(context, ignoring[0].block, start, advice)


def _misses_the_present(context: Context, reading: Reading, dated: list[exp.Column]) -> Iterator[Finding]:
    """The question is about now, and the query picks versions by their order, or by having an end."""
    said = context.asked.says(_NOW) if context.asked else None
    is_picked = all(isinstance(node.parent, exp.Ordered | exp.Is | exp.ArgMax | exp.ArgMin) for node in dated)
    picks = [node for node in dated if not isinstance(node.parent, exp.Is)]
    rows = default_rows(reading.profile, context.query.dialect, keep_deleted=True, keep_copies=True)
    if not (said and rows and is_picked) or len(reading.sources) > 1 or len(picks) > 1:
        return
    if any(is_in(node, exp.If, exp.Filter, exp.CountIf) for node in dated):
        return
    if change := without_the_rest(context, reading.sources, rows):
        start = f'The question says "{said}", but the query reads ended versions of {reading.profile.name}'
        advice = f"Keep the current ones with {' AND '.join(rows.conditions)}."
        yield change.warning(context, reading.sources[0].block, start, advice)


def _joins_earlier_versions(
    context: Context, history: History, source: Source, dated: list[exp.Column]
) -> Iterator[Finding]:
    """A join to the versions begun by some time, with no test of their end, matches every earlier one too."""
    block, test = source.block, dated[0].parent
    is_start = len(dated) == 1 and dated[0].name.lower() == (history.valid_from or "").lower()
    if (
        not is_start
        or not isinstance(test, exp.LT | exp.LTE | exp.GT | exp.GTE)
        or not block.find(exp.Sum, exp.Count)
    ):
        return
    others = [other for other in block.sources_in(test) if other is not source]
    is_as_of = any(join.method == "ASOF" or join.args.get("match_condition") for join in block.find(exp.Join))
    if not others or is_as_of or block.find(exp.Distinct):
        return
    rows = Rows(block)
    matched = rows.read({"row_id": rows.row_id((), others[0])})
    joined, own = context.row(f"SELECT COUNT(*), COUNT(DISTINCT row_id) FROM ({matched}) AS matched")
    if joined > own:
        start = f"{label(test)} matches every earlier version of {source.name} too"
        advice = "Test the version's end as well."
        yield context.finding(
            "warning",
            block,
            f"{start}: {own:,} rows of {others[0].name} are read {joined:,} times. {advice}",
            schema_message=f"{start}. {advice}",
            effect=joined / own - 1,
        )


def _dating_columns(table: TableProfile, history: History) -> list[str]:
    """Besides the range itself, those by which a query may pick one version."""
    others = [
        column.name
        for column in table.columns
        if {"version", "scd", "revision"}.intersection(split_name(column.name))
        or (is_bookkeeping(column) and column.role == "time")
    ]
    return [*history.columns, *others]


def _compares_versions(context: Context, source: Source, history: History) -> bool:
    """Whether it looks at each thing's versions side by side, as in a count of each one's plans."""
    for node in uses(context, source, history.key):
        select = node.find_ancestor(exp.Select)
        block = context.statement.block_of(select) if select else None
        if block and node in block.group_keys and not block.find(exp.Sum, exp.Avg):
            return True
    return counts_rows_per_key(context, source, history.key)


def _loses_open_versions(
    context: Context, table: TableProfile, history: History, source: Source
) -> Iterator[Finding]:
    """`valid_to > x` is never true of a current version whose end is NULL."""
    end = table.column(history.valid_to or "")
    tests = uses(context, source, [history.valid_to or "", history.current_flag or ""])
    # Without the start, it asks for the versions that ended since some date.
    is_point_in_time = bool(tests and uses(context, source, [history.valid_from or ""]))
    if end and end.null_count and is_point_in_time and all(map(_must_be_later, tests)):
        yield context.finding(
            "warning",
            source.block,
            f"{end.name} is NULL in the current versions of {table.name}, so testing that it is later than "
            f"a date leaves them all out. Add OR {end.name} IS NULL.",
            effect=end.null_count / (table.row_count or end.null_count),
        )


def _must_be_later(node: exp.Column) -> bool:
    test = node.parent
    sides: dict[type[exp.Expr], str] = {
        exp.GT: "this",
        exp.GTE: "this",
        exp.LT: "expression",
        exp.LTE: "expression",
        exp.Between: "high",
    }
    if test is None or sides.get(type(test)) != node.arg_key or is_in(node, exp.Or, exp.Not, exp.If):
        return False
    return is_in(node, exp.Where, exp.Join)


def _spans_versions(
    context: Context, table: TableProfile, history: History, source: Source
) -> Iterator[Finding]:
    """A filter on the dates that still lets several versions of one thing into one figure."""
    block, dated = source.block, uses(context, source, _dating_columns(table, history))
    if not history.key or len(block.sources) > 1 or not all(is_in(node, exp.Where) for node in dated):
        return
    picks_changes = {history.valid_from: (">", ">=", "in"), history.valid_to: ("<", "<=", "in", "not null")}
    by_name = {(name or "").lower(): operators for name, operators in picks_changes.items()}
    if any(
        test.operator in by_name.get(test.value.name.lower(), ()) for test in constraints(block.conditions)
    ):
        return
    plain = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.Is, exp.Coalesce)
    if not all(isinstance(node.parent, plain) and node.name.lower() in by_name for node in dated):
        return
    for aggregate in aggregates([block], exp.Sum, exp.Count):
        if isinstance(aggregate.call, exp.Count) or quantity(block, aggregate.argument).source is source:
            yield from _several_versions(context, aggregate, source, history.key)
            return


def _several_versions(
    context: Context, aggregate: Aggregate, source: Source, key: list[str]
) -> Iterator[Finding]:
    owners = {f"owner_{n}": source.column(name) for n, name in enumerate(key, 1)}
    read, keys = aggregate.grouped(Rows(aggregate.block), **owners)
    names = [*keys, *owners]
    each = f"SELECT {', '.join(names)}, COUNT(*) AS versions FROM ({read}) AS versions{group_by(*names)}"
    things, versions = context.row(f"SELECT COUNT(*), SUM(versions) FROM ({each}) AS things")
    if things and versions > things:
        start = f"The filter on {source.name}'s dates lets several versions of one {' and '.join(key)} into"
        start += f" {label(aggregate.call)}"
        advice = "Keep those in force at one moment: begun by then, and not yet ended."
        yield context.finding(
            "warning",
            aggregate.block,
            f"{start}: {int(versions):,} rows for {things:,}. {advice}",
            schema_message=f"{start}. {advice}",
            evidence=f"{each} HAVING COUNT(*) > 1 ORDER BY versions DESC LIMIT {EVIDENCE_ROWS}",
            effect=int(versions) / things - 1,
        )


PROBE = Probe(
    "past_versions", "No past version of a row is counted as if it were current.", subjects, examine
)
