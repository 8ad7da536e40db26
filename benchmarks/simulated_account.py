"""A Snowflake account of any size behind the real connector: fakesnow holds a few rows of each table, and
this stands in front of it with the sizes, plans and delays of a large one.

Tables are stored by column and ordered by one date. A scan reads the days that its filters on that date
leave, and of those only the columns that it names. Plans follow the shape that Snowflake documents.
"""

from __future__ import annotations

import asyncio
import gzip
import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import duckdb
import sqlglot
from sqlglot import exp
from sqlglot.optimizer import merge_subqueries, optimize, pushdown_predicates, pushdown_projections, qualify
from sqlglot.optimizer.scope import traverse_scope
from starlette.responses import JSONResponse

from tests.snowflake.server import QUERY, Server, rows

_RULES = (
    qualify.qualify,
    pushdown_projections.pushdown_projections,
    pushdown_predicates.pushdown_predicates,
    merge_subqueries.merge_subqueries,
)
_EXPLAIN = "EXPLAIN USING JSON "
_SAMPLE = re.compile(r"SAMPLE SYSTEM \([\d.]+\)")
_PARTITION_BYTES = 16 * 10**6
_TABLES = (
    "TABLE_SCHEMA TABLE_NAME TABLE_TYPE ROW_COUNT:fixed BYTES:fixed CREATED LAST_ALTERED IS_HYBRID COMMENT"
)


@dataclass
class Stored:
    name: str
    bytes: int
    widths: dict[str, float]
    """Each column's compressed bytes a row."""
    ordered_by: str | None = None
    days: tuple[str, str] = ("", "")
    """The first and last values of `ordered_by`."""
    loads: int = 0


class Scan(NamedTuple):
    table: Stored
    columns: list[str]
    planned: int
    """The bytes of the whole partitions that EXPLAIN assigns."""
    read: int


class Call(NamedTuple):
    sql: str
    started: float
    ended: float
    scans: list[Scan]


