"""Tables whose rows are not what their name suggests, and dates that are not when a thing happened."""

import datetime as dt

import pytest

from dbstar.grammar import Refusal, suggest_questions
from tests.grammar.shop import open_workspace, planned, rows

FIRM = """
CREATE TABLE staff (
    staff_id INTEGER PRIMARY KEY, full_name TEXT, gender TEXT, dept TEXT, state TEXT, age INTEGER,
    salary INTEGER, bonus INTEGER, status TEXT, hire_date DATE
);
INSERT INTO staff VALUES
    (1, 'Ann Ito', 'F', 'Legal', 'IN', 61, 90, 5, 'active', '2020-03-01'),
    (2, 'Ben Orr', 'M', 'Legal', 'OR', 35, 50, 0, 'resigned', '2023-02-01'),
    (3, 'Cat Poe', 'F', 'Audit', 'OR', 28, 70, NULL, 'active', '2023-09-01');
CREATE TABLE licences (
    licence_id INTEGER PRIMARY KEY, stage TEXT, seats INTEGER, created_at DATE, canceled_at DATE
);
INSERT INTO licences VALUES (1, 'churned', 4, '2023-01-01', '2024-02-01'), (2, 'live', 9, '2024-01-01', NULL);
CREATE TABLE shipments (
    shipment_id INTEGER PRIMARY KEY, status TEXT, weight_kg DOUBLE, freight_amount INTEGER, waste DOUBLE,
    ship_date DATE, delivery_date DATE
);
INSERT INTO shipments VALUES
    (1, 'delivered', 5.5, 10, 0.25, '2023-12-30', '2024-01-02'),
    (2, 'lost', 40.5, 30, 0.5, '2024-01-05', NULL),
    (3, 'delivered', 54, 60, 0.75, '2023-03-01', '2023-03-02');
CREATE TABLE orders (order_id TEXT, product TEXT, revenue INTEGER, profit INTEGER);
INSERT INTO orders VALUES ('A', 'Pen', 6, 1), ('A', 'Ink', 6, 2), ('B', 'Pen', 8, 2);
CREATE TABLE campaigns (day DATE, campaign TEXT, spend INTEGER, clicks INTEGER);
INSERT INTO campaigns
    SELECT DATE '2024-01-01' + n::INTEGER, IF(n < 7, 'Spring', 'Brand'), IF(n < 7, 2, 9), n
    FROM range(8) t (n);
CREATE TABLE tips (id INTEGER PRIMARY KEY, guest_name TEXT, currency TEXT, tip_amount INTEGER);
INSERT INTO tips VALUES (1, 'Al', 'EUR', 6), (2, 'Al', 'EUR', 6), (3, 'Jo', 'GBP', 8);
CREATE TABLE census (country TEXT, year INTEGER, population INTEGER, PRIMARY KEY (country, year));
INSERT INTO census VALUES ('Peru', 2020, 30), ('Peru', 2021, 31), ('Chad', 2020, 16), ('Chad', 2021, 17);
CREATE TABLE deals (phase TEXT, sales INTEGER, unit_cost INTEGER, created_date DATE, close_date DATE);
INSERT INTO deals VALUES ('Closed Won', 70, 3, '2023-11-01', '2024-01-09');
CREATE TABLE sales_data (channel TEXT, units_sold INTEGER);
INSERT INTO sales_data VALUES ('web', 3), ('web', 4);
"""


@pytest.fixture(scope="module")
def firm(tmp_path_factory):
    workspace = open_workspace(tmp_path_factory.mktemp("firm"), FIRM)
    yield workspace
    workspace.close()


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many orders are there?", [(2,)]),
        ("top 1 orders by revenue", [("A", 12)]),
        ("How many campaigns are there?", [(2,)]),
        ("top 1 campaigns by spend", [("Spring", 14)]),
        ("clicks by campaign", [("Spring", 21), ("Brand", 7)]),
        ("top 1 guests by tip amount", [("Al", 12)]),
        ("total population in 2021", [(48,)]),
        ("total population", [(48,)]),
        ("profit as a percentage of revenue", [(0.25,)]),
        ("How many units were sold?", [(7,)]),
        ("How many seats are there?", [(13,)]),
        ("How many shipments were delivered in 2024?", [(1,)]),
        ("number of lost shipments in 2024", [(1,)]),
        ("deliveries by year", [(2023, 1), (2024, 1)]),
        ("How many undelivered shipments?", [(1,)]),
        ("number of shipments per year in 2023", [(2023, 2)]),
        ("When was the last shipment?", [(dt.date(2024, 1, 5),)]),
        ("How many shipments weigh more than 10 kg?", [(2,)]),
        ("the heaviest shipment", [(3, 54)]),
        ("How many new licences in 2024?", [(1,)]),
        ("number of hires per year", [(2020, 1), (2023, 2)]),
        ("How many female staff work in Legal?", [(1,)]),
        ("How many staff have a bonus?", [(1,)]),
        ("How many staff are over 30 years old?", [(2,)]),
        ("How many staff earn at least 70?", [(2,)]),
        ("Who has the lowest salary?", [("Ben Orr", 50)]),
        ("number of staff by department", [("Legal", 2), ("Audit", 1)]),
    ],
)
def test_answered(firm, question, expected):
    assert rows(firm, question) == expected


