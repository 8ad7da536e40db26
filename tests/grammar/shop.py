"""A small invented shop, with the traps of real data, and a way to ask it questions."""

import datetime as dt

import duckdb

from dbstar.answer import Plan
from dbstar.core.settings import load_settings
from dbstar.grammar import plan_question
from dbstar.saved.capture import compile_steps
from dbstar.workspace import Workspace

TODAY = dt.date(2024, 5, 15)

SHOP = """
CREATE TABLE customers (
    customer_id INTEGER PRIMARY KEY, name TEXT, region TEXT, age INTEGER, is_active BOOLEAN, signup_date DATE
);
INSERT INTO customers VALUES
    (1, 'Ada', 'North', 30, true, '2022-01-05'), (2, 'Bo', 'South', 45, true, '2022-06-01'),
    (3, 'Ada', 'South', 52, false, '2023-02-01'), (4, 'Cy O''Neil', NULL, 52, true, '2023-03-01'),
    (5, 'Di', 'West', 23, false, '2024-01-01');
CREATE TABLE products (product_id INTEGER PRIMARY KEY, product_name TEXT, category TEXT, price DECIMAL(8, 2));
INSERT INTO products VALUES
    (1, 'Pen', 'Office', 2), (2, 'Desk', 'Furniture', 200), (3, 'Chair', 'Furniture', 80),
    (4, '100% Ink', 'Office', 9);
CREATE TABLE orders (
    order_id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (customer_id), status TEXT,
    amount DECIMAL(10, 2), ordered_at TIMESTAMP, shipped_at TIMESTAMP
);
INSERT INTO orders VALUES
    (1, 1, 'completed', 100, '2023-01-01 00:00', '2023-01-03'),
    (2, 1, 'cancelled', 40, '2023-06-30 12:00', NULL),
    (3, 2, 'completed', 300, '2023-12-31 23:59', '2024-01-02'),
    (4, 3, 'Cancelled', 60, '2024-01-01 00:00', NULL),
    (5, 2, 'completed', 25, '2024-02-29 09:00', '2024-03-01'),
    (6, NULL, 'completed', 10, '2024-03-31 23:00', '2024-04-01'),
    (7, 4, NULL, 75, '2024-04-01 00:00', NULL),
    (8, 1, 'cancelled', 5, '2024-05-15 08:00', NULL);
CREATE TABLE order_items (
    order_id INTEGER REFERENCES orders (order_id), product_id INTEGER REFERENCES products (product_id),
    quantity INTEGER, PRIMARY KEY (order_id, product_id)
);
INSERT INTO order_items VALUES (1, 1, 10), (1, 3, 1), (2, 1, 20), (3, 2, 1), (3, 3, 1), (3, 1, 10), (5, 1, 2);
CREATE TABLE tickets (
    ticket_id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (customer_id), priority TEXT,
    opened_on TEXT, minutes TEXT
);
INSERT INTO tickets VALUES
    (1, 1, 'urgent', '2024-01-10', '9'), (2, 1, 'routine', '2023-11-02', '100'),
    (3, 5, 'urgent', '2024-02-01', '20');
"""


def open_workspace(folder, script):
    with duckdb.connect(folder / "data.duckdb") as connection:
        connection.execute(script)
    return Workspace(load_settings(data=[folder / "data.duckdb"], home=folder / "home"))


def planned(workspace, question):
    with workspace.active():
        return plan_question(question, workspace, TODAY)


def rows(workspace, question, today=TODAY):
    plan = planned(workspace, question)
    assert isinstance(plan, Plan), plan
    return rows_of(workspace, plan, today)


def rows_of(workspace, plan, today=TODAY):
    with workspace.active():
        return workspace.warehouse.fetch(compile_steps(workspace, plan.steps, today)[-1].query.sql)
