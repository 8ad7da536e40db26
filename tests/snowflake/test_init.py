import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from dbstar.cli import build_app
from dbstar.core.settings import load_settings

FILE = Path("dbstar.toml")


def init(*arguments, typed=None):
    return CliRunner().invoke(build_app(), ["init", *arguments], input=typed, catch_exceptions=False)


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr("dbstar.cli.setup._can_ask", lambda: True)


def test_flags_are_written_and_read_back(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    folder = tmp_path / "client's données"
    folder.mkdir()
    flags = ["--connection", 'a"b', "--data", folder.name, "--database", "RAW", "--timezone", "Asia/Tokyo"]
    assert init(*flags, "--model", "m", "--share-with-model", "statistics").exit_code == 0
    settings = load_settings()
    assert (settings.connection, settings.data, settings.access.databases) == ('a"b', [folder], ["RAW"])
    assert (settings.share_with_model, settings.model, settings.timezone) == ("statistics", "m", "Asia/Tokyo")
    text = FILE.read_text(encoding="utf-8")
    assert tomllib.loads(text)["version"] == 1
    assert "sk-secret" not in text


def test_without_a_terminal_nothing_is_asked_and_a_dbt_project_is_noticed(tmp_path):
    Path("dbt_project.yml").write_text("name: x\n")
    assert "share_with_model is unset" in init().stderr
    assert tomllib.loads(FILE.read_text()) == {"version": 1, "project_dir": ".", "access": {}}


@pytest.mark.parametrize(("typed", "level"), [("everything\nStatistics\n", "statistics"), ("\n", "schema")])
def test_a_terminal_is_asked_what_a_model_may_see(terminal, typed, level):
    assert init("--connection", "client", typed=typed).exit_code == 0
    assert load_settings().share_with_model == level


def test_an_existing_file_is_replaced_only_on_request_and_never_lost():
    FILE.write_text("mine")
    refused = init("--connection", "a")
    assert (refused.exit_code, FILE.read_text()) == (2, "mine")
    assert "--force" in refused.stderr
    assert [init("--connection", name, "--force").exit_code for name in "ab"] == [0, 0]
    assert (Path("dbstar.toml.bak").read_text(), load_settings().connection) == ("mine", "b")


def test_declining_in_a_terminal_keeps_the_file(terminal):
    FILE.write_text("mine")
    assert (init(typed="n\n").exit_code, FILE.read_text()) == (2, "mine")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--share-with-model", "all"], "schema, statistics, rows"),
        (["--data", "missing.csv"], "no missing.csv"),
        (["--project-dir", "."], "no dbt_project.yml"),
        (["--timezone", "Mars/Base"], "Mars/Base"),
        (["--connection", "snowflake://me:hunter2@account"], "takes a name"),
    ],
)
def test_bad_flags_write_nothing(flags, cause):
    result = init(*flags)
    assert (result.exit_code, FILE.exists()) == (2, False)
    assert cause in result.stderr
    assert "hunter2" not in result.output
