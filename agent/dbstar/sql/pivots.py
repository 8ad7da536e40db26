"""The columns that a PIVOT or an UNPIVOT makes."""

from __future__ import annotations

from sqlglot import exp

from dbstar.sql.scope import Naming
from dbstar_profiling.engines import ENGINES


def new_names(pivot: exp.Expr) -> list[exp.Identifier]:
    """What an UNPIVOT calls its name and value columns, and the bare words among a PIVOT's values."""
    lists = _lists(pivot)
    if not pivot.args.get("unpivot"):
        made = [value for item in lists for value in item.expressions]
    else:
        made = [] if pivot.this else [*(item.this for item in lists), *pivot.expressions]
    return [name for item in made for name in item.find_all(exp.Identifier)]


def pivot_columns(pivot: exp.Expr, naming: Naming, written_in: str) -> list[str] | None:
    """None where only the engine can name them. In a translation, values are aliased to keep their names."""
    lists = _lists(pivot)
    if (
        pivot.this
        or len(lists) != 1
        or not lists[0].expressions
        or pivot.find(exp.Columns, exp.Star, exp.PivotAny)
    ):
        return None
    if pivot.args.get("unpivot"):
        return [naming.stored(name) for name in new_names(pivot)]
    if len(pivot.expressions) != 1 or pivot.expressions[0].alias or pivot.args.get("group"):
        return None
    names = []
    for value in list(lists[0].expressions):
        literal = value.this if isinstance(value, exp.Cast) else value
        if isinstance(alias := value.args.get("alias"), exp.Identifier):
            names.append(naming.stored(alias))
        elif isinstance(literal, exp.Literal) and (literal is value or naming.translating):
            keeps_quotes = ENGINES[written_in].pivot_names_keep_quotes
            names.append(literal.sql(written_in) if keeps_quotes else literal.name)
            if naming.translating:
                value.replace(
                    exp.PivotAlias(this=literal.copy(), alias=exp.to_identifier(names[-1], quoted=True))
                )
        else:
            return None
    return names


def _lists(pivot: exp.Expr) -> list[exp.In]:
    return [item for item in pivot.args.get("fields") or [] if isinstance(item, exp.In)]
