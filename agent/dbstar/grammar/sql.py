"""The parts of a SELECT that every request shares, and the SELECT that lists rows."""

from __future__ import annotations

from collections.abc import Sequence

from dbstar.grammar.meaning import Entity, Field, Grain, Label, Missing, Request
from dbstar.grammar.rows import Rows
from dbstar.grammar.schema import Schema
from dbstar.grammar.wording import Namer
from dbstar.sql.render import spelt
from dbstar_profiling.catalog import Dialect

Column = Field | Grain


def columns_of(label: Label, schema: Schema, in_full: bool = False) -> list[Column]:
    """What to show for a label. Things that can share a name are shown with their key."""
    if not isinstance(label, Entity):
        return [label]
    names, key = schema.label(label), schema.key(label)
    if not names and (in_full or not key):
        fields = [f for f in schema.fields(label.table) if schema.column(f).kind != "other"]
        return [Field(field.table, field.column, label.via) for field in fields]
    return [*names] if any(map(schema.is_unique, names)) else list(dict.fromkeys([*names, *key]))


def closing(request: Request, keys: Sequence[tuple[str, str, bool]], tie_breaks: Sequence[str]) -> str:
    """Ordering and limit. A key is its expression, its name in ORDER BY, and whether it descends."""
    ways = [" DESC NULLS LAST" if descending else " NULLS LAST" for _, _, descending in keys]
    names = [name for _, name, _ in keys]
    order = [name + way for name, way in zip(names, ways, strict=True)]
    order += [name for name in dict.fromkeys(tie_breaks) if name not in names]
    sql = f"\nQUALIFY RANK() OVER (ORDER BY {keys[0][0]}{ways[0]}) = 1" if request.keeps_ties else ""
    sql += f"\nORDER BY {', '.join(order)}" if order else ""
    return sql + (f"\nLIMIT {request.limit}" if request.limit and not request.keeps_ties else "")


def select_list(columns: Sequence[tuple[str, str]], dialect: Dialect, distinct: bool = False) -> str:
    named = [(sql, spelt(name, dialect)) for sql, name in columns]
    items = [sql if sql == name or sql.endswith(f".{name}") else f"{sql} AS {name}" for sql, name in named]
    return f"SELECT{' DISTINCT' * distinct}\n  " + ",\n  ".join(items)


def list_sql(request: Request, root: str, schema: Schema) -> str:
    rows, namer, dialect = Rows(schema, root), Namer(schema), schema.catalog.dialect
    labels = [item for item in request.shown if isinstance(item, Label)]
    in_full = len(labels) == 1
    fields = [c for label in labels for c in columns_of(label, schema, in_full) if isinstance(c, Field)]
    shown = {field: rows.merged(field) if request.distinct else rows.stored(field) for field in fields}
    keys = []
    for key, descending in request.order:
        for field in columns_of(key, schema) if isinstance(key, Label) else ():
            assert isinstance(field, Field)
            sql = rows.typed(field)
            if field in shown and sql != rows.stored(field):
                shown[field] = sql
            keys.append((sql, spelt(namer.alias(field), dialect) if field in shown else sql, descending))
    columns = [(sql, namer.alias(field)) for field, sql in shown.items()]
    tie_breaks = [spelt(name, dialect) for _, name in columns]
    # With no value, a row is neither the highest nor the lowest.
    ranked = [key for key, _ in request.order if isinstance(key, Field) and request.limit]
    known = [Missing(key, negated=True) for key in ranked if schema.can_be_null(root, key)]
    source = rows.source([*known, *request.conditions])
    return f"{select_list(columns, dialect, request.distinct)}\n{source}{closing(request, keys, tie_breaks)}"
