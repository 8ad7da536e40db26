"""Everything that the last release stored opens whole, and runs."""

import datetime as dt
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from dbstar import Agent, DbstarError
from dbstar.schedule.state import State
from dbstar.web.access_token import load_token
from tests.saved.helpers import Webhook, blockers
from tests.shop import CUSTOMERS, ORDERS, TODAY

RESULTS = ".dbstar/evaluations/cases-bfa5693f-1.jsonl"
REPORT = "2cefa81cbca4"
NORTH = {customer.customer_id for customer in CUSTOMERS if customer.region == "North"}
NORTH_IN_APRIL = sum(
    order.amount
    for order in ORDERS
    if order.customer_id in NORTH and order.status == "paid" and order.ordered_at.month == 4
)


def stored_rows(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def test_every_run_opens_with_its_answer_and_events(released):
    runs = stored_rows(
        ".dbstar/runs.sqlite",
        "SELECT run_id, text, (SELECT count(*) FROM events e WHERE e.run_id = runs.run_id)"
        " FROM runs ORDER BY position DESC",
    )
    assert [run.run_id for run in released.history()] == [run_id for run_id, _, _ in runs]
    for run_id, text, events in runs:
        assert (released.show(run_id).text, len(released.events(run_id))) == (text, events)
    latest = released.history(saved_name="takings")[0]
    assert released.show(latest.run_id).rows[0] == ["North", NORTH_IN_APRIL]


def test_the_saved_question_runs_and_its_waiting_alert_is_sent_once(released, monkeypatch):
    hook = Webhook()
    monkeypatch.setenv("SHOP_WEBHOOK", hook.url)
    with Path("dbstar.toml").open("a") as settings:
        settings.write("[alerts]\nkeep_days = 100000\n")
    with closing(sqlite3.connect(".dbstar/schedule/state.sqlite")) as database, database:
        ((alert_id,),) = database.execute("UPDATE alerts SET retry_at = '' RETURNING id").fetchall()
    with closing(hook), Agent() as agent:
        answer = agent.run("takings", as_of=TODAY, alerts=True)
    assert (answer.status, answer.rows[0]) == ("verified", ["North", NORTH_IN_APRIL])
    assert [alert["id"] for alert in hook.accepted] == [alert_id]


def test_the_schedule_goes_on_from_its_last_slot(released):
    ((done,),) = stored_rows(".dbstar/schedule/state.sqlite", "SELECT done FROM slots")
    assert State(released._workspace).slots()["takings"].done == dt.datetime.fromisoformat(done)
    listed = [(each.name, each.kind, each.schedule, each.problem) for each in released.saved()]
    assert listed == [("monthly", "report", "@monthly", None), ("takings", "question", "0 7 * * 1-5", None)]


def test_the_kept_report_opens_and_the_saved_one_runs(released):
    assert [summary.report_id for summary in released.reports()] == [REPORT]
    report = released.open_report(REPORT)
    assert (report.status, len(report.sections)) == ("verified", 7)
    assert report.html == Path(f".dbstar/reports/{REPORT}/report.html").read_bytes().decode()
    april = sum(order.amount for order in ORDERS if order.ordered_at.month == 4)
    answer = released.run("monthly", as_of=TODAY)
    assert blockers(answer) == {} and answer.status == "verified" and f"{april:,.0f}" in answer.text


def test_the_glossary_keeps_its_term_and_correction_through_an_edit(released):
    released.define("buyers", "customers")
    assert released.ask("takings by region in April 2025", as_of=TODAY).rows[0] == ["North", NORTH_IN_APRIL]
    assert "correction" in blockers(released.ask("How many refunds are there?", as_of=TODAY))


def test_the_evaluation_and_the_token_open(released):
    assert [(each.id, each.correct) for each in released.eval(RESULTS).results] == [("orders", True)]
    token = json.loads(Path(".dbstar/serve.json").read_text())["token"]
    assert load_token(Path(".dbstar")) == token


OPENERS = {
    "dbstar.toml": lambda _: Agent(),
    "glossary.yml": lambda agent: agent.define("buyers", "customers"),
    "questions/takings.yml": lambda agent: agent.run("takings"),
    ".dbstar/runs.sqlite": lambda agent: agent.history(),
    ".dbstar/schedule/state.sqlite": lambda agent: agent.saved(),
    ".dbstar/serve.json": lambda agent: load_token(Path(".dbstar")),
    f".dbstar/reports/{REPORT}/report.json": lambda agent: agent.open_report(REPORT),
    RESULTS: lambda agent: agent.eval(RESULTS),
}


@pytest.mark.parametrize("name", OPENERS)
def test_a_file_from_a_newer_dbstar_is_refused_and_left_alone(released, name):
    path = Path(name)
    if path.suffix == ".sqlite":
        stored_rows(path, "PRAGMA user_version = 99")
    else:
        path.write_text(path.read_text().replace(" 1", " 99", 1))
    before = path.read_bytes()
    with pytest.raises(DbstarError, match=r"format version 99.*upgrade dbstar"):
        OPENERS[name](released)
    assert path.read_bytes() == before