@dataclass
class Account:
    database: str
    tables: Sequence[Stored]
    views: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.2
    """A round trip."""
    plans_see_samples: bool = True
    """Whether EXPLAIN's figure falls for a block sample. Snowflake's documentation doesn't say."""
    calls: list[Call] = field(default_factory=list)

    def serve(self, server: Server) -> None:
        """Answer `server`'s requests from now on."""
        fakesnow, one_at_a_time = server.backend, asyncio.Lock()

        async def backend(scope: Any, receive: Any, send: Any) -> None:
            started, raw = time.monotonic(), (await receive())["body"]
            body = json.loads(gzip.decompress(raw)) if scope["path"] == QUERY else {}
            sql = body.get("sqlText", "")
            if "SAMPLE" in sql:
                # The few real rows stand for the blocks of any sample.
                raw = gzip.compress(json.dumps(body | {"sqlText": _SAMPLE.sub("SAMPLE (50)", sql)}).encode())
            messages = []

            async def replay() -> dict[str, Any]:
                return {"type": "http.request", "body": raw}

            async def hold(message: Any) -> None:
                messages.append(message)

            reply = self._reply(sql)
            # fakesnow mixes up the results of one session's statements.
            async with one_at_a_time:
                await (JSONResponse(reply) if reply else fakesnow)(scope, replay, hold)
            scans = [] if reply or "INFORMATION_SCHEMA" in sql else self.scans(sql)
            await asyncio.sleep(self.seconds)
            self.calls.append(Call(sql, started, time.monotonic(), scans))
            for message in messages:
                await send(message)

        server.backend = backend
        server.forget_replies()

    def round_trips(self) -> int:
        """The longest chain of requests in which each began after the one before had ended."""
        depths: list[tuple[float, int]] = []
        for call in sorted(self.calls, key=lambda call: call.started):
            depths.append((call.ended, 1 + max((n for end, n in depths if end <= call.started), default=0)))
        return max((depth for _, depth in depths), default=0)

    def bytes_read(self, table: str | None = None) -> int:
        return sum(s.read for call in self.calls for s in call.scans if table in (None, s.table.name))

    def scans(self, sql: str) -> list[Scan]:
        stored = {table.name: table for table in self.tables}
        if not any(name in sql.upper() for name in [*stored, *self.views]) or sql.startswith("SHOW"):
            return []
        tree = sqlglot.parse_one(sql, "snowflake")
        for view in [node for node in tree.find_all(exp.Table) if node.db and node.name in self.views]:
            view.replace(sqlglot.parse_one(self.views[view.name], "snowflake").subquery(view.alias_or_name))
        schema = {name: dict.fromkeys(table.widths, "UNKNOWN") for name, table in stored.items()}
        tree = optimize(tree, {self.database: {"PUBLIC": schema}}, dialect="snowflake", rules=_RULES)
        return [
            scan
            for scope in traverse_scope(tree)
            for node in scope.tables
            if node.db and (scan := self._scan(stored[node.name], node, scope))
        ]

    def _scan(self, table: Stored, node: exp.Table, scope: Any) -> Scan | None:
        select, alias = scope.expression, node.alias_or_name
        if _is_from_metadata(select, table):
            return None
        columns = sorted({column.name for column in scope.columns if column.table == alias})
        kept = _days_kept(table, alias, select)
        sample = node.args.get("sample")
        sampled = float(sample.args["percent"].name) / 100 if sample else 1.0
        width = sum(table.widths[name] for name in columns) / sum(table.widths.values())
        planned = table.bytes * kept * (sampled if self.plans_see_samples else 1)
        return Scan(table, columns, round(planned), round(table.bytes * kept * sampled * width))

    def _reply(self, sql: str) -> dict[str, Any] | None:
        if sql.startswith(_EXPLAIN):
            return rows(["content"], [json.dumps(self._plan(sql.removeprefix(_EXPLAIN)))])
        if sql.startswith("SHOW SEMANTIC VIEWS"):
            return rows(["name", "schema_name"])
        if f'"{self.database}".INFORMATION_SCHEMA.TABLES' in sql:
            tables = [
                [
                    "PUBLIC",
                    t.name,
                    "BASE TABLE",
                    round(t.bytes / sum(t.widths.values())),
                    t.bytes,
                    "0",
                    t.loads + 1,
                ]
                for t in self.tables
            ]
            views = [["PUBLIC", name, "VIEW", None, None, "0", "1"] for name in self.views]
            return rows(_TABLES.split(), *([*row, "NO", None] for row in tables + views))
        return None

    def _plan(self, sql: str) -> dict[str, Any]:
        steps = [
            {
                "operation": "TableScan",
                "objects": [f"{self.database}.PUBLIC.{scan.table.name}"],
                "expressions": scan.columns,
                "partitionsTotal": scan.table.bytes // _PARTITION_BYTES,
                "partitionsAssigned": scan.planned // _PARTITION_BYTES,
                "bytesAssigned": scan.planned,
            }
            for scan in self.scans(sql)
        ]
        names = ("partitionsTotal", "partitionsAssigned", "bytesAssigned")
        totals = {name: sum(step[name] for step in steps) for name in names}
        return {"GlobalStats": totals, "Operations": [[{"operation": "Result"}, *steps]]}


def _is_from_metadata(select: exp.Expr, table: Stored) -> bool:
    """Snowflake keeps each table's count, and the ends of its dates."""
    if any(select.args.get(clause) for clause in ("where", "joins", "group")):
        return False
    return all(
        (isinstance(value, exp.Count) and isinstance(value.this, exp.Star))
        or (isinstance(value, exp.Min | exp.Max) and value.this.name == table.ordered_by)
        for value in (item.unalias() for item in select.selects)
    )


def _days_kept(table: Stored, alias: str, select: exp.Expr) -> float:
    """The share of the table's days that pass the filters which read its ordering column alone."""
    clauses = [select.args.get("where"), *(join.args.get("on") for join in select.args.get("joins") or [])]
    tests = []
    pending = [clause.this if isinstance(clause, exp.Where) else clause for clause in clauses if clause]
    for test in pending:
        if isinstance(test := test.unnest(), exp.And):
            pending += [test.left, test.right]
        elif {(c.table, c.name) for c in test.find_all(exp.Column)} == {(alias, table.ordered_by)}:
            tests += [] if test.find(exp.Select) else [f"({test.sql('duckdb')})"]
    if not tests:
        return 1.0
    first, last = table.days
    days = (
        f"generate_series(DATE '{first}', DATE '{last}', INTERVAL 1 DAY) AS \"{alias}\"({table.ordered_by})"
    )
    [(share,)] = duckdb.sql(f"SELECT AVG(({' AND '.join(tests)})::INT) FROM {days}").fetchall()
    return float(share)
