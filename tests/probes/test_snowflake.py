"""The same cases in Snowflake's dialect, through the real connector."""

import pytest

from dbstar.core.settings import load_settings
from dbstar.workspace import Workspace
from tests.probes.cases import CAUGHT
from tests.probes.probing import assert_caught, probe
from tests.probes.traps import STATEMENTS
from tests.snowflake.server import shared_server

# fakesnow garbles DISTINCT inside SUM and AVG.
ONE_OF_EACH = list(
    {case.check: case for case in reversed(CAUGHT) if case.check != "sum_of_distinct"}.values()
)


@pytest.fixture(scope="module")
def snowflake(tmp_path_factory):
    server = shared_server()
    server.execute("CREATE DATABASE probe_traps", "CREATE SCHEMA IF NOT EXISTS probe_traps.public")
    server.execute(*STATEMENTS, database="PROBE_TRAPS", schema="PUBLIC")
    with server.connect(database="PROBE_TRAPS", schema="PUBLIC") as connection:
        workspace = Workspace(load_settings(home=tmp_path_factory.mktemp("home")), connection)
        with workspace.active():
            yield workspace
        workspace.close()


@pytest.mark.parametrize("case", ONE_OF_EACH, ids=lambda case: case.check)
def test_fault_is_caught(snowflake, case):
    assert_caught(snowflake, case)


def test_descending_order_puts_nulls_first(snowflake):
    report = probe(
        snowflake, "SELECT name FROM customers ORDER BY credit_limit DESC LIMIT 1", dialect="snowflake"
    )
    assert [finding.check for finding in report.findings if finding.blocks] == ["nulls_first"]


def test_not_in_and_date_functions_are_read(snowflake):
    sql = """SELECT name FROM customers WHERE customer_id NOT IN (SELECT customer_id FROM tickets)
        AND customer_id IN (SELECT customer_id FROM orders
            WHERE ordered_at >= DATEADD(day, -3, TO_DATE('2025-06-12'))
            AND IFF(status = 'OPEN', TRUE, FALSE))"""
    report = probe(snowflake, sql, dialect="snowflake")
    assert {"not_in_nulls", "outside_data", "absent_value"} <= {finding.check for finding in report.findings}
