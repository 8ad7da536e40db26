"""An expectation as a dbt test: one that needs no new package, and in which every value stays text."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from dbstar.core.errors import StepError
from dbstar.dbt_tools.proposals.writing import NewTest
from dbstar.dbt_tools.survey.expectation import Expectation
from dbstar.dbt_tools.survey.subject import Subject
from dbstar.sql.render import identifier
from dbstar_profiling.catalog import Dialect, quote, text_literal
from dbstar_profiling.engines import ENGINES

# dbt pastes a value between quotes unescaped, after rendering it as Jinja, or as a call if it looks like one.
_NOT_PASTEABLE = re.compile(r"['\\]|\{[{%#]|^\s*(env_var|ref|var|source|doc)\s*\(")
_UNSAFE_NAME = re.compile(r'["{}()]')
_COMPOSITE_TEST = "unique_combination"


def yaml_name(column: str, dialect: Dialect) -> str:
    """Snowflake stores an unquoted name in upper case, and projects write it in lower."""
    return (
        column.lower()
        if ENGINES[dialect].upper_cases_names and not _needs_quotes(column, dialect)
        else column
    )


def _has_own_composite_test(manifest: Mapping[str, Any]) -> bool:
    """Whether the project defines its own `unique_combination(model, columns)`."""
    project = manifest.get("metadata", {}).get("project_name")
    macro = manifest.get("macros", {}).get(f"macro.{project}.test_{_COMPOSITE_TEST}") or {}
    return bool(re.search(rf"{_COMPOSITE_TEST}\s*\(\s*model\s*,\s*columns\s*\)", macro.get("macro_sql", "")))


def spell(subject: Subject, expected: Expectation, manifest: Mapping[str, Any]) -> NewTest:
    """Raises StepError if dbt can't be given it safely."""
    dialect, columns = subject.warehouse.dialect, expected.columns
    for name in (*columns, *(expected.parent[1:] if expected.parent else ())):
        if _UNSAFE_NAME.search(name) or not name.isprintable():
            raise StepError(f"dbt would misread the column name {name!r}; rename it to have it tested.")
    if len(columns) > 1:
        return _composite(subject, [sql_name(column, dialect) for column in columns], manifest)
    arguments: dict[str, Any] = {}
    if expected.parent:
        node, field = expected.parent
        arguments = {"to": node.reference, "field": sql_name(field, dialect)}
    elif expected.values:
        arguments = value_arguments(expected.values, dialect)
    return NewTest(
        expected.kind, arguments, yaml_name(columns[0], dialect), _needs_quotes(columns[0], dialect)
    )


def value_arguments(values: list[Any], dialect: Dialect) -> dict[str, Any]:
    if not all(isinstance(value, str) for value in values):
        return {"values": values, "quote": False}
    if not any(map(_NOT_PASTEABLE.search, values)):
        return {"values": values}
    # SQL joins the pieces again, so Jinja never meets an opening pair of braces.
    pieces = (re.split(r"(?<=\{)(?=[{%#])", value) for value in values)
    return {
        "values": [" || ".join(text_literal(p, dialect) for p in parts) for parts in pieces],
        "quote": False,
    }


def composite_test(names: list[str], manifest: Mapping[str, Any], has_nulls: bool) -> NewTest:
    """That the columns, as SQL names them, are unique together."""
    if _has_own_composite_test(manifest):
        return NewTest(_COMPOSITE_TEST, {"columns": names})
    if "macro.dbt_utils.test_unique_combination_of_columns" in manifest.get("macros", {}):
        return NewTest("dbt_utils.unique_combination_of_columns", {"combination_of_columns": names})
    part = "coalesce(cast({} as varchar), '')" if has_nulls else "cast({} as varchar)"
    return NewTest("unique", {"column_name": " || '|' || ".join(map(part.format, names))})


def _composite(subject: Subject, names: list[str], manifest: Mapping[str, Any]) -> NewTest:
    has_nulls = any(subject.nulls[column] for name in names for column in subject.stored([name]))
    test = composite_test(names, manifest, has_nulls)
    if test.name == "unique" and subject.surplus_of([test.arguments["column_name"]]):
        raise StepError(
            f"({', '.join(names)}) is unique, but not once it is joined into one text to be tested."
        )
    return test


def _needs_quotes(column: str, dialect: Dialect) -> bool:
    return bool(identifier(column, dialect).quoted)


def sql_name(column: str, dialect: Dialect) -> str:
    return quote(column) if _needs_quotes(column, dialect) else yaml_name(column, dialect)
