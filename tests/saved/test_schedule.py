import datetime as dt
import json
import signal
import subprocess
import sys
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from dbstar import DbstarError
from dbstar.schedule.state import State
from tests.saved.helpers import change, later, run_due, saved

# A runner in a real process, which can stop at one of its events until it is killed.
RUNNER = """
import datetime, sys, time
from dbstar import Agent
from dbstar.schedule.runner import Runner

def listen(event):
    if event.kind == sys.argv[2]:
        print("waiting", flush=True)
        time.sleep(600)

now = datetime.datetime.fromisoformat(sys.argv[1])
for answer in Runner(Agent()._workspace, listener=listen).run_due(now):
    print(answer.saved_name)
"""


@pytest.fixture
def start():
    children = []

    def spawn(*arguments):
        children.append(subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True))
        return children[-1]

    yield spawn
    for child in children:
        child.kill()
        child.wait()
        child.stdout.close()


def statuses(agent, name):
    return [run.status for run in reversed(agent.history(saved_name=name))]


def test_each_slot_runs_once_and_missed_ones_collapse(agent):
    saved(agent, "sales", schedule="0 7 * * *")
    saved(agent, "unscheduled")
    counts = [len(run_due(agent, later(hours=hours))) for hours in (0, 0, 18, 19, 20, -48, 240, 241)]
    assert counts == [1, 0, 0, 1, 0, 0, 1, 0]


def test_a_slot_from_before_it_was_saved_isnt_due(agent):
    saved(agent, "sales", schedule="0 0 29 2 *")
    assert agent.run(due=True) == []
    assert "-02-29T00:00" in agent.saved()[0].next_run


def test_today_is_the_schedules(agent):
    for name, zone in (("east", "Pacific/Kiritimati"), ("west", "Pacific/Pago_Pago")):
        saved(agent, name, timezone=zone)
        days = [dt.datetime.now(ZoneInfo(zone)).date().isoformat()]
        as_of = agent.run(name).as_of
        assert as_of in [*days, dt.datetime.now(ZoneInfo(zone)).date().isoformat()]


def test_one_failure_doesnt_stop_the_others(agent, cli):
    saved(agent, "b_broken", "total cost", schedule="* * * * *")
    saved(agent, "c_sound", schedule="* * * * *")
    Path("questions/a_malformed.yml").write_text("question: [")
    change("ALTER TABLE orders DROP cost")
    result = cli("run", "--due", "--json")
    outcomes = {answer["saved_name"]: answer["status"] for answer in json.loads(result.stdout)}
    assert (result.exit_code, outcomes) == (1, {"b_broken": "unverified", "c_sound": "verified"})
    assert "a_malformed.yml" in result.stderr


def test_an_unreachable_source_keeps_its_slot_open(agent):
    saved(agent, "sales", schedule="0 7 * * *")
    agent.close()
    Path("shop.duckdb").rename("away")
    assert [answer.status for answer in run_due(agent, later())] == ["unverified"]
    Path("away").rename("shop.duckdb")
    assert [answer.status for answer in run_due(agent, later())] == ["verified"]
    assert run_due(agent, later()) == []


def test_no_source_is_a_wrong_call(agent, cli):
    saved(agent, "sales", schedule="* * * * *")
    Path("dbstar.toml").unlink()
    assert cli("run", "--due").exit_code == 2
    assert agent.history(saved_name="sales") == []
    with pytest.raises(DbstarError):
        agent.run()


def test_two_runners_share_the_slots(agent, start):
    names = [f"q{number}" for number in range(4)]
    run_id = agent.ask("total amount").run_id
    for name in names:
        agent.save(run_id, name, schedule="* * * * *")
    runners = [start("-c", RUNNER, later().isoformat(), "never") for _ in range(2)]
    assert sorted(name for runner in runners for name in runner.stdout.read().split()) == names
    assert all(statuses(agent, name) == ["verified"] for name in names)


@pytest.mark.parametrize(
    ("event", "reruns", "history"), [("executed", 1, ["failed", "verified"]), ("finished", 0, ["verified"])]
)
def test_a_kill_loses_nothing_and_repeats_nothing(agent, webhook, start, event, reruns, history):
    saved(agent, "sales", schedule="* * * * *", alerts=["total_amount > 0"])
    runner = start("-c", RUNNER, later().isoformat(), event)
    assert runner.stdout.readline() == "waiting\n"
    assert run_due(agent, later()) == []
    runner.kill()
    runner.wait()
    assert [len(run_due(agent, later())) for _ in range(2)] == [reruns, 0]
    assert (statuses(agent, "sales"), len(webhook.accepted)) == (history, 1)


def test_a_question_that_keeps_killing_its_runner_is_given_up(agent):
    saved(agent, "a", schedule="0 12 * * *")
    saved(agent, "b", schedule="0 12 * * *")
    State(agent._workspace).claim("a", later(), "dead", 3)
    assert [(a.saved_name, a.status) for a in run_due(agent, later())] == [
        ("b", "verified"),
        ("a", "unverified"),
    ]
    assert run_due(agent, later()) == []


def test_the_scheduler_stays_up_and_stops_cleanly(agent, start):
    saved(agent, "sales", schedule="* * * * *")
    scheduler = start("-m", "dbstar", "schedule", "--json")
    assert json.loads(scheduler.stdout.readline())["status"] == "verified"
    change("DELETE FROM refunds")
    scheduler.send_signal(signal.SIGTERM)
    assert scheduler.wait() == 0
