import json
from pathlib import Path

import pytest

from dbstar import DbstarError
from tests.saved.helpers import BY_REGION, blockers, change, edit, later, run_due, saved, text_of

PURGE = "DELETE FROM orders WHERE ordered_at < (SELECT min(ordered_at) FROM orders) + INTERVAL 20 DAY"


def test_editing_changes_only_what_is_given(agent):
    saved(agent, "sales", schedule="@daily", timezone="Asia/Tokyo", alerts=["changed"], webhook="$OURS")
    edit("sales", "schedule:", "# Ours.\nschedule:")
    rest = text_of("sales").partition("reading:")[2]
    status = agent.edit("sales", schedule="0 7 * * 1", alerts=["Total amount falls by 5%", "always"])
    assert (status.schedule, status.timezone, status.next_run[10:16]) == ("0 7 * * 1", "Asia/Tokyo", "T07:00")
    assert [alert.destination for alert in status.alerts] == ["the webhook in $OURS"] * 2
    assert "# Ours." in text_of("sales") and text_of("sales").endswith(rest)
    status = agent.edit("sales", schedule="", alerts=[])
    assert (status.schedule, status.next_run, status.alerts) == (None, None, [])


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"schedule": "often"}, "isn't a cron"),
        ({"timezone": "Mars/Olympus"}, "unknown"),
        ({"alerts": ["profit > 1"]}, "use one of total_amount"),
        ({"alerts": [{"when": "changed", "like": 4}]}, "no alert 4"),
        ({"alerts": [{"url": "x"}]}, "mapping of when"),
        ({"paused": True}, "no schedule"),
    ],
)
def test_a_bad_edit_changes_nothing(agent, given, said):
    saved(agent, "sales")
    before = text_of("sales")
    with pytest.raises(DbstarError, match=said):
        agent.edit("sales", **given)
    assert text_of("sales") == before


def test_a_paused_question_waits_and_owes_nothing(agent):
    saved(agent, "sales", schedule="0 0 1 1 *")
    edit("sales", "  at: '20", "  at: '19")
    assert agent.edit("sales", paused=True).next_run is None
    assert run_due(agent, later(days=400)) == []
    agent.edit("sales", paused=False)
    assert agent.run(due=True) == []
    assert len(run_due(agent, later(days=400))) == 1


def test_only_accepting_moves_the_baseline(agent):
    first = saved(agent, "sales")
    with pytest.raises(DbstarError, match="no change to accept"):
        agent.accept("sales", "Nothing happened.")
    change(PURGE)
    agent.edit("sales", schedule="@daily")
    agent.save(first.run_id, "sales", schedule="@weekly", replace=True)
    agent.rename("sales", "takings")
    assert "where it had" in blockers(agent.run("takings"))["data_drift"]
    assert agent.saved_status("takings").can_accept
    assert blockers(agent.accept("takings", "Old orders are archived.")) == {}
    assert agent.saved_status("takings").baseline_reason == "Old orders are archived."
    change(PURGE)
    assert "where it had" in blockers(agent.run("takings"))["data_drift"]


def test_history_follows_the_question_and_not_the_name(agent):
    first = saved(agent, "sales", schedule="@daily")
    (run,) = run_due(agent, later())
    agent.rename("sales", "takings")
    assert run_due(agent, later()) == []
    assert agent.show(run.run_id).saved_name == "takings"
    Path("questions/takings.yml").rename("questions/moved.yml")
    assert [point.run.run_id for point in agent.saved_status("moved").trend] == [run.run_id, first.run_id]

    other = saved(agent, "takings", "How many customers are there?")
    assert agent.history(saved_name="takings") == []
    assert [(p.run.run_id, p.figure) for p in agent.saved_status("takings").trend] == [(other.run_id, "20")]


def test_a_replaced_question_leaves_its_figure_behind(agent):
    saved(agent, "sales")
    agent.run("sales")
    saved(agent, "sales", "How many customers are there?", replace=True)
    assert [point.figure for point in agent.saved_status("sales").trend] == ["20"]


def test_a_breakdown_names_the_group_that_it_follows(agent):
    saved(agent, "sales", BY_REGION)
    change(
        "INSERT INTO orders SELECT 1, customer_id, ordered_at + INTERVAL 1 HOUR, 'paid', 50, 1, NULL"
        " FROM orders JOIN customers USING (customer_id) WHERE region = 'North'"
        " ORDER BY ordered_at DESC LIMIT 1"
    )
    agent.run("sales")
    status = agent.saved_status("sales")
    assert [point.label for point in status.trend] == ["Total amount for North"] * 2
    assert status.trend[0].height - status.trend[1].height == pytest.approx(50)
    assert status.change.startswith(f"Up 0.2% from {status.trend[1].figure} on 2025-05-15")


def test_the_commands(agent, cli):
    saved(agent, "sales")
    saved(agent, "other", BY_REGION)
    assert "next due" in cli("saved", "edit", "sales", "--schedule", "@daily", "--alert", "total > 1").stdout
    assert json.loads(cli("saved", "pause", "sales", "--json").stdout)["paused"] is True
    assert "paused" in cli("saved", "list").stdout
    assert "No webhook is set" in cli("saved", "resume", "sales").stdout
    assert cli("saved", "test", "sales").exit_code == 1
    assert "already exists" in cli("saved", "rename", "sales", "OTHER").stderr
    assert cli("--data", "shop.duckdb", "saved", "rename", "sales", "takings").exit_code == 0
    change(PURGE)
    cli("run", "takings")
    assert "has no rows from 2025-01-01" in cli("saved", "show", "takings").stdout
    assert cli("saved", "accept", "takings", "Archived.").exit_code == 0
    Path("questions/other.yml").write_text("]")
    assert [cli("saved", "remove", name).exit_code for name in ("takings", "other", "other")] == [0, 0, 2]
    assert len(json.loads(cli("history", "--search", "TAKINGS unverified", "--json").stdout)) == 1
    assert "No run matches" in cli("history", "--until", "2020-01-01").stdout
