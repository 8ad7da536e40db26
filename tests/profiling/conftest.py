import duckdb
import pytest

from dbstar.warehouse.duckdb import DuckDBWarehouse
from dbstar_profiling.analyzer import Analyzer, ProfileOptions


class Recording(DuckDBWarehouse):
    """Keeps the statements it is sent, and lets a test step in before each."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.statements = []
        self.before = lambda sql: None

    def fetch(self, sql):
        self.statements.append(sql)
        self.before(sql)
        return super().fetch(sql)


class Database:
    def __init__(self, folder):
        self.path, self.cache = folder / "shop.duckdb", folder / "cache"
        duckdb.connect(self.path).close()
        self.warehouse = Recording([self.path], self.cache)

    def execute(self, sql):
        self.warehouse.release()
        with duckdb.connect(self.path) as connection:
            connection.execute(sql)

    def analyzer(self, metadata=None, **options):
        return Analyzer(self.warehouse, self.cache, metadata, ProfileOptions(**options))

    def table(self, select, **options):
        self.execute(f"CREATE OR REPLACE TABLE t AS {select}")
        return self.analyzer(**options).profile(["t"]).tables[0]

    def joins(self, sql, metadata=None):
        self.execute(sql)
        return {
            f"{j.table}.{'+'.join(j.columns)} > {j.ref_table}.{'+'.join(j.ref_columns)}": j
            for j in self.analyzer(metadata).profile().joins
        }


@pytest.fixture
def database(tmp_path):
    made = Database(tmp_path)
    yield made
    made.warehouse.close()


@pytest.fixture
def shop(database):
    database.execute("""
        CREATE TABLE customers AS SELECT i AS id, 'c' || i || '@example.com' AS email,
            ['north', 'south'][i % 2 + 1] AS region FROM range(1, 21) r(i);
        CREATE TABLE orders AS SELECT i AS order_id, i % 20 + 1 AS customer_id,
            (i * 1.25)::DECIMAL(10, 2) AS amount, DATE '2024-01-01' + (i % 30)::INT AS ordered_on
            FROM range(300) r(i);
    """)
    return database
