"""Makes one self-contained statement of a step and the earlier steps that it reads."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sqlglot import exp

from dbstar.core.errors import StepError

_STEP_NAME = re.compile(r"step_(\d+)", re.IGNORECASE)


def steps_read(tree: exp.Query) -> set[int]:
    own = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    names = {table.name.lower() for table in tree.find_all(exp.Table) if not table.db} - own
    return {int(match[1]) for name in names if (match := _STEP_NAME.fullmatch(name))}


def steps_needed(trees: Sequence[exp.Query]) -> list[int]:
    """The numbers of the earlier steps on which the last one depends, directly or not."""
    needed: set[int] = set()
    for number in range(len(trees), 0, -1):
        if number == len(trees) or number in needed:
            read = steps_read(trees[number - 1])
            if unknown := sorted(other for other in read if not 1 <= other < number):
                raise StepError(f"step_{number} reads step_{unknown[0]}, but only earlier steps can be read.")
            needed |= read
    return sorted(needed)


def compose(trees: Sequence[exp.Query]) -> exp.Query:
    """Return the last step, with the earlier ones it needs as CTEs ahead of its own."""
    last = trees[-1].copy()
    while isinstance(last, exp.Subquery) and last.is_wrapper:
        last = last.this
    ctes = [
        exp.CTE(this=trees[number - 1].copy(), alias=exp.TableAlias(this=exp.to_identifier(f"step_{number}")))
        for number in steps_needed(trees)
    ]
    if not ctes:
        return last
    own = last.args.get("with_")
    if clash := {cte.alias for cte in ctes} & {cte.alias.lower() for cte in last.ctes}:
        raise StepError(
            f"{min(clash)} is an earlier step. Read it by that name instead of defining it again."
        )
    recursive = own.args.get("recursive") if own else None
    last.set("with_", exp.With(expressions=[*ctes, *last.ctes], recursive=recursive))
    inlined = {cte.alias for cte in ctes}
    for table in last.find_all(exp.Table):
        # Snowflake would take a quoted "step_1" for a different name.
        if not table.db and table.name.lower() in inlined:
            table.set("this", exp.to_identifier(table.name.lower()))
    return last
