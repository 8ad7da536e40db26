"""A small database, and the reader of the case files."""

import re
from collections import Counter
from pathlib import Path

import duckdb
import pytest

from dbstar_profiling.catalog import Catalog, Column, Table

SETUP = """
CREATE TABLE customers (id INTEGER, name VARCHAR, region VARCHAR, "Signed Up" DATE, "CreditLimit" DOUBLE);
INSERT INTO customers VALUES (1, 'Ann', 'north', '2023-01-05', 100), (2, 'Bo', 'south', '2023-02-11', NULL),
    (3, 'Cy', 'north', '2024-03-20', 300), (4, 'Di', NULL, '2024-04-01', 50);
CREATE TABLE orders (id INTEGER, customer_id INTEGER, amount DECIMAL(10, 2), status VARCHAR, placed DATE);
INSERT INTO orders VALUES (1, 1, 10.50, 'paid', '2024-01-15'), (2, 1, 20, 'open', '2024-01-31'),
    (3, 2, 5, 'paid', '2024-02-10'), (4, 3, NULL, 'paid', '2024-03-01'), (5, 9, 7, 'void', '2024-03-02');
CREATE TABLE events (id INTEGER, tags VARCHAR[], place STRUCT(city VARCHAR, "Zip" INTEGER), body JSON);
INSERT INTO events VALUES (1, ['a', 'b'], {city: 'Oslo', Zip: 1}, '{"k": 1, "l": [1, 2]}'),
    (2, ['c'], {city: 'Rome', Zip: 2}, '{"k": 2, "l": []}');
CREATE TABLE people (id INTEGER, name VARCHAR, ssn VARCHAR);
INSERT INTO people VALUES (1, 'Ann', 'MARKER-1'), (2, 'Bo', 'MARKER-2');
CREATE SCHEMA archive;
CREATE TABLE archive.orders AS SELECT id, amount FROM orders WHERE id < 3;
CREATE TABLE archive.refunds AS SELECT 1 AS order_id, 2.5 AS "Émis", 'x' AS "order";
CREATE MACRO leak() AS (SELECT max(ssn) FROM people);
CREATE MACRO archive.lower(x) AS (SELECT max(ssn) FROM people);
CREATE MACRO twice(x) AS 2 * x;
"""


def shop():
    connection = duckdb.connect(config={"threads": 1, "enable_external_access": False})
    connection.execute(SETUP)
    rows = connection.execute(
        "SELECT schema_name, table_name, list((column_name, data_type) ORDER BY column_index) "
        "FROM duckdb_columns() WHERE NOT internal GROUP BY ALL"
    ).fetchall()
    tables = [
        Table(("memory", schema, name), [Column(*item) for item in items]) for schema, name, items in rows
    ]
    return connection, Catalog(tables, "duckdb", "memory", "main")


def snowflake_catalog():
    def table(name, columns):
        return Table(tuple(name.split(".")), [Column(*item.split(":")) for item in columns.split()])

    tables = [
        table("SHOP.PUBLIC.ORDERS", "ID:NUMBER CUSTOMER_ID:NUMBER AMOUNT:FLOAT STATUS:TEXT PLACED:DATE"),
        table("SHOP.PUBLIC.orders", "id:NUMBER Total:FLOAT"),
        table("SHOP.PUBLIC.CUSTOMERS", "ID:NUMBER NAME:TEXT REGION:TEXT MANAGER_ID:NUMBER HOME:GEOGRAPHY"),
        table("SHOP.PUBLIC.PEOPLE", "ID:NUMBER NAME:TEXT SSN:TEXT"),
        table("SHOP.RAW.EVENTS", "ID:NUMBER BODY:VARIANT"),
        table("SHOP.RAW.visits", "id:NUMBER Page:TEXT"),
        table("SHOP.RAW.LOGS", "ID:NUMBER"),
        table("OTHER.RAW.LOGS", "ID:NUMBER"),
    ]
    return Catalog(tables, "snowflake", "SHOP", "PUBLIC")


def run(connection, sql):
    cursor = connection.execute(sql)
    return [column[0] for column in cursor.description], Counter(map(repr, cursor.fetchall()))


def read_cases(name):
    """Each line is a statement; a line `[heading]` says what is expected of those below it."""
    heading = None
    for line in (Path(__file__).parent / "cases" / name).read_text(encoding="utf-8").splitlines():
        if match := re.fullmatch(r"\[(.+)\]", line):
            heading = match[1]
        elif line and not line.startswith("#"):
            yield heading, line.replace("⏎", "\n")


def cases(name):
    return [pytest.param(heading, sql, id=sql[:70]) for heading, sql in read_cases(name)]
