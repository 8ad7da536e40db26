"""A filter on a value that the column doesn't hold."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding, Severity
from dbstar.probes.filters.values import (
    Comparison,
    Domain,
    all_values,
    comparisons,
    is_misspelling,
    spellings,
    tidy,
)
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.wording import listed, shown
from dbstar.sql.analysis.expressions import number
from dbstar.sql.analysis.lineage import BaseColumn
from dbstar_profiling.catalog import quote, text_literal
from dbstar_profiling.engines import ENGINES
from dbstar_profiling.naming.similarity import resemblance
from dbstar_profiling.rows.conventions import DELETE_WORDS, TRUE_WORDS
from dbstar_profiling.words import counted

_SUGGESTIONS = 3
_RESEMBLANCE = 0.7
_MOST_VALUES_SEARCHED = 1_000_000


def examine(context: Context, comparison: Comparison) -> Iterator[Finding]:
    if _is_one_of_the_spellings(comparison) or _is_held(context, comparison):
        return
    domain, text = comparison.domain, comparison.text
    verb = "matches" if comparison.is_pattern else "is"
    absent = f"No value of {domain.name} {verb} {context.sql(comparison.literal)}"
    evidence = f"{domain.counts_sql()} LIMIT {EVIDENCE_ROWS}"

    def report(severity: Severity, detail: str, plain: str, *quoted: BaseColumn | None) -> Finding:
        message, schema_message = f"{absent}{detail}.", f"{absent}{plain}."
        return context.finding(
            severity,
            comparison.block,
            message,
            schema_message=schema_message,
            evidence=evidence,
            quotes=quoted,
        )

    # Excluding or labelling a value that never occurs is often mere caution.
    is_cautious = comparison.excludes or _only_labels(comparison)
    if text is None or (domain.base and domain.base.column.kind != "text"):
        column = domain.column_sql
        low, high = context.row(f"SELECT MIN({column}), MAX({column}) FROM {domain.from_sql}")
        span = f"; its values run from {shown(low)} to {shown(high)}" if low is not None else ""
        in_condition = comparison.node.find_ancestor(exp.If, exp.Filter, exp.AggFunc) is not None
        # That no row has the number asked about is the answer.
        is_asked = context.asked is not None and number(comparison.literal) in context.asked.numbers
        is_asked = is_asked and low is not None and low <= number(comparison.literal) <= high
        yield report(
            "note" if is_cautious or in_condition or is_asked else "warning", span, "", *domain.drawn_from
        )
        return
    wanted = text.strip("%") if comparison.is_pattern else text
    nearest = _nearest(context, domain, wanted)
    named = [other.text for other in comparisons(context) if other.domain == domain and other.text != text]
    slips = [value for value in nearest if is_misspelling(wanted, value)]
    if any(value in named for value in slips) and _has_company(comparison):
        return
    if slips:
        held = listed(map(shown, slips))
        yield report(
            "error", f", but it holds {held}", ", but it holds another spelling of it", *domain.drawn_from
        )
    elif holder := _holder(context, comparison):
        base, count = holder
        other = Domain.of(base)
        evidence = f"{other.counts_sql(comparison.test_sql(context, other.column_sql))} LIMIT {EVIDENCE_ROWS}"
        severity: Severity = "warning" if _share_values(context, domain, other) else "error"
        yield report(
            severity, f", but {base} has it in {counted(count, 'row')}", f", but {base} has it", base
        )
    else:
        resembles = any(_likeness(wanted, value) >= _RESEMBLANCE for value in nearest if value not in named)
        # An exclusion that was asked for is meant to exclude something.
        resembles = resembles or bool(
            comparison.excludes and context.asked and context.asked.mentions(wanted)
        )
        detail = f"; the nearest values are {listed(map(shown, nearest))}" if nearest else ""
        yield report("note" if is_cautious and not resembles else "warning", detail, "", *domain.drawn_from)


def _is_one_of_the_spellings(comparison: Comparison) -> bool:
    """`IN ('y', 'yes', 'true')` tests a flag however it is written, and most spellings won't occur."""
    items = [item.name.lower() for item in comparison.node.expressions]
    return len(items) > 1 and (set(items) <= set(TRUE_WORDS) or set(items) == set(DELETE_WORDS))


