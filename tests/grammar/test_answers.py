"""Questions with their right rows, worked out from the tables in shop.py."""

import datetime as dt

import pytest

from dbstar import Agent
from tests.grammar.shop import SHOP, open_workspace, planned, rows


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("How many orders are there?", 8),
        ("How many different regions are there?", 3),
        ("What is the total amount?", 615),
        ("average price of products", 72.75),
        ("What is the median age of customers?", 45),
        ("maximum minutes of tickets", 100),
        ("How many tickets in 2024?", 2),
        ("How many orders are cancelled?", 3),
        ("How many canceled orders?", 3),
        ("How many orders aren't cancelled?", 5),
        ("total amount excluding cancelled orders", 510),
        ("How many active customers are there?", 3),
        ("How many inactive customers are there?", 2),
        ("How many orders from North or South?", 6),
        ("How many orders are not from North or South?", 2),
        ("How many orders have an amount of at least 100?", 2),
        ("How many orders have an amount between 40 and 75?", 3),
        ("How many orders have an amount over 40 and under 100?", 2),
        ("How many orders have an amount above average?", 2),
        ("How many orders with status cancelled or amount over 200?", 4),
        ("How many customers are older than 45?", 2),
        ("How many customers have no region?", 1),
        ("How many orders have no customer?", 1),
        ("How many orders were shipped?", 4),
        ("How many orders were shipped in 2024?", 3),
        ("How many customers signed up in 2023?", 2),
        ("total amount for customer Cy O'Neil", 75),
        ("total amount for customer 2", 325),
        ("How many customers placed orders in 2023?", 2),
        ("How many customers have no orders?", 1),
        ("How many customers have no cancelled orders?", 3),
        ("How many customers have not placed an order in 2023?", 3),
        ("How many customers have more than 1 order?", 2),
        ("How many customers have fewer than 2 orders?", 3),
        ("How many customers have orders and no tickets?", 3),
        ("How many regions have more than 1 customer?", 1),
        ("average age of customers with orders", 44.75),
        ("total amount of orders with Furniture products", 400),
        ("total quantity in 2023", 43),
        ("total quantity shipped in 2024", 14),
        ("How many customers ordered in 2023?", 2),
        ("How many orders from active customers?", 6),
        ("what share of orders are cancelled", 3 / 8),
        ("What percentage of orders in 2023 were cancelled?", 1 / 3),
        ("What share of amount is from North?", 145 / 615),
        ("What share of customers have orders in 2023?", 2 / 5),
        ("ratio of cancelled orders to completed orders", 3 / 4),
        ("average number of orders per customer", 7 / 5),
        ("average sum of amount per customer", 605 / 4),
    ],
)
def test_one_figure(shop, question, value):
    [(found,)] = rows(shop, question)
    assert float(found) == pytest.approx(value)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("total amount by region", [("South", 385), ("North", 145), (None, 85)]),
        ("number of orders by status", [("completed", 4), ("cancelled", 3), (None, 1)]),
        ("amount by region, highest first", [("South", 385), ("North", 145), (None, 85)]),
        ("tickets by customer", [("Ada", 1, 2), ("Di", 5, 1)]),
        ("Which products have never been ordered?", [("100% Ink",)]),
        ("orders by year", [(2023, 3), (2024, 5)]),
        ("top 2 customers by amount", [("Bo", 2, 325), ("Ada", 1, 145)]),
        ("bottom 1 customers by amount", [("Ada", 3, 60)]),
        ("Which region has the most orders?", [("North", 3), ("South", 3)]),
        ("Which customer has the fewest orders?", [("Di", 5, 0)]),
        ("Which region has the fewest cancelled orders?", [("West", 0)]),
        ("Which categories have the highest average price?", [("Furniture", 140), ("Office", 5.5)]),
        ("Which regions have fewer than 2 orders?", [("West", 0)]),
        ("How many orders per category?", [("Office", 4), ("Furniture", 2)]),
        ("What is the name of the oldest customer?", [("Ada",), ("Cy O'Neil",)]),
        ("What is the most expensive product?", [("Desk", 200)]),
        ("Which customer has the most tickets? Give the name and age.", [("Ada", 30)]),
        ("names of products sorted by price descending", [("Desk",), ("Chair",), ("100% Ink",), ("Pen",)]),
        ("the name of each customer with tickets", [("Ada",), ("Di",)]),
        ("product names with orders in 2023", [("Chair",), ("Desk",), ("Pen",)]),
        ("list products with no orders", [("100% Ink",)]),
        ("products whose name contains '0% i'", [("100% Ink",)]),
        ("products whose name contains '_'", []),
        ("Which regions have orders in 2024 with status completed?", [("South",), (None,)]),
        ("minimum, maximum and total quantity", [(1, 20, 45)]),
        (
            "number of orders and number of tickets by region",
            [("North", 3, 2), ("South", 3, 0), (None, 2, 0), ("West", 0, 1)],
        ),
        ("total amount and total quantity by year", [(2023, 440, 43), (2024, 175, 2)]),
        ("share of quantity by category", [("Office", 42 / 45), ("Furniture", 3 / 45)]),
    ],
)
def test_table(shop, question, expected):
    assert rows(shop, question) == expected


