"""Tables that a model reads without `ref()` or `source()`, which dbt's graph then lacks."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot import exp

from dbstar.dbt.edits import read_text
from dbstar.dbt_tools.survey.findings import ModelFinding
from dbstar.dbt_tools.survey.nodes import Node
from dbstar.dbt_tools.survey.survey import Survey
from dbstar.sql.analysis.ctes import named_tables
from dbstar.sql.guard import parse_select
from dbstar_profiling.catalog import name_parts

Parts = tuple[str, ...]
_NOT_CODE = re.compile(r"\{#.*?#\}|\{\{.*?\}\}|\{%.*?%\}|--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'", re.DOTALL)
_INLINED = "__dbt__cte__"


def examine(survey: Survey, node: Node) -> Iterator[ModelFinding]:
    if node.fields.get("language", "sql") != "sql":
        return
    source = (
        node.fields["raw_code"]
        if node.is_installed
        else read_text(survey.project.directory / node.file) or ""
    )
    code = _NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), source)
    linked = [_relation(other) for other in (node, *node.parents)]
    for parts in _tables_read(survey.compiled.sql(node.unique_id), survey.workspace.warehouse.dialect):
        spelling = r"\s*\.\s*".join(f'"?{re.escape(part)}"?' for part in parts)
        written = re.search(
            rf"(?:\bfrom|\bjoin|,)[\s(]*(?<![\w$])({spelling})(?![\w$.])", code, re.IGNORECASE
        )
        # A name can also be put together in Jinja, or spelt out beside a ref to the same table.
        if written or parts not in linked:
            same = [other for other in survey.nodes if _relation(other)[-len(parts) :] == parts]
            advice = f"{{{{ {same[0].reference} }}}}" if len(same) == 1 else "ref() or source()"
            yield node.finding(
                "hard_coded_table",
                "warning",
                f"It reads {'.'.join(parts)} by a hard-coded name, which dbt can't order the build by "
                f"or change with the target; use {advice}.",
                line=code.count("\n", 0, written.start(1)) + 1 if written else None,
            )


def _relation(node: Node) -> Parts:
    return tuple(part.lower() for part in name_parts(node.fields.get("relation_name") or ""))


def _tables_read(sql: str, dialect: str) -> list[Parts]:
    """Read before the guard, which stops at a table that doesn't exist in this target."""
    tables = (table for table in named_tables(parse_select(sql, dialect)) if not _is_inlined(table))
    found = (tuple(part.name.lower() for part in table.parts) for table in tables)
    # A name with a dot in it is a file, which is how DuckDB reads an external source.
    return [
        parts for parts in dict.fromkeys(found) if "information_schema" not in parts and "." not in parts[-1]
    ]


def _is_inlined(node: exp.Expr) -> bool:
    """An ephemeral model's SQL is audited as that model."""
    cte = node.find_ancestor(exp.CTE)
    return cte is not None and (cte.alias.lower().startswith(_INLINED) or _is_inlined(cte))
