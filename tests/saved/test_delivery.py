"""Deliveries, and webhooks on loopback that refuse, fail, hang and drip."""

import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from dbstar import Agent
from dbstar.schedule.webhook import post
from tests.saved.helpers import BY_REGION, change, later, run_due, saved


@pytest.fixture
def listener():
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        yield server, f"http://127.0.0.1:{server.getsockname()[1]}/s3cret"


def drip(server):
    with suppress(OSError), server.accept()[0] as connection:
        for byte in b"HTTP/1.1" + b" " * 2000:
            connection.send(bytes([byte]))
            time.sleep(0.02)


def test_a_reply_that_drips_is_cut_off(listener):
    server, url = listener
    server.listen()
    dripping = threading.Thread(target=drip, args=(server,))
    dripping.start()
    assert "didn't answer in 0.3 seconds" in post(url, "id", {}, 0.3).reason
    dripping.join()


@pytest.mark.parametrize(("listens", "said"), [(False, "refused the connection"), (True, "didn't answer")])
def test_a_webhook_that_refuses_or_hangs_is_shown(shop, webhook, listener, listens, said):
    server, url = listener
    if listens:
        server.listen()
    with Path("dbstar.toml").open("a") as settings:
        settings.write("[alerts]\ntimeout_seconds = 0.2\n")
    with Agent() as agent:
        saved(agent, "sales", alerts=["total > 1"], webhook=url)
        assert agent.run("sales").status == "verified"
        (alert,), (test,) = agent.saved_status("sales").alerts, agent.test_alerts("sales")
    assert said in alert.problem and said in test.problem and (alert.unsent, alert.last_sent) == (1, None)
    assert alert.destination == "127.0.0.1 (the webhook in its file)"


def test_a_failure_shows_until_the_alert_is_sent(agent, webhook):
    saved(agent, "sales", alerts=["total > 1"])
    webhook.status = 500
    agent.run("sales")
    assert "HTTP 500" in agent.saved_status("sales").alerts[0].problem
    webhook.status = 200
    assert agent.test_alerts("sales", 1)[0].problem is None
    agent.rename("sales", "takings")
    agent.run("takings")
    (alert,) = agent.saved_status("takings").alerts
    assert (alert.problem, alert.unsent, bool(alert.last_sent)) == (None, 0, True)
    assert [body["kind"] for body in webhook.accepted] == ["test", "threshold"]


def test_a_schedule_delivers_each_answer_with_its_doubts(agent, webhook):
    first = saved(agent, "sales", BY_REGION, schedule="@daily", alerts=["always"])
    run_due(agent, later())
    change("INSERT INTO orders FROM orders")
    run_due(agent, later(days=1))
    good, bad = webhook.accepted
    assert (good["kind"], good["answer"], good["rows"]) == ("answer", first.text, first.to_dict()["rows"])
    assert "\nNorth, 22," in good["text"]
    assert bad["status"] == "unverified" and "(unverified)" in bad["text"] and "too many" in bad["text"]


def test_a_group_that_vanishes_has_fallen_and_is_told_once(agent, webhook):
    saved(agent, "sales", BY_REGION, alerts=["total_amount falls by 15%"])
    change(
        "DELETE FROM orders WHERE customer_id IN (SELECT customer_id FROM customers WHERE region = 'West')"
    )
    agent.run("sales")
    agent.run("sales")
    agent.accept("sales", "The West is closed.")
    (fall,) = [body for body in webhook.accepted if body["kind"] == "change"]
    assert fall["details"][0].startswith("total_amount for West: ") and fall["details"][0].endswith(
        "no rows."
    )
