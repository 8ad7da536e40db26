import datetime as dt
import re
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from dbstar.answer import Answer
from dbstar.core.findings import Finding
from dbstar.present.charts import chart_svg
from dbstar.present.charts.choice import choose
from tests.report.checks import Page, assert_every_number_is_cited
from tests.shop import TODAY

MONTHS = [dt.date(2025, month, 1) for month in (1, 2, 3)]


def result(columns, rows, **details):
    return Answer("1", "Q", "verified", "built-in", "", columns=columns, rows=rows, **details)


def marks(svg, kind):
    return [node for node in ElementTree.fromstring(svg).iter() if node.get("aria-roledescription") == kind]


@pytest.mark.parametrize(
    ("columns", "rows", "kind"),
    [
        (["month", "n"], [[month, 1] for month in MONTHS], "line"),
        (["period", "n"], [["2025-01", 1], ["2025-02", 2]], "line"),
        (["year", "n"], [[2023, 1], [2024, 2]], "line"),
        (["month", "region", "n"], [[month, name, 1] for month in MONTHS for name in "ab"], "line"),
        (
            ["name", "joined", "n"],
            [[name, month, 1] for name, month in zip("abc", MONTHS, strict=True)],
            "bars",
        ),
        (["region", "orders_per_day"], [["a", 1], [None, 2]], "bars"),
        (["rating", "n"], [[1, 10], [2, 30]], "bars"),
        (["price", "sold"], [[n / 2, n % 3] for n in range(30)], "scatter"),
        (["region", "n"], [["a", 1]], None),
        (["region", "n"], [], None),
        (["name", "customer_id"], [["a", 1], ["b", 2]], None),
        (["region", "amount"], [["a", 1], ["a", 2], ["b", 2]], None),
        (["region", "n"], [["a", None], ["b", float("nan")]], None),
    ],
)
def test_the_chart_suits_the_result(columns, rows, kind):
    answer = result(columns, rows)
    assert getattr(choose(answer), "kind", None) == kind
    assert (chart_svg(answer, dark=True, width=320) is None) == (kind is None)


def test_bars_show_the_ranked_figure_and_say_what_is_left_out():
    rows = [[f"n{n}", n % 4, Decimal(30 - n) / 1000] for n in range(30)]
    svg = chart_svg(result(["name", "count", "rate"], rows, percentages=["rate"]))
    assert len(marks(svg, "bar")) == 20 and "3.00%" in svg and "The first 20 of 30 rows." in svg


def test_cells_and_column_names_stay_text():
    svg = chart_svg(result(["a.b[0]'", "<i>x</i>"], [["<b>&\"'</b>\x00", 1], ["datum.y", -2]]))
    assert len(marks(svg, "bar")) == 2 and not Page(svg).tags & {"b", "i"}
    assert "<b>&\"'</b>" in Page(svg).text


def test_an_unfinished_period_is_left_off_the_line():
    note = Finding(
        "unfinished_period", "note", "The period 2025-03-01 to 2025-03-31 has only 3 of its 31 days."
    )
    svg = chart_svg(result(["month", "n"], [[month, 5] for month in MONTHS], findings=[note]))
    assert marks(svg, "line mark")[0].get("d").count("L") == 1 and len(marks(svg, "point")) == 1


@pytest.mark.parametrize(("name", "start"), [("c.svg", b"<svg"), ("c.png", b"\x89PNG"), ("c.html", b"<!doc")])
def test_ask_draws_a_file(cli, shop_path, name, start):
    assert cli("ask", "total amount by region", "--data", shop_path, "--chart", name).exit_code == 0
    assert Path(name).read_bytes().startswith(start)


def test_ask_says_when_it_cannot_draw(cli, shop_path):
    asked = cli("ask", "number of orders", "--data", shop_path, "--chart", "c.svg")
    assert "No chart suits" in asked.stderr and not Path("c.svg").exists()
    refused = cli("ask", "number of orders", "--data", shop_path, "--chart", "c.gif")
    assert refused.exit_code == 2 and ".svg, .png or .html" in refused.stderr


def test_a_report_has_its_charts_inline(shop):
    report = shop.report("amount by region", as_of=TODAY)
    assert (
        report.html.count('"wide"><svg') == report.html.count('"narrow"><svg') == 2
        and not re.search(r"url\((?!#)", report.html)
        and "<script" not in report.html
    )
    assert_every_number_is_cited(report)
