"""What the planner must not answer, and what it says instead."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar.answer import Plan
from dbstar.grammar import Refusal
from dbstar.grammar.lexicon import Lexicon
from dbstar.grammar.planner import Planner
from dbstar.grammar.sources import schema_for
from dbstar.grammar.tokens import tokenize
from tests.grammar.shop import planned, rows, rows_of

TRIPS = """
CREATE TABLE ports (port_id INTEGER PRIMARY KEY, name TEXT, country TEXT);
INSERT INTO ports VALUES (1, 'Oslo', 'Norway'), (2, 'Kiel', 'Germany');
CREATE TABLE trips (
    trip_id INTEGER PRIMARY KEY, origin_id INTEGER REFERENCES ports (port_id),
    destination_id INTEGER REFERENCES ports (port_id), booked_on DATE, sailed_on DATE, state TEXT
);
INSERT INTO trips VALUES
    (1, 1, 2, '2023-12-01', '2024-01-05', 'placed'), (2, 1, 2, '2024-01-02', '2024-02-01', 'done'),
    (3, 2, 1, '2024-01-03', '2024-02-02', 'done');
CREATE TABLE sales (sale_id INTEGER PRIMARY KEY, channel TEXT, amount INTEGER);
INSERT INTO sales VALUES (1, 'web', 5), (2, 'web', 7), (3, 'desk', 100);
"""


def test_an_unbound_word_is_named_with_the_nearest_things(shop):
    refusal = planned(shop, "total amount by regoin")
    assert refusal.message == (
        "Nothing in the data is called 'regoin'. The nearest known thing is region (a column of customers)."
    )
    assert refusal.choices == ["total amount by region"]


def test_a_word_that_is_like_nothing_gets_no_matches_and_what_was_understood(shop):
    refusal = planned(shop, "total amount in 2023 by zodiac")
    assert (refusal.status, refusal.message) == ("unanswerable", "Nothing in the data is called 'zodiac'.")
    assert refusal.understood["measures"] == [{"sum": "orders.amount"}]
    assert refusal.understood["period"] == {"start": "2023-01-01", "end": "2024-01-01"}


@pytest.mark.parametrize(
    "question",
    [
        "",
        "?",
        "orders " * 100,
        "How many large orders are there?",
        "How many orders were refunded?",
        "How many orders have status 'lost'?",
        "total amount in euros",
        "total amount on 2023-02-30",
        "How many orders have an amount over 10%?",
        "How many orders over 100?",
        "How many customers have only cancelled orders?",
        "Which orders have all products?",
        "How many customers have orders in every year?",
        "How many customers are cancelled?",
        "How many orders signed up in 2023?",
        "How many customers were shipped in 2024?",
        "How many active orders are there?",
        "How many orders cost more than 50?",
        "What is the oldest order?",
        "total amount spent by customers in North",
        "How many orders were not placed in 2023?",
        "How many customers have no orders or tickets?",
        "orders with status cancelled or amount over 50 and amount under 70",
        "how many orders are cancelled and how many orders in 2023",
        "total amount by category",
        "total price of orders",
        "top 5 customers",
        "What is the latest amount?",
        "average status",
        "total order id",
        "number of orders and customers",
        "total amount of the customer with the most tickets",
        "share of cancelled orders by region",
        "number of distinct customers by month",
        "total amount divided by number of customers in 2023",
        "How many products in 2023?",
        "list the regions and categories",
        "total amount of customers with cancelled orders",
        "average number of orders per customer with orders",
        "total amount; DROP TABLE orders",
    ],
)
def test_unanswerable(shop, question):
    refusal = planned(shop, question)
    assert isinstance(refusal, Refusal), refusal
    assert refusal.message and "--" not in refusal.message


@pytest.mark.parametrize(
    ("question", "choice"),
    [
        ("Which category has the highest price?", "Which category has the highest average price?"),
        ("average amount per customer", "average amount for each customer"),
        ("regions with amount over 100", "regions with a sum of amount over 100"),
        ("How many orders from North and South?", "How many orders from North or South?"),
        ("total amount in March", "total amount in March last year"),
        ("total amount in the last month", "total amount in the past month"),
        ("list the names", "list the product name"),
        ("number of customers in 2023", "number of customers in 2023 using customers signup date"),
    ],
)
def test_two_readings_give_choices_that_work(shop, question, choice):
    refusal = planned(shop, question)
    assert refusal.status == "needs_input"
    assert choice in refusal.choices
    assert all(isinstance(planned(shop, each), Plan) for each in refusal.choices)


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("number of trips by country", [[("Germany", 2), ("Norway", 1)], [("Norway", 2), ("Germany", 1)]]),
        ("How many trips in 2024?", [[(2,)], [(3,)]]),
        ("number of trips by year", [[(2023, 1), (2024, 2)], [(2024, 3)]]),
        ("How many trips were placed?", [[(1,)], [(3,)]]),
        ("sales by channel", [[("desk", 100), ("web", 12)], [("web", 2), ("desk", 1)]]),
    ],
)
def test_each_choice_gives_one_of_the_readings(source, question, answers):
    workspace = source(TRIPS)
    refusal = planned(workspace, question)
    assert refusal.status == "needs_input", refusal
    assert sorted(rows(workspace, choice) for choice in refusal.choices) == answers


def test_a_reference_names_its_target_and_settles_the_path(source):
    workspace = source(TRIPS)
    assert rows(workspace, "list the origins") == [("Kiel",), ("Oslo",)]
    assert rows(workspace, "number of trips by destination") == [("Kiel", 2), ("Oslo", 1)]


def test_a_name_that_is_also_a_function_and_a_column_is_not_guessed(source):
    workspace = source("""
        CREATE TABLE clients (client_id INTEGER PRIMARY KEY, name TEXT);
        INSERT INTO clients VALUES (1, 'Ann'), (2, 'Ben');
        CREATE TABLE bills (client_id INTEGER REFERENCES clients (client_id), total_amount INTEGER);
        INSERT INTO bills VALUES (1, 9), (1, 9), (2, 1);
        CREATE TABLE credits (client_id INTEGER REFERENCES clients (client_id), amount INTEGER);
        INSERT INTO credits VALUES (1, 1), (2, 3), (2, 3);
    """)
    refusal = planned(workspace, "Which client has the highest total amount?")
    assert sorted(rows(workspace, choice) for choice in refusal.choices) == [[("Ann", 18)], [("Ben", 6)]]


def test_a_value_missing_from_the_column_meant_is_not_taken_from_a_look_alike(source):
    workspace = source("""
        CREATE TABLE agents (agent_id INTEGER PRIMARY KEY, name TEXT, city TEXT);
        INSERT INTO agents VALUES (1, 'Ann', 'Leeds');
        CREATE TABLE clients (client_id INTEGER, agent_id INTEGER REFERENCES agents (agent_id), city TEXT);
        INSERT INTO clients VALUES (1, 1, 'York'), (2, 1, 'York');
    """)
    assert isinstance(planned(workspace, "How many clients are in Leeds?"), Refusal)
    assert rows(workspace, "How many clients are in York?") == [(2,)]


@given(st.text(max_size=60))
@settings(derandomize=True, max_examples=300, deadline=None)
def test_tokens_lose_no_letter_or_digit(text):
    kept = "".join(text[token.start : token.end] for token in tokenize(text))
    assert list(filter(str.isalnum, kept)) == list(filter(str.isalnum, text))


HEADS = "how many orders|number of customers|total amount|which customer|which regions|top 2 products|names"
HEADS += "|average price|share of orders|total quantity|list tickets|average number of orders per customer"
CLAUSES = "by region|by month|per customer|by category|by amount|in 2023|last year|are cancelled|from North"
CLAUSES += (
    "|with no tickets|with orders|has the most orders|has the fewest tickets|with amount over 50|or|and"
)
CLAUSES += "|with fewer than 2 orders|not|of products|of customers|sorted by age|and total quantity|urgent"


@pytest.fixture(scope="module")
def planner(shop):
    with shop.active():
        schema = schema_for("", shop)
    return Planner(schema, Lexicon(schema))


@given(st.sampled_from(HEADS.split("|")), st.lists(st.sampled_from(CLAUSES.split("|")), max_size=3))
@settings(derandomize=True, max_examples=120, deadline=None)
def test_any_question_is_refused_or_gives_sql_that_runs(shop, planner, head, clauses):
    question = " ".join([head, *clauses])
    plan = planner.plan(question, depth=0)
    if isinstance(plan, Plan):
        assert isinstance(rows_of(shop, plan), list)
    assert isinstance(planner.plan(f"{question} approximately", depth=0), Refusal)
