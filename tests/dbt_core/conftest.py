import duckdb
import pytest

from dbstar.core.settings import load_settings
from dbstar.workspace import Workspace
from tests.example import DATABASE, built_example, example_flags


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    return built_example(tmp_path_factory)


@pytest.fixture
def workspace(example):
    workspace = Workspace(load_settings(**example_flags(example)))
    with workspace.active():
        yield workspace
    workspace.close()


@pytest.fixture
def database(example):
    with duckdb.connect() as connection:
        connection.execute(
            f"ATTACH '{example / DATABASE}' AS fraud_supervision (READ_ONLY); USE fraud_supervision"
        )
        yield connection
