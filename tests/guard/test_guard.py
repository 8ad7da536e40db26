import re

import pytest
from sqlglot import exp

from dbstar.core.errors import StepError
from dbstar.core.settings import Access
from dbstar.sql.functions import functions
from dbstar.sql.guard import Guard, parse_select
from dbstar.sql.parsing import MAX_BRACKETS
from dbstar.sql.query import table_name
from dbstar.sql.render import render
from dbstar_profiling.catalog import Catalog, Column, Table


@pytest.mark.parametrize(
    ("dialect", "sql", "advice"),
    [
        ("duckdb", "SELECT amont FROM orders", "did you mean amount?"),
        ("duckdb", "SELECT signed_up FROM customers", 'did you mean "Signed Up"?'),
        ("duckdb", "SELECT zzz FROM archive.orders", "the columns are id, amount."),
        ("duckdb", "SELECT orders.status FROM orders o", "did you mean o.status?"),
        ("duckdb", "SELECT id FROM orders o, customers c", "did you mean o.id or c.id?"),
        ("duckdb", "SELECT * FROM {{ ref('orders') }}", "`dbt compile` writes to target/compiled."),
        ("duckdb", "SELECT 1 FROM custmers", "did you mean customers?"),
        ("duckdb", "WITH totals AS (SELECT 1) SELECT * FROM total", "did you mean totals?"),
        ("duckdb", "SELECT coalesc(1, 2)", "did you mean COALESCE"),
        ("duckdb", "SELECT sn FROM people", "the columns are id, name."),
        ("duckdb", "SELECT 1\nFROM orders WHERE )", "line 2"),
        ("snowflake", 'SELECT total FROM "orders"', 'did you mean "Total"?'),
        ("snowflake", "SELECT 1 FROM logs", "OTHER.RAW.LOGS or SHOP.RAW.LOGS"),
        ("snowflake", "SELECT send_rows(1)", "access.functions"),
    ],
)
def test_refusals_say_what_to_write(dialect, sql, advice, guards):
    assert advice in guards[dialect].check(sql).findings[0].message


def test_every_unknown_name_is_reported_with_its_step(guards):
    findings = guards["duckdb"].check("WITH step_2 AS (SELECT x FROM orders) SELECT y FROM step_2").findings
    assert [(finding.check, finding.step) for finding in findings] == [
        ("unknown_column", 2),
        ("unknown_column", None),
    ]


@pytest.mark.parametrize(
    ("dialect", "written", "completed"),
    [
        ("duckdb", "refunds", "archive.refunds"),
        ("duckdb", "orders", "orders"),
        ("duckdb", "memory.main.orders", "memory.main.orders"),
        ("snowflake", "orders", "SHOP.PUBLIC.orders"),
        ("snowflake", '"orders"', 'SHOP.PUBLIC."orders"'),
        ("snowflake", "raw.logs", "SHOP.raw.logs"),
    ],
)
def test_table_names_are_completed_and_never_shortened(dialect, written, completed, guards):
    assert guards[dialect].check(f"SELECT 1 FROM {written}").query.sql.endswith(f"FROM {completed}")


def test_the_tree_is_qualified_and_tagged(guards):
    sql = "WITH orders AS (FROM refunds) SELECT order_id + 1 AS n, name FROM orders, customers WHERE n > id"
    query = guards["duckdb"].check(sql).query
    assert [table.name for table in query.tables] == ["refunds", "customers"]
    assert {node.name: table_name(node) for node in query.tree.find_all(exp.Table)} == {
        "orders": None,
        "refunds": "refunds",
        "customers": "customers",
    }
    assert not query.tree.find(exp.Star)
    assert render(query.tree.args["where"].this, "duckdb") == '("orders"."order_id" + 1) > "customers"."id"'


def test_comments_never_reach_the_warehouse(guards):
    assert guards["duckdb"].check("SELECT 1 /* a */ -- b").query.sql == "SELECT\n  1"


def test_arrow_lambdas_are_written_as_duckdb_wants_them(guards, database):
    sql = guards["duckdb"].check("SELECT list_transform([1], x -> x + 1)").query.sql
    assert database[0].execute(sql).fetchall() == [([2],)]


def test_a_macro_in_another_schema_is_not_a_builtin(guards):
    assert guards["duckdb"].check("SELECT archive.lower('a')").query is None


def test_table_patterns_apply_even_if_the_catalog_lists_the_table(database):
    guard = Guard(database[1], Access(exclude=["people"]))
    assert guard.check("SELECT id FROM people").query is None
    assert "people" not in guard.check("SELECT id FROM peple").findings[0].message


def test_listed_duckdb_functions_have_no_side_effects(database):
    rows = (
        database[0]
        .execute("SELECT upper(function_name) FROM duckdb_functions() WHERE has_side_effects")
        .fetchall()
    )
    harmless = {"RANDOM", "UUID", "UUIDV4", "UUIDV7", "GEN_RANDOM_UUID"}
    assert {name for (name,) in rows} & functions("duckdb").callable <= harmless


def test_suggestions_come_from_a_large_catalog():
    names = [f"{word}_{number}" for word in ("audit", "log", "stage") for number in range(3000)] + [
        "invoices"
    ]
    guard = Guard(
        Catalog([Table(("d", "main", name), [Column("a", "INT")]) for name in names], "duckdb", "d", "main")
    )
    for slip in ("invoice", "nvoices", "invoyces"):
        assert "did you mean invoices?" in guard.check(f"SELECT 1 FROM {slip}").findings[0].message


TOO_LARGE = {
    "long": "SELECT " + "1, " * 100_000 + "1",
    "brackets": "SELECT " + "(" * 5000 + "1" + ")" * 5000,
    "operators": "SELECT 1" + " + 1" * 3000,
    "prefixes": "SELECT " + "NOT " * 9000 + "true",
    "cases": "SELECT " + "CASE WHEN true THEN " * 2000 + "1" + " END" * 2000,
    "backtracking": "SELECT " + "ARRAY[" * 60 + "1" + "]" * 60 + " FROM orders" + " JOIN orders" * 40 + " ON",
    "aliases": "SELECT 1 AS a0, " + ", ".join(f"a{n} + a{n} AS a{n + 1}" for n in range(60)),
    "stars": "SELECT *, * FROM (" * 40 + "SELECT 1 AS a" + ")" * 40,
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_oversized_sql_is_refused(name, guards):
    assert [finding.check for finding in guards["duckdb"].check(TOO_LARGE[name]).findings] == ["too_large"]


def test_sql_at_the_limits_passes(guards):
    nested = "SELECT * FROM (" * MAX_BRACKETS + "SELECT id FROM orders" + ")" * MAX_BRACKETS
    assert guards["duckdb"].check(nested).findings == []
    assert guards["duckdb"].check(" UNION ALL ".join(["SELECT id FROM orders"] * 400)).findings == []


def test_parse_select_raises_step_errors():
    with pytest.raises(StepError, match=re.escape("Only a SELECT may run, and this starts with DELETE.")):
        parse_select("DELETE FROM orders", "duckdb")
