from dataclasses import dataclass

import duckdb
import pytest

from dbstar_profiling.files import FileOptions, load_files


@dataclass
class Table:
    columns: list
    types: list
    rows: list
    notes: str
    doubts: list

    def column(self, name):
        return [row[self.columns.index(name)] for row in self.rows]


@pytest.fixture(scope="session")
def reader():
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        yield connection


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def load(folder, tmp_path):
    """Write files into the data folder, then load the folder."""

    def load(files=None, **options):
        for name, content in (files or {}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_files([folder], tmp_path / "cache", FileOptions(**options))

    return load


@pytest.fixture
def tables(load, reader):
    def tables(files=None, **options):
        loaded = load(files, **options)
        assert loaded.problems == []
        found = {}
        for table in loaded.tables:
            result = reader.sql(f"FROM {table.scan}")
            doubts = [note for note in table.notes if note.startswith("Ambiguous:")]
            types = [str(kind) for kind in result.types]
            found[table.name] = Table(
                result.columns, types, result.fetchall(), "\n".join(table.notes), doubts
            )
        return found

    return tables


@pytest.fixture
def read(tables):
    """The one table in a file."""

    def read(content, name="t.csv", **options):
        (table,) = tables({name: content}, **options).values()
        return table

    return read
