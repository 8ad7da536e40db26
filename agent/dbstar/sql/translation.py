"""What sqlglot leaves undone when SQL crosses from one dialect to the other."""

from __future__ import annotations

from sqlglot import exp

from dbstar.sql.render import render


def prepare_translation(tree: exp.Query, written_in: str) -> None:
    _name_results(tree, written_in)
    if written_in == "snowflake":
        for cast in tree.find_all(exp.DataType):
            if cast.this == exp.DataType.Type.FLOAT:
                cast.set("this", exp.DataType.Type.DOUBLE)


def _name_results(tree: exp.Query, written_in: str) -> None:
    """Engines name a column after its expression, and the reader never wrote the translated one."""
    for projection in list(tree.selects):
        if not isinstance(projection, exp.Alias | exp.Column | exp.Star) and not projection.find(exp.Columns):
            name = exp.Identifier(this=render(projection, written_in)[:255], quoted=True)
            projection.replace(exp.Alias(this=projection.copy(), alias=name))
