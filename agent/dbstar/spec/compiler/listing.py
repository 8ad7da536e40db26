"""The SELECT that lists rows."""

from __future__ import annotations

from dbstar.spec.compiler.rows import Rows
from dbstar.spec.compiler.steps import Steps, columns_of
from dbstar.spec.question import Spec
from dbstar.spec.terms import Field, Item, Label, Missing


def add_listing(spec: Spec, steps: Steps) -> str:
    assert spec.listed
    schema, rows = steps.schema, Rows(steps, spec.listed, as_of=spec.as_of)
    in_full = len(spec.labels) == 1
    fields = [c for label in spec.labels for c in columns_of(label, schema, in_full) if isinstance(c, Field)]
    keys = steps.columns(key for key, _ in spec.order if isinstance(key, Label))

    def value(field: Item) -> str:
        assert isinstance(field, Field)
        if field in keys and rows.typed(field) != rows.stored(field):
            return rows.typed(field)
        return rows.merged(field) if spec.distinct else rows.stored(field)

    columns = [(value(field), steps.namer.alias(field)) for field in dict.fromkeys(fields)]
    closing = steps.closing(spec, value, columns)
    # With no value, a row is neither the highest nor the lowest.
    ranked = [key for key, _ in spec.order if isinstance(key, Field) and spec.limit]
    known = [Missing(key, negated=True) for key in ranked if schema.can_be_null(spec.listed, key)]
    source = rows.source([*known, *spec.conditions])
    return steps.add("List the rows.", f"{steps.select(columns, spec.distinct)}\n{source}{closing}")
