"""A result of the wrong shape: a list where one figure or one winner was asked for, or the reverse."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator

from sqlglot import exp

from dbstar.core.findings import Finding
from dbstar.probes.asked import Asked
from dbstar.probes.probe import Context, Probe
from dbstar.sql.analysis.blocks import Block
from dbstar.sql.analysis.expressions import has_aggregate

_HOW_MANY = r"^(how many|count the|((what is|what's|find|return|give|show)( me)? )?the (total )?number of)\b"
_BREAKDOWN = (
    r"\b(each|every|per|by|across|split|break\w*|group\w*|respective\w*|corresponding|different|compar\w*|vs"
    r"|versus|trend\w*|over time|daily|weekly|monthly|quarterly|yearly|annual\w*|distribution|top|bottom"
    r"|those|these|them)\b"
)
_FOR_EACH = r"\b(for|in|of|by|does|did|do|from|at) each\b"
_SUPERLATIVE = (
    r"\bthe (single )?(most|least|fewest|highest|lowest|largest|smallest|greatest|biggest|longest|shortest"
    r"|oldest|youngest|earliest|maximum|minimum)\b"
)
_ORDERING = r"\b(order\w* (by|from|them|the)|sort\w*|rank\w*|first|ascending|descending|from the|to the)\b"
_PICKS = (exp.Max, exp.Min, exp.ArgMax, exp.ArgMin, exp.Window, exp.All, exp.Exists, exp.Limit, exp.Fetch)


def subjects(context: Context) -> list[Asked]:
    asked = context.asked
    return [asked] if asked and asked.says(f"{_HOW_MANY}|{_FOR_EACH}|{_SUPERLATIVE}") else []


def examine(context: Context, asked: Asked) -> Iterator[Finding]:
    result, top = context.result, context.statement.top
    count = result.total_rows or len(result.rows)
    is_series = any(isinstance(value, dt.date) for row in result.rows[:1] for value in row)
    is_breakdown = bool(asked.says(_BREAKDOWN)) or is_series

    def warning(wanted: str, advice: str) -> Finding:
        start = f"The question asks for {wanted}, but the result has"
        return context.finding(
            "warning",
            top,
            f"{start} {count:,} rows. {advice}",
            schema_message=f"{start} several rows. {advice}",
        )

    if count > 1 and asked.says(_HOW_MANY) and not is_breakdown:
        if _is_unlabelled(top) or not asked.says(r"\b(and|or)\b|,|\? \w"):
            yield warning("one number", "Count the rows or groups in an outer query.")
    elif count > 1 and (phrase := asked.says(_SUPERLATIVE)) and not asked.says(_ORDERING):
        if not _picks_one(context) and not asked.says(r"\b(top|bottom)\b"):
            yield warning(f'"{phrase}"', "Nothing in the query picks it out.")
        elif (
            top and _only_groups_extremes(top) and not is_breakdown and asked.says(r"^(what|which|who) is\b")
        ):
            yield warning(f'"{phrase}"', "Grouping gives the extreme of each group; order and limit instead.")
    elif count == 1 and (phrase := asked.says(_FOR_EACH)) and _is_one_total(context, asked):
        message = f'The question says "{phrase}", but the query gives one total. Group it.'
        yield context.finding("warning", top, message)


def _is_unlabelled(top: Block | None) -> bool:
    return top is not None and all(map(has_aggregate, top.select.selects))


def _picks_one(context: Context) -> bool:
    parts = [context.statement.root, *context.statement.ctes.bodies]
    return any(part.find(*_PICKS) for part in parts)


def _only_groups_extremes(top: Block) -> bool:
    is_plain = not any(top.select.args.get(key) for key in ("having", "qualify", "limit"))
    extremes = [item for item in top.select.selects if item.find(exp.Max, exp.Min)]
    return is_plain and bool(top.group_keys and extremes) and not top.find(exp.Subquery)


def _is_one_total(context: Context, asked: Asked) -> bool:
    block = context.blocks[0]
    is_split = block.group_keys or block.find(exp.If, exp.Filter, exp.CountIf, exp.Avg, exp.Div)
    return len(context.blocks) == 1 and block.is_grouped and not is_split and not asked.says(r"\btypical")


PROBE = Probe("answer_shape", "The result has as many rows as the question calls for.", subjects, examine)
