"""A code that the data spells in several ways, of which a filter or a grouping minds only one."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.filters.values import (
    Comparison,
    Domain,
    abbreviates,
    all_values,
    comparisons,
    is_misspelling,
    spellings,
    tidy,
    tidy_sql,
)
from dbstar.probes.probe import EVIDENCE_ROWS, Context, Probe
from dbstar.probes.reading.aggregates import group_by
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import listed, shown
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.lineage import BaseColumn, base_column
from dbstar_profiling.catalog import text_literal
from dbstar_profiling.words import counted

_FEW_CODES = 50
"""Among more values than this, two that differ by a letter are likely two things."""

Grouping = tuple[Block, exp.Expr, BaseColumn]


def subjects(context: Context) -> Iterator[Comparison | Grouping]:
    for comparison in comparisons(context):
        base = comparison.domain.base
        if comparison.text and (not base or base.column.kind == "text") and "%" not in comparison.text:
            yield comparison
    for block in context.blocks:
        counted_values = [
            e
            for call in block.find(exp.Count)
            if isinstance(call.this, exp.Distinct)
            for e in call.this.expressions
        ]
        for key in (*block.group_keys, *counted_values):
            base = base_column(block, key)
            if base and base.column.kind == "text" and _may_have_variants(context, base):
                yield block, key, base


def _may_have_variants(context: Context, base: BaseColumn) -> bool:
    profile = context.proven_column(base)
    return profile is None or bool(profile.variants)


def examine(context: Context, subject: Comparison | Grouping) -> Iterator[Finding]:
    if isinstance(subject, Comparison):
        return _examine_filter(context, subject)
    return _examine_grouping(context, *subject)


def _examine_filter(context: Context, comparison: Comparison) -> Iterator[Finding]:
    domain, text = comparison.domain, comparison.text or ""
    variants = spellings(context, domain, text)
    values = all_values(context, domain) or {}
    if len(values) <= _FEW_CODES:
        variants |= {
            v: n
            for v, n in values.items()
            if isinstance(v, str) and (abbreviates(text, v) or (len(v) >= 7 and is_misspelling(text, v)))
        }
    if len(variants) < 2:
        return
    dialect = context.query.dialect
    in_variants = f"{domain.column_sql} IN ({', '.join(text_literal(value, dialect) for value in variants)})"
    tests = [
        other.test_sql(context)
        for other in comparisons(context)
        if other.domain == domain and other.block is comparison.block
    ]
    missed = context.fetch(domain.counts_sql(f"{in_variants} AND NOT ({' OR '.join(tests)})")).rows
    if not missed or len(missed) == len(variants):
        return
    count, total = sum(int(row[1]) for row in missed), sum(variants.values())
    start = f"The filter on {domain.name} names {context.sql(comparison.literal)} but misses"
    is_untidy = all(str(row[0]).strip().lower() == text.strip().lower() for row in missed)
    advice = "Compare LOWER(TRIM(…)), or list every spelling." if is_untidy else "List every spelling."
    yield context.finding(
        "warning",
        comparison.block,
        f"{start} {listed(shown(row[0]) for row in missed[:5])}: "
        f"{count:,} of {counted(total, 'row')}. {advice}",
        schema_message=f"{start} other spellings of it. {advice}",
        evidence=domain.counts_sql(in_variants),
        effect=count / total,
        quotes=domain.drawn_from,
    )


def _examine_grouping(context: Context, block: Block, key: exp.Expr, base: BaseColumn) -> Iterator[Finding]:
    others = {f"group_{n}": other for n, other in enumerate(block.group_keys) if other != key}
    rows = Rows(block).read({**others, "spelling": key})
    evidence = (
        "SELECT MIN(spelling) AS one_spelling, MAX(spelling) AS another, "
        f"COUNT(*) AS row_count FROM ({rows}) AS "
        f"spelt{group_by(*others, tidy_sql('spelling'))} "
        "HAVING COUNT(DISTINCT spelling) > 1 ORDER BY 3 DESC, 1"
    )
    if split := [row for row in context.fetch(evidence).rows if tidy(str(row[0])) == tidy(str(row[1]))]:
        start = f"{base} spells one value in several ways, which count as different values"
        example = f"{shown(split[0][0])} and {shown(split[0][1])}"
        values = all_values(context, Domain.of(base))
        yield context.finding(
            "warning" if values and len(values) <= _FEW_CODES else "note",
            block,
            f"{start}, such as {example} ({counted(int(split[0][2]), 'row')}). Use LOWER(TRIM(…)).",
            schema_message=f"{start}. Use LOWER(TRIM(…)).",
            evidence=f"{evidence} LIMIT {EVIDENCE_ROWS}",
            effect=sum(int(row[2]) for row in split) / context.count(rows),
            quotes=[base],
        )


PROBE = Probe("missed_variant", "No other spelling of a code is missed.", subjects, examine)
