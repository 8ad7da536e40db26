import datetime as dt
import functools
import json

import duckdb
import pytest
from typer.testing import CliRunner

import dbstar
from dbstar import demo
from dbstar.cli import build_app
from dbstar.core.errors import DbstarError
from dbstar.core.settings import load_settings
from dbstar.dbt.project import DbtProject
from tests.dbt_core.figures import loss_rates
from tests.example import AS_OF, example_copy, example_flags


def test_on_new_years_day_over_an_earlier_demo(tmp_path, tmp_path_factory, monkeypatch):
    directory = example_copy(tmp_path_factory, tmp_path / "the demo")
    monkeypatch.setattr(demo, "build_example", functools.partial(demo.build_example, transactions=5000))
    monkeypatch.setenv("DBT_TARGET", "production")
    done = CliRunner().invoke(build_app(), ["demo", str(directory), "--json", "--as-of", "2028-01-01"])
    assert done.exit_code == 0, done.output
    answer = json.loads(done.stdout)
    assert (answer["status"], answer["answered_by"]) == ("verified", "built-in")
    assert answer["citations"]
    assert "synthetic" in done.stderr
    with duckdb.connect(directory / demo.DATABASE, read_only=True) as database:
        expected = loss_rates(lambda sql: database.execute(sql).fetchall(), dt.date(2028, 1, 1))
    rate = answer["columns"].index("fraud_loss_rate")
    assert answer["rows"][0][0] == max(expected, key=expected.get)
    assert answer["rows"][0][rate] > 0
    for row in answer["rows"]:
        assert row[rate] == pytest.approx(expected[row[0]])


@pytest.mark.parametrize("question", [demo.QUESTION, *demo.FOLLOW_UPS])
def test_the_built_in_planner_answers_what_the_demo_suggests(example, question):
    with dbstar.Agent(**example_flags(example)) as agent:
        answer = agent.ask(question, as_of=AS_OF)
    assert answer.status == "verified", (answer.text, answer.findings)
    assert answer.rows


def test_the_folder_works_from_inside_and_from_anywhere(tmp_path, monkeypatch):
    directory = tmp_path / "demo"
    demo.copy_example(directory)
    monkeypatch.setenv("DBT_PROFILES_DIR", str(tmp_path))
    outside = DbtProject(load_settings(project_dir="demo")).target()
    monkeypatch.chdir(directory)
    assert DbtProject(load_settings()).target() == outside
    assert outside["path"] == str(directory / demo.DATABASE)


@pytest.mark.parametrize("name", ["", "dbt_project.yml", ".dbstar-demo.json"])
def test_a_place_that_is_not_the_demos_is_left_alone(tmp_path, name):
    theirs = tmp_path / "theirs" / name
    theirs.parent.mkdir(exist_ok=True)
    theirs.write_text("mine")
    done = CliRunner().invoke(build_app(), ["demo", "theirs"])
    assert (done.exit_code, "name a new or empty folder" in done.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


def test_a_rerun_keeps_edits_and_restores_what_is_missing(tmp_path):
    assert demo.copy_example(tmp_path) == []
    (tmp_path / "models/marts/dim_accounts.sql").write_text("edited")
    (tmp_path / "models/mine.sql").write_text("added")
    (tmp_path / "dbt_project.yml").unlink()
    for _ in range(2):
        assert demo.copy_example(tmp_path) == ["models/marts/dim_accounts.sql"]
    assert (tmp_path / "models/marts/dim_accounts.sql").read_text() == "edited"
    assert (tmp_path / "models/mine.sql").read_text() == "added"
    assert (tmp_path / "dbt_project.yml").exists()


def test_it_builds_in_no_database_but_its_own(tmp_path):
    demo.copy_example(tmp_path)
    profile = tmp_path / "profiles.yml"
    profile.write_text(profile.read_text().replace(demo.DATABASE, "client.duckdb"))
    with pytest.raises(DbstarError, match="the demo's own database"):
        demo.build_example(DbtProject(load_settings(**demo.demo_flags(tmp_path))), AS_OF)


def test_a_wrong_date_is_refused_before_anything_is_written(tmp_path):
    done = CliRunner().invoke(build_app(), ["demo", "--as-of", "31/12/2026"])
    assert (done.exit_code, "YYYY-MM-DD" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])
