import csv
import datetime as dt
import json
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import openpyxl
import pytest

from dbstar import Agent
from dbstar.cli.arguments import arrange
from tests.shop import ORDERS

AWKWARD = """SELECT '=cmd|calc' AS formula, '[red]<b>x' || chr(27) || '[2J' AS markup, -5 AS negative,
    12345678901234567890.123456789::DECIMAL(38, 9) AS wide, 'nan'::DOUBLE AS nothing, 'ab'::BLOB AS raw,
    TIMESTAMP '2024-02-29 10:00:00.5' AS moment, DATE '2024-02-29' AS day, {'$': [1]} AS nested"""


@pytest.fixture
def awkward(model):
    with duckdb.connect("awkward.duckdb") as database:
        database.execute(f"CREATE TABLE things AS {AWKWARD}")
    model.answers_with("SELECT * FROM things")
    return ("ask", "Show the things", "--data", "awkward.duckdb")


def test_help_imports_nothing_heavy():
    script = "import sys\nfrom dbstar.cli import main\ntry: main()\nexcept SystemExit: print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script, "--help"], text=True).split())
    heavy = {"duckdb", "sqlglot", "pandas", "pyarrow", "pydantic", "openai", "snowflake.connector", "dbt.cli"}
    assert "typer" in loaded and not loaded & (heavy | {"fastapi", "altair", "metricflow"})


def test_an_answer_shows_its_status_basis_reading_citations_and_sql(cli, shop_path):
    brief = cli("ask", "How many orders are there?", "--data", shop_path).stdout
    assert "Number of orders." in brief and "--details" in brief and "SELECT" not in brief
    done = cli("ask", "How many orders are there?", "--data", shop_path, "--details")
    assert done.exit_code == 0
    for part in (
        "VERIFIED (data checks only; confirm the reading)",
        f"{len(ORDERS)}: step 1, row 1",
        "SELECT",
    ):
        assert part in done.stdout
    assert "Step 1 ran" in done.stderr and "Step 1 ran" not in done.stdout


def test_an_unanswerable_question_exits_1(cli, shop_path):
    done = cli("ask", "How many zeppelins are there?", "--data", shop_path, "--json")
    assert (done.exit_code, json.loads(done.stdout)["status"]) == (1, "unanswerable")


def test_a_shell_glob_after_data_gives_every_file(cli):
    for name in ("cats", "dogs"):
        Path(f"{name}.csv").write_text("name,age\nA,1\nB,2\n")
    done = cli("ask", "--data", "cats.csv", "dogs.csv", "How many dogs are there?", "--json")
    assert json.loads(done.stdout)["rows"] == [[2]]


@pytest.mark.parametrize(
    ("given", "parsed"),
    [
        ("--data a.csv b.json --json ask Q", "ask --data a.csv --data b.json --json Q"),
        ("--model=m dbt --target dev audit orders", "dbt audit --model=m --target dev orders"),
        ("--target ask history", "history --target ask"),
        ("--data a.csv --help", "--help"),
        ("eval --data a.csv b.json --limit 1", "eval --data a.csv b.json --limit 1"),
        ("eval --restart set.yml --data a.csv b.json", "eval --restart set.yml --data a.csv --data b.json"),
        ("check --data a.csv b.json query.txt", "check --data a.csv --data b.json query.txt"),
        ("check --data a.csv b.json -", "check --data a.csv --data b.json -"),
    ],
)
def test_source_flags_go_anywhere_and_leave_a_command_its_file(given, parsed):
    for name in ("a.csv", "b.json", "query.txt", "set.yml"):
        Path(name).touch()
    assert arrange(given.split()) == parsed.split()


def test_sql_may_open_with_a_comment(cli, shop_path):
    done = cli("--data", shop_path, "check", "-- all of them\nSELECT * FROM orders", "--static", "--json")
    assert (done.exit_code, json.loads(done.stdout)["allowed"]) == (0, True)


def test_save_gives_the_answer_and_its_file(cli, shop_path):
    cli("ask", "How many orders are there?", "--data", shop_path)
    saved = json.loads(cli("save", "last", "orders", "--data", shop_path, "--json").stdout)
    assert (saved["status"], saved["rows"], saved["name"]) == ("verified", [[len(ORDERS)]], "orders")
    assert Path(saved["path"]).is_file()


def test_mcp_reads_the_settings_of_its_directory(cli):
    Path("project").mkdir()
    Path("project/dbstar.toml").write_text("[access]\nexclude_colums = []")
    done = cli("mcp", "--directory", "project")
    assert done.exit_code == 2 and "did you mean access.exclude_columns" in done.stderr


