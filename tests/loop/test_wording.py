import datetime as dt
from decimal import Decimal

import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar.core.numbers import format_cell
from dbstar.loop.compare import contains_result
from dbstar.present.wording.audit import audit
from dbstar.present.wording.guidelines import Style, read_guidelines
from dbstar.present.wording.neutral import neutral_template
from dbstar.present.wording.template import Cells, TemplateError, fill

CELLS = Cells(
    2,
    ["region", "sales", "share"],
    [["North", Decimal("1234567.125"), 0.625], ["South", Decimal("2.50"), 0.375]],
    percentages=["share"],
)
QUESTION = "Which of the top 2 regions led in 2024?"


@pytest.mark.parametrize(
    ("template", "guidelines", "text"),
    [
        ("{0.region}: {0.sales}, {0.share}", None, "North: 1,234,567.13, 62.50%"),
        ("{0.share|percent:0} {1.sales|fixed:0} {0.sales|raw}", None, "63% 3 1234567.125"),
        ("{0.sales}", "Answer with just a number rounded to 6 decimals.", "1234567.125000"),
        ("{0.share}", "Give only the number.", "0.625"),
        ("{0.sales}", "Round to the nearest whole number", "1,234,567"),
        ("{1.sales}", "Answer in a whole sentence, and use only the metric system.", "2.50"),
        ("{*.REGION} {{x}}", None, "North, South {x}"),
    ],
)
def test_code_fills_in_and_locates_every_cell(template, guidelines, text):
    filled, citations = fill(template, CELLS, read_guidelines(guidelines))
    assert filled == text
    for cited in citations:
        assert filled[cited.start :].startswith(cited.text)
        assert CELLS.rows[cited.row][CELLS.columns.index(cited.column)] == cited.value


@pytest.mark.parametrize(
    "template",
    [
        "{0.region} sold 1.2 million.",
        "{0.region} sold twice as much.",
        "{0.region} leads the three others.",
        "{0.region} sold ٣ more.",
        "{0.sales}2",
        "{0.sales}{1.sales}",
        "It fell by -{0.sales}",
        "{0.sales}k",
        "{0.share}%",
        "South leads, with {0.sales}.",
        "{1.region} leads, with {0.sales}.",
        "{0.region} sold {1.sales} and {1.region} sold {0.sales}.",
        "{0.sales}\u200b{1.sales}",
        "It fell (\u2013${0.sales})",
        "{0.sales|percent}",
        "{5.sales}",
        "{0.profit}",
        "{0.sales|squared}",
        "It went well.",
    ],
)
def test_wording_that_no_cell_supports_is_rejected(template):
    with pytest.raises(TemplateError):
        audit(template, CELLS, QUESTION, "")


@pytest.mark.parametrize(
    "template", ["{0.year}: {1.rate}", "{0.rate}% in {0.year}", "{0.rate} million in {0.year}"]
)
def test_a_number_keeps_its_year_and_its_scale(template):
    cells = Cells(1, ["year", "rate"], [[2023, 0.25], [2024, 0.5]])
    audit("{0.year} and {1.year}: {0.rate} and {1.rate|percent}", cells, "Over a million?", "")
    with pytest.raises(TemplateError):
        audit(template, cells, "Over a million?", "")


def neutral_text(columns, rows):
    cells, tree = Cells(1, columns, rows), sqlglot.parse_one("SELECT a, b FROM t")
    return fill(neutral_template(cells, tree, "?", Style()), cells, Style())[0]


def test_a_column_named_like_a_position_is_not_mistaken_for_it():
    assert neutral_text(["#1", "cost"], [[5, 7]]) == "Result: 5; cost: 7."


def test_a_long_time_series_leads_with_its_latest_period():
    text = neutral_text(["month", "sales"], [[dt.date(2025, month, 1), month] for month in range(1, 9)])
    assert text.startswith("Sales by month, latest first: Aug 2025 (8); Jul 2025 (7);")


def test_numbers_from_the_question_are_allowed():
    template = "Of the top 2 in 2024, {0.region} is the one that led, with {0.sales} ({0.share|percent:1})."
    audit(template, CELLS, QUESTION, "")
    assert fill(template, CELLS, Style())[0].endswith("1,234,567.13 (62.5%).")


@pytest.mark.parametrize(
    ("value", "column", "text"),
    [
        (2024, "year", "2024"),
        (123456, "CustomerId", "123456"),
        (123456, "paid", "123,456"),
        (0.00001234567, "rate", "0.00001235"),
        (Decimal("19.90"), "price", "19.90"),
        (Decimal("12345678901234567890.12"), "x", "12,345,678,901,234,567,890.12"),
        (float("nan"), "x", "NaN"),
    ],
)
def test_cells_read_naturally(value, column, text):
    assert format_cell(value, column) == text


CELL = st.none() | st.text(max_size=6) | st.integers() | st.floats() | st.decimals(places=3) | st.dates()


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text(max_size=8), min_size=2, max_size=2), st.lists(st.tuples(CELL, CELL), max_size=7))
def test_neutral_wording_has_no_digit_outside_a_citation(columns, rows):
    cells, tree = Cells(1, columns, rows), sqlglot.parse_one("SELECT a, b FROM t ORDER BY b DESC")
    text, citations = fill(neutral_template(cells, tree, "?", Style()), cells, Style())
    for cited in reversed(citations):
        text = text[: cited.start] + text[cited.start + len(cited.text) :]
    assert not any(character.isdecimal() for character in text)


@pytest.mark.parametrize(
    ("rows", "expected", "same"),
    [
        ([[1.0000000001, "a", 9], [2, "b", 9]], [["b", 2], ["a", Decimal(1)]], True),
        ([["a", 1], ["b", 2]], [["a", 2], ["b", 1]], False),
        ([[-5.5]], [[5.5]], False),
        ([[10_000_001]], [[10_000_000]], False),
        ([[None]], [[0]], False),
        ([[1], [1]], [[1]], False),
    ],
)
def test_results_are_compared_by_value(rows, expected, same):
    assert contains_result(rows, expected) is same


@pytest.mark.parametrize(
    ("value", "form", "text"),
    [
        (dt.date(2026, 7, 1), "quarter", "Q3 2026"),
        (dt.datetime(2026, 1, 1), "year", "2026"),
        (dt.date(2026, 8, 1), "month", "Aug 2026"),
        (dt.date(2026, 8, 1), "quarter", "2026-08-01"),
        (dt.date(2026, 7, 2), "month", "2026-07-02"),
    ],
)
def test_a_date_is_named_only_for_a_period_that_it_starts(value, form, text):
    assert fill(f"{{0.start|{form}}}", Cells(1, ["start"], [[value]]), Style())[0] == text
