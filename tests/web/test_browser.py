"""The page in real Chromium."""

import re
from pathlib import Path

from tests.scripted_model import code, step
from tests.shop import CUSTOMERS, ORDERS

TOTAL = sum(order.amount for order in ORDERS)
RIGHT = "SELECT SUM(amount) AS total FROM orders"
FANNED = "SELECT SUM(o.amount) AS total FROM orders o LEFT JOIN refunds r ON r.order_id = o.order_id"
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def ask(page, client, question="What is the total amount?"):
    page.goto(client.link)
    page.get_by_label("Your question").fill(question)
    page.keyboard.press("Enter")


def status(page):
    return page.locator(".verdict > header .badge")


def column(page, number):
    return page.locator(f".result tbody td:nth-child({number})")


def test_ask_cite_sort_download_and_follow_up(page, expect, serve):
    client, requested = serve(), []
    page.on("request", lambda request: requested.append(request.url))
    ask(page, client, "Total amount by region, highest first")
    expect(status(page)).to_have_text("Verified")
    expect(page.locator(".basis")).to_have_text("Data checks only; confirm the reading")
    assert re.fullmatch(rf"{client.url}/runs/\w+", page.url)
    assert page.evaluate("document.cookie") == ""
    expect(page.locator(".chart img")).not_to_have_js_property("naturalWidth", 0)

    regions = {customer.customer_id: customer.region for customer in CUSTOMERS}
    totals = {r: sum(o.amount for o in ORDERS if regions[o.customer_id] == r) for r in regions.values()}
    page.get_by_role("button", name="Region", exact=True).click()
    expect(column(page, 1)).to_have_text(sorted(totals))
    page.get_by_role("button", name=f"{max(totals.values()):,}").press("Enter")
    marked = page.get_by_role("row").filter(has=page.get_by_role("gridcell", selected=True))
    expect(marked).to_have_text(f"{max(totals, key=totals.get)}{max(totals.values()):,}")
    expect(page.locator(".inspector pre")).to_contain_text("SUM(")
    expect(page.locator(".inspector .checks")).to_contain_text("No join repeats the rows")
    page.keyboard.press("Escape")
    expect(page.locator(".cited:focus")).to_have_text(f"{max(totals.values()):,}")

    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert f"North,{totals['North']}" in Path(download.value.path()).read_text()
    page.get_by_label("Ask a follow-up").fill("by status instead")
    page.keyboard.press("Enter")
    expect(page.get_by_role("gridcell", name="cancelled")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("gridcell", name="North")).to_be_visible()
    assert all(url.removeprefix("blob:").startswith(client.url) for url in requested)


def test_a_clarifying_question_is_answered_with_a_click(page, expect, model, serve):
    choices = ["What is the total amount?", "What is the total cost?"]
    model.script(planner=[{"action": "ask", "message": "Which total?", "choices": choices}])
    model.answers_with(RIGHT)
    ask(page, serve(), "What is the total?")
    expect(status(page)).to_have_text("Needs your input")
    page.get_by_role("button", name=choices[0]).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(choices[0])
    expect(page.locator(".sentence")).to_contain_text(f"{TOTAL:,}")


def test_a_replaced_step_arrives_live_survives_a_reload_and_can_be_cancelled(
    page, expect, model, hold, serve
):
    model.script(planner=[step("Join refunds."), step("Sum alone.")], coder=[code(FANNED), hold(code(RIGHT))])
    ask(page, serve())
    for _ in range(2):
        expect(page.locator(".live [data-kind=replaced]")).to_contain_text("Replacing step 1")
        expect(page.locator(".live [data-kind=planned].dropped")).to_have_text("Step 1: Join refunds.")
        expect(page.locator(".live [data-kind=planned]:not(.dropped)")).to_have_text("Step 1: Sum alone.")
        page.reload()
    page.get_by_role("button", name="Cancel").click()
    expect(status(page)).to_have_text("Cancelled")


def test_save_schedule_run_and_mark_wrong(page, expect, serve):
    client = serve()
    ask(page, client)
    page.get_by_role("button", name="Save or schedule").click()
    page.get_by_label("Name", exact=True).fill("no/slashes")
    page.get_by_role("dialog").get_by_role("combobox").select_option("Every Monday")
    page.get_by_label("At", exact=True).fill("08:30")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("can't name a saved question")
    page.get_by_label("Name", exact=True).fill("takings")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="See saved questions").click()
    expect(page.locator(".saved footer")).to_contain_text("Every Monday at 08:30, Europe/London")
    assert client.get("/api/saved").json()[0]["schedule"] == "30 8 * * 1"
    page.get_by_role("button", name="Run now").click()
    expect(page.locator(".basis")).to_contain_text("saved question")

    page.get_by_role("button", name="Mark wrong").click()
    page.get_by_label("Correction").fill("Cancelled orders don't count.")
    page.get_by_role("dialog").get_by_role("button", name="Mark wrong").click()
    expect(status(page)).to_have_text("Unverified")
    expect(page.locator(".verdict")).to_contain_text("Don't rely on this answer.")
    expect(page.locator(".verdict .caveats")).to_contain_text("Cancelled orders don't count.")
    expect(page.locator(".result .badge")).to_have_text("Unverified")
    expect(page).to_have_title(re.compile("^Unverified"))
    expect(page.get_by_role("button", name="Save or schedule")).to_have_count(0)