def test_a_state_folder_that_cannot_be_written_is_one_sentence(cli, shop_path):
    Path(".dbstar").mkdir()
    Path(".dbstar/schedule").touch()
    done = cli("run", "--due", "--data", shop_path)
    assert done.exit_code == 2 and "schedule can't be used" in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("follow_up", "wanted"),
    [("what about February 2025?", lambda o: o.ordered_at.month == 2),
     ("and for cancelled?", lambda o: o.ordered_at.month == 1 and o.status == "cancelled")],
)  # fmt: skip
def test_a_follow_up_without_a_model(shop_path, follow_up, wanted):
    with Agent(data=shop_path) as agent:
        first = agent.ask("How many orders in January 2025?")
        assert agent.ask(follow_up, follow=first.run_id).rows == [[sum(map(wanted, ORDERS))]]


def test_json_loses_no_digit_and_the_log_gives_back_the_same_values(cli, awkward):
    [row] = json.loads(cli(*awkward, "--json").stdout, parse_constant=pytest.fail)["rows"]
    assert row[3:8] == [
        "12345678901234567890.123456789",
        "NaN",
        "6162",
        "2024-02-29T10:00:00.500000",
        "2024-02-29",
    ]
    stored = Agent().show("last")
    assert stored.rows[0][3] == Decimal("12345678901234567890.123456789")
    assert stored.rows[0][5:] == [
        b"ab",
        dt.datetime(2024, 2, 29, 10, 0, 0, 500000),
        dt.date(2024, 2, 29),
        {"$": [1]},
    ]
    assert json.loads(cli("show", stored.run_id[:6], "--json").stdout)["rows"] == [row]
    assert stored.to_pandas().shape == (1, 9)
    assert "<b>x" not in stored._repr_html_()


def test_cell_text_cannot_drive_the_terminal(cli, awkward):
    shown = cli(*awkward).stdout
    assert "[red]<b>x\\x1b[2J" in shown and "\x1b" not in shown


