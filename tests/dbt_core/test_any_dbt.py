"""Projects that dbstar's own dbt can't parse, and other dbts than its own."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dbstar
from dbstar.core.settings import load_settings
from dbstar.dbt.project import DbtProject
from tests.dbt_fix.projects import RENTALS, replace
from tests.example import AS_OF, DATABASE, example_flags

QUESTION = "Fraud loss rate by quarter"
NEW_YAML = """
models:
  - name: metricflow_time_spine
    time_spine: {standard_granularity_column: date_day}
    columns: [{name: date_day, granularity: day}]
  - name: fares
    semantic_model: {enabled: true}
    agg_time_dimension: paid_on
    columns:
      - {name: fare_id, entity: {type: primary, name: fare}}
      - {name: paid_on, granularity: day, dimension: {type: time}}
    metrics:
      - {name: net_takings, label: Net takings, type: simple, agg: sum, expr: amount - 1}
"""
# Stands in for dbt 2, whose binary can't be installed from a package index.
FUSION = """
import json, pathlib, sys
flags = dict(item[2:].split("=", 1) for item in sys.argv if item.startswith("--") and "=" in item)
if flags["log-level-file"] not in ("off", "error", "warn", "info", "debug", "trace"):
    sys.exit("error: invalid value for --log-level-file")
