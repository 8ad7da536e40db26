import duckdb
import pytest

from dbstar import Agent


@pytest.fixture
def files(tmp_path):
    """An agent on these files, with these settings."""

    def write(contents, settings=""):
        for name, text in contents.items():
            path = tmp_path / "data" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        (tmp_path / "dbstar.toml").write_text(settings)
        return Agent(data=tmp_path / "data")

    return write


@pytest.fixture
def database(tmp_path):
    def build(sql, settings=""):
        with duckdb.connect(tmp_path / "own.duckdb") as connection:
            connection.execute(sql)
        (tmp_path / "dbstar.toml").write_text(settings)
        return Agent(data=tmp_path / "own.duckdb")

    return build
