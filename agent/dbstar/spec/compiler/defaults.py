"""Each table as the rows that count: current, undeleted and once each, unless the question says otherwise."""

from __future__ import annotations

from collections.abc import Iterable

from dbstar.spec.compiler.steps import Steps
from dbstar.spec.errors import Unclear
from dbstar.spec.naming import thing_words
from dbstar.spec.periods import Bound, bound_sql
from dbstar.spec.reading import capitalized
from dbstar.spec.terms import Entity
from dbstar_profiling.rows.default import NoDates, default_rows
from dbstar_profiling.words import plural


def relation(
    table: str, columns: Iterable[str], steps: Steps, as_of: Bound | None, is_looked_up: bool
) -> str:
    """A table that is only looked up keeps its deleted rows: a sale counts though its product is gone."""
    schema = steps.schema
    profile, stored = schema.tables[table], schema.catalog[table]
    source = ".".join(map(steps.spelt, stored.reference or stored.parts))
    history, deletion = profile.history, profile.deletion
    all_versions = history is not None and any((table, name) in steps.named for name in history.columns)
    if all_versions and is_looked_up:
        raise Unclear(f"{table} has several versions of each, so its dates can't be read for one of them.")
    try:
        rows = default_rows(
            profile,
            schema.catalog.dialect,
            before=bound_sql(as_of) if as_of else None,
            all_versions=all_versions,
            keep_deleted=is_looked_up or (deletion is not None and (table, deletion.column) in steps.named),
            name=steps.spelt,
        )
    except NoDates as error:
        raise Unclear(str(error)) from None
    if rows is None:
        return source
    things = " ".join(plural(thing_words(Entity(table), schema)))
    steps.say(f"{capitalized(things)}: {'; '.join(rows.phrases)}.")
    return rows.relation(source, map(steps.spelt, dict.fromkeys(columns) or rows.columns[:1]))
