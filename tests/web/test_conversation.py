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


def update(page, expect):
    expect(page.locator(".controls [aria-busy]")).to_have_count(0)
    with page.expect_response(lambda response: response.url.endswith("/page")):
        page.get_by_role("button", name="Update the answer").click()


def test_days_a_bound_and_a_comparison_are_chosen(page, expect, serve):
    def total(month):
        amounts = (order.amount for order in ORDERS if order.ordered_at.month == month)
        return f"{sum(amount for amount in amounts if amount >= 50):,}"

    ask(page, serve(), "Total amount")
    dialog = page.get_by_role("dialog")
    choose(page, expect, "Period", "Between two days…")
    dialog.get_by_label("From").fill("2025-03-01")
    for last in ("2025-02-01", "2025-03-31"):
        dialog.get_by_label("To", exact=True).fill(last)
        dialog.get_by_role("button", name="Use these days").click()
        expect(dialog.get_by_text("The first day is after the last.")).to_have_count(int(last < "2025-03"))
    choose(page, expect, "Add a filter", "Order amount")
    dialog.get_by_role("combobox").select_option("at least")
    dialog.get_by_label("Number").fill("50")
    dialog.get_by_role("button", name="Use this filter").click()
    expect(page.locator(".chip")).to_contain_text("50")
    page.get_by_role("combobox", name="Comparison").select_option(index=1)
    update(page, expect)
    expect(column(page, 1)).to_have_text(total(3))
    expect(column(page, 2)).to_have_text(total(2))

    page.locator(".chip").get_by_role("button").click()
    expect(page.locator(".chip")).to_have_count(0)
    page.get_by_role("button", name="Reset").click()
    expect(page.locator(".chip")).to_contain_text("50")


def test_a_ranking_is_dropped_and_a_running_total_chosen(page, expect, serve):
    ask(page, serve(), "Top 2 regions by total amount")
    page.get_by_role("button", name="Remove: Only the first 2").click()
    choose(page, expect, "By 1", "Month")
    choose(page, expect, "Over time", "Running total")
    update(page, expect)
    expect(page.get_by_role("gridcell", name=f"{sum(order.amount for order in ORDERS):,}")).to_be_visible()


def test_a_choice_is_remembered_and_not_asked_again(page, expect, serve):
    client = serve()
    ask(page, client, "Total amout by region")
    page.get_by_label("Remember my choice").check()
    page.locator(".choosing .choice").first.click()
    expect(status(page)).to_have_text("Verified")
    assert client.ask("Total amout")["status"] == "verified"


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