def test_cell_text_never_becomes_a_formula(cli, awkward):
    cli(*awkward, "--output", "out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active[2]
    assert (cells[0].value, cells[0].data_type, cells[2].value) == ("=cmd|calc", "s", -5)
    assert cells[3].value == "12345678901234567890.123456789"
    answer = Agent().show("last")
    answer.write("out.csv")
    row = list(csv.reader(Path("out.csv").read_text().splitlines()))[1]
    assert (row[0], row[2]) == ("'=cmd|calc", "-5")
    answer.write("out.parquet")
    assert duckdb.sql("SELECT formula, wide FROM 'out.parquet'").fetchall() == [
        ("=cmd|calc", answer.rows[0][3])
    ]


def test_the_log_is_private_versioned_and_holds_the_prompts(cli, awkward):
    cli(*awkward)
    assert stat.S_IMODE(Path(".dbstar").stat().st_mode) == 0o700
    assert Path(".dbstar/.gitignore").read_text() == "*\n"
    assert "You are the Planner" in cli("show", "last", "--log").stdout
    assert "Show the things" in cli("history").stdout
    assert b"sk-secret" not in Path(".dbstar/runs.sqlite").read_bytes()
    assert json.loads(cli("prune", "--older-than", 0, "--json").stdout) == {"deleted": 1}
    with sqlite3.connect(".dbstar/runs.sqlite") as log:
        assert log.execute("SELECT COUNT(*) FROM events").fetchone() == (0,)
        log.execute("PRAGMA user_version = 99")
    assert "upgrade dbstar" in cli("history").stderr


def test_show_prompt_sends_nothing(cli, model, shop_path):
    done = cli("ask", "Total amount?", "--data", shop_path, "--show-prompt")
    assert "Table orders" in done.stdout and "buyer1@" not in done.stdout
    assert (done.exit_code, model.requests) == (0, [])


@pytest.mark.parametrize(
    ("arguments", "toml", "said"),
    [
        (["ask", "x", "--data", "gone.csv"], "", "no file or folder"),
        (["ask", "x"], "", "No data source"),
        (["ask", " "], "", "empty"),
        (["ask", "x", "--as-of", "3/4/24"], "", "YYYY-MM-DD"),
        (["ask", "x", "--output", "x.pdf"], "", ".xlsx"),
        (["ask", "x", "--language", "r"], "", "sql, snowpark"),
        (["show", "nope"], "", "no run"),
        (["history"], "modle = 'x'", "did you mean model"),
        (["history"], "[limits]\nrounds = 'many'", "whole number"),
        (["history"], "version = 2", "upgrade"),
        (["history"], "version = '1'", "without quotes"),
        (["history"], "timezone = 'Mars'", "time zone"),
        (["history"], "= broken", "TOML"),
    ],
)
def test_a_wrong_call_gets_one_sentence_and_status_2(cli, arguments, toml, said):
    Path("dbstar.toml").write_text(toml)
    done = cli(*arguments)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert said in done.stderr


def test_a_flag_beats_the_environment_which_beats_the_file(monkeypatch):
    Path("dbstar.toml").write_text('model = "file"\ncritic_model = "file"\nlanguage = "snowpark"')
    monkeypatch.setenv("DBSTAR_MODEL", "environment")
    monkeypatch.setenv("DBSTAR_CRITIC_MODEL", "environment")
    settings = Agent(model="flag")._workspace.settings
    assert (settings.model, settings.critic_model, settings.language) == ("flag", "environment", "snowpark")


def write_elsewhere(path, sql, hold=False):
    script = f"import duckdb; d = duckdb.connect({str(path)!r}); d.execute({sql!r}); print(flush=True)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writer = subprocess.Popen([sys.executable, "-c", script + "; input()" * hold], **pipes)
    assert writer.stdout.readline()
    return writer


def test_a_locked_database_is_named(cli, shop_path):
    path = shutil.copy(shop_path, "shop.duckdb")
    writer = write_elsewhere(path, "SELECT 1", hold=True)
    done = cli("ask", "How many orders?", "--data", path)
    writer.communicate(b"\n")
    assert done.exit_code == 2 and "locked by another program" in done.stderr


def test_an_idle_agent_holds_no_lock_and_sees_changes(shop_path):
    with Agent(data=shutil.copy(shop_path, "shop.duckdb")) as agent:
        assert agent.ask("How many orders?").rows == [[len(ORDERS)]]
        write_elsewhere("shop.duckdb", "DELETE FROM orders WHERE order_id < 1010").communicate()
        assert agent.ask("How many orders?").rows == [[len(ORDERS) - 10]]


def test_views_over_parquet_work_and_other_files_stay_locked_out(tmp_path):
    duckdb.sql("COPY (SELECT 1 AS a) TO 'part.parquet'; COPY (SELECT 2 AS a) TO 'secret.parquet'")
    with duckdb.connect("lake.duckdb") as database:
        database.execute("CREATE VIEW one AS FROM 'part.parquet'")
        database.execute(f"CREATE VIEW two AS FROM read_parquet(['{tmp_path}/part*.parquet'])")
    with Agent(data="lake.duckdb") as agent:
        assert agent.check("SELECT a FROM one UNION ALL SELECT a FROM two", rows=5).rows == [[1], [1]]
        for unguarded in (
            "FROM 'secret.parquet'",
            "COPY one TO 'out.csv'",
            "SET enable_external_access = true",
        ):
            with pytest.raises(Exception, match=r"disabled by configuration|locked"):
                agent._workspace.warehouse.fetch(unguarded)


def test_ctrl_c_stops_a_running_query(model, shop_path):
    model.answers_with("SELECT SUM(a.range * o.amount) FROM range(100000000000) a, orders o")
    command = [sys.executable, "-m", "dbstar", "ask", "Total amount?", "--data", shop_path]
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore)
    next(line for line in process.stderr if line.startswith("Step 1"))
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(1.5)
    process.send_signal(signal.SIGINT)
    try:
        assert process.communicate(timeout=30)[1] == "dbstar: cancelled.\n"
    finally:
        process.kill()
    assert Agent().history()[0].status == "cancelled"


def test_check_takes_text_files_and_standard_input(cli, shop_path):
    fanned = "SELECT SUM(o.amount) FROM orders o JOIN refunds r ON r.order_id = o.order_id"
    Path("good.sql").write_text("SELECT COUNT(*) FROM orders", encoding="utf-16")
    assert cli("check", "good.sql", "--data", shop_path).exit_code == 0
    assert cli("check", fanned, "--static", "--data", shop_path).exit_code == 0
    done = cli("check", "good.sql", "-", "DROP TABLE orders", "--data", shop_path, "--json", input=fanned)
    assert done.exit_code == 1
    assert [(r["allowed"], r["clean"]) for r in json.loads(done.stdout)] == [
        (True, True),
        (True, False),
        (False, False),
    ]
    assert cli("check", "missing.sql", "--data", shop_path).exit_code == 2
