import datetime as dt
import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from dbstar import Agent, Cancellation, Cancelled, DbstarError
from tests.example import AS_OF, built_example, example_flags
from tests.report.checks import Page, assert_every_number_is_cited, records
from tests.shop import CUSTOMERS, ORDERS, TODAY

pytestmark = pytest.mark.usefixtures("undrawn")

REGION = {customer.customer_id: customer.region for customer in CUSTOMERS}


def amount(month, region=None, status=None):
    return sum(
        order.amount
        for order in ORDERS
        if order.ordered_at.month == month
        and region in (None, REGION[order.customer_id])
        and status in (None, order.status)
    )


def test_revenue_compares_whole_months_and_attributes_the_change(shop):
    report = shop.report("How is revenue changing, and where?", as_of=TODAY)
    assert report.status == "verified" and report.usage.model_calls == 0
    assert "taken to mean the sum of each order's amount" in report.reading
    (change,) = records(report, "Change in")
    assert (change["previous"], change["latest"]) == (amount(3), amount(4))
    assert "fell to 6,864 in Apr 2025 from 11,963 in Mar 2025" in report.text
    assert [row["month"].month for row in records(report, "Revenue by month")] == [1, 2, 3, 4]
    for row in records(report, "By region"):
        assert row["change"] == amount(4, row["region"]) - amount(3, row["region"])
        assert row["share_of_change"] == pytest.approx(float(row["change"] / change["change"]))
    assert any("Apr 2025, the last whole month" in caveat for caveat in report.caveats)
    assert (
        report.usage.warehouse_queries >= sum(s.answer.usage.warehouse_queries for s in report.sections) > 0
    )
    assert_every_number_is_cited(report)


def test_a_topic_can_give_a_condition_a_cut_and_a_period(shop):
    report = shop.report("How did paid revenue by region change in March 2025, and why?", as_of=TODAY)
    (change,) = records(report, "Change in")
    assert (change["previous"], change["latest"]) == (amount(2, status="paid"), amount(3, status="paid"))
    assert [s.title for s in report.sections if s.title.startswith("By")] == [
        "By region, Feb 2025 to Mar 2025"
    ]


def test_a_backfill_ignores_later_rows(shop):
    (change,) = records(shop.report("amount by region", as_of="2025-03-30"), "Change in")
    assert (change["previous"], change["latest"]) == (amount(1), amount(2))


def test_a_year_is_set_beside_the_year_before(sales):
    report = Agent(sales()).report("amount in 2024", as_of="2025-02-10")
    assert "in 2024 from 7,672 in 2023" in report.text
    assert records(report, "By region")[0]["region"] == "East"
    assert_every_number_is_cited(report, allowed=["2024"])


def test_old_data_is_compared_where_it_is_whole(sales):
    report = Agent(sales()).report("amount", as_of="2026-01-01")
    (change,) = records(report, "Change in")
    assert (change["latest_quarter"], change["year_earlier"]) == (dt.date(2024, 10, 1), 2 * (92 * 10 + 47))
    assert any("The data ends on 10 Feb 2025" in caveat for caveat in report.caveats)


def test_a_column_named_total_is_summed(sales):
    report = Agent(sales("ALTER TABLE orders RENAME amount TO o_totalprice")).report("total price in 2024")
    assert "in 2024 from 7,672 in 2023" in report.text


@pytest.mark.parametrize(
    ("amount", "said"),
    [
        ("-amount", "rose to -1,190 in Feb 2024 from -1,272 in Jan 2024, a change of +82."),
        ("(day(order_date) = 1)::INT * IF((region = 'East') = (month(order_date) = 1), 3, 5)", "cancel out"),
    ],
)
def test_a_change_with_no_percentage_is_still_reported(sales, amount, said):
    agent = Agent(sales(f"UPDATE orders SET amount = {amount}"))
    report = agent.report("monthly total amount", as_of="2024-03-10")
    assert report.status == "verified" and said in report.text


def test_an_average_is_never_attributed(shop):
    report = shop.report("average amount by region", as_of=TODAY)
    assert report.status == "verified" and "By region, the largest" in report.text
    assert "share_of_change" not in records(report, "By region")[0]


def test_a_measure_with_no_date_says_so(shop):
    report = shop.report("number of customers", as_of=TODAY)
    assert "came to 20" in report.text and "No single date" in report.not_established[0].reason


