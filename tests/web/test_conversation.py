"""A conversation and its controls, in real Chromium."""

from tests.scripted_model import code, step
from tests.shop import CUSTOMERS, ORDERS
from tests.web.test_browser import RIGHT, ask, column, status

REGIONS = {customer.customer_id: customer.region for customer in CUSTOMERS}


def say(page, label, words):
    page.get_by_label(label).fill(words)
    page.keyboard.press("Enter")


def choose(page, expect, menu, option):
    expect(page.locator(".controls [aria-busy]")).to_have_count(0)
    page.get_by_role("combobox", name=menu, exact=True).select_option(label=option)


def test_a_thread_survives_a_reload_and_is_changed_by_its_controls(page, expect, serve):
    ask(page, serve(), "Total amount by status")
    say(page, "Ask a follow-up", "by region instead")
    expect(page.get_by_role("gridcell", name="North")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("by region instead")
    expect(page.get_by_label("Earlier in this conversation")).to_contain_text("Total amount by status")

    choose(page, expect, "Measure 1", "Number of orders")
    choose(page, expect, "Add a filter", "Region")
    page.get_by_role("checkbox", name="North").check()
    page.get_by_role("button", name="Use this filter").click()
    expect(page.locator(".chip")).to_contain_text("North")
    page.get_by_role("button", name="Update the answer").click()
    expect(column(page, 2)).to_have_text(
        [str(sum(REGIONS[order.customer_id] == "North" for order in ORDERS))]
    )

    page.get_by_role("link", name="Total amount by status").click()
    expect(page.get_by_label("Later in this conversation").get_by_role("link")).to_have_count(2)


def test_a_refusal_opens_the_controls_on_a_phone(page, expect, serve):
    page.set_viewport_size({"width": 375, "height": 700})
    ask(page, serve(), "Total amount by zodiac sign")
    expect(page.get_by_role("combobox", name="Measure 1")).to_have_value("Total order amount")
    choose(page, expect, "Add a group", "Order status")
    expect(page.get_by_role("combobox", name="By 1")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert "--" not in page.locator("main").inner_text()
    page.get_by_role("button", name="Answer this").click()
    expect(status(page)).to_have_text("Verified")
    expect(page.get_by_role("gridcell", name="cancelled")).to_be_visible()


def test_a_correction_is_undone(page, expect, serve):
    client = serve()
    run_id = client.ask()["run_id"]
    client.post(f"/api/runs/{run_id}/correction", json={"correction": "It should be in euros."})
    page.goto(client.link)
    page.goto(f"{client.url}/runs/{run_id}")
    expect(status(page)).to_have_text("Unverified")
    page.get_by_role("button", name="Undo").click()
    expect(status(page)).to_have_text("Verified")


def test_a_cancelled_turn_is_asked_again_as_it_was(page, expect, model, hold, serve):
    model.script(planner=[step(), hold(step()), step()], coder=[code(RIGHT)] * 2)
    client = serve()
    first = client.ask(as_of="2025-05-01", guidelines="No decimals")
    page.goto(client.link)
    page.goto(f"{client.url}/runs/{first['run_id']}")
    say(page, "Ask a follow-up", "and again?")
    page.get_by_role("button", name="Cancel").click()
    hold.set()
    expect(status(page)).to_have_text("Cancelled")
    page.reload()
    expect(page.get_by_label("Earlier in this conversation")).to_contain_text(first["question"])
    model.script(planner=[step()], coder=[code(RIGHT)])
    page.get_by_role("button", name="Try again").click()
    expect(status(page)).to_have_text("Verified")
    again = client.wait(page.url.rpartition("/")[2])["answer"]
    assert (again["follows"], again["as_of"], again["guidelines"]) == (
        first["run_id"],
        "2025-05-01",
        "No decimals",
    )


def test_a_report_is_remembered_as_one(serve):
    client = serve()
    run_id = client.post("/api/reports", json={"topic": "zodiac", "as_of": "2025-05-01"}).json()["run_id"]
    client.wait(run_id)
    (turn,) = client.get(f"/api/runs/{run_id}/page").json()["conversation"]
    assert turn["asked"] == {"topic": "zodiac", "as_of": "2025-05-01"}


def test_advice_names_no_flag_or_command(page, serve):
    page.goto(serve().link)
    messages = [
        "This needs a model; set one with --model or DBSTAR_MODEL.",
        "There is a saved question x; choose another name, or replace it with --force.",
        'If the data has really changed, accept it: `dbstar saved accept x "why"`.',
        "No data source is set; pass --data, --project-dir or --connection.",
    ]
    script = "async (texts) => texts.map((await import('/static/js/advice.js')).forThePage)"
    shown = page.evaluate(script, messages)
    assert shown[0] == "This needs a model; whoever runs dbstar can set one."
    assert not any("--" in text or "`" in text for text in shown)
