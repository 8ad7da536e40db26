"""What dbstar needs of any warehouse. DBSTAR_TEST_CONNECTION adds a live Snowflake account, in whose
database the suite creates one schema and drops it afterwards."""

import datetime as dt
import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import duckdb
import pytest

import dbstar
from dbstar.core.errors import Cancelled, LimitExceeded
from dbstar.core.meter import Meter
from dbstar.core.settings import Limits
from dbstar.warehouse.snowflake.credentials import from_connection_name
from dbstar_profiling.catalog import QueryError
from tests.snowflake.server import shared_server

LIVE = os.environ.get("DBSTAR_TEST_CONNECTION")
ORDERS = [
    (
        n,
        n % 6 + 1,
        "open" if n % 4 == 0 else "shipped",
        Decimal(n) + Decimal("0.25"),
        dt.date(2026, n % 3 + 1, 9),
    )
    for n in range(1, 61)
]
REGIONS = {n: "North" if n <= 4 else "South" for n in range(1, 7)}


def values(rows):
    return ", ".join(
        "(" + ", ".join(f"'{cell}'" if isinstance(cell, str | dt.date) else str(cell) for cell in row) + ")"
        for row in rows
    )


SET_UP = (
    "CREATE TABLE customers (customer_id INTEGER PRIMARY KEY, region VARCHAR)",
    f"INSERT INTO customers VALUES {values(REGIONS.items())}",
    "CREATE TABLE orders (order_id INTEGER, customer_id INTEGER, status VARCHAR, amount DECIMAL(12, 2), "
    "ordered_on DATE)",
    f"INSERT INTO orders VALUES {values(ORDERS)}",
    "CREATE TABLE order_lines (line_id INTEGER, order_id INTEGER, quantity INTEGER)",
    f"INSERT INTO order_lines VALUES {values((1000 + n, n % 60 + 1, 2) for n in range(150))}",
    "CREATE VIEW backlog AS SELECT order_id FROM orders WHERE status = 'open'",
    'CREATE TABLE "Odd Things" ("a b" VARCHAR, "select" DECIMAL(38, 9), "Seen" TIMESTAMP, flag BOOLEAN, '
    "payload {json})",
    'INSERT INTO "Odd Things" SELECT \'ü 5% "x"\', 12345678901234567890.123456789, '
    "CAST('2026-03-01 10:20:30.123456' AS TIMESTAMP), NULL, {parse}('{{\"a\": 1}}')",
    "CREATE TABLE growing (n INTEGER)",
)


@dataclass
class Engine:
    name: str
    flags: dict
    write: Any
    schema: str = "main"


@pytest.fixture(scope="module", params=["duckdb", "fakesnow", *(["live"] if LIVE else [])])
def engine(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "duckdb":

        def write(sql):
            with duckdb.connect(folder / "shop.duckdb") as connection:
                connection.execute(sql)

        write(";".join(SET_UP).format(json="JSON", parse="JSON"))
        yield Engine("duckdb", {"data": folder / "shop.duckdb"}, write)
        return
    import snowflake.connector

    with pytest.MonkeyPatch.context() as patch:
        name, schema = LIVE, f"DBSTAR_TEST_{uuid.uuid4().hex[:8].upper()}"
        if request.param == "fakesnow":
            shared_server().execute("CREATE DATABASE contract")
            shared_server().write_connections(folder, patch, name := "fake", database="CONTRACT")
        with snowflake.connector.connect(**from_connection_name(name).parameters()) as connection:
            write = connection.cursor().execute
            write(f"CREATE SCHEMA {schema}")
            try:
                for sql in (f"USE SCHEMA {schema}", *SET_UP):
                    write(sql.format(json="VARIANT", parse="PARSE_JSON"))
                yield Engine(request.param, {"connection": name}, write, schema)
            finally:
                write(f"DROP SCHEMA {schema}")


@pytest.fixture
def agent(engine, tmp_path):
    (tmp_path / "dbstar.toml").write_text(f'[access]\ninclude = ["{engine.schema}.*"]\n')
    with dbstar.Agent(**engine.flags) as agent:
        yield agent


@pytest.fixture
def warehouse(agent):
    with agent._workspace.active():
        yield agent._workspace.warehouse


def table(warehouse, name):
    return warehouse.catalog().get(name)


def lower(names):
    return [name.lower() for name in names]


def test_the_catalog_has_names_kinds_views_and_keys(warehouse):
    catalog = warehouse.catalog()
    assert len(catalog) == 6
    assert [name.lower() for name in (item.name for item in catalog if item.is_view)] == ["backlog"]
    kinds = [column.kind for column in table(warehouse, "orders").columns]
    assert kinds == ["integer", "integer", "text", "decimal", "date"]
    assert [column.name for column in catalog["Odd Things"].columns][:3] == ["a b", "select", "Seen"]
    [(name, [key])] = warehouse.declared_keys(catalog.tables).unique.items()
    assert lower([name, *key]) == ["customers", "customer_id"]


def test_values_arrive_exactly(warehouse):
    [row] = warehouse.fetch(f"SELECT * FROM {table(warehouse, 'Odd Things').sql}")
    seen = dt.datetime(2026, 3, 1, 10, 20, 30, 123456)
    assert row[:4] == ('ü 5% "x"', Decimal("12345678901234567890.123456789"), seen, None)
    assert "".join(row[4].split()) == '{"a":1}'


@pytest.mark.parametrize(("cap", "count", "truncated"), [(10, 10, True), (60, 60, False), (0, 0, True)])
def test_the_row_cap(warehouse, cap, count, truncated):
    result = warehouse.query(f"SELECT order_id FROM {table(warehouse, 'orders').sql} ORDER BY 1", cap)
    assert (result.rows, result.truncated) == ([(n + 1,) for n in range(count)], truncated)


def test_an_empty_result_keeps_its_columns(warehouse):
    result = warehouse.query(f"SELECT status, amount FROM {table(warehouse, 'orders').sql} WHERE 1 = 0", 5)
    assert (lower(result.columns), result.rows, result.truncated) == (["status", "amount"], [], False)


@pytest.mark.parametrize("select", ["nonesuch", "CAST(status AS INTEGER)"])
def test_a_failed_statement_leaves_the_connection_usable(warehouse, select):
    with pytest.raises(QueryError, match=r"(?i)nonesuch|shipped|open"):
        warehouse.fetch(f"SELECT {select} FROM {table(warehouse, 'orders').sql}")
    assert warehouse.fetch("SELECT 1") == [(1,)]


def test_threads_get_their_own_results(warehouse):
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(warehouse.fetch, [f"SELECT {n}" for n in range(24)]))
    assert results == [[(n,)] for n in range(24)]


