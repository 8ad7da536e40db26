"""Finding the join in a model that multiplies rows, or that finds no match."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from dbstar.dbt_tools.fix.build import Build
from dbstar.dbt_tools.fix.reading import Reading
from dbstar.sql.render import render
from dbstar.sql.scope import Field


@dataclass
class FanOut:
    name: str
    condition: str
    keys: list[Field]
    """The joined side's columns in the condition."""
    extra_rows: int
    evidence_sql: str


def fan_outs(build: Build, reading: Reading) -> Iterator[FanOut]:
    """A join multiplies rows if, made a left join, it gives more than it is given."""
    for select, _ in reading.selects:
        for join in select.args.get("joins") or []:
            if not isinstance(join.this, exp.Table | exp.Subquery) or join.kind in ("SEMI", "ANTI"):
                continue
            kept = join.copy()
            if join.args.get("on") or join.args.get("using"):
                kept.set("kind", None)
                kept.set("side", "LEFT")
            given, gives = (_count(build, reading, join, extra) for extra in ([], [kept]))
            if given is not None and gives is not None and gives > given:
                pairs = join_keys(reading, join)
                names = [right.name.lower() for _, right in pairs]
                condition = (
                    render(join.args["on"], build.dialect) if join.args.get("on") else ", ".join(names)
                )
                columns = [exp.column(right.name, quoted=True) for _, right in pairs]
                repeated = exp.select(*columns, "count(*) AS copies").from_(join.this.copy())
                repeated = repeated.group_by(*columns).having("count(*) > 1") if columns else repeated
                keys, sql = [right for _, right in pairs], reading.standalone(repeated, select)
                yield FanOut(join.this.alias_or_name, condition, keys, gives - given, sql)


def unmatched_rows(build: Build, reading: Reading, join: exp.Join) -> bool:
    inner = join.copy()
    inner.set("side", None)
    inner.set("kind", None)
    outer, matched = (_count(build, reading, join, [variant]) for variant in (join.copy(), inner))
    return outer is not None and matched is not None and outer > matched


def _count(build: Build, reading: Reading, join: exp.Join, instead: list[exp.Join]) -> int | None:
    """The rows of a FROM clause that ends with `instead` in the place of `join`."""
    select = join.parent
    if not isinstance(select, exp.Select):
        return None
    query = exp.Select(
        expressions=[exp.Literal.number(1).as_("one")],
        from_=select.args["from_"].copy(),
        joins=[*(earlier.copy() for earlier in select.args["joins"][: join.index]), *instead],
    )
    return build.count(reading.standalone(query, select))


def join_keys(reading: Reading, join: exp.Join) -> list[tuple[Field, Field]]:
    """The pairs of columns that a join equates, with the joined side's second."""
    for _, scope in reading.selects:
        for node, pairs in scope.using:
            if node is join:
                return pairs
    found = []
    for equal in join.args["on"].find_all(exp.EQ) if join.args.get("on") else ():
        first, second = reading.bound(equal.this), reading.bound(equal.expression)
        if first and second:
            is_joined = first.relation is not None and first.relation.node is join.this
            found.append((second, first) if is_joined else (first, second))
    return found
