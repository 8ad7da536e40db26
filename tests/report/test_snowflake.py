import pytest

from dbstar import Agent
from tests.report.checks import assert_every_number_is_cited, records
from tests.snowflake.server import shared_server

pytestmark = pytest.mark.usefixtures("undrawn")


def test_the_added_steps_run_through_the_snowflake_connector(tmp_path, monkeypatch):
    server = shared_server()
    values = ", ".join(
        f"({month * 100 + day}, '2025-0{month}-{day:02}', '{'AB'[day % 2]}', {month + day % 2})"
        for month in (1, 2, 3)
        for day in range(1, 29 if month > 1 else 32)
    )
    server.execute(
        "CREATE DATABASE reported",
        "CREATE SCHEMA reported.public",
        "CREATE TABLE reported.public.orders (order_id INT, order_date DATE, region TEXT, amount INT)",
        f"INSERT INTO reported.public.orders VALUES {values}",
    )
    server.write_connections(tmp_path, monkeypatch, database="REPORTED")
    with Agent(connection="fake") as agent:
        report = agent.report("amount by region", as_of="2025-03-28")
    assert report.status == "verified", report.not_established
    assert "rose to 70 in Feb 2025 from 47 in Jan 2025" in report.text
    assert [row["CHANGE"] for row in records(report, "By region")] == [13, 10]
    assert_every_number_is_cited(report)