def test_limits_and_cancellation(agent):
    workspace = agent._workspace
    with workspace.active(Meter(Limits(queries=1))):
        workspace.warehouse.fetch("SELECT 1")
        with pytest.raises(LimitExceeded):
            workspace.warehouse.fetch("SELECT 1")
    with workspace.active() as meter, pytest.raises(Cancelled):
        meter.cancellation.cancel()
        workspace.warehouse.fetch("SELECT 1")


def test_a_version_moves_with_the_rows_and_a_view_has_none(engine, warehouse):
    growing, view = table(warehouse, "growing"), table(warehouse, "backlog")
    before = warehouse.versions([growing, view])
    assert before[growing.name]
    assert before[view.name] is None
    warehouse.release()
    engine.write("INSERT INTO growing VALUES (1)")
    assert warehouse.versions([growing])[growing.name] not in (None, before[growing.name])


def test_profile(agent):
    profile = agent.profile().to_dict()
    tables = {item["name"].lower(): item for item in profile["tables"]}
    columns = {column["name"].lower(): column for column in tables["orders"]["columns"]}
    assert (tables["orders"]["row_count"], tables["backlog"]["row_count"]) == (60, 15)
    assert ["order_id"] in map(lower, tables["orders"]["keys"])
    assert (columns["status"]["distinct_count"], columns["status"]["null_count"]) == (2, 0)
    assert (columns["amount"]["max"], columns["ordered_on"]["min"]) == (60.25, "2026-01-09")
    assert [column["null_count"] for column in tables["odd things"]["columns"]] == [0, 0, 0, 1, 0]
    joins = [lower([join["table"], join["ref_table"]]) for join in profile["joins"]]
    assert ["orders", "customers"] in joins
    assert ["order_lines", "orders"] in joins


@pytest.mark.parametrize(
    "sql",
    ["DELETE FROM orders", "SELECT 1; DROP TABLE orders", "SELECT * FROM information_schema.tables"],
)
def test_the_guard_refuses(agent, sql):
    assert not agent.check(sql).allowed


def test_probes_find_a_fan_out_and_pass_the_right_query(agent):
    joined = "SELECT SUM(o.amount) AS total FROM orders o JOIN {} x ON x.{key} = o.{key}"
    wrong = agent.check(joined.format("order_lines", key="order_id"))
    assert any("fan" in finding.check and finding.blocks for finding in wrong.findings)
    right = agent.check(joined.format("customers", key="customer_id"))
    assert right.allowed
    assert [finding for finding in right.findings if finding.blocks] == []
    assert [check for check in right.checks if check.outcome != "passed"] == []


def test_probes_find_a_value_that_is_not_there(agent):
    checked = agent.check("SELECT COUNT(*) AS n FROM orders WHERE status = 'Shipped'")
    assert any("'shipped'" in finding.message and finding.blocks for finding in checked.findings)


def test_a_question_is_answered_without_a_model(engine, agent):
    answer = agent.ask("What is the total amount by region?")
    expected = {
        region: sum(order[3] for order in ORDERS if REGIONS[order[1]] == region)
        for region in ("North", "South")
    }
    assert (answer.status, answer.answered_by) == ("verified", "built-in")
    assert {row[0]: Decimal(str(row[-1])) for row in answer.rows} == expected
    assert all(bool(step.query_id) == (engine.name != "duckdb") for step in answer.steps)
