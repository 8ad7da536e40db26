"""A statement's CTEs, taken out of its tree so that any part of it can be made self-contained."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sqlglot import exp

from dbstar.sql.query import table_name
from dbstar.sql.render import render
from dbstar_profiling.catalog import Dialect, quote

_STEP_NAME = re.compile(r"step_(\d+)", re.IGNORECASE)


@dataclass
class Cte:
    node: exp.CTE
    step: int | None
    is_recursive: bool
    sql: str = ""


class Ctes:
    """Renames a CTE that shares its name with another or with a table, so that all fit in one WITH."""

    def __init__(self, root: exp.Expr) -> None:
        self._by_name: dict[str, Cte] = {}
        self._taken = {table.name.lower() for table in root.find_all(exp.Table) if table_name(table)}
        self._take(root, {})

    @property
    def bodies(self) -> list[exp.Expr]:
        return [cte.node.this for cte in self._by_name.values()]

    def read_by(self, table: exp.Table) -> Cte | None:
        return None if table_name(table) else self._by_name.get(table.name)

    def prefix(self, sql: str, dialect: Dialect) -> str:
        """The SQL, led by the CTEs that it needs."""
        needed: list[Cte] = []
        for name, cte in reversed(self._by_name.items()):
            if any(quote(name) in text for text in (sql, *(other.sql for other in needed))):
                cte.sql = cte.sql or render(cte.node, dialect)
                needed.insert(0, cte)
        if not needed:
            return sql
        keyword = "WITH RECURSIVE" if any(cte.is_recursive for cte in needed) else "WITH"
        return f"{keyword} {', '.join(cte.sql for cte in needed)} {sql}"

    def _take(self, root: exp.Expr, outer: dict[str, str]) -> None:
        pending = [(root, outer)]
        while pending:
            node, visible = pending.pop()
            if clause := node.args.get("with_"):
                node.set("with_", None)
                for cte in clause.expressions:
                    visible = self._add(cte, visible, bool(clause.args.get("recursive")))
            if isinstance(node, exp.Table) and not table_name(node) and node.name in visible:
                node.set("this", exp.to_identifier(visible[node.name], quoted=True))
            pending += [(child, visible) for child in node.iter_expressions()]

    def _add(self, cte: exp.CTE, visible: dict[str, str], said_recursive: bool) -> dict[str, str]:
        written = name = cte.alias
        while name.lower() in self._taken:
            name += "_"
        self._taken.add(name.lower())
        reads_itself = any(
            table.name == written and not table_name(table) for table in cte.find_all(exp.Table)
        )
        # Snowflake lets a CTE read itself without the keyword.
        is_recursive = reads_itself and (said_recursive or written not in visible)
        is_recursive = is_recursive and isinstance(cte.this.unnest(), exp.Union)
        after = {**visible, written: name}
        self._take(cte.this, after if is_recursive else visible)
        cte.args["alias"].set("this", exp.to_identifier(name, quoted=True))
        step = _STEP_NAME.fullmatch(written)
        self._by_name[name] = Cte(cte, int(step[1]) if step else None, is_recursive)
        return after


def named_tables(tree: exp.Expr) -> list[exp.Table]:
    """In SQL that hasn't been resolved: what it reads by a name, apart from its own CTEs."""
    named = (table for table in tree.find_all(exp.Table, bfs=False) if isinstance(table.this, exp.Identifier))
    return [table for table in named if table.db or table.name.lower() not in _ctes_above(table)]


def _ctes_above(node: exp.Expr) -> set[str]:
    """The names of the CTEs that a table's name could mean, in any case."""
    names: set[str] = set()
    while parent := node.parent:
        if isinstance(parent, exp.With):
            visible = parent.expressions if parent.recursive else parent.expressions[: node.index]
            names |= {cte.alias.lower() for cte in visible}
        elif isinstance(parent, exp.Query) and not isinstance(node, exp.With):
            names |= {cte.alias.lower() for cte in parent.ctes}
        node = parent
    return names
