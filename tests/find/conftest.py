import duckdb
import pytest

from dbstar.warehouse.duckdb import DuckDBWarehouse
from dbstar_profiling.analyzer import Analyzer
from dbstar_profiling.find import Finder


class RecordingWarehouse(DuckDBWarehouse):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.statements = []
        self.catalog_reads = 0

    def fetch(self, sql):
        self.statements.append(sql)
        return super().fetch(sql)

    def catalog(self):
        self.catalog_reads += 1
        return super().catalog()


class Site:
    """A DuckDB file and a cache folder, on which each `finder()` is like a new process."""

    def __init__(self, folder):
        self.path, self.cache = folder / "shop.duckdb", folder / "cache"
        self.warehouse = None

    def run(self, *statements):
        self.close()
        with duckdb.connect(self.path) as connection:
            connection.execute(";".join(statements))
        return self

    def tables(self, *definitions):
        """Empty tables, each written as `name: column column`."""
        pairs = [definition.split(":") for definition in definitions]
        return self.run(
            *(f"CREATE TABLE {n} ({' TEXT, '.join(columns.split())} TEXT)" for n, columns in pairs)
        )

    def finder(self, metadata=None):
        self.close()
        self.warehouse = RecordingWarehouse([self.path], self.cache)
        self.analyzer = Analyzer(self.warehouse, self.cache, metadata)
        return Finder(self.warehouse, self.analyzer, self.cache, metadata)

    def close(self):
        if self.warehouse:
            self.warehouse.close()


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    site.close()


@pytest.fixture
def crowded(site):
    """A site with too many unrelated tables to fit any prompt."""
    subjects = ("lorem", "ipsum", "dolor", "amet", "elit", "magna")
    columns = " ".join(f"filler_{letter}" for letter in "abcdefghij")
    return site.tables(*(f"{first}_{second}: {columns}" for first in subjects for second in subjects))
