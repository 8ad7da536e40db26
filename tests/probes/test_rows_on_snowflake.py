"""The facts about rows, and their probes, through the real Snowflake connector."""

import duckdb
import pytest

from dbstar.core.settings import load_settings
from dbstar.workspace import Workspace
from tests.probes.probing import probe
from tests.probes.row_cases import CAUGHT, TABLES
from tests.snowflake.server import shared_server

CHECKS = ("past_versions", "deleted_rows", "redelivered_rows", "broken_key", "carried_amount", "text_order")
CASES = [next(case for case in CAUGHT if case.check == check) for check in (*CHECKS, "negation", "direction")]
EVENTS = [
    "CREATE TABLE events (id INT, happened_at TIMESTAMP_TZ)",
    "INSERT INTO events VALUES (1, '2024-01-31 23:30:00-05:00'), (2, '2024-02-10 10:00:00+00:00')",
]


def statements():
    with duckdb.connect() as local:
        for name in ("plans", "accounts", "raw_payments", "refunds", "sold_items", "deals", "licences"):
            rows = local.sql(f"SELECT {TABLES[name]}")
            columns = ", ".join(
                f"{column} {kind}" for column, kind in zip(rows.columns, rows.types, strict=True)
            )
            cells = [["NULL" if cell is None else f"'{cell}'" for cell in row] for row in rows.fetchall()]
            yield f"CREATE TABLE {name} ({columns})"
            yield f"INSERT INTO {name} VALUES " + ", ".join(f"({', '.join(row)})" for row in cells)


@pytest.fixture(scope="module")
def snowflake(tmp_path_factory):
    server = shared_server()
    server.execute("CREATE DATABASE row_traps", "CREATE SCHEMA IF NOT EXISTS row_traps.public")
    server.execute(*statements(), *EVENTS, database="ROW_TRAPS", schema="PUBLIC")
    with server.connect(database="ROW_TRAPS", schema="PUBLIC") as connection:
        workspace = Workspace(load_settings(home=tmp_path_factory.mktemp("home")), connection)
        with workspace.active():
            yield workspace
        workspace.close()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.check)
def test_mistake_is_caught(snowflake, case):
    report = probe(snowflake, case.sql, question=case.question)
    assert not [check for check in report.checks if check.outcome == "not_run"]
    messages = [finding.message.lower() for finding in report.blockers if finding.check == case.check]
    assert any(case.words.lower() in message for message in messages), report.findings


def test_a_time_with_its_own_offset_is_set_against_the_sessions_zone(snowflake, monkeypatch):
    """fakesnow keeps no offsets, so the reply to the probe's query is the one that Snowflake would give."""
    query, asked = snowflake.warehouse.query, []

    def with_offsets(sql, *arguments, **options):
        if "session_zone" in sql:
            asked.append(sql)
            sql = "SELECT 2 AS row_count, 1 AS moved"
        return query(sql, *arguments, **options)

    monkeypatch.setattr(snowflake.warehouse, "query", with_offsets)
    sql = "SELECT DATE_TRUNC('month', {}), COUNT(*) FROM events GROUP BY 1"
    [finding] = probe(snowflake, sql.format("happened_at"), dialect="snowflake").blockers
    assert (finding.check, finding.effect) == ("mixed_zones", 0.5)
    assert """DATE_TRUNC('MONTH', CAST("EVENTS"."HAPPENED_AT" AS TIMESTAMPLTZ))""" in asked[0]
    assert not probe(snowflake, sql.format("happened_at::TIMESTAMP_LTZ"), dialect="snowflake").blockers
