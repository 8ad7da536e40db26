import datetime as dt
import shutil
from pathlib import Path

import pytest
import yaml

from dbstar.core.settings import load_settings
from dbstar.dbt.metric_query import MetricFilter, MetricQuery
from dbstar.dbt.project import DbtProject
from dbstar.demo import copy_example
from dbstar.metrics.compiling import compile_metric_query
from dbstar.workspace import Workspace
from tests.dbt_core.figures import loss_rates
from tests.example import AS_OF, TRANSACTIONS
from tests.snowflake.server import shared_server

QUARTER = dt.date(2026, 4, 1)
LOSS_RATES = MetricQuery(
    ["fraud_loss_rate"], ["institution__name"], [MetricFilter("metric_time", ">=", f"DATE '{QUARTER}'")]
)


def test_it_has_the_size_and_dates_asked_for(database):
    shape = database.execute("SELECT count(*), min(booked), max(booked) FROM raw.transactions").fetchone()
    assert shape == (TRANSACTIONS, dt.date(2024, 1, 1), AS_OF)
    latest = "SELECT max(reported), (SELECT max(received) FROM raw.recoveries) FROM raw.fraud_cases"
    assert max(database.execute(latest).fetchone()) <= AS_OF


def test_it_holds_the_traps_of_real_data(database):
    codes = {
        code for (code,) in database.execute("SELECT DISTINCT status_code FROM raw.transactions").fetchall()
    }
    assert {"SETTLED", "settled", "S", "Settled ", "REVERSED", "rev"} <= codes
    most = "SELECT max(n) FROM (SELECT count(*) AS n FROM raw.recoveries GROUP BY case_id)"
    assert database.execute(most).fetchone() == (3,)
    assert database.execute("SELECT count(DISTINCT case_status) FROM fct_fraud_cases").fetchone() == (3,)


def test_the_loss_rate_is_right_despite_the_traps(workspace):
    fetch = workspace.warehouse.fetch
    expected = loss_rates(fetch, QUARTER)
    assert len(expected) == 12
    assert len(set(expected.values())) > 6
    assert dict(fetch(compile_metric_query(LOSS_RATES, workspace))) == pytest.approx(expected, rel=1e-12)


def test_snowflake_gets_the_same_rows_and_the_same_answer(tmp_path, database):
    server = shared_server()
    server.execute("CREATE DATABASE IF NOT EXISTS example_copy")
    directory = tmp_path / "project"
    copy_example(directory)
    output = server.dbt_target(database="EXAMPLE_COPY", schema="analytics")
    profile = {"fraud_supervision": {"target": "fake", "outputs": {"fake": output}}}
    (directory / "profiles.yml").write_text(yaml.safe_dump(profile))
    workspace = Workspace(load_settings(project_dir=directory))
    variables = {"as_of": str(AS_OF), "transactions": TRANSACTIONS}
    run = workspace.project.run(["run"], variables=variables, target_path=tmp_path / "target")
    assert run.succeeded, run.error
    workspace.project.adopt_artifacts(tmp_path / "target", workspace.project.fingerprint())

    for table in ("institutions", "accounts", "transactions", "fraud_cases", "recoveries"):
        sql = f"SELECT * FROM raw.{table} ORDER BY id"
        assert server.execute(sql, database="EXAMPLE_COPY") == database.execute(sql).fetchall()
    with workspace.active():
        assert workspace.metadata.tables["FCT_FRAUD_CASES"].time_column == "FRAUD_DATE"
        verdict = workspace.guard.check(compile_metric_query(LOSS_RATES, workspace))
        result = workspace.warehouse.query(verdict.query.sql, 100)
    workspace.close()
    assert result.columns == ["institution__name", "fraud_loss_rate"]
    assert dict(result.rows) == pytest.approx(
        loss_rates(lambda sql: database.execute(sql).fetchall(), QUARTER)
    )


def test_the_example_profile_has_both_targets(tmp_path, example, monkeypatch):
    shutil.copy(Path(__file__).parents[2] / "profiles.yml.example", tmp_path / "profiles.yml")
    for name in ("ACCOUNT", "USER", "PRIVATE_KEY_PATH", "ROLE", "WAREHOUSE"):
        monkeypatch.setenv(f"SNOWFLAKE_{name}", name.lower())

    def target(name):
        return DbtProject(load_settings(project_dir=example, profiles_dir=tmp_path, target=name)).target()

    assert target(None)["path"] == str(example / "fraud_supervision.duckdb")
    assert (target("snowflake")["type"], target("snowflake")["role"]) == ("snowflake", "role")
