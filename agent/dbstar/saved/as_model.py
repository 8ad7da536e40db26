"""An answer's SQL as the body of a dbt model: relative to the clock, and reading tables through refs."""

from __future__ import annotations

import re
import secrets
from collections.abc import Mapping, Sequence

from sqlglot import exp

from dbstar.answer import PlannedStep
from dbstar.core.errors import StepError
from dbstar.dbt.manifest import Node
from dbstar.saved.capture import compile_steps
from dbstar.sql.analysis.ctes import named_tables
from dbstar.sql.compose import compose
from dbstar.sql.dates import depends_on_today
from dbstar.sql.parsing import parse_select
from dbstar.sql.query import Query
from dbstar.sql.render import render
from dbstar.warehouse.families import written_out
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import Catalog


def relative_query(workspace: Workspace, steps: Sequence[PlannedStep]) -> Query:
    """The guarded statement, reading the clock wherever a run would have fixed the date."""
    tree = compose([step.tree for step in compile_steps(workspace, steps, workspace.today())])
    for cast in list(tree.find_all(exp.Cast)):
        if isinstance(cast.this, exp.Literal) and depends_on_today(cast):
            cast.replace(
                exp.CurrentDate() if cast.to.is_type("date") else exp.cast(exp.CurrentTimestamp(), cast.to)
            )
    sql = render(tree, workspace.warehouse.dialect)
    verdict = workspace.guard.check(written_out(sql, workspace.warehouse.catalog(), files_too=True))
    if verdict.query is None:
        raise StepError(" ".join(finding.message for finding in verdict.findings))
    names = [name.lower() for name in verdict.query.tree.named_selects]
    if len(set(names)) < len(names):
        raise StepError("Two of its columns have the same name, which a table can't hold.")
    return verdict.query


def without_jinja(text: str) -> str:
    """Every Jinja construct opens with a brace, and a raw block could be closed by the text itself."""
    return text.replace("{", "{{ '{' }}")


def reference(node: Node, manifest: Node) -> str:
    if node["resource_type"] == "source":
        return f"source({node['source_name']!r}, {node['name']!r})"
    is_own = node["package_name"] == manifest["metadata"].get("project_name")
    package = "" if is_own else f"{node['package_name']!r}, "
    version = "" if node.get("version") is None else f", v={node['version']!r}"
    return f"ref({package}{node['name']!r}{version})"


def mark_tables(query: Query, catalog: Catalog) -> tuple[exp.Query, dict[str, str]]:
    """Its tree with a made-up name in place of each table, and the table that each of those stands for."""
    tree, marks = parse_select(query.sql, query.dialect, verbatim=True), dict[str, str]()
    for node in named_tables(tree):
        matches = catalog.matching([part.name for part in node.parts])
        read = [table for table in matches if table.name in {other.name for other in query.tables}]
        if not read:
            continue
        name = min(read, key=lambda table: len(table.reference)).name
        mark = marks.setdefault(name, f"dbstar_{secrets.token_hex(8)}")
        # Columns may be qualified by the table's name, which another dbt target may not keep.
        node.set("alias", node.args.get("alias") or exp.TableAlias(this=node.this))
        for key, value in (("this", exp.to_identifier(mark)), ("db", None), ("catalog", None)):
            node.set(key, value)
    for column in tree.find_all(exp.Column):
        if column.db and catalog.matching([column.db, column.table]):
            column.set("db", None)
            column.set("catalog", None)
    return tree, {mark: name for name, mark in marks.items()}


def with_marks_replaced(sql: str, references: Mapping[str, str]) -> str:
    def written(mark: re.Match[str]) -> str:
        return f"{{{{ {references[mark[0]]} }}}}" if mark[0] in references else mark[0]

    return re.sub(r"dbstar_[0-9a-f]{16}", written, without_jinja(sql))