@pytest.mark.parametrize(
    ("period", "today", "order_ids"),
    [
        ("in 2023", "2024-05-15", [1, 2, 3]),
        ("in Q1 2024", "2024-05-15", [4, 5, 6]),
        ("in February 2024", "2024-05-15", [5]),
        ("on 29 February 2024", "2024-05-15", [5]),
        ("between 2023-06-30 and 2023-12-31", "2024-05-15", [2, 3]),
        ("between February and March 2024", "2024-05-15", [5, 6]),
        ("before 2024", "2024-05-15", [1, 2, 3]),
        ("after March 2024", "2024-05-15", [7, 8]),
        ("since March 2024", "2024-05-15", [6, 7, 8]),
        ("in January 2023 or May 2024", "2024-05-15", [1, 8]),
        ("today", "2024-01-01", [4]),
        ("yesterday", "2024-01-01", [3]),
        ("last month", "2024-01-01", [3]),
        ("last quarter", "2024-01-01", [3]),
        ("last year", "2024-01-01", [1, 2, 3]),
        ("this quarter", "2024-01-01", [4, 5, 6]),
        ("this week", "2024-01-01", [4]),
        ("last week", "2024-01-01", [3]),
        ("year to date", "2024-01-01", [4]),
        ("this month", "2024-02-29", [5]),
        ("last month", "2024-02-29", [4]),
        ("in the last 2 months", "2024-02-29", [3, 4]),
        ("in the past year", "2024-02-29", [2, 3, 4, 5]),
        ("in the last 60 days", "2024-02-29", [4, 5]),
        ("in Q2 last year", "2024-02-29", [2]),
    ],
)
def test_periods_are_half_open_and_move_with_the_date(shop, period, today, order_ids):
    found = rows(shop, f"List the order ids of orders {period}", dt.date.fromisoformat(today))
    assert found == [(order_id,) for order_id in order_ids]


def test_a_relative_period_is_written_on_current_date(shop):
    plan = planned(shop, "total amount by region last quarter")
    assert "CURRENT_DATE" in plan.steps[0].code
    assert plan.reading == "Total order amount by region last quarter (going by the order date)."


def test_a_share_is_marked_as_a_percentage(shop):
    assert planned(shop, "what share of orders are cancelled").percentages == ["cancelled_share_of_orders"]


def test_numbers_and_dates_stored_as_text(source):
    workspace = source("""
        CREATE TABLE grants (grant_id INTEGER, amount TEXT, awarded TEXT);
        INSERT INTO grants VALUES
            (1, '$1,200', '31/12/2023'), (2, '$90', '15/01/2024'), (3, '$7', '02/02/2024');
    """)
    assert rows(workspace, "total amount by year") == [(2023, 1200), (2024, 97)]


def test_things_with_no_table_are_known_by_their_key(source):
    workspace = source("""
        CREATE TABLE "order" (buyer_id INTEGER, "group" TEXT, amount INTEGER);
        INSERT INTO "order" VALUES (7, 'x''y', 1), (7, 'z', 2), (8, 'z', 9);
    """)
    assert rows(workspace, "top 1 buyers by amount") == [(8, 9)]
    assert rows(workspace, "How many distinct buyers?") == [(2,)]
    assert rows(workspace, 'total amount where group is "x\'y"') == [(1,)]


@pytest.mark.parametrize(
    "question",
    ["top 2 customers by amount in 2023", "How many orders from North?", "number of orders by status"],
)
def test_the_probes_verify_its_sql(tmp_path, question):
    open_workspace(tmp_path, SHOP).close()
    with Agent(data=tmp_path / "data.duckdb", home=tmp_path / "home") as agent:
        answer = agent.ask(question)
    assert (answer.status, answer.answered_by) == ("verified", "built-in")
