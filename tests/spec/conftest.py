import duckdb
import pytest

from dbstar import Agent
from dbstar.core.settings import load_settings
from dbstar.workspace import Workspace
from tests.spec.store import SET_UP


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    with duckdb.connect(folder / "store.duckdb") as connection:
        connection.execute(";".join(SET_UP))
    return {"data": [folder / "store.duckdb"], "home": folder / "home"}


@pytest.fixture(scope="module")
def agent(store):
    with Agent(**store) as agent:
        yield agent


@pytest.fixture(scope="module")
def on_duckdb(store):
    workspace = Workspace(load_settings(**store))
    yield workspace
    workspace.close()


@pytest.fixture(scope="module")
def on_snowflake(tmp_path_factory):
    """The real connector, against fakesnow."""
    from tests.snowflake.server import shared_server

    shared_server().execute("CREATE DATABASE specs", "CREATE SCHEMA specs.public")
    shared_server().execute(*SET_UP, database="specs", schema="public")
    connection = shared_server().connect(database="specs", schema="public")
    workspace = Workspace(load_settings(home=tmp_path_factory.mktemp("snowflake")), connection)
    yield workspace
    workspace.close()
    shared_server().execute("DROP SCHEMA specs.public CASCADE")