@pytest.mark.parametrize(
    "question",
    [
        "average revenue per order",
        "average revenue of orders",
        "How many orders have revenue over 7?",
        "sales by channel",
        "total waste",
        "total cost",
        "number of deal sales",
        "How many Closed Won deals in 2024?",
        "total freight amount per kg",
        "count of product",
        "share of staff by dept and gender",
        "staff in Legal with salary above average",
        "How many staff in 2023?",
        "total salary by year",
        "How many staff resigned in 2023?",
        "How many licences churned in 2024?",
        "number of live licences by month",
        "How many new licences?",
        "How many shipments were received?",
        "How many shipments over 2023?",
        "How many staff have no bonus?",
    ],
)
def test_refused(firm, question):
    assert isinstance(planned(firm, question), Refusal)


LIBRARY = """
CREATE TABLE members (
    member_id INTEGER PRIMARY KEY, name TEXT, city TEXT, fine_total INTEGER, date_became_member DATE
);
INSERT INTO members VALUES (1, 'Al', 'Oslo', 3, '2020-01-01'), (2, 'Bo', 'Rome', 0, '2021-01-01');
CREATE TABLE books (
    book_id INTEGER PRIMARY KEY, title TEXT, price INTEGER, city TEXT, shelf_kind_code TEXT, book_number INT
);
INSERT INTO books VALUES (1, 'Iliad', 10, 'Oslo', 'x', 7), (2, 'Laws', 20, 'Bern', 'x', 8);
CREATE TABLE loans (
    loan_id INTEGER PRIMARY KEY, member_id INTEGER REFERENCES members, book_id INTEGER REFERENCES books,
    late_amount INTEGER, amount_due INTEGER, loan_date DATE, date_loan_returned DATE
);
INSERT INTO loans VALUES (1, 1, 1, 1, 5, '2023-12-01', '2024-01-05'), (2, 2, 1, 2, 6, '2024-02-01', NULL);
CREATE TABLE prizes (code INTEGER, name TEXT);
INSERT INTO prizes VALUES (1, 'Gold'), (2, 'Silver');
CREATE TABLE awarded (prizes INTEGER, day DATE);
INSERT INTO awarded VALUES (2, '2024-01-01'), (9, '2024-01-02');
CREATE TABLE school_prizes (given_on DATE);
INSERT INTO school_prizes VALUES ('2024-01-01');
CREATE TABLE visits (branch TEXT, year INTEGER, adults INTEGER, PRIMARY KEY (branch, year));
INSERT INTO visits VALUES ('a', 2020, 30), ('a', 2021, 31), ('b', 2020, 16), ('b', 2021, 17);
CREATE TABLE bids (bid_id INTEGER PRIMARY KEY, stage TEXT, close_date DATE, review_date DATE);
INSERT INTO bids
    SELECT n, ['Closed Won', 'Closed Lost', 'Draft'][n % 3 + 1], DATE '2024-01-01', DATE '2024-02-01'
    FROM range(12) t (n);
CREATE TABLE donors (donor_id INTEGER PRIMARY KEY, name TEXT, volunteer TEXT, pledged_amount INTEGER);
INSERT INTO donors VALUES (1, 'Cy', 'Y', 1), (2, 'Di', 'N', 9), (3, 'Ed', 'N', 2);
CREATE TABLE gifts (
    donor_id INTEGER REFERENCES donors, receipt_no INTEGER, status TEXT, gift_amount INTEGER, paid_amount INT
);
INSERT INTO gifts VALUES (1, 7, 'Paid', 10, 8), (1, 7, 'Pending', 20, 3);
CREATE TABLE fees (fee_date DATE, refund_date DATE, refund_amount INTEGER);
INSERT INTO fees VALUES ('2023-12-01', '2024-01-05', 4);
CREATE TABLE shelf_faults (shelf TEXT);
CREATE TABLE fault_log (entry TEXT);
CREATE TABLE papers (title TEXT, citation_num INTEGER);
INSERT INTO papers VALUES ('On Ink', 3), ('On Glue', 9);
CREATE TABLE plans (month DATE, spend INTEGER);
INSERT INTO plans VALUES ('2024-04-01', 5), ('2024-05-01', 7);
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    workspace = open_workspace(tmp_path_factory.mktemp("library"), LIBRARY)
    yield workspace
    workspace.close()


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many books are in a loan?", [(1,)]),
        ("What is the number of books for each kind code?", [("x", 2)]),
        ("How many loans were returned in 2024?", [(1,)]),
        ("number of loans returned by year", [(2024, 1)]),
        ("How many new members in 2021?", [(1,)]),
        ("How many volunteers are there?", [(1,)]),
        ("How many receipts are there?", [(1,)]),
        ("total paid amount", [(11,)]),
        ("total amount paid", [(11,)]),
        ("total spend last month", [(5,)]),
        ("Which paper has the highest number of citations?", [("On Glue", 9)]),
        ("How many visit rows are there?", [(4,)]),
        ("share of total price by title", [("Laws", 2 / 3), ("Iliad", 1 / 3)]),
    ],
)
def test_answered_in_the_library(library, question, expected):
    assert rows(library, question) == expected


@pytest.mark.parametrize(
    "question",
    [
        "How many books are on loan?",
        "How many books are not on loan?",
        "total price of books in loans",
        "number of members and number of books by city",
        "total amount by member",
        "How many prizes in 2024?",
        "How many visits in 2020?",
        "fine total by month",
        "How many faults are there?",
        "top 2 donors by amount",
        "total spend by week",
        "total spend in the last 30 days",
        "number of books returned by year",
    ],
)
def test_refused_in_the_library(library, question):
    assert isinstance(planned(library, question), Refusal)


def test_an_amount_with_a_date_of_its_own_is_not_dated_by_its_row_unasked(library):
    choices = planned(library, "total refund amount in 2024").choices
    assert [rows(library, choice) for choice in choices] == [[(None,)], [(4,)]]


@pytest.mark.parametrize("question", ["Which book has the most members?", "How many members have no books?"])
def test_the_reading_names_the_table_that_relates_two_others(library, question):
    assert "through loans" in planned(library, question).reading


def test_a_date_that_every_row_has_does_not_say_that_it_happened(library):
    choices = planned(library, "How many bids closed in 2024?").choices
    assert [rows(library, choice) for choice in choices] == [[(8,)], [(12,)]]
    assert planned(library, "How many Closed Won bids closed in 2024?").notes == []
    assert planned(library, "How many bids were reviewed in 2024?").notes == [
        "Rows count by their bids.review_date, whatever their stage."
    ]


def test_amounts_in_several_currencies_are_not_suggested(source):
    workspace = source("CREATE TABLE tips AS FROM (VALUES ('EUR', 6), ('GBP', 8)) t (currency, amount)")
    with workspace.active():
        assert suggest_questions(workspace) == ["Show the number of tips."]


def test_tables_of_one_name_are_told_apart_by_schema(source):
    workspace = source("""
        CREATE SCHEMA east; CREATE TABLE east.depot AS SELECT 1 AS size;
        CREATE SCHEMA west; CREATE TABLE west.depots AS SELECT 2 AS size, 4 AS doors FROM range(3);
    """)
    choices = planned(workspace, "How many depots are there?").choices
    assert sorted(rows(workspace, choice) for choice in choices) == [[(1,)], [(3,)]]
    assert planned(workspace, "average doors of depots").notes == [
        "This reads west.depots, not east.depot, which goes by the same name."
    ]


def test_in_a_large_warehouse_a_value_is_also_sought_in_the_tables_referred_to(source):
    others = "".join(
        f"CREATE TABLE t{chr(97 + n // 26)}{chr(97 + n % 26)}x (c{n} INTEGER);" for n in range(40)
    )
    workspace = source(f"""{others}
        CREATE TABLE authors (author_id INTEGER PRIMARY KEY, name TEXT);
        INSERT INTO authors VALUES (1, 'Homer'), (2, 'Plato');
        CREATE TABLE books (book_id INTEGER PRIMARY KEY, author_id INTEGER REFERENCES authors, title TEXT);
        INSERT INTO books VALUES (1, 1, 'Iliad'), (2, 2, 'Laws');
        CREATE TABLE loans (loan_id INTEGER PRIMARY KEY, book_id INTEGER REFERENCES books);
        INSERT INTO loans VALUES (1, 1), (2, 1), (3, 2);
    """)
    assert rows(workspace, "How many loans for Homer?") == [(2,)]
