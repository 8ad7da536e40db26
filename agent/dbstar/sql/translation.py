"""What sqlglot leaves undone when SQL crosses from one dialect to the other."""

from __future__ import annotations

from sqlglot import exp

from dbstar.sql.column_types import ColumnTypes
from dbstar.sql.render import render
from dbstar.sql.resolver import Resolver

_Type = exp.DataType.Type
# Snowflake has one integer type and one float type, whatever they are called.
_WIDER = {_Type.FLOAT: _Type.DOUBLE} | dict.fromkeys((_Type.TINYINT, _Type.SMALLINT, _Type.INT), _Type.BIGINT)


def prepare_translation(resolver: Resolver) -> None:
    ColumnTypes(resolver).annotate()
    _name_results(resolver.tree, resolver.written_in)
    if resolver.written_in == "snowflake":
        for cast in resolver.tree.find_all(exp.Cast):
            if cast.to.this in _WIDER:
                cast.to.set("this", _WIDER[cast.to.this])


def _name_results(tree: exp.Query, written_in: str) -> None:
    """Engines name a column after its expression, and the reader never wrote the translated one."""
    for projection in list(tree.selects):
        if not isinstance(projection, exp.Alias | exp.Column | exp.Star) and not projection.find(exp.Columns):
            name = exp.Identifier(this=render(projection, written_in)[:255], quoted=True)
            projection.replace(exp.Alias(this=projection.copy(), alias=name))
