import tomllib
from pathlib import Path

import pytest

from dbstar.core.errors import StepError
from dbstar.core.settings import Access
from dbstar.snowpark import compile_snowpark
from dbstar.sql.guard import Guard
from dbstar_profiling.catalog import Column
from tests.guard.shop import run, shop, snowflake_catalog

PROGRAMS = tomllib.loads((Path(__file__).parent / "programs.toml").read_text(encoding="utf-8"))
ACCESS = Access(exclude_columns=["ssn"])
ORDERS = 'session.table("orders")'


@pytest.fixture(scope="module")
def database():
    connection, catalog = shop()
    with connection:
        yield connection, catalog


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_gives_the_rows_of_its_sql(name, database):
    connection, catalog = database
    sql = compile_snowpark(PROGRAMS[name]["code"], catalog, {}, ACCESS)
    verdict = Guard(catalog, ACCESS).check(sql, dialect="snowflake")
    assert verdict.findings == [], sql
    assert run(connection, verdict.query.sql)[1] == run(connection, PROGRAMS[name]["sql"])[1], (
        verdict.query.sql
    )
    assert compile_snowpark(PROGRAMS[name]["code"], catalog, {}, ACCESS) == sql


def test_earlier_steps_are_tables_and_the_date_stays_relative(database):
    connection, catalog = database
    code = 's = session.table("step_1")\nresult = s.filter(s["day"] < F.current_date()).select(s["total"])'
    sql = compile_snowpark(code, catalog, {"step_1": [Column("day", "DATE"), Column("Total", "INTEGER")]})
    assert "CURRENT_DATE" in sql
    whole = f"WITH step_1 AS (SELECT DATE '2020-01-01' AS day, 7 AS total) {sql}"
    assert connection.execute(Guard(catalog).check(whole, "snowflake").query.sql).fetchall() == [(7,)]


def test_snowflake_names_keep_their_case():
    catalog = snowflake_catalog()
    code = """t = session.table('"orders"')\nresult = t.select(t['"Total"'])"""
    query = Guard(catalog).check(compile_snowpark(code, catalog, {})).query
    assert [table.parts[-1] for table in query.tables] == ["orders"]
    with pytest.raises(StepError, match=r'did you mean SHOP\.RAW\."visits"'):
        compile_snowpark('result = session.table("visits")', catalog, {})


def test_flatten_passes_the_guard():
    catalog = snowflake_catalog()
    code = 'result = session.table("events").join_table_function(F.flatten("body")).select("value")'
    assert Guard(catalog).check(compile_snowpark(code, catalog, {})).findings == []


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (f"result = {ORDERS}.collect()", "Line 1: collect is an action"),
        (f"x = 1\nresult = ({ORDERS}\n  .limit(1)\n  .to_pandas())", "Line 4: to_pandas is an action"),
        (f"result = {ORDERS}.count()", "F.count"),
        (f'{ORDERS}.write.save_as_table("t")', "write is an action"),
        (f"{ORDERS}.delete()", "delete is an action"),
        ("f = F.udf(lambda x: x)", "instead of a UDF"),
        ("from snowflake.snowpark.functions import udf", "instead of a UDF"),
        ("@udf\ndef f(x):\n    return x", "UDFs aren't allowed"),
        ("import os", "os can't be imported"),
        ("from . import x", "can't be imported"),
        ("from snowflake.snowpark.functions import inspect", "inspect isn't available"),
        ("x = F.snowflake", "snowflake isn't available"),
        ("x = session._conn", "underscore"),
        ("x = session.connection", "connection isn't available"),
        ("x = ().__class__", "underscore"),
        ("x = (n for n in [1]).gi_frame", "gi_frame isn't available"),
        ("x = '{0.real}'.format(1)", "format isn't available"),
        ("x = open('notes.txt')", "open isn't available"),
        ("x = getattr(session, 'file')", "getattr isn't available"),
        ("F.col = 1", "can't be assigned"),
        ("while True: pass", "`while` isn't allowed"),
        ("from datetime import date\nx = date.today()", r"F\.current_date"),
        ("x = avg('a')", r"write F\.avg"),
        (f"result = {ORDERS}.grup_by('id')", "did you mean group_by"),
        ('result = session.table("ordrs")', "did you mean orders"),
        ('result = session.table("step_3")', "no permitted table step_3"),
        (f'result = {ORDERS}.select({ORDERS}["amont"])', "(?i)amont"),
        (f"frame = {ORDERS}", "`result` isn't set"),
        (f'result = {ORDERS}.group_by("id")', "is a RelationalGroupedDataFrame"),
        ('result = session.sql("DROP TABLE orders")', "Only a SELECT"),
        ("result = (", "isn't valid Python"),
        ("x = 1\n" * 10_000, "limit is 50,000"),
    ],
    ids=lambda value: value[:40],
)
def test_errors_say_what_to_change(code, message, database):
    with pytest.raises(StepError, match=message):
        compile_snowpark(code, database[1], {})


def test_sql_smuggled_in_an_expression_meets_the_guard(database):
    sql = compile_snowpark(f"""result = {ORDERS}.select(F.sql_expr("getenv('HOME')"))""", database[1], {})
    assert Guard(database[1]).check(sql, "snowflake").query is None
