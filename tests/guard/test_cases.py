import re

import pytest

from dbstar.sql.query import table_name
from dbstar.sql.render import render
from tests.guard.shop import cases, run


def outcome(verdict):
    assert (verdict.query is None) == bool(verdict.findings)
    assert all(finding.severity == "error" for finding in verdict.findings)
    return verdict.findings[0].check if verdict.findings else "allowed"


@pytest.mark.parametrize(("expected", "sql"), cases("duckdb.txt"))
def test_duckdb(expected, sql, guards, database):
    verdict = guards["duckdb"].check(sql)
    assert outcome(verdict) == expected, verdict.findings
    if verdict.query:
        names, rows = run(database[0], sql)
        assert run(database[0], verdict.query.sql) == (names, rows), verdict.query.sql
        qualified = render(verdict.query.tree, "duckdb")
        assert run(database[0], qualified)[1] == rows, qualified
        assert "MARKER" not in str(rows)


@pytest.mark.parametrize(("expected", "sql"), cases("snowflake.txt"))
def test_snowflake(expected, sql, guards):
    verdict = guards["snowflake"].check(sql)
    assert outcome(verdict) == expected.replace("unchanged", "allowed"), verdict.findings
    if expected == "unchanged":
        assert re.sub(r"\s", "", verdict.query.sql).upper() == re.sub(r"\s", "", sql).upper()
    if verdict.query:
        assert guards["snowflake"].check(verdict.query.sql).query.sql == verdict.query.sql
        qualified = render(verdict.query.tree, "snowflake")
        assert guards["snowflake"].check(qualified).findings == [], qualified
        tagged = {table_name(node) for node in verdict.query.tree.walk()} - {None}
        assert tagged == {table.name for table in verdict.query.tables}
