import duckdb
import pytest

from dbstar import Agent


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing is most of a report's cost, and has its own tests."""
    monkeypatch.setattr("dbstar.report.page.plot_svg", lambda *_, **__: None)


@pytest.fixture
def shop(shop_path):
    with Agent(shop_path) as agent:
        yield agent


@pytest.fixture
def sales(tmp_path):
    """Runs statements on a database with an order a day in each region; only East grows, from 2024."""
    path = tmp_path / "sales.duckdb"

    def run(statement=""):
        with duckdb.connect(str(path)) as database:
            database.execute(statement or "SELECT 1")
        return path

    run(
        """CREATE TABLE orders AS
        SELECT row_number() OVER () AS order_id, day::DATE AS order_date, region,
            (CASE WHEN region = 'East' AND year(day) > 2023 THEN 30 ELSE 10 END + day(day) % 2)::INT AS amount
        FROM range(DATE '2022-01-01', DATE '2025-02-11', INTERVAL 1 DAY) AS days(day),
            (VALUES ('East'), ('West')) AS regions(region)"""
    )
    return run
