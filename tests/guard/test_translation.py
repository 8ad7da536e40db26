import pytest

from dbstar.core.errors import StepError
from dbstar_profiling.catalog import Column
from tests.guard.shop import cases, run


def flat(verdict):
    assert verdict.findings == []
    return " ".join(verdict.query.sql.split())


@pytest.mark.parametrize(("heading", "line"), cases("translated.txt"))
def test_snowflake_sql_keeps_its_meaning_on_duckdb(heading, line, guards, database):
    sql, expected = line.split(" ==> ")
    translated = guards["duckdb"].check(sql, "snowflake").query.sql
    assert run(database[0], translated)[1] == run(database[0], expected)[1], translated


def test_results_are_named_as_they_were_written(guards, database):
    sql = flat(guards["duckdb"].check("SELECT IFF(id > 1, 1, 0), status FROM orders", "snowflake"))
    assert run(database[0], sql)[0] == ["IFF(id > 1, 1, 0)", "status"]


def test_duckdb_sql_gets_the_spelling_that_snowflake_has(guards):
    verdict = guards["snowflake"].check('SELECT V.page, "ID" AS "n" FROM visits v ORDER BY N', "duckdb")
    assert flat(verdict) == 'SELECT V."Page", "id" AS "n" FROM SHOP.RAW."visits" AS v ORDER BY "n"'


@pytest.mark.parametrize(
    ("target", "sql", "check"),
    [
        ("duckdb", "SELECT HAVERSINE(1, 2, 3, 4)", "dialect"),
        ("duckdb", "SELECT value FROM events, LATERAL FLATTEN(body)", "dialect"),
        ("duckdb", "SELECT * FROM orders PIVOT(COUNT(id) FOR status IN (ANY ORDER BY status))", "dialect"),
        (
            "duckdb",
            "SELECT * FROM orders PIVOT(COUNT(id) FOR status IN (SELECT status FROM orders))",
            "dialect",
        ),
        ("duckdb", "SELECT AI_AGG(name, 'x') FROM customers", "guard"),
        ("duckdb", "SELECT getenv('HOME')", "unknown_function"),
        ("duckdb", 'SELECT "SSN" FROM people', "excluded_column"),
        ("duckdb", "SELECT * FROM TABLE(read_csv('a.csv'))", "guard"),
        ("snowflake", "SELECT bar(1, 2, 3, 4)", "dialect"),
        ("snowflake", "SELECT * FROM read_csv('a.csv')", "guard"),
        ("snowflake", 'SELECT "ssn" FROM people', "excluded_column"),
        ("snowflake", "SELECT p FROM people p", "excluded_column"),
    ],
)
def test_refusals_hold_across_dialects(target, sql, check, guards):
    verdict = guards[target].check(sql, "duckdb" if target == "snowflake" else "snowflake")
    assert verdict.query is None
    assert verdict.findings[0].check == check, verdict.findings


def test_a_step_is_translated_with_the_types_of_earlier_steps(guards, database):
    steps = {"step_1": [Column("day", "DATE")]}
    sql = guards["duckdb"].translate("""SELECT TO_CHAR("DAY", 'YYYY') FROM step_1""", "snowflake", steps)
    assert database[0].execute(f"WITH step_1 AS (SELECT DATE '2024-05-06' AS day) {sql}").fetchall() == [
        ("2024",)
    ]
    with pytest.raises(StepError, match="did you mean"):
        guards["duckdb"].translate("SELECT dayy FROM step_1", "snowflake", steps)


def test_snowflake_escapes_keep_their_meaning(guards):
    assert flat(guards["snowflake"].check(r"SELECT '\x07\0\\a\u00e9\''")) == r"SELECT '\x07\x00\\aé\''"