target = pathlib.Path(flags["target-path"])
node = {"name": "a", "compiled_code": "select 1"}
manifest = {"metadata": {"dbt_version": VERSION}, "nodes": {"model.p.a": node}}
(target / "manifest.json").write_text(json.dumps(manifest))
(target / "run_results.json").write_text('{"results": [{"unique_id": "model.p.a", "status": "success"}]}')
print("dbt-fusion 2.0.1\\n" + json.dumps({"name": "a", "unique_id": "model.p.a"}))
"""


@pytest.fixture
def manifest(example, tmp_path):
    path = tmp_path / "manifest.json"
    path.write_text(json.dumps(DbtProject(load_settings(**example_flags(example))).manifest()))
    return path


@pytest.fixture
def no_dbt(monkeypatch, manifest):
    monkeypatch.setattr(DbtProject, "run", lambda *_, **__: pytest.fail("dbt was run"))


def rentals(executable=None):
    directory = Path(shutil.copytree(RENTALS, "rentals")).absolute()
    if executable:
        Path("dbstar.toml").write_text(f'[dbt]\nexecutable = "{executable}"\n')
        # Older dbts take a test's arguments only unnested.
        schema = directory / "models/schema.yml"
        schema.write_text(re.sub(r"\{arguments: (.*)\}", r"\1", schema.read_text()))
    return directory


def stand_in(version):
    path = Path("own-dbt").absolute()
    path.write_text(f"#!{sys.executable}\nVERSION = {version!r}\n{FUSION}")
    path.chmod(0o755)
    return DbtProject(load_settings(project_dir=rentals(path)))


def test_a_manifest_alone_gives_the_projects_metrics_and_marks(example, manifest, no_dbt):
    with dbstar.Agent(**example_flags(example)) as agent:
        expected = agent.ask(QUESTION, as_of=AS_OF)
    with dbstar.Agent(example / DATABASE, manifest=manifest) as agent:
        answer = agent.ask(QUESTION, as_of=AS_OF)
        agent.save(answer.run_id, "rate")
        assert agent.run("rate", as_of=AS_OF).status == "verified"
        accounts = next(t for t in agent._workspace.metadata.tables.values() if "holder_email" in t.columns)
    assert (answer.status, answer.rows) == ("verified", expected.rows)
    assert accounts.columns["holder_email"].personal


@pytest.mark.parametrize("is_mesh", [False, True])
def test_a_project_that_cannot_be_parsed_here_uses_the_manifest_it_has(example, manifest, no_dbt, is_mesh):
    Path("platform/target").mkdir(parents=True)
    Path("platform/dbt_project.yml").write_text("name: platform\nprofile: fraud_supervision\n")
    manifest.rename("platform/target/manifest.json")
    if is_mesh:
        Path("platform/dependencies.yml").write_text("projects: [{name: finance}]")
    source = {"profiles_dir": example} if is_mesh else {"data": example / DATABASE, "profiles_dir": Path()}
    if is_mesh:
        Path(f"platform/{DATABASE}").symlink_to(example / DATABASE)
    with dbstar.Agent(project_dir="platform", **source) as agent:
        assert agent.ask(QUESTION, as_of=AS_OF).status == "verified"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no file"),
        ('{"metadata": {', "isn't whole JSON"),
        ('{"metadata": {"dbt_schema_version": "run-results/v6"}}', "isn't a dbt manifest"),
        ("[]", "isn't a dbt manifest"),
        ('{"metadata": {"dbt_schema_version": "manifest/v4"}, "nodes": {}}', "older than 1.5"),
        ('{"metadata": {"dbt_schema_version": "manifest/v12"}, "nodes": {}}', "describes no table"),
    ],
)
def test_a_wrong_manifest_is_named(shop_path, cli, content, cause):
    if content:
        Path("m.json").write_text(content)
    done = cli("ask", "How many orders?", "--data", shop_path, "--manifest", "m.json")
    assert (done.exit_code, cause in done.stderr) == (2, True), done.stderr


def test_a_dot_env_file_is_read_but_not_into_dbstars_own_environment(monkeypatch):
    directory = rentals()
    profile = "{type: duckdb, path: \"{{ env_var('R_FILE') }}\", schema: \"{{ env_var('R_SCHEMA') }}\"}"
    (directory / "profiles.yml").write_text(f"rentals: {{target: dev, outputs: {{dev: {profile}}}}}")
    (directory / ".env").write_text('R_FILE="my.duckdb"\nexport R_SCHEMA=file\nDBSTAR_MODEL=theirs\n')
    monkeypatch.setenv("R_SCHEMA", "shell")
    project = DbtProject(load_settings(project_dir=directory))
    node = project.manifest()["nodes"]["model.rentals.trip_charges"]
    assert (node["database"], node["schema"].endswith("shell")) == ("my", True)
    assert "DBSTAR_MODEL" not in os.environ


def test_dbt_2_takes_the_flags_and_its_thinner_results_are_read():
    project = stand_in("2.0.1")
    assert project.select() == ["model.p.a"]
    assert [(r.status, r.compiled_code) for r in project.run(["build"]).results] == [("success", "select 1")]


def test_an_old_dbt_is_refused_by_its_version():
    project = stand_in("1.7.19")
    assert project.manifest()["nodes"]
    with pytest.raises(dbstar.DbstarError, match=r"1\.7\.19.*1\.8 or later"):
        project.run(["build"])


def with_new_yaml(directory):
    (directory / "models/fares.sql").write_text(
        "select 1 as fare_id, date '2024-01-02' as paid_on, 9 as amount"
    )
    (directory / "models/metricflow_time_spine.sql").write_text("select date '2024-01-02' as date_day")
    (directory / "models/fares.yml").write_text(NEW_YAML)
    project = DbtProject(load_settings(project_dir=directory))
    assert project.run(["build"]).succeeded
    return tuple(map(int, project.manifest()["metadata"]["dbt_version"].split(".")[:2])) >= (1, 12)


EXECUTABLES = [path for path in os.environ.get("DBSTAR_TEST_DBTS", "").split(os.pathsep) if path]


@pytest.mark.parametrize("executable", [None, *EXECUTABLES])
def test_metrics_in_the_new_yaml_are_used_or_named(cli, executable):
    directory = rentals(executable)
    is_understood = with_new_yaml(directory)
    with dbstar.Agent(project_dir=directory) as agent:
        answer = agent.ask("What are our net takings?")
    told = answer.text
    if is_understood:
        assert (answer.status, answer.rows) == ("verified", [[8]])
    else:
        assert (answer.status != "verified", "net_takings" in told, "dbt 1.12" in told) == (True, True, True)
        assert "net_takings" in cli("doctor", "--project-dir", directory).stdout
        done = cli(
            "check", "SELECT SUM(amount) FROM fares", "--question", "Net takings?", "--project-dir", directory
        )
        assert (done.exit_code, "skipped_metric" in done.stdout) == (1, True)


@pytest.mark.parametrize("executable", EXECUTABLES)
def test_the_commands_work_with_another_dbt(executable):
    directory = rentals(executable)
    assert DbtProject(load_settings(project_dir=directory)).run(["build"]).succeeded
    with dbstar.Agent(project_dir=directory) as agent:
        assert agent.ask("How many trip charges?").status == "verified"
        assert agent.dbt_audit().models
        assert agent.dbt_generate_tests().tests
        assert agent.dbt_impact("base_charges").columns
        for command in ("init", "add .", "-c user.name=t -c user.email=t@example.test commit -m start"):
            subprocess.run(["git", *command.split()], cwd=directory, check=True, capture_output=True)
        replace(directory, "trip_charges.sql", "SELECT", "SELECT /* tidied */")
        assert agent.dbt_diff().status == "identical"
        replace(directory, "trip_charges.sql", "base_charges", "base_chrages")
        assert agent.dbt_fix().status == "fixed"
