"""Writing a tree as SQL that the engine accepts."""

from __future__ import annotations

from sqlglot import exp


def render(tree: exp.Expr, dialect: str, pretty: bool = False) -> str:
    return tree.sql(dialect=dialect, pretty=pretty, comments=False)
