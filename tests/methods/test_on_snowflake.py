"""Every method's aggregate, in Snowflake's dialect and with its upper-case names."""

import pytest

from dbstar import Agent
from tests.methods.data import APRIL, MAY, TODAY, sales, store
from tests.snowflake.server import shared_server

ROWS = "SELECT day, amount, region, buyer, luck FROM sales"
TIMED = {"time": "day", "value": "amount"}
METHODS = [
    {"method": "why", **TIMED, "dimensions": ["region", "buyer"], "before": APRIL, "after": MAY},
    {"method": "unusual", **TIMED, "unit": "day"},
    {"method": "forecast", **TIMED, "unit": "week", "periods": 2},
    {"method": "compare", "value": "amount", "group": "region", "within": ["buyer"], "units": ["buyer"]},
    {"method": "regression", "value": "amount", "predictors": ["luck"], "units": ["buyer"], "time": "day"},
    {"method": "regression", "value": "amount", "predictors": ["luck"], "within": ["region"]},
    {"method": "compare", "value": "amount", "group": "region", "groups": ["West"]},
]


def test_the_results_are_those_on_duckdb(tmp_path, monkeypatch):
    rows = sales(daily=12).query("not (day >= '2025-05-01' and region == 'East')").drop(columns="channel")
    rows["buyer"] = rows.index % 9
    values = ", ".join(
        f"('{r.day.date()}', '{r.region}', {r.amount}, {r.luck}, {r.buyer})" for r in rows.itertuples()
    )
    server = shared_server()
    server.reset()
    server.execute(
        "CREATE DATABASE science",
        "CREATE SCHEMA science.public",
        "CREATE TABLE science.public.sales (day DATE, region TEXT, amount FLOAT, luck FLOAT, buyer INT)",
        f"INSERT INTO science.public.sales VALUES {values}",
    )
    server.write_connections(tmp_path, monkeypatch, database="science", schema="public")
    with Agent(connection="fake") as remote, Agent(store(tmp_path / "sales.duckdb", sales=rows)) as local:
        for method in METHODS:
            theirs, ours = (agent.analyze(ROWS, method, as_of=TODAY) for agent in (remote, local))
            assert ours.rows and (theirs.status, theirs.text) == (ours.status, ours.text), theirs.findings
        question = "Why did amount fall in May?"
        assert remote.ask(question, as_of=TODAY).rows[0] == pytest.approx(
            local.ask(question, as_of=TODAY).rows[0]
        )
