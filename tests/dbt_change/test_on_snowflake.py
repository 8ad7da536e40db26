"""`diff`, `impact` and `write` through dbt-snowflake and the real connector, on fakesnow."""

import pytest
import yaml

from dbstar import Agent
from tests.dbt_fix.projects import commit, flags, replace, write
from tests.dbt_fix.test_on_snowflake import SETTINGS, server  # noqa: F401

SETUP = (
    "CREATE DATABASE IF NOT EXISTS reviewed",
    "CREATE SCHEMA IF NOT EXISTS reviewed.raw",
    "CREATE SCHEMA IF NOT EXISTS reviewed.marts",
    "CREATE OR REPLACE TABLE reviewed.raw.orders AS "
    "SELECT column1 AS id, column2 AS channel, column3 AS amount "
    "FROM VALUES (1, 'web', 5), (2, 'web', 7), (3, 'shop', 9)",
    "CREATE OR REPLACE VIEW reviewed.marts.sales "
    "AS SELECT id AS sale_id, channel, amount FROM reviewed.raw.orders",
)


@pytest.fixture
def project(server, tmp_path, monkeypatch):  # noqa: F811
    server.execute(*SETUP)
    target = server.dbt_target(database="REVIEWED", role="BUILDER") | {"schema": "MARTS"}
    directory = tmp_path / "shop"
    files = {
        "dbstar.toml": SETTINGS,
        "dbt_project.yml": "name: shop\nprofile: shop\n",
        "profiles.yml": yaml.safe_dump({"shop": {"target": "dev", "outputs": {"dev": target}}}),
        "models/sources.yml": "sources: [{name: raw, tables: [{name: orders}]}]",
        "models/sales.sql": "select id as sale_id, channel, amount from {{ source('raw', 'orders') }}",
    }
    write(directory, files)
    commit(directory)
    monkeypatch.chdir(directory)
    server.requests.clear()
    yield directory
    openings = [" ".join(sql.lower().replace('"', "").split())[:90] for sql in server.statements]
    writes = [sql for sql in openings if sql.startswith(("create", "drop", "alter t", "delete", "grant"))]
    assert writes and all(" fix_scratch.dbstar_fix_" in sql for sql in writes)
    assert not [
        s for s in server.execute("SHOW SCHEMAS IN DATABASE fix_scratch") if s[1].startswith("DBSTAR")
    ]


def test_diff_builds_both_versions_in_the_scratch_database(project):
    replace(project, "sales.sql", "amount", "iff(channel = 'web', amount * 2, amount) as amount")

    with Agent(**flags(project)) as agent:
        result = agent.dbt_diff()
        shared = agent.for_model(result)

    (diff,) = result.diffs
    assert (result.status, diff.key, diff.rows_changed) == ("changed", ["sale_id"], 2)
    assert (diff.total("amount").before, diff.total("amount").after) == (21, 33)
    assert shared["diffs"][0]["columns_changed"] == [{"column": "amount"}]
    assert not {"samples", "totals", "rows_changed"} & shared["diffs"][0].keys()


def test_a_written_model_is_built_there_and_impact_then_finds_it(project):
    with Agent(**flags(project)) as agent:
        result = agent.dbt_write("total amount of sales by channel, called takings", apply=True)
        assert result.status == "written", result.text
        impact = agent.dbt_impact("raw.orders.channel")

    assert [(entry.model, entry.column) for entry in impact.columns] == [
        ("sales", "channel"),
        ("takings", "channel"),
    ]
    assert impact.tests == ["not_null_takings_channel", "unique_takings_channel"]
