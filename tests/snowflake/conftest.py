import contextlib
import os

import pytest

from dbstar.core.settings import Settings
from dbstar.warehouse.snowflake import open_snowflake
from tests.snowflake.server import shared_server

STORE = (
    "CREATE DATABASE store",
    "CREATE SCHEMA store.public",
    "CREATE SCHEMA store.raw",
    "CREATE TABLE store.public.orders (id INT PRIMARY KEY, amount NUMBER(12, 2), payload VARIANT)",
    "INSERT INTO store.public.orders (id, amount) VALUES (1, 0.10), (2, 0.20), (3, 5)",
    "CREATE VIEW store.public.big_orders AS SELECT id FROM store.public.orders WHERE amount > 1",
    'CREATE TABLE store.raw."Web Events" ("Seen At" TIMESTAMP_TZ)',
    "CREATE DATABASE ledger",
    "CREATE SCHEMA ledger.public",
    "CREATE TABLE ledger.public.entries (id INT)",
)


@pytest.fixture(scope="session")
def store():
    shared_server().execute(*STORE)


@pytest.fixture
def server(store, monkeypatch):
    for name in list(os.environ):
        if name.startswith("SNOWFLAKE_CONNECTIONS") or name == "PRIVATE_KEY_PASSPHRASE":
            monkeypatch.delenv(name)
    shared_server().reset()
    yield shared_server()
    shared_server().reset()


@pytest.fixture
def connect(server):
    """Open a warehouse through a dbt target, with these changes to it and these settings."""
    with contextlib.ExitStack() as stack:

        def open_warehouse(target=None, project_databases=(), **settings):
            values = server.dbt_target(**{"database": "store", "role": "READER"} | (target or {}))
            opened = open_snowflake(Settings(**settings), target=values, project_databases=project_databases)
            return stack.enter_context(contextlib.closing(opened))

        yield open_warehouse
