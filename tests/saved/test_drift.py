import datetime as dt
import subprocess

import pytest

from tests.saved.helpers import BY_REGION, JOINED, TOTAL, blockers, change, edit, saved, text_of
from tests.scripted_model import code, step
from tests.shop import TODAY


@pytest.mark.parametrize(
    ("sql", "check", "said"),
    [
        ("ALTER TABLE orders DROP amount", "schema_drift", "The column orders.amount is gone"),
        ("DROP TABLE customers", "schema_drift", "The table customers is gone"),
        ("ALTER TABLE orders ALTER amount TYPE INT", "schema_drift", "from DECIMAL(12,2) to INTEGER"),
        ("ALTER TABLE orders ALTER amount TYPE TEXT", "schema_drift", "to VARCHAR"),
        ("INSERT INTO customers FROM customers WHERE customer_id = 101", "fan_out", "customers"),
        ("INSERT INTO orders FROM orders LIMIT 3", "data_drift", "order_id when verified, and now has 3 too"),
        ("UPDATE orders SET amount = NULL WHERE order_id < 1010", "data_drift", "in 10 of 245 rows"),
    ],
)
def test_drift_is_named(agent, sql, check, said):
    saved(agent, "sales", BY_REGION)
    change(sql)
    answer = agent.run("sales")
    assert answer.status == "unverified"
    assert said in blockers(answer)[check]
    assert answer.changes[0] == "Status: verified → unverified."
    assert agent.ask(BY_REGION).status == "unverified"


def test_harmless_changes_stay_verified(agent):
    saved(agent, "sales", BY_REGION)
    change("ALTER TABLE orders ALTER amount TYPE DECIMAL(18, 2); ALTER TABLE orders DROP coupon")
    answer = agent.run("sales")
    assert (answer.status, answer.changes) == ("verified", [])


def test_a_source_that_stops_loading(agent):
    saved(agent, "sales", "total amount this quarter")
    answer = agent.run("sales", as_of="2025-06-05")
    assert "2025-05-13" in blockers(answer)["stale_source"]
    assert agent.repair("sales", as_of="2025-06-05").patch == ""
    assert agent.run("sales", as_of=TODAY).status == "verified"


@pytest.fixture
def daily(agent):
    """Three orders a day for two years, up to today."""
    change(
        "CREATE OR REPLACE TABLE orders AS SELECT i AS order_id, 10 AS amount,"
        f" DATE '{agent._workspace.today()}' - (i // 3)::INT AS order_date FROM range(2190) t(i)"
    )
    saved(agent, "all", as_of=None)
    return agent


def test_a_stopped_feed_is_noticed_with_no_period(daily):
    change("DELETE FROM orders WHERE order_id < 2 * 3")
    assert list(blockers(daily.run("all"))) == ["data_drift"]
    change("DELETE FROM orders WHERE order_id < 10 * 3")
    today = daily._workspace.today()
    assert f"is {today - dt.timedelta(10)}" in blockers(daily.run("all"))["stale_source"]
    assert "stale_source" not in blockers(daily.run("all", as_of=today - dt.timedelta(10)))


def test_missed_loads_matter_only_to_the_periods_that_hold_them(daily):
    saved(daily, "recent", "total amount in the last 30 days", as_of=None)
    change("DELETE FROM orders WHERE order_id // 3 BETWEEN 100 AND 110")
    start = daily._workspace.today() - dt.timedelta(110)
    assert f"no rows from {start} to {start + dt.timedelta(10)}" in blockers(daily.run("all"))["stale_source"]
    assert daily.run("recent").status == "verified"
    assert daily.run("recent", as_of=start + dt.timedelta(20)).status == "unverified"


def test_a_few_nulls_are_a_note_unless_they_are_this_weeks(daily):
    change("UPDATE orders SET amount = NULL WHERE order_id BETWEEN 1000 AND 1005")
    answer = daily.run("all")
    assert (blockers(answer), [f.check for f in answer.findings]) == ({}, ["data_drift"])
    change("UPDATE orders SET amount = NULL WHERE order_id < 6")
    assert "in 12 of 2,190 rows" in blockers(daily.run("all"))["data_drift"]


def test_a_double_load_is_not_repaired_but_can_be_accepted(agent):
    saved(agent, "sales")
    change("INSERT INTO orders FROM orders")
    assert agent.repair("sales").patch == ""
    agent.save(
        agent.run("sales", waive=dict.fromkeys(["data_drift", "broken_key"], "Now a log.")).run_id,
        "sales",
        replace=True,
    )
    assert agent.run("sales").status == "verified"


def test_repair_follows_a_renamed_column_and_changes_nothing(agent):
    first = saved(agent, "sales", BY_REGION, schedule="@daily")
    edit("sales", "schedule:", "# Ours.\nschedule:")
    before = text_of("sales")
    change('ALTER TABLE orders RENAME amount TO gross; ALTER TABLE customers RENAME region TO "Sales Area"')
    repair = agent.repair("sales")
    assert (repair.answer.status, text_of("sales")) == ("unverified", before)
    assert "orders.amount is taken to be renamed gross." in repair.explanation
    assert "is the same as" in repair.explanation[-1]

    subprocess.run(["git", "apply"], input=repair.patch, text=True, check=True)
    answer = agent.run("sales")
    assert (answer.status, answer.columns, answer.rows) == ("verified", first.columns, first.rows)
    assert "# Ours." in text_of("sales")


def test_repair_sees_through_stars_and_using(agent, model, model_agent, cli):
    model.script(
        planner=[step(last=False), step()],
        coder=[code("SELECT * FROM orders"), code(JOINED.replace("orders", "step_1"))],
    )
    first = saved(model_agent, "sales", BY_REGION)
    calls = len(model.requests)
    change("ALTER TABLE orders RENAME customer_id TO buyer_id")
    assert cli("run", "sales", "--repair").exit_code == 1
    assert cli("run", "sales", "--repair", "--apply").exit_code == 0
    assert (agent.run("sales").rows, len(model.requests)) == (first.rows, calls)


def test_repair_never_takes_an_old_column_for_the_lost_one(agent):
    saved(agent, "sales")
    change("ALTER TABLE orders DROP amount")
    assert agent.repair("sales").patch == ""


def test_repair_asks_the_model_when_there_is_one(model, model_agent):
    model.answers_with("SELECT SUM(amount) AS total FROM orders", "SELECT SUM(amount) AS total FROM sales")
    saved(model_agent, "sales")
    change("ALTER TABLE orders RENAME TO sales")
    repair = model_agent.repair("sales")
    assert "+    sql: SELECT SUM(amount) AS total FROM sales" in repair.patch
    assert repair.proposed.rows == [[TOTAL]]


def test_a_changed_type_can_be_accepted(agent):
    saved(agent, "sales")
    change("ALTER TABLE orders ALTER amount TYPE DOUBLE")
    assert "+        amount: DOUBLE" in agent.repair("sales").patch
    agent.save(agent.run("sales", waive={"schema_drift": "Agreed."}).run_id, "sales", replace=True)
    assert agent.run("sales").status == "verified"
    assert "waivers" not in text_of("sales")
