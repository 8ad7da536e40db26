"""A result with no rows or no values, and the condition that emptied it."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding, Severity
from dbstar.probes.probe import Context, Probe
from dbstar.probes.reading.rows import Rows
from dbstar.probes.wording import label, listed
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.constraints import constraints
from dbstar.sql.analysis.expressions import is_constant, number, unwrap
from dbstar.sql.analysis.lineage import base_column
from dbstar.sql.query import Query
from dbstar_profiling.words import counted

_CONDITIONS_TRIED = 6
_ONE = {"one": exp.Literal.number(1)}


def subjects(context: Context) -> list[Query]:
    return [context.query]


def examine(context: Context, query: Query) -> Iterator[Finding]:
    result, top = context.result, context.statement.top
    judged = [n for n, name in enumerate(result.columns) if name.lower() not in context.may_be_null]
    values = [row[n] for row in result.rows for n in judged]
    if not result.rows:
        is_answer = _is_answer(context)
        yield _explained(context, "note" if is_answer else "warning", "The query returns no rows")
    elif all(value is None for value in values) and not result.truncated:
        yield _explained(context, "warning", "Every value of the result is NULL")
    elif len(result.rows) == 1 and not any(values) and (block := _emptied(context)):
        # A count of none is an answer, once the other probes have found the filters sound.
        severity: Severity = "warning" if None in values or _exceeds_own_extreme(block) else "note"
        yield _explained(context, severity, "The result is computed from no rows")
    elif not result.truncated:
        items = top.select.selects if top and len(top.select.selects) == len(result.columns) else None
        empty = [
            n
            for n in judged
            if all(row[n] is None for row in result.rows) and not (items and is_constant(items[n]))
        ]
        if empty:
            is_computed = items is not None and any(items[n].find(exp.AggFunc, exp.Div) for n in empty)
            names = listed(result.columns[n] for n in empty)
            message = f"{names} {'is' if len(empty) == 1 else 'are'} NULL in every row of the result"
            yield context.finding(
                "warning" if is_computed else "note",
                None,
                f"{message} ({counted(len(result.rows), 'row')}).",
                schema_message=f"{message}.",
                evidence=context.sql(context.statement.root),
            )


def _is_answer(context: Context) -> bool:
    """Whether there are rows until a test that the question spells out, so that "none" answers it."""
    asked, block = context.asked, _emptied(context)
    if asked is None:
        return False
    is_both = bool(asked.says(r"\b(both|also|as well)\b"))
    if block is None:
        is_intersection = context.query.tree.find(exp.Intersect) is not None
        return is_both if is_intersection else any(other.clause("having") for other in context.blocks)
    for condition in block.conditions[:_CONDITIONS_TRIED]:
        numbers = [number(operand) for test in constraints([condition]) for operand in test.operands]
        is_asked = bool(numbers) and all(value in asked.numbers for value in numbers)
        is_second_set = is_both and isinstance(condition, exp.In | exp.Exists) and condition.find(exp.Query)
        if (is_asked or is_second_set) and context.count(Rows(block).without([condition]).read(_ONE)):
            return True
    return False


def _exceeds_own_extreme(block: Block) -> bool:
    """`x > (SELECT MAX(x) FROM t)` is true of no row of t, whatever it holds."""
    for test in block.conditions:
        inner = block.statement.block_of(test.expression) if isinstance(test, exp.GT | exp.LT) else None
        extreme = unwrap(inner.select.selects[0]) if inner and not inner.conditions else None
        if inner and extreme and isinstance(extreme, exp.Max if isinstance(test, exp.GT) else exp.Min):
            base = base_column(inner, extreme.this)
            if base and base == base_column(block, test.this) and len(inner.sources) == 1:
                return True
    return False


def _emptied(context: Context) -> Block | None:
    """The first block, on the way to the result, that reads no rows."""
    top = context.statement.top
    candidates = _feeding(top) if top else [block for block in context.blocks if not block.parent]
    return next(
        (block for block in candidates if block.sources and not context.count(Rows(block).read(_ONE), 1)),
        None,
    )


def _feeding(block: Block) -> list[Block]:
    inner = [branch for source in block.sources if not source.side for branch in source.branches]
    return list(dict.fromkeys([*(found for branch in inner for found in _feeding(branch)), block]))


def _explained(context: Context, severity: Severity, symptom: str) -> Finding:
    block = _emptied(context)
    if block is None:
        return context.finding(severity, None, f"{symptom}.", evidence=context.sql(context.statement.root))
    filters = [c for c in block.conditions if len(block.sources_in(c)) == 1 or c.find(exp.Query)]
    for condition in filters[::-1][:_CONDITIONS_TRIED]:
        others = Rows(block).without([condition]).read(_ONE)
        if count := context.count(others):
            cause = f"{symptom}: {label(condition)} keeps none of the"
            return context.finding(
                severity,
                block,
                f"{cause} {counted(count, 'row')} that it tests.",
                schema_message=f"{cause} rows that it tests.",
                evidence=f"SELECT COUNT(*) AS rows_without_it FROM ({others}) AS others",
            )
    unfiltered = Rows(block).without(filters).read(_ONE)
    names = listed(dict.fromkeys(source.name for source in block.sources))
    if context.count(unfiltered, 1):
        cause = f"no row of {names} meets the filters"
    else:
        cause = f"the join of {names} matches nothing" if len(block.sources) > 1 else f"{names} is empty"
    evidence = f"SELECT COUNT(*) AS rows_before_filters FROM ({unfiltered}) AS unfiltered"
    return context.finding(severity, block, f"{symptom}: {cause}.", evidence=evidence)


PROBE = Probe("empty_result", "The result has rows, and values in them.", subjects, examine)
