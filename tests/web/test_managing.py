"""Saved questions, the history and the glossary, driven in Chromium."""

import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from dbstar import Agent
from tests.saved.helpers import BY_REGION, Webhook, change, saved, text_of


@pytest.fixture
def agent(isolated, shop_path):
    shutil.copy(shop_path, "shop.duckdb")
    with Agent("shop.duckdb") as agent:
        yield agent


def visit(page, client, path):
    page.goto(client.link)
    page.goto(client.url + path)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_a_card_is_edited_tested_paused_and_removed(page, expect, serve, agent):
    with closing(Webhook()) as hook:
        options = {"schedule": "30 8 * * 1", "timezone": "Asia/Tokyo", "webhook": hook.url}
        saved(agent, "sales", BY_REGION, alerts=["total_amount falls by 15%", "changed"], **options)
        visit(page, serve("shop.duckdb"), "/saved")
        card, dialog = page.locator(".saved"), page.get_by_role("dialog")
        expect(card.locator(".trend")).to_contain_text("Total amount for North")
        press(card, "Edit")
        for label, value in {"At": "08:30", "Time zone": "Asia/Tokyo"}.items():
            expect(dialog.get_by_label(label, exact=True)).to_have_value(value)
        expect(dialog.get_by_label("Amount", exact=True).first).to_have_value("15")
        expect(dialog).to_contain_text("Goes to 127.0.0.1")
        dialog.get_by_label("Remove this alert").last.click()
        press(dialog, "Add an alert")
        dialog.get_by_label("Amount", exact=True).last.fill("20000")
        dialog.get_by_label("Name").fill("takings")
        dialog.get_by_label("Time zone").fill("Mars/Olympus")
        press(dialog, "Save")
        expect(dialog.get_by_role("alert")).to_contain_text("time zone")
        dialog.get_by_label("Time zone").fill("Asia/Tokyo")
        press(dialog, "Save")
        expect(card).to_contain_text("Total amount is above 20,000")
        assert re.findall("when: (.*)", text_of("takings")) == [
            "total_amount falls by 15%",
            "total_amount > 20000",
        ]

        press(card.locator(".deliveries li").last, "Test")
        expect(page.locator("#toast")).to_contain_text("A test was delivered")
        assert [body["condition"] for body in hook.accepted] == ["total_amount > 20000"]
        hook.status = 404
        agent.run("takings")
        page.reload()
        expect(card).to_contain_text("1 alert waiting to be sent. The webhook answered HTTP 404")
        assert "s3cret" not in page.content()

    press(card, "Pause")
    expect(card.locator("footer")).to_contain_text("Paused · Every Monday at 08:30")
    press(card, "Edit")
    dialog.get_by_label("Run").select_option("Only when asked")
    press(dialog, "Save")
    expect(card.locator("footer")).to_contain_text("Not scheduled")
    press(card, "Remove")
    press(dialog, "Remove")
    expect(page.get_by_text("Nothing is saved yet")).to_be_visible()


def test_a_doubt_is_said_and_can_be_accepted(page, expect, serve, agent):
    saved(agent, "sales")
    change("DELETE FROM orders WHERE ordered_at < '2025-02-01'")
    agent.run("sales")
    visit(page, serve("shop.duckdb"), "/saved")
    expect(page.locator(".doubts")).to_contain_text("orders has no rows from 2025-01-01 to 2025-01-31")
    press(page, "Accept as a real change")
    page.get_by_label("Why is it real?").fill("January is archived.")
    press(page.get_by_role("dialog"), "Accept")
    expect(page.locator(".verdict .badge").first).to_have_text("Verified")
    page.go_back()
    expect(page.locator(".trend")).to_contain_text("Down ")
    expect(page.locator(".trend circle")).to_have_count(2)


