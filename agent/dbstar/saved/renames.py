"""Works out which columns were renamed, and rewrites steps to follow them, keeping the result's names."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from dbstar.answer import PlannedStep
from dbstar.saved.drift import find_table, gone_columns, new_columns
from dbstar.saved.recipe import Recipe
from dbstar.sql.analysis.ctes import named_tables
from dbstar.sql.guard import parse_select
from dbstar.sql.render import render, spelt
from dbstar.sql.step_text import Edit, edited
from dbstar_profiling.catalog import Catalog, Column, Table, kind_of
from dbstar_profiling.naming.similarity import are_numbered_apart, resemblance

_LEAST_LIKENESS = 0.5
_CLEAR_LEAD = 0.15
_FAMILIES = {"integer": "number", "decimal": "number", "float": "number", "timestamp": "date"}


@dataclass
class Rename:
    table: Table
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.table.name}.{self.old} is taken to be renamed {self.new}."


def find_renames(recipe: Recipe, catalog: Catalog) -> list[Rename]:
    """A column that has gone is paired only with one that is new, of its kind, and clearly the likeliest."""
    renames = []
    for name, known in recipe.verified.tables.items():
        if (table := find_table(name, catalog)) is None:
            continue
        candidates = new_columns(known, table)
        for old in gone_columns(known, table):
            if new := _likeliest(old, known.reads[old], candidates):
                candidates.remove(new)
                renames.append(Rename(table, old, new.name))
    return renames


def _likeliest(old: str, old_type: str, candidates: Sequence[Column]) -> Column | None:
    def family(kind: str) -> str:
        return _FAMILIES.get(kind, kind)

    alike = [column for column in candidates if family(column.kind) == family(kind_of(old_type))]
    alike = [column for column in alike if not are_numbered_apart(old, column.name)]
    if len(alike) < 2:
        return alike[0] if alike else None
    scored = sorted((resemblance(old, column.name), column) for column in alike)
    (second, _), (best, column) = scored[-2:]
    return column if best >= _LEAST_LIKENESS and best - second >= _CLEAR_LEAD else None


def rewritings(
    steps: Sequence[PlannedStep], renames: Sequence[Rename], catalog: Catalog
) -> Iterator[list[PlannedStep]]:
    """The tidy way first; then one that also holds behind stars and USING."""
    for rewrite in (_rename_uses, _rename_at_source):
        yield [
            dataclasses.replace(step, code=rewrite(step.code, renames, catalog))
            if step.language == "sql"
            else step
            for step in steps
        ]


def _rename_uses(code: str, renames: Sequence[Rename], catalog: Catalog) -> str:
    tree, edits = parse_select(code, catalog.dialect, verbatim=True), list[Edit]()
    for scope in traverse_scope(tree):
        for column in scope.columns:
            for rename in renames:
                if column.name.lower() == rename.old.lower() and _may_read(
                    scope, column, rename.table, catalog
                ):
                    text = spelt(rename.new, catalog.dialect)
                    if isinstance(column.parent, exp.Select) and column.arg_key == "expressions":
                        text += f" AS {spelt(rename.old, catalog.dialect)}"
                    edits.append((column.this, text))
    return edited(code, edits)


def _may_read(scope: Scope, column: exp.Column, table: Table, catalog: Catalog) -> bool:
    return any(
        isinstance(source, exp.Table) and _is(source, table, catalog)
        for name, source in scope.sources.items()
        if column.table.lower() in ("", name.lower())
    )


def _is(node: exp.Table, table: Table, catalog: Catalog) -> bool:
    return bool(node.name) and table in catalog.matching([part.name for part in node.parts])


def _rename_at_source(code: str, renames: Sequence[Rename], catalog: Catalog) -> str:
    tree = parse_select(code, catalog.dialect, verbatim=True)
    sources = named_tables(tree)
    for node in sources:
        if own := [rename for rename in renames if _is(node, rename.table, catalog)]:
            old_names = {rename.new: rename.old for rename in own}
            columns = (
                spelt(name, catalog.dialect)
                + (f" AS {spelt(old_names[name], catalog.dialect)}" if name in old_names else "")
                for name, *_ in own[0].table.columns
            )
            inner = parse_select(f"SELECT {', '.join(columns)} FROM {own[0].table.sql}", catalog.dialect)
            node.replace(
                exp.Subquery(this=inner, alias=node.args.get("alias") or exp.TableAlias(this=node.this))
            )
    return render(tree, catalog.dialect, pretty=True) if sources else code
