"""SQL over a semantic model: from its base tables, or by the names of a stored view."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sqlglot import exp

from dbstar.core.errors import StepError
from dbstar.dbt.manifest import Node
from dbstar.dbt.metric_terms import enclosed, table_node
from dbstar.dbt.semantic_model import SemanticModel
from dbstar.sql.render import identifier
from dbstar_profiling.catalog import Dialect


def select_from(
    model: SemanticModel,
    home: str,
    groups: Sequence[exp.Expr],
    values: Sequence[exp.Expr],
    conditions: Sequence[exp.Expr],
) -> exp.Select:
    """From one logical table, joined to those that the resolved expressions read."""
    dialect = model.catalog.dialect

    def source(name: str) -> exp.Table:
        if not model.tables[name].table.reference:
            raise StepError(f"The table behind {name} may not be read.")
        node = table_node(model.tables[name].table, dialect)
        if node.name != name:
            node.set("alias", exp.TableAlias(this=identifier(name, dialect)))
        return node

    select = exp.select(*groups, *values).from_(source(home)).where(*conditions)
    select = select.group_by(*(exp.convert(number) for number in range(1, len(groups) + 1)))
    paths, joined = model.paths(home), {home}
    for name in dict.fromkeys(column.table for column in select.find_all(exp.Column)):
        if name not in paths:
            raise StepError(f"{name} can't be reached from {home} by one many-to-one path.")
        for join in paths[name]:
            if join.right not in joined:
                joined.add(join.right)
                pairs = [
                    (model.row_value(join.left, left), model.row_value(join.right, right))
                    for left, right in join.columns
                ]
                equal = exp.and_(
                    *(exp.EQ(this=enclosed(left), expression=enclosed(right)) for left, right in pairs)
                )
                select = select.join(source(join.right), on=equal, join_type="left")
    return select


def stored_name(entry: Node) -> str:
    """A definition writes a name as SQL would."""
    name = str(entry["name"])
    return name.upper() if re.fullmatch(r"[A-Za-z_][\w$]*", name) else name.strip('"')


def member(table: Node | None, entry: Node) -> exp.Column:
    owner = identifier(stored_name(table), "snowflake") if table else None
    return exp.Column(this=identifier(stored_name(entry), "snowflake"), table=owner)


def view_node(view: Sequence[str], dialect: Dialect) -> exp.Table:
    database, schema, name = (identifier(part, dialect) for part in view)
    return exp.Table(this=name, db=schema, catalog=database)
