"""How a query's result would change if it were written another way."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dbstar.core.findings import Finding
from dbstar.core.numbers import is_number
from dbstar.probes.probe import MAX_ROWS, Context
from dbstar.sql.analysis.blocks import Block, Statement
from dbstar.warehouse.base import Result
from dbstar_profiling.figures import percent
from dbstar_profiling.naming import names_rows


@dataclass
class Difference:
    words: str
    effect: float
    sql: str
    """The query as it would be."""

    def warning(self, context: Context, block: Block, fault: str, advice: str) -> Finding:
        return context.finding(
            "warning",
            block,
            f"{fault}, so {self.words}. {advice}",
            schema_message=f"{fault}, which changes the result. {advice}",
            evidence=self.sql,
            effect=self.effect,
        )


def difference(context: Context, edit: Callable[[Statement], None]) -> Difference | None:
    """Run an edited copy of the query. None if the result stays the same."""
    statement = Statement(context.query)
    edit(statement)
    sql = statement.ctes.prefix(context.sql(statement.root), context.query.dialect)
    given = context.result
    other = context.once(sql, lambda: context.warehouse.query(sql, max(MAX_ROWS, len(given.rows))))
    counts = _row_count(context, given, context.query.sql), _row_count(context, other, sql)
    change = _change(given, other, *counts)
    return Difference(*change, sql) if change else None


def _row_count(context: Context, result: Result, sql: str) -> int:
    if not result.truncated:
        return len(result.rows)
    counting = f"SELECT COUNT(*) FROM (\n{sql}\n) AS counted"
    return result.total_rows or int(context.warehouse.query(counting, 1).rows[0][0])


def _change(given: Result, other: Result, count: int, true_count: int) -> tuple[str, float] | None:
    is_whole = not given.truncated and not other.truncated
    if count == true_count and (not is_whole or _bag(given) == _bag(other)):
        return None
    for position in reversed(range(len(given.columns)) if is_whole else []):
        total, true_total = _total(given, position), _total(other, position)
        if true_total and abs(share := total / true_total - 1) > 1e-9:
            name = given.columns[position]
            name = "the figure" if name.startswith("_") or "(" in name else name
            amount = f"{percent(abs(share))} too {'high' if share > 0 else 'low'}"
            return f"{name}{', in all,' * (count > 1)} is {amount}", abs(share)
    if count != true_count:
        return f"the result has {count:,} rows for {true_count:,}", abs(count - true_count) / max(
            count, true_count
        )
    changed = sum((_bag(given) - _bag(other)).values())
    return f"{changed:,} of the result's {count:,} rows would differ", changed / count


def _bag(result: Result) -> Counter[str]:
    return Counter(repr([_comparable(value) for value in row]) for row in result.rows)


def _comparable(value: Any) -> Any:
    """Floats are added in no fixed order, and neither are the items of an aggregated list or text."""
    if isinstance(value, float):
        return f"{value:.9g}"
    return sorted(map(repr, value)) if isinstance(value, list | str) and len(value) > 20 else value


def _total(result: Result, position: int) -> float:
    if names_rows(result.columns[position]):
        return 0.0
    return sum(float(row[position]) for row in result.rows if is_number(row[position]))
