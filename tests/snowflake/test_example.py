"""The example project, built through dbt-snowflake, gives the answer that it gives on DuckDB."""

import json

import pytest
import yaml
from typer.testing import CliRunner

import dbstar
from dbstar.cli import build_app
from dbstar.core.settings import load_settings
from dbstar.dbt.project import DbtProject
from dbstar.demo import QUESTION, copy_example
from tests.example import AS_OF, TRANSACTIONS, built_example, example_flags


def test_the_demo_question_has_the_same_answer_on_snowflake(server, tmp_path, tmp_path_factory, monkeypatch):
    directory = tmp_path / "example"
    copy_example(directory)
    server.execute("CREATE DATABASE supervision")
    monkeypatch.setenv("DBT_ENV_SECRET_PASSWORD", "from-the-environment")
    password = "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}"
    target = server.dbt_target(database="supervision", schema="analytics", password=password)
    profile = {"fraud_supervision": {"target": "snowflake", "outputs": {"snowflake": target}}}
    (directory / "profiles.yml").write_text(yaml.safe_dump(profile))
    flags = {"project_dir": directory, "profiles_dir": directory}
    variables = {"as_of": AS_OF.isoformat(), "transactions": TRANSACTIONS}

    run = DbtProject(load_settings(**flags)).run(["build"], variables=variables)
    assert run.succeeded, run.output[-3000:]

    server.reset()
    with dbstar.Agent(**flags) as agent:
        answer = agent.ask(QUESTION, as_of=AS_OF)
    with dbstar.Agent(**example_flags(built_example(tmp_path_factory))) as agent:
        expected = agent.ask(QUESTION, as_of=AS_OF)
    assert (answer.status, expected.status) == ("verified", "verified"), answer.findings or answer.text
    assert [row[0] for row in answer.rows] == [row[0] for row in expected.rows]
    for row, expected_row in zip(answer.rows, expected.rows, strict=True):
        assert list(map(float, row[1:])) == pytest.approx(list(map(float, expected_row[1:])))
    assert {sql.split()[0] for sql in server.statements} <= {"SELECT", "WITH", "SHOW", "EXPLAIN"}
    assert f"dbstar {answer.run_id}" in server.sent()[-1].body["parameters"]["QUERY_TAG"]

    arguments = ["doctor", "--json", "--project-dir", str(directory), "--profiles-dir", str(directory)]
    report = json.loads(CliRunner().invoke(build_app(), arguments).stdout)
    assert (report["status"], report["checks"][-1]["name"]) == ("ready", "dbt")
    assert report["checks"][-1]["outcome"] == "passed"