def test_a_pack_is_built_and_scheduled_with_nowhere_to_go(page, expect, serve, agent, monkeypatch):
    monkeypatch.setattr("dbstar.report.page.plot_svg", lambda *_, **__: None)
    total = saved(agent, "sales").rows[0][0]
    visit(page, serve("shop.duckdb"), "/reports")
    dialog = page.get_by_role("dialog")
    press(page, "Build a client pack")
    press(dialog, "Write")
    expect(dialog.get_by_role("alert")).to_contain_text("Name at least one measure")
    dialog.get_by_label("Title").fill("Board pack")
    dialog.get_by_label("Measures").fill("number of customers by region")
    dialog.get_by_role("checkbox").check()
    dialog.get_by_label("Currency").fill("EUR")
    press(dialog, "Write")
    expect(page.frame_locator("iframe").locator(".figures")).to_contain_text(f"€{total:,.0f}")
    press(page, "Save or schedule")
    dialog.get_by_label("Run").select_option("The 1st of each month")
    press(dialog, "Add an alert")
    dialog.get_by_label("Alert on").select_option("always")
    press(dialog, "Save")
    page.get_by_role("link", name="See saved questions").click()
    card = page.locator(".saved", has_text="Board pack")
    expect(card).to_contain_text("No webhook is set; whoever runs dbstar can set one.")
    expect(card.locator("footer")).to_contain_text("The 1st of each month at 07:00")


def test_a_replacement_with_no_schedule_has_none(serve, agent):
    first = saved(agent, "sales", schedule="@daily", alerts=["changed"])
    body = {"run_id": first.run_id, "name": "sales", "replace": True, "schedule": "", "alerts": []}
    client = serve("shop.duckdb")
    assert client.post("/api/saved", json=body).status_code == 201
    status = client.get("/api/saved/sales").json()
    assert (status["schedule"], status["alerts"]) == (None, [])
    assert client.patch("/api/saved/sales", json={"webhook": "$HOME"}).status_code == 422


def test_history_is_searched_and_back_keeps_its_place(page, expect, serve, agent):
    for number in range(130):
        agent._workspace.log.start(f"a{number:011}", f"{'Café' if number % 2 else 'Tea'} sales {number}")
        agent._workspace.log.abandon(f"a{number:011}", "failed", "It broke.")
    visit(page, serve("shop.duckdb"), "/history")
    page.get_by_label("Search").fill("CAFÉ")
    expect(page.locator(".list")).not_to_contain_text("Tea")
    press(page, "Show older")
    expect(page.locator(".list li")).to_have_count(65)
    last = page.get_by_text("Café sales 1", exact=True)
    last.click()
    expect(page).to_have_url(re.compile("/runs/a"))
    expect(page.locator(".list")).to_have_count(0)
    page.go_back()
    expect(last).to_be_in_viewport()
    expect(page.get_by_label("Search")).to_have_value("CAFÉ")
    page.get_by_label("To", exact=True).fill("2020-01-01")
    expect(page.get_by_text("No run matches")).to_be_visible()


def test_the_glossary_is_edited(page, expect, serve, agent):
    wrong = agent.correct(agent.ask("total amount").run_id, "Leave out <b>refunds</b>.")
    visit(page, serve("shop.duckdb"), "/glossary")
    dialog = page.get_by_role("dialog")
    press(page, "Add a term")
    dialog.get_by_label("Term").fill("takings")
    dialog.get_by_label("Meaning").fill("total amount of paid orders")
    press(dialog, "Save")
    press(page, "Edit")
    dialog.get_by_label("Term").fill("turnover")
    press(dialog, "Save")
    expect(page.locator(".entries").first).to_contain_text("turnover")
    press(page.locator("li", has_text="Leave out <b>refunds</b>."), "Remove")
    press(dialog, "Remove")
    expect(page.get_by_text("No answer has been marked wrong.")).to_be_visible()
    assert [term.name for term in agent.glossary().terms] == ["turnover"]
    assert "refunds" not in Path("glossary.yml").read_text() and agent.show(wrong.run_id).status == "verified"
