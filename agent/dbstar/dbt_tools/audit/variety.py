"""Empty tables, and columns that are empty or never vary."""

from __future__ import annotations

from collections.abc import Iterator

from dbstar.dbt_tools.survey.findings import ModelFinding
from dbstar.dbt_tools.survey.subject import Subject
from dbstar.dbt_tools.survey.vocabulary import is_optional
from dbstar.probes.wording import shown
from dbstar.sql.analysis.blocks import Statement
from dbstar.sql.analysis.expressions import is_constant
from dbstar.sql.analysis.lineage import trace
from dbstar_profiling.catalog import quote
from dbstar_profiling.scan.source import is_comparable
from dbstar_profiling.words import counted

_FEW_ROWS = 3


def examine(subject: Subject) -> Iterator[ModelFinding]:
    node, rows, table = subject.node, subject.rows, subject.table
    if not rows:
        count = f"SELECT COUNT(*) FROM {table.sql}"
        yield node.finding(
            "empty_model", "warning", "It has no rows, so its tests prove nothing.", evidence=count
        )
        return
    literals = _literal_columns(subject)
    for column in subject.profile.columns:
        name, nulls = column.name, subject.nulls[column.name]
        if name.lower() in literals:
            continue
        if nulls == rows:
            yield node.finding(
                "empty_column",
                "note" if is_optional(subject.names[name]) else "warning",
                f"{name} is NULL in every row ({counted(rows, 'row')}).",
                schema_message=f"{name} is NULL in every row.",
                evidence=f"SELECT COUNT(*) AS row_count, COUNT({quote(name)}) AS filled FROM {table.sql}",
                effect=1,
                columns=[name],
            )
        elif column.distinct_count == 1 and is_comparable(column) and not nulls and rows >= _FEW_ROWS:
            for value, _ in subject.values(name, at_most=1) or []:
                finding = node.finding(
                    "constant_column",
                    "note",
                    f"{name} is constant: it holds {shown(value)} in all {rows:,} rows.",
                    schema_message=f"{name} is constant.",
                    evidence=subject.values_sql(name),
                    effect=1,
                    columns=[name],
                )
                finding.quotes = [(table.name, name)]
                if name in subject.personal:
                    finding.message, finding.quotes = f"{name} is constant in all {rows:,} rows.", []
                yield finding


def _literal_columns(subject: Subject) -> set[str]:
    """A value that the model's own SQL spells out is constant on purpose."""
    top = Statement(subject.query).top if subject.query else None
    if top is None:
        return set()
    return {
        item.alias_or_name.lower() for item in top.select.selects if is_constant(trace(top, item).expression)
    }
