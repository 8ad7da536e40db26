"""Reports of several measures and saved questions, and what makes one fit to send."""

import re
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from dbstar import Agent, DbstarError
from dbstar.present.charts import plot_svg
from dbstar.present.charts.plot import Plot, Point
from dbstar.report.cells import plot_of
from tests.report.checks import Page, assert_every_number_is_cited, records
from tests.saved.helpers import Webhook, blockers

pytestmark = pytest.mark.usefixtures("undrawn")
AS_OF = "2024-02-10"


@pytest.fixture
def trader(isolated):
    """Sales are price times quantity, less a discount. Two columns hold the same country."""
    with duckdb.connect("trader.duckdb") as database:
        database.execute(
            """CREATE TABLE employees AS FROM (VALUES (1, 'Steve', 'Johnson'), (2, 'Steve', 'Park'))
                e(employee_id, first_name, last_name);
            CREATE TABLE orders AS SELECT i AS order_id, DATE '2023-11-01' + (i // 4)::INT AS order_date,
                1 + i % 2 AS employee_id, ['Chile', 'Peru'][1 + (i % 4 = 3)::INT] AS country,
                country AS billing_country, i % 4 = 1 AS is_gift FROM range(400) t(i);
            CREATE TABLE order_lines AS SELECT order_id, line_no, 10.0 * line_no AS unit_price,
                (1 + order_id % 3 + (month(order_date) = 1 AND employee_id = 1)::INT)::INT AS quantity,
                0.5 * (line_no - 1) AS discount FROM orders, range(1, 3) l(line_no)"""
        )
        (january,) = database.execute(
            "SELECT SUM(unit_price * quantity * (1 - discount)) FROM order_lines JOIN orders USING (order_id)"
            " WHERE month(order_date) = 1"
        ).fetchone()
    with Agent("trader.duckdb") as agent:
        yield agent, january


def test_sales_that_are_price_times_quantity_are_fit_to_send(trader):
    agent, january = trader
    report = agent.report("sales", as_of=AS_OF, currency="gbp")
    assert report.status == "verified", report.not_established
    assert report.text.startswith(f"Sales rose to £{january:,.0f} in Jan 2024")
    titles = [section.title.partition(",")[0] for section in report.sections if section.display.cut]
    assert len([title for title in titles if "country" in title]) == 1 and "By employee" in titles
    assert "Steve Johnson (+£" in Page(report.html).text
    assert records(report, "What moved")[0]["segment"].startswith("Johnson")
    assert agent.open_report("last").sections[1].display == report.sections[1].display
    assert_every_number_is_cited(report)


def test_a_packs_words_are_its_readers(sales):
    path = sales("ALTER TABLE orders RENAME amount TO total; ALTER TABLE orders ADD freight INT DEFAULT 2")
    parts = {"measures": ["average order value by region", "freight by region"], "currency": "USD"}
    report = Agent(path).report("Monthly review", as_of=AS_OF, **parts)
    assert [(key.label, key.figure.text) for key in report.key_figures if not key.is_comparison] == [
        ("Average order value, Jan 2024", "$20.52"),
        ("Total freight, Jan 2024", "$124.00"),
    ]
    said = " ".join(section.statement.text for section in report.sections if section.statement)
    assert re.search("(season of|unusual for) average order value", said) and "order total" not in said
    assert "Total freight: Dated by the order date." in report.reading
    assert "Searched" in " ".join(report.caveats) and "Searched" not in " ".join(report.main_caveats)


def test_a_month_with_no_rows_is_the_low_of_a_count(sales):
    path = sales("DELETE FROM orders WHERE date_trunc('month', order_date) = '2023-06-01'")
    report = Agent(path).report("monthly number of orders by region", as_of=AS_OF)
    trend = next(section for section in report.sections if section.title.endswith("by month"))
    assert "low" not in trend.statement.text and "At least one month has none" in trend.statement.text
    assert [f"{point.x:%Y-%m}" for point in plot_of(trend).points if point.y == 0] == ["2023-06"]


def test_a_boolean_is_a_breakdown_like_any_other(trader):
    report = trader[0].report("revenue by is gift", as_of=AS_OF)
    assert report.status == "verified" and "By gift (yes or no), the largest rise was for No" in report.text