def _is_held(context: Context, comparison: Comparison) -> bool:
    domain = comparison.domain
    if comparison.is_plain:
        wanted = comparison.literal.to_py()
        profile = context.proven_column(domain.base) if domain.base else None
        if profile and any(value == wanted for value, _ in profile.common_values):
            return True
        if comparison.text is not None and wanted in (all_values(context, domain) or ()):
            return True
    # Only the engine knows its collation and its casts.
    return (
        context.count(f"SELECT 1 AS one FROM {domain.from_sql} WHERE {comparison.test_sql(context)}", 1) > 0
    )


def _only_labels(comparison: Comparison) -> bool:
    node = comparison.node
    in_case = isinstance(node, exp.Case) or node.find_ancestor(exp.If) is not None
    return (in_case and node.find_ancestor(exp.AggFunc) is None) or comparison.text == ""


def _has_company(comparison: Comparison) -> bool:
    """Whether it is one of several alternatives, as in `IN ('canceled', 'cancelled')`."""
    node = comparison.node
    return (
        isinstance(node, exp.In | exp.Case) or comparison.excludes or node.find_ancestor(exp.Or) is not None
    )


def _likeness(text: str, value: str) -> float:
    first, second = tidy(text), tidy(value)
    ratio = resemblance(first, second)
    is_part = min(len(first), len(second)) >= 3 and (first.startswith(second) or second.startswith(first))
    return max(ratio, _RESEMBLANCE) if is_part else ratio


def _nearest(context: Context, domain: Domain, text: str) -> list[str]:
    values = all_values(context, domain)
    if values is None:
        literal = text_literal(text.lower(), context.query.dialect)
        distance = ENGINES[context.query.dialect].edit_distance.format(
            "LOWER(CAST(held_value AS VARCHAR))", literal
        )
        rows = context.fetch(
            f"SELECT held_value FROM ({domain.counts_sql()}) AS held "
            f"ORDER BY {distance}, 1 LIMIT {EVIDENCE_ROWS}"
        ).rows
        values = {**spellings(context, domain, text), **{row[0]: 0 for row in rows}}
    texts = [value for value in values if isinstance(value, str)]
    return sorted(texts, key=lambda value: -_likeness(text, value))[:_SUGGESTIONS]


def _holder(context: Context, comparison: Comparison) -> tuple[BaseColumn, int] | None:
    """Another text column of the query's tables that does hold the value."""
    own = comparison.domain.base
    if not comparison.text:
        return None
    for table in sorted(context.query.tables, key=lambda table: own is None or table is not own.table):
        others = [
            base for base in context.readable(table) if base != own and _may_hold(context, base, comparison)
        ]
        tests = [
            comparison.test_sql(context, f"CAST({quote(base.column.name)} AS VARCHAR)") for base in others
        ]
        if tests:
            sums = ", ".join(f"COUNT(CASE WHEN {test} THEN 1 END)" for test in tests)
            counts = context.row(f"SELECT {sums} FROM {table.sql} WHERE {' OR '.join(tests)}")
            if any(counts):
                return others[counts.index(max(counts))], int(max(counts))
    return None


def _may_hold(context: Context, base: BaseColumn, comparison: Comparison) -> bool:
    profile = context.proven_column(base) if base.column.kind == "text" else None
    if not profile or not comparison.is_plain:
        return base.column.kind == "text"
    if profile.has_all_values:
        return any(value == comparison.text for value, _ in profile.common_values)
    # This search only improves the advice, so it isn't worth a scan of a large table's free text.
    return (profile.distinct_count or 0) <= _MOST_VALUES_SEARCHED


def _share_values(context: Context, first: Domain, second: Domain) -> bool:
    """Columns that share values, as an origin and a destination do, may each rightly lack one."""
    held = f"SELECT CAST({second.column_sql} AS VARCHAR) FROM {second.from_sql}"
    return (
        context.count(
            f"SELECT 1 AS one FROM {first.from_sql} WHERE CAST({first.column_sql} AS VARCHAR) IN ({held})", 1
        )
        > 0
    )


PROBE = Probe("absent_value", "Each value filtered on occurs in its column.", comparisons, examine)
