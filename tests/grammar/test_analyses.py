"""Changes, windows, retention, fiscal years and arithmetic, in the ways that people ask for them."""

import datetime as dt
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from dbstar.answer import Plan
from dbstar.grammar import Refusal
from dbstar.grammar.lexicon import Lexicon
from dbstar.grammar.planner import Planner
from dbstar.grammar.sources import schema_for
from tests.grammar.shop import TODAY, planned, rows

CASES = YAML(typ="safe").load(Path(__file__).with_name("analyses.yml"))


@pytest.fixture(scope="module")
def planner(shop):
    with shop.active():
        schema = schema_for("", shop)
    return Planner(schema, Lexicon(schema), TODAY)


@pytest.mark.parametrize(
    ("reading", "question"), [(r, q) for r, questions in CASES.items() for q in questions]
)
def test_the_reading(planner, reading, question):
    plan = planner.plan(question, depth=0)
    assert isinstance(plan, Plan), plan
    assert plan.reading.partition(" (going by")[0].rstrip(".") == reading


@pytest.mark.parametrize(
    "question",
    [
        "What drove the drop in amount in March 2024?",
        "amount in March 2024 vs 2021",
        "How did the amount change?",
        "Which region added the most orders in 2023?",
        "rolling average of orders by month",
        "running total of average amount by month",
        "top 2 customers by amount by month",
        "What is our current amount?",
        "total amount in percent",
        "How many orders over 100?",
        "Our fiscal year starts in April. What was the amount in Q1 2024?",
        "Of the customers who signed up in 2023, what share ordered again?",
    ],
)
def test_a_word_that_could_change_the_meaning_is_never_dropped(planner, question):
    assert isinstance(planner.plan(question, depth=0), Refusal)


def test_an_unfinished_period_is_compared_like_for_like(shop):
    # The whole of 2023 came to 440, but only 100 of it by 14 May.
    assert rows(shop, "amount this year vs last year") == [(170, 100, 70, 0.7)]


def test_an_unknown_fiscal_year_is_asked_about(shop):
    refusal = planned(shop, "total amount last fiscal year")
    assert refusal.status == "needs_input" and "fiscal_year_starts" in refusal.message
    assert rows(shop, next(choice for choice in refusal.choices if "April" in choice)) == [(435,)]


def test_the_fiscal_year_can_be_a_setting(tmp_path, source):
    (tmp_path / "dbstar.toml").write_text("fiscal_year_starts = 7\n")
    workspace = source(
        "CREATE TABLE bills AS FROM (VALUES (DATE '2023-06-30', 1), (DATE '2023-07-01', 2)) t (day, amount)"
    )
    assert rows(workspace, "amount by fiscal year") == [(2023, 1), (2024, 2)]


def test_periods_kept_in_year_and_quarter_columns(source):
    workspace = source("""
        CREATE TABLE results AS
        FROM (VALUES (2021, 'Q4', 10), (2022, 'Q1', 30), (2022, 'Q2', 45)) t (year, quarter, revenue)
    """)
    assert rows(workspace, "revenue in Q1 2022") == [(30,)]
    assert rows(workspace, "revenue in Q1 2022 vs the previous quarter") == [(30, 10, 20, 2)]
    assert rows(workspace, "revenue by quarter in 2022") == [
        (dt.date(2022, 1, 1), 30),
        (dt.date(2022, 4, 1), 45),
    ]
    assert isinstance(planned(workspace, "revenue in March 2022"), Refusal)


def test_padded_names_rates_and_cents(source):
    workspace = source("""
        CREATE TABLE HAUL AS SELECT n AS HAUL_ID, DATE '2024-01-01' AS HAUL_DT, n * 10 AS MILES,
            n * 25.0 AS REVENUE_AMT, n * 150 AS TOLL_CENTS FROM range(1, 11) t (n)
    """)
    assert rows(workspace, "revenue per mile in 2024") == [(2.5,)]
    assert rows(workspace, "total tolls in 2024, in dollars") == [(82.5,)]
    assert rows(workspace, "total toll cents") == [(8250,)]
    assert isinstance(planned(workspace, "total revenue in euros"), Refusal)


def test_after_by_a_value_is_no_filter(source):
    workspace = source(
        "CREATE TABLE losses AS FROM (VALUES ('bank', 5), ('fund', 7), ('bank', 1)) t (kind, amount)"
    )
    refusal = planned(workspace, "total amount by bank")
    assert isinstance(refusal, Refusal) and "total amount for bank" in refusal.choices


def test_a_lifetime_figure_has_no_period(source):
    workspace = source("""
        CREATE TABLE customers AS SELECT n AS customer_id, n * 9.5 AS lifetime_spend,
            DATE '2024-04-01' + n::INTEGER AS first_ordered_at FROM range(40) t (n)
    """)
    assert isinstance(planned(workspace, "customer spend last month"), Refusal)