def test_a_pack_is_saved_scheduled_and_delivered(sales):
    with Agent(sales()) as agent, closing(Webhook()) as hook:
        agent.save(agent.ask("total amount in East last month", as_of=AS_OF).run_id, "east")
        parts = {"measures": ["revenue", "number of orders"], "saved": ["east"], "currency": "EUR"}
        report = agent.report("Board pack for last month", as_of=AS_OF, **parts)
        assert report.status == "verified", report.not_established
        assert [(key.label, key.figure.text) for key in report.key_figures if not key.is_comparison] == [
            ("Revenue, Jan 2024", "€1,272"),
            ("Number of orders, Jan 2024", "62"),
            ("Total amount in East last month", "€946"),
        ]
        assert "<b>Total amount in East last month</b><br>" in report.html
        agent.save(report.report_id, "board", schedule="@monthly", alerts=["always"], webhook=hook.url)
        agent.rename("east", "eastern")
        assert agent.run("board", as_of="2024-03-10", alerts=True).status == "verified"
        (sent,) = hook.accepted
        assert "€1,190 in Feb 2024" in sent["text"] and "€885" in sent["html"]
        assert "The number of orders fell to 58" in sent["text"]

        sales("UPDATE orders SET amount = amount * 100 WHERE order_date = '2024-02-20'")
        answer = agent.run("board", as_of="2024-03-10")
        assert "orders.amount" in blockers(answer)["data_drift"]
        doubted = agent.open_report(answer.run_id)
        assert "What is in doubt" in doubted.html
        assert [key.label for key in doubted.key_figures if not key.is_comparison] == [
            "Number of orders, Feb 2024"
        ]


def test_a_topic_may_list_its_measures_and_a_lost_one_is_in_doubt(sales):
    with Agent(sales()) as agent:
        listed = agent.report("revenue and orders in January 2024", as_of=AS_OF)
        assert [key.figure.text for key in listed.key_figures if not key.is_comparison] == ["1,272", "62"]
        partly = agent.report(measures=["number of orders in 2023", "weather"], as_of=AS_OF)
    assert (
        partly.status == "unverified" and partly.summary and partly.not_established[0].question == "weather"
    )


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"measures": ["amount"], "currency": "<b>"}, "isn't a currency"),
        ({"saved": ["absent"]}, "no saved question"),
        ({"measures": [" "]}, "is empty"),
        ({"measures": ["amount"] * 13}, "at most 12"),
    ],
)
def test_a_slip_is_refused_before_any_work(shop, parts, said):
    with pytest.raises(DbstarError, match=said):
        shop.report(**parts)
    assert shop.history() == []


def test_the_datas_own_currency_comes_before_the_setting(sales):
    Path("dbstar.toml").write_text('[report]\ncurrency = "EUR"\n')
    with Agent(sales("ALTER TABLE orders RENAME amount TO amount_usd")) as agent:
        assert "rose to $1,272" in agent.report("monthly revenue by region", as_of=AS_OF).text


def test_a_long_label_is_wrapped_and_never_cut():
    name = "The Worshipful Company of International Spectacle Makers and Sons"
    svg = plot_svg(Plot("bars", [Point(name, 2, "2"), Point(name, 1, "1")], "", "Sales", False), width=360)
    text = " ".join(re.findall(r"<tspan[^>]*>([^<]*)", svg)).replace("\u200b", "")
    assert text.count(name) == 2 and "…" not in svg


def test_a_report_with_personal_values_is_delivered_without_its_page(sales):
    Path("dbstar.toml").write_text('[access]\npersonal = ["region"]\n')
    with Agent(sales()) as agent, closing(Webhook()) as hook:
        agent.save(agent.ask("total amount by region", as_of=AS_OF).run_id, "regions")
        report = agent.report(measures=["number of orders in 2023"], saved=["regions"], as_of=AS_OF)
        agent.save(report.report_id, "board", alerts=["always"], webhook=hook.url)
        agent.run("board", as_of=AS_OF, alerts=True)
    assert "East" in report.html and len(hook.accepted) == 1 and "East" not in str(hook.accepted)
