"""What sqlglot leaves undone when SQL crosses from one dialect to the other."""

from __future__ import annotations

import re

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from dbstar.sql.column_types import ColumnTypes
from dbstar.sql.functions import called
from dbstar.sql.refusal import Refused
from dbstar.sql.render import render
from dbstar.sql.resolver import Resolver
from dbstar_profiling.engines import ENGINES

_Type = exp.DataType.Type
_WHOLE_DAYS = re.compile(r"(DAY|WEEK|MONTH|QUARTER|YEAR)S?", re.IGNORECASE)
# Snowflake has one integer type and one float type, whatever they are called.
_WIDER = {_Type.FLOAT: _Type.DOUBLE} | dict.fromkeys((_Type.TINYINT, _Type.SMALLINT, _Type.INT), _Type.BIGINT)


def prepare_translation(resolver: Resolver) -> None:
    ColumnTypes(resolver).annotate()
    _name_results(resolver.tree, resolver.written_in)
    if ENGINES[resolver.written_in].loosely_typed:
        _keep_dates(resolver.tree)
        _format_dates(resolver.tree, resolver.written_in)
        _unquote_json_text(resolver.tree)
        _unnest_flattens(resolver.tree)
        _refuse_open_pivots(resolver.tree)
        for cast in resolver.tree.find_all(exp.Cast):
            if cast.to.this in _WIDER:
                cast.to.set("this", _WIDER[cast.to.this])


def _keep_dates(tree: exp.Query) -> None:
    """Whole days added to a DATE, or a DATE truncated, give a DATE in Snowflake but a TIMESTAMP in DuckDB."""
    for node in reversed(
        list(tree.find_all(exp.DateTrunc, exp.TimestampTrunc, exp.DateAdd, exp.Add, exp.Sub))
    ):
        step = node.expression if isinstance(node.expression, exp.Interval) else node
        if _WHOLE_DAYS.fullmatch(step.text("unit")) and node.this.is_type(_Type.DATE):
            cast = node.replace(exp.Cast(to=exp.DataType.build("DATE")))
            cast.set("this", node)


def _format_dates(tree: exp.Query, written_in: str) -> None:
    for call in reversed(list(tree.find_all(exp.ToChar))):
        pattern = call.args.get("format")
        if pattern and pattern.is_string and call.this.is_type(*exp.DataType.TEMPORAL_TYPES):
            call.replace(
                exp.TimeToStr(this=call.this, format=Dialect.get_or_raise(written_in).format_time(pattern))
            )
    for call_with_format in tree.find_all(exp.TimeToStr, exp.StrToTime, exp.StrToDate, exp.TsOrDsToDate):
        # Snowflake reads format elements in any case; sqlglot misses the usual spelling of this one.
        if (written := call_with_format.args.get("format")) and written.is_string:
            written.set("this", written.name.replace("Mon", "%b"))


def _unquote_json_text(tree: exp.Query) -> None:
    """Snowflake casts a JSON string to its text; DuckDB would keep the quotes."""
    for cast in reversed(list(tree.find_all(exp.Cast))):
        value = cast.this.unnest()
        if cast.to.is_type(*exp.DataType.TEXT_TYPES):
            if isinstance(value, exp.JSONExtract):
                value.replace(exp.JSONExtractScalar(this=value.this, expression=value.expression))
            elif value.is_type(_Type.JSON) or (
                isinstance(value, exp.Bracket) and value.this.is_type(_Type.JSON)
            ):
                root = exp.JSONPath(expressions=[exp.JSONPathRoot()])
                cast.set("this", exp.JSONExtractScalar(this=cast.this, expression=root))


def _unnest_flattens(tree: exp.Query) -> None:
    for source in list(tree.find_all(exp.Lateral, exp.TableFromRows)):
        call = source.this
        if called(call) != "FLATTEN":
            continue
        items = call.this.expression if isinstance(call.this, exp.Kwarg) else call.this
        if call.expressions or not (items.is_type(_Type.ARRAY) or isinstance(items, exp.Split | exp.Array)):
            raise Refused("dialect", "On DuckDB, FLATTEN works only on a list, and without options.", source)
        place = exp.Anonymous(this="generate_subscripts", expressions=[items.copy(), exp.Literal.number(1)])
        rows = exp.select(exp.alias_(place - 1, "index", quoted=True), exp.Explode(this=items).as_("value"))
        source.replace(
            exp.Lateral(this=exp.Subquery(this=rows), alias=exp.TableAlias(this=_alias_name(source)))
        )


def _refuse_open_pivots(tree: exp.Query) -> None:
    """DuckDB's own dynamic pivot names its columns otherwise and has none for NULL, so it is no stand-in."""
    for pivot in tree.find_all(exp.Pivot):
        for values in pivot.args.get("fields") or []:
            if values.find(exp.PivotAny, exp.Query):
                raise Refused(
                    "dialect",
                    "On DuckDB, PIVOT can't take its columns from ANY or a subquery; list the values.",
                    pivot,
                )


def _alias_name(source: exp.Expr) -> exp.Expr:
    alias = source.args.get("alias")
    return alias.this if alias and alias.this else exp.to_identifier("flattened")


def _name_results(tree: exp.Query, written_in: str) -> None:
    """Engines name a column after its expression, and the reader never wrote the translated one."""
    for projection in list(tree.selects):
        if not isinstance(projection, exp.Alias | exp.Column | exp.Star) and not projection.find(exp.Columns):
            name = exp.Identifier(this=render(projection, written_in)[:255], quoted=True)
            projection.replace(exp.Alias(this=projection.copy(), alias=name))