def test_a_warning_is_accepted_with_a_reason(page, expect, serve):
    ask(page, serve(), "Total amount in 2019")
    expect(status(page)).to_have_text("Unverified")
    for _ in range(page.get_by_role("button", name="This is intended").count()):
        page.get_by_role("button", name="This is intended").first.click()
        page.get_by_label("Why is this intended?").fill("We opened in 2025.")
        with page.expect_response(re.compile("/page$")):
            page.get_by_role("button", name="Ask again").click()
        expect(page.get_by_role("dialog")).to_have_count(0)
    expect(status(page)).to_have_text("Verified")
    expect(page.locator(".verdict .caveats")).to_contain_text("Reason given: We opened in 2025.")


def test_a_long_result_is_sorted_whole_and_says_where_it_was_cut(page, expect, model, serve, database):
    Path("dbstar.toml").write_text("[limits]\nrows = 450")
    model.answers_with("SELECT n, NULLIF(n, 3) AS m FROM numbers ORDER BY n")
    ask(page, serve(database("CREATE TABLE numbers AS SELECT range AS n FROM range(500)")), "List them")
    expect(page.locator(".result h2")).to_contain_text("the first 450 of 500 rows")
    for _ in ("ascending", "descending"):
        page.get_by_role("button", name="M", exact=True).click()
    expect(column(page, 2).first).to_have_text("449")
    for _ in range(2):
        page.get_by_role("button", name="Show more rows").click()
    expect(column(page, 2).last).to_have_text("NULL")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert download.value.suggested_filename.endswith("-first-450.csv")


def test_markup_stays_text_and_numbers_keep_their_digits(page, expect, model, serve, database):
    path = database(
        f"""CREATE TABLE "<i>t" AS SELECT "<b>c", amount::DECIMAL(38, 20) AS amount, big FROM (VALUES
        ('😀 {MARKUP}', '0.10000000000000000002', 9007199254740993),
        ('plain', '0.10000000000000000001', 9007199254740992)) AS v("<b>c", amount, big)"""
    )
    sql = 'SELECT "<b>c" AS label, big, amount FROM "<i>t" ORDER BY big DESC'
    model.script(planner=[step(MARKUP, reading=MARKUP)], coder=[code(sql)])
    model.script(finalizer=[{"template": "{0.label} has {0.big}."}])
    ask(page, serve(path), MARKUP)
    expect(page.locator(".cited")).to_have_text([f"😀 {MARKUP}", "9,007,199,254,740,993"])
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    page.get_by_role("button", name="Big", exact=True).click()
    expect(column(page, 1)).to_have_text(["plain", f"😀 {MARKUP}"])
    column(page, 1).first.focus()
    for key in ("ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".inspector dd").first).to_have_text("0.10000000000000000002")
    injected = page.locator("main script, main i, main img:not(.chart img)")
    expect(injected).to_have_count(0)
    for link, text in (("History", MARKUP), ("Data", "<i>t"), ("<i>t", "<b>c")):
        page.get_by_role("link", name=link).first.click()
        expect(page.locator("main strong").first).to_have_text(text)
        expect(injected).to_have_count(0)


def test_a_first_visit_on_a_phone_from_the_token_to_a_report(page, expect, serve):
    def fits():
        return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    client = serve()
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto(client.url)
    page.get_by_label("Link or token").fill(client.link)
    page.keyboard.press("Enter")
    page.get_by_role("button", name=re.compile("^Show the .* by")).first.click()
    expect(page.locator(".chart img")).to_have_attribute("src", re.compile("dark=true"))
    assert fits()
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator(".chart img")).to_have_attribute("src", re.compile("dark=false"))
    page.goto(f"{client.url}/data/orders")
    expect(page.locator(".diagram")).to_contain_text("customers")
    assert fits()
    page.get_by_role("link", name="Reports").click()
    page.get_by_label("Topic").fill("total amount in March 2025")
    page.keyboard.press("Enter")
    march = sum(order.amount for order in ORDERS if order.ordered_at.month == 3)
    expect(page.frame_locator("iframe").locator("body")).to_contain_text(f"{march:,}")
    assert fits()
