import pytest

from dbstar.core.settings import Access
from dbstar.sql.guard import Guard
from tests.guard.shop import shop, snowflake_catalog

ACCESS = Access(exclude_columns=["people.ssn"], functions=["twice", "util.score"])


@pytest.fixture(scope="session")
def database():
    connection, catalog = shop()
    with connection:
        yield connection, catalog


@pytest.fixture(scope="session")
def guards(database):
    return {"duckdb": Guard(database[1], ACCESS), "snowflake": Guard(snowflake_catalog(), ACCESS)}
