"""The Snowflake dialect: run through the real connector on fakesnow, and read for what fakesnow overlooks."""

import datetime as dt
import re

import pytest
import sqlglot

from dbstar.core.settings import load_settings
from dbstar.workspace import Workspace
from dbstar_profiling.catalog import Catalog, Column, Table
from dbstar_profiling.options import ProfileOptions
from dbstar_profiling.scan import scan_table
from tests.snowflake.server import shared_server


@pytest.fixture(scope="module")
def server():
    server = shared_server()
    numbers = "(SELECT ROW_NUMBER() OVER (ORDER BY 1) AS i FROM TABLE(GENERATOR(ROWCOUNT => 600)))"
    server.execute(
        "CREATE DATABASE profiled",
        "CREATE SCHEMA profiled.sales",
        f"""CREATE TABLE profiled.sales."orders" AS SELECT i AS id, 'n' || i % 3 AS "Kind",
            PARSE_JSON('{{"a": {{"b": 1}}}}') AS detail, DATEADD(day, i, '2020-01-01'::DATE)::DATE AS day
            FROM {numbers} WHERE i <= 300""",
        f"""CREATE TABLE profiled.sales.lines AS SELECT (i % 300 + 1)::INT AS order_id,
            IFF(i > 300, 2, 1) AS line_number, (i / 4)::NUMBER(10, 2) AS amount FROM {numbers}""",
    )
    return server


@pytest.mark.parametrize(
    "settings", ["", "[profile]\nexact_rows = 100\nsample_rows = 100"], ids=["small", "large"]
)
def test_a_profile_through_the_connector(server, tmp_path, monkeypatch, settings):
    server.write_connections(tmp_path, monkeypatch, database="PROFILED")
    (tmp_path / "dbstar.toml").write_text(settings)
    workspace = Workspace(load_settings(connection="fake"))
    with workspace.active():
        profile = workspace.analyzer.profile()
    workspace.close()
    orders, lines = profile.table("orders"), profile.table("LINES")
    assert [column.error for table in profile.tables for column in table.columns] == [None] * 7
    assert orders.keys[0] == ["ID"] and lines.keys == [["ORDER_ID", "LINE_NUMBER"]]
    assert orders.column("Kind").common_values == [("n0", 100), ("n1", 100), ("n2", 100)]
    assert orders.column("DETAIL").json_paths == ["$.a.b"]
    assert orders.earliest == dt.date(2020, 1, 2) and orders.column("DAY").histogram
    assert lines.column("AMOUNT").quantiles[1] == pytest.approx(75, rel=0.25)
    assert [(j.table, j.columns, j.ref_table, j.orphan_rate) for j in profile.joins] == [
        ("LINES", ["ORDER_ID"], "orders", 0)
    ]


def scan(columns, totals, row_count, is_view=False):
    """Scan a table whose totals are given and whose other queries find nothing."""
    table = Table(("DB", "S", "T"), columns, is_view, row_count)
    Catalog([table], "snowflake")
    statements = []

    def fetch(sql):
        statements.append(sql)
        sqlglot.parse_one(sql, dialect="snowflake")
        if len(statements) > 1 and sql.startswith("SELECT COUNT(*)"):
            return [(totals[1],) * sql.count("COUNT(")]
        return [totals] if len(statements) == 1 else []

    return scan_table(table, fetch, "snowflake", ProfileOptions()), statements


def test_special_types_get_only_a_count_of_nulls():
    types = ["GEOGRAPHY", "GEOMETRY", "VECTOR(FLOAT, 3)", "DECFLOAT", "BINARY", "OBJECT", "ARRAY", "VARIANT"]
    columns = [Column(f"C{number}", name) for number, name in enumerate(types)]
    profile, (totals, values) = scan(columns, (10, *[7] * 9), 10)
    assert set(re.findall(r"(\w+)\(", totals)) == {"COUNT", "ARRAY_SIZE"}
    assert re.findall(r'"C\d"', values) == ['"C5"', '"C6"', '"C7"']
    assert [(column.null_count, column.distinct_count) for column in profile.columns] == [(3, None)] * 8


def test_a_huge_table_is_read_through_a_seeded_sample_and_proves_nothing():
    totals = (20_000_000, 19_000_000, 19_000_000, 1, 10**9)
    profile, statements = scan([Column("ID", "NUMBER(38,0)")], totals, 2 * 10**9)
    assert all("SAMPLE SYSTEM (1.000000) SEED (1)" in sql for sql in statements)
    column = profile.columns[0]
    assert (profile.row_count, profile.keys, column.null_count) == (2 * 10**9, [], 10**8)
    assert {"null_count", "distinct_count", "min", "max"} <= set(column.estimated)


def test_a_view_is_never_given_a_seed():
    _, statements = scan([Column("X", "FLOAT")], (2 * 10**9, 10**9, 10**6, 1.0, 2.0), 2 * 10**9, is_view=True)
    assert len(statements) == 2 and not any("SEED" in sql for sql in statements)
