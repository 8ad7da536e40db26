"""The only road to a warehouse for SQL that a model or a user wrote."""

from __future__ import annotations

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope
from sqlglot.schema import MappingSchema

from dbstar.errors import StepError
from dbstar.findings import Finding
from dbstar.settings import Access
from dbstar.sql.query import TABLE_KEY, Query, Verdict
from dbstar.sql.render import render
from dbstar_profiling.catalog import Catalog


def parse_select(sql: str, dialect: str) -> exp.Query:
    try:
        tree = sqlglot.parse_one(sql, dialect=dialect)
    except SqlglotError as error:
        raise StepError(str(error)) from error
    if not isinstance(tree, exp.Query):
        raise StepError("Only one SELECT statement may run.")
    return tree


class Guard:
    def __init__(self, catalog: Catalog, access: Access | None = None) -> None:
        self._catalog = catalog
        self._access = access or Access()

    def check(self, sql: str, dialect: str | None = None) -> Verdict:
        target = self._catalog.dialect
        try:
            tree = parse_select(sql, dialect or target)
        except StepError as error:
            return Verdict(None, [Finding("syntax", "error", str(error))])
        tables, schema = {}, {}
        for scope in traverse_scope(tree):
            for node in scope.sources.values():
                if isinstance(node, exp.Table) and node.name:
                    found = self._catalog.matching([part.name for part in node.parts])
                    if len(found) != 1:
                        return Verdict(None, [Finding("unknown_table", "error", f"No table {node.name}.")])
                    table = tables[found[0].name] = found[0]
                    node.meta[TABLE_KEY] = table.name
                    for key, part in zip(("this", "db", "catalog"), reversed(table.reference), strict=False):
                        node.set(key, exp.to_identifier(part, quoted=True))
                    schema[f'"{table.parts[-1]}"'] = {f'"{c.name}"': "unknown" for c in table.columns}
        try:
            qualified = qualify(tree.copy(), dialect=target, schema=MappingSchema(schema, dialect=target))
        except SqlglotError as error:
            return Verdict(None, [Finding("unknown_column", "error", str(error))])
        return Verdict(Query(render(tree, target, True), target, qualified, list(tables.values())))