@pytest.mark.parametrize("topic", ["weather", "wholesale revenue", "?", "revenue in 2019", "amount " * 99])
def test_what_the_data_lacks_gets_no_figure(shop, topic):
    report = shop.report(topic, as_of=TODAY)
    assert report.status != "verified" and not report.summary and report.not_established


def test_an_unknown_cut_is_not_passed_over(shop):
    report = shop.report("amount by colour", as_of=TODAY)
    assert report.status == "unverified" and "colour" in report.not_established[0].reason


def test_the_glossary_defines_the_topic(shop):
    Path("glossary.yml").write_text("version: 1\nterms:\n  revenue: total amount of paid orders\n")
    report = shop.report("revenue by region", as_of=TODAY)
    assert report.status == "verified" and records(report, "Change in")[0]["latest"] == amount(
        4, status="paid"
    )


def test_the_questions_share_one_limit_on_queries(shop, shop_path):
    shop.profile()
    report = Agent(shop_path, limits={"queries": 4}).report("amount", as_of=TODAY)
    assert report.status == "unverified" and report.usage.warehouse_queries == 4
    assert any("limits.queries" in gap.reason for gap in report.not_established)


def test_cancelling_stops_the_report_and_keeps_nothing(shop):
    stop = Cancellation()
    with pytest.raises(Cancelled):
        shop.report("amount", cancellation=stop, on_event=lambda e: e.kind == "executed" and stop.cancel())
    assert shop.reports() == [] and shop.history()[0].status == "cancelled"


def test_cell_text_stays_text(sales):
    name = "<b>E</b> ![i](a.png) | {0.x} *y*"
    report = Agent(sales(f"UPDATE orders SET region = '{name}' WHERE region = 'East'")).report(
        "amount in 2024"
    )
    for page in (Page(report.html), Page(MarkdownIt().enable("table").render(report.markdown))):
        assert page.text.count(name) >= 2 and not page.tags & {"img", "script", "em"}
        assert all(address.startswith(("#", "data:")) for address in page.addresses)


def test_reports_are_kept_listed_and_pruned(shop):
    first, second = (shop.report(topic, as_of=TODAY) for topic in ("amount by status", "weather"))
    assert [each.report_id for each in shop.reports()] == [second.report_id, first.report_id]
    assert [run.run_id for run in shop.history()] == [second.report_id, first.report_id]
    opened = shop.open_report(first.report_id[:8])
    assert (
        opened.to_dict() == first.to_dict()
        and opened.sections[1].answer.rows == first.sections[1].answer.rows
    )
    assert shop.show(first.report_id).text == first.summary[0].text
    Path(f".dbstar/reports/{first.report_id}/report.json").write_text('{"version": 99}')
    for wrong, cause in (
        (first.report_id, "format version 99"),
        ("../cache", "no report"),
        ("", "no report"),
    ):
        with pytest.raises(DbstarError, match=cause):
            shop.open_report(wrong)
    shop.prune(older_than_days=0)
    assert shop.reports() == []


def test_the_command(cli, shop_path):
    flags = ("--data", shop_path)
    made = cli("report", "amount by status", *flags, "--output", "r.md", "--output", "r.html", "--json")
    report = json.loads(made.stdout)
    assert made.exit_code == 0 and Path("r.md").read_text() == report["markdown"] and report["citations"]
    assert report["report_id"] in cli("report", "--list", *flags).stdout
    assert "status, the largest" in cli("report", "--show", "last", *flags).stdout
    assert cli("report", "weather", *flags).exit_code == 1
    for wrong in ([], [" "], ["amount", "--list"], ["amount", "--output", "r.pdf"]):
        assert cli("report", *wrong, *flags).exit_code == 2


def test_part_of_a_metrics_name_and_a_rates_change(tmp_path_factory):
    with Agent(**example_flags(built_example(tmp_path_factory))) as agent:
        report = agent.report("How is card fraud by region changing?", as_of=AS_OF)
        assert "fraud losses for card" in report.reading and "channel is 'card'" in report.reading
        assert "gross fraud for card" in report.choices
        report = agent.report("fraud loss rate by institution", as_of=AS_OF)
    (change,), (*_, whole) = records(report, "Change in"), records(report, "What moved")
    assert report.status == "verified" and "percentage points" in report.text
    assert 100 * whole["effect"] == pytest.approx(change["change_in_points"], rel=1e-3)
    assert [key.figure.text[-1] for key in report.key_figures[:1]] == ["%"]
    assert_every_number_is_cited(report)
