"""Questions on the simulated account of benchmarks/account_cost.py, without its delays."""

from pathlib import Path

import duckdb
import pytest

from benchmarks.account_cost import GB, MONTH_QUESTION, SMALL_QUESTION, ask, load, stored_tables
from benchmarks.simulated_account import Account
from dbstar import Agent
from tests.snowflake.server import shared_server

VIEW = "SELECT event_id, event_date, channel, amount AS takings FROM large.public.events"
MARCH = "event_date >= '2025-03-01' AND event_date < '2025-04-01'"


@pytest.fixture(scope="module")
def loaded():
    load(shared_server(), "LARGE")
    shared_server().execute(f"CREATE VIEW large.public.visits AS {VIEW}")


@pytest.fixture
def account(loaded, server, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "backend", server.backend)
    server.write_connections(tmp_path, monkeypatch, database="LARGE", role="READER")
    account = Account("LARGE", stored_tables(), {"VISITS": VIEW}, seconds=0)
    account.serve(server)
    return account


@pytest.fixture
def agent(account):
    with Agent(connection="fake") as agent:
        yield agent


def test_cost_follows_the_question_and_what_is_learned_is_kept(agent, account):
    small = ask(agent, account, SMALL_QUESTION)
    assert (small.answer.status, account.bytes_read()) == ("verified", account.bytes_read("CUSTOMERS"))
    first = ask(agent, account, MONTH_QUESTION)
    assert first.answer.status == "verified"
    assert account.bytes_read() / 3 < first.answer.usage.bytes_scanned < 3 * account.bytes_read()
    account.tables[-1].loads += 1
    warm = ask(agent, account, "What was the total amount of events by channel last month?")
    assert warm.answer.status == "verified" and warm.other_bytes <= 2 * warm.own_bytes
    assert not [call.sql for call in account.calls if "SAMPLE" in call.sql]


def test_a_question_that_cannot_be_afforded_says_how_to_narrow_it(agent, account):
    answer = ask(agent, account, "What is the total amount of events?").answer
    assert answer.status != "verified" and "shorter period" in answer.findings[0].message
    assert account.bytes_read() < 3 * GB


def test_recent_rows_stand_in_for_a_sample_and_for_a_costly_view(agent, account):
    account.plans_see_samples = False
    account.tables[-1].bytes = 100 * GB
    [events] = agent.profile(tables=["events"]).tables
    assert events.partial and "the period from 2025-12-31" in events.notes[0]
    assert (str(events.earliest), events.keys, events.column("CHANNEL").has_all_values) == (
        "2023-01-01",
        [],
        False,
    )
    answer = ask(agent, account, "What were the total takings of visits in March 2025?").answer
    assert answer.status == "verified" and account.bytes_read("EVENTS") < 2 * GB


def test_with_no_budget_for_profiling_a_question_is_still_answered(account):
    Path("dbstar.toml").write_text("[profile]\nbudget_share = 0\n")
    with Agent(connection="fake") as agent:
        assert ask(agent, account, MONTH_QUESTION).answer.rows
    assert not [call.sql for call in account.calls if "APPROX_COUNT" in call.sql and call.scans]


def test_a_sample_proves_nothing_and_checks_keep_to_the_period(agent, account, server):
    agent.profile(tables=["events"])
    server.execute("UPDATE large.public.events SET channel = 'Web' WHERE event_id = 792")
    try:
        account.calls.clear()
        checked = agent.check(
            f"WITH e AS (SELECT * FROM events) SELECT channel, COUNT(*) AS n FROM e WHERE {MARCH} GROUP BY 1"
        )
    finally:
        server.execute("UPDATE large.public.events SET channel = 'web' WHERE event_id = 792")
    assert [finding.check for finding in checked.findings] == ["missed_variant", "period_checked"]
    assert account.bytes_read() < 5 * GB


@pytest.mark.parametrize(
    ("sql", "is_narrowed"),
    [
        (f"SELECT 1 FROM events WHERE {MARCH}", True),
        (f"SELECT 1 FROM (SELECT * FROM events) e JOIN customers USING (customer_id) WHERE {MARCH}", True),
        (f"SELECT 1 FROM events WHERE {MARCH} OR amount > 1", False),
        (f"SELECT 1 FROM events WHERE {MARCH} AND amount > (SELECT AVG(amount) FROM events)", False),
        (f"SELECT 1 FROM customers LEFT JOIN events USING (customer_id) WHERE {MARCH}", False),
        (
            f"SELECT 1 FROM (SELECT *, LAG(amount) OVER (ORDER BY event_id) b FROM events) WHERE {MARCH}",
            False,
        ),
        (f"WITH e AS (SELECT * FROM events) SELECT 1 FROM e WHERE {MARCH} UNION ALL SELECT 1 FROM e", False),
    ],
)
def test_checks_are_narrowed_only_where_other_rows_cannot_matter(agent, sql, is_narrowed):
    from dbstar.probes.reading.narrowing import Narrowing
    from dbstar.sql.analysis.blocks import Statement

    with agent.session():
        query = agent._workspace.guard.check(sql).query
    assert bool(Narrowing(Statement(query), lambda table: table.name == "EVENTS").conditions) == is_narrowed


def test_a_view_that_times_out_costs_one_wait_and_no_question():
    with duckdb.connect("slow.duckdb") as database:
        database.execute(
            "CREATE TABLE shops AS SELECT range AS shop_id, 'R' || range % 2 AS region FROM range(10);"
            "CREATE VIEW shop_scores AS SELECT shop_id, (SELECT SUM(HASH(range)) FROM range(90000000000)) "
            "AS score FROM shops"
        )
    Path("dbstar.toml").write_text("[profile]\nquery_seconds = 1\n")
    with Agent(data="slow.duckdb") as agent:
        first, second = (agent.ask(f"How many shops are there{end}?") for end in ("", " by region"))
    assert (first.rows, first.status, second.status) == ([[10]], "verified", "verified")
    assert first.usage.seconds > 1 and second.usage.warehouse_queries < 3
