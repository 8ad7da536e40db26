"""Compiling a Snowpark step, and telling the child what the warehouse would: a query's columns."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache

from sqlglot import exp

from dbstar.core.errors import StepError
from dbstar.core.settings import Access
from dbstar.snowpark.isolation import isolation
from dbstar.snowpark.process import Compiler, Message
from dbstar.snowpark.syntax import check_syntax
from dbstar.sql.column_types import ColumnTypes
from dbstar.sql.parsing import parse_select
from dbstar.sql.refusal import MALFORMED
from dbstar.sql.render import render
from dbstar.sql.resolver import Resolver
from dbstar.sql.scope import Relation
from dbstar.sql.tables import Tables
from dbstar_profiling.catalog import Catalog, Column, kind_of, quote
from dbstar_profiling.engines import ENGINES


def compile_snowpark(
    code: str, catalog: Catalog, steps: Mapping[str, Sequence[Column]], access: Access | None = None
) -> str:
    """Snowflake SQL for the DataFrame that `code` assigns to `result`. It has yet to pass the guard.

    Earlier steps are tables named `step_K`. With `access`, a table comes without its excluded columns.
    """
    code = code.removeprefix("\ufeff")
    check_syntax(code)
    describer = _Describer(catalog, steps, access or Access())
    request = {"code": code, "ignore_case": ENGINES[catalog.dialect].ignores_case}
    outcome = _compiler().run(request, describer.answer)
    if not isinstance(outcome.get("sql"), str):
        raise StepError(str(outcome.get("error"))[:1000])
    return render(parse_select(outcome["sql"], "snowflake", verbatim=True), "snowflake", pretty=True)


@cache
def _compiler() -> Compiler:
    return Compiler(isolation())


class _Describer:
    def __init__(self, catalog: Catalog, steps: Mapping[str, Sequence[Column]], access: Access) -> None:
        self._steps = steps
        self._tables = Tables(catalog, access)
        # Snowpark also describes queries that it never runs, so exclusions are left to the guard.
        self._unrestricted = Tables(catalog, Access(include=access.include, exclude=access.exclude))

    def answer(self, message: Message) -> Message:
        try:
            resolver, result = self._resolve(str(message["question"]))
            return self._columns(resolver, result, bool(message.get("is_table")))
        except StepError as error:
            return {"error": str(error)}
        except (*MALFORMED, RecursionError):
            return {"error": "The columns of this DataFrame can't be worked out; build it more simply."}

    def _resolve(self, sql: str) -> tuple[Resolver, Relation]:
        resolver = Resolver(parse_select(sql, "snowflake"), self._unrestricted, "snowflake", [])
        result = resolver.resolve(self._steps)
        if resolver.binder.findings:
            raise StepError(" ".join(finding.message for finding in resolver.binder.findings[:3]))
        if result.is_open:
            raise StepError("Only the data can name these columns; give pivot() its list of values.")
        return resolver, result

    def _columns(self, resolver: Resolver, result: Relation, is_table: bool) -> Message:
        types = ColumnTypes(resolver)
        table = next(iter(resolver.sources.read.values()), None) if is_table else None
        fields = [
            item for item in result.fields if not (table and self._tables.is_excluded(table, item.name))
        ]
        if not all(item.name for item in fields):
            raise StepError("A computed column has no name; give it one with .alias(...).")
        columns = [(self._spell(item.name), _kind(types.of(item))) for item in fields]
        return {"columns": columns, "partial": len(fields) < len(result.fields)}

    def _spell(self, name: str) -> str:
        """Snowpark capitalises plain names, so that is how a DuckDB catalog's are shown to it."""
        ignores_case = ENGINES[self._tables.catalog.dialect].ignores_case
        plain = ignores_case and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", name)
        return quote(name.upper() if plain else name)


def _kind(column_type: exp.DataType | None) -> str:
    return kind_of(column_type.sql("snowflake")) if column_type else "other"
