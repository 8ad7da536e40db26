import json
from pathlib import Path

import pytest

from tests.saved.helpers import BY_REGION, change, edit, later, run_due, saved
from tests.shop import TODAY


def sent_after(agent, webhook, sql=None):
    before = len(webhook.accepted)
    if sql:
        change(sql)
    agent.run("sales")
    return webhook.accepted[before:]


@pytest.fixture
def undated(agent):
    """With no dates there is no settled history, so amounts may move without putting the answer in doubt."""
    change("ALTER TABLE orders DROP ordered_at")


def test_a_threshold_is_told_once_for_each_crossing(agent, undated, webhook):
    saved(agent, "sales", BY_REGION, alerts=["total_amount > 20,000"])
    (alert,) = sent_after(agent, webhook)
    assert (alert["kind"], alert["status"]) == ("threshold", "verified")
    assert alert["details"][0].startswith("total_amount for North is 22,")
    assert sent_after(agent, webhook, "UPDATE orders SET amount = amount + 1") == []
    (wider,) = sent_after(agent, webhook, "UPDATE orders SET amount = amount * 2.5")
    assert len(wider["details"]) > len(alert["details"])
    assert sent_after(agent, webhook, "UPDATE orders SET amount = amount / 5") == []
    (again,) = sent_after(agent, webhook, "UPDATE orders SET amount = amount * 2")
    assert len({alert["id"], wider["id"], again["id"]}) == 3


@pytest.mark.parametrize(
    ("when", "counts"),
    [
        ("changed", [0, 1, 0, 1]),
        ("total_amount changes by 10%", [0, 0, 0, 1]),
        ("total_amount rises by 100", [0, 1, 0, 0]),
    ],
)
def test_changes(agent, undated, webhook, when, counts):
    saved(agent, "sales", alerts=[when])
    edits = [None, "UPDATE orders SET amount = amount + 1", None, "UPDATE orders SET amount = amount / 2"]
    assert [len(sent_after(agent, webhook, sql)) for sql in edits] == counts


def test_a_backfill_or_an_ask_neither_alerts_nor_hides_a_change(agent, webhook):
    saved(agent, "sales", alerts=["changed"])
    change("DELETE FROM orders WHERE order_id = 1000")
    agent.run("sales", as_of=TODAY)
    agent.ask("total amount")
    assert webhook.requests == []
    assert len(sent_after(agent, webhook)) == 1


def test_lost_verification_is_told_once_and_silences_thresholds(agent, webhook):
    saved(agent, "sales", BY_REGION, alerts=["total_amount > 30000"])
    double, undo = "INSERT INTO customers FROM customers", "DELETE FROM customers WHERE rowid >= 20"
    (alert,) = sent_after(agent, webhook, double)
    assert (alert["kind"], alert["answer"]) == ("unverified", None)
    assert [len(sent_after(agent, webhook, sql)) for sql in (None, undo, double)] == [0, 0, 1]


def test_a_file_that_breaks_is_told_once(agent, webhook):
    saved(agent, "sales", schedule="* * * * *")
    run_due(agent, later())
    edit("sales", "steps:", "steps: [")
    assert run_due(agent, later(minutes=1)) == run_due(agent, later(minutes=2)) == []
    assert ["sales.yml" in alert["details"][0] for alert in webhook.accepted] == [True]


def test_an_alert_is_kept_and_retried_under_one_id(agent, webhook, cli):
    saved(agent, "sales", schedule="0 0 29 2 *", alerts=["row_count >= 1"], webhook=webhook.url)
    webhook.status = 503
    results = [cli("run", "sales"), cli("run", "--due")]
    assert ([result.exit_code for result in results], webhook.accepted) == ([0, 1], [])
    assert "HTTP 503" in results[0].stderr
    assert not any("s3cret" in result.output for result in results)
    assert not any(b"s3cret" in path.read_bytes() for path in Path(".dbstar").rglob("*") if path.is_file())

    webhook.status, webhook.queued = 200, [500]
    assert [cli("run", "--due").exit_code for _ in range(2)] == [0, 0]
    (alert,) = webhook.accepted
    assert {key for _, key in webhook.requests} == {alert["id"]}


@pytest.mark.parametrize("status", [301, 302, 307])
def test_no_redirect_is_followed(agent, webhook, status):
    saved(agent, "sales", alerts=["row_count = 1"])
    webhook.status = status
    assert sent_after(agent, webhook) == []
    assert [path for path, _ in webhook.requests] == ["/hooks/s3cret-token"]


def test_an_alert_waits_for_its_variable(agent, webhook, cli, monkeypatch):
    saved(agent, "sales", alerts=["row_count = 1"], webhook="$TEAM_HOOK")
    assert "TEAM_HOOK is not set" in cli("run", "sales").stderr
    monkeypatch.setenv("TEAM_HOOK", "s3cret")
    assert "s3cret" not in cli("run", "sales").output
    monkeypatch.setenv("TEAM_HOOK", webhook.url)
    assert len(sent_after(agent, webhook)) == 1


def test_cells_stay_text(agent, webhook):
    change("UPDATE customers SET region = '<!channel> @here\n<http://x|y> & \"z\"' WHERE region = 'North'")
    saved(agent, "sales", BY_REGION, alerts=["total_amount > 20000"])
    edit("sales", "20000", "20000\n    format: slack")
    (alert,) = sent_after(agent, webhook)
    assert '&lt;!channel&gt; @\u2060here &lt;http://x|y&gt; &amp; "z"' in alert["text"]
    assert alert["mrkdwn"] is False
    assert "<" not in json.dumps(alert)
    assert webhook.requests[0][1] in alert["text"]
