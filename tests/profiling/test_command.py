import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from dbstar.cli import profile


@pytest.fixture
def run(shop):
    app = typer.Typer()
    profile.register(app)
    return lambda *flags: CliRunner().invoke(app, ["--data", str(shop.path), *flags])


def test_json_has_the_documented_shape(run):
    result = run("--json")
    report = json.loads(result.stdout)
    orders = report["tables"][1]
    assert (orders["name"], orders["row_count"], orders["keys"]) == ("orders", 300, [["order_id"]])
    expected = {
        "name": "ordered_on",
        "type": "DATE",
        "null_count": 0,
        "distinct_count": 30,
        "max": "2024-01-30",
    }
    assert expected.items() <= orders["columns"][3].items()
    join = {"table": "orders", "columns": ["customer_id"], "ref_table": "customers", "ref_columns": ["id"]}
    assert join.items() <= report["joins"][0].items()
    assert report["usage"]["warehouse_queries"] == 5 and "Profiled orders" in result.stderr
    assert json.loads(run("--json").stdout)["usage"]["warehouse_queries"] == 0
    assert json.loads(run("--json", "--refresh").stdout)["usage"]["warehouse_queries"] == 5


def test_the_summary_shows_grain_span_and_joins_but_no_personal_value(run):
    text = run().stdout
    for expected in (
        "one row per order_id",
        "ordered_on from 2024-01-01 to 2024-01-30",
        "orders.customer_id",
    ):
        assert expected in text
    assert "@example.com" not in text


def test_a_dry_run_lists_only_what_is_not_yet_profiled(run):
    report = json.loads(run("--dry-run", "--json").stdout)
    assert [(scan["name"], scan["row_count"]) for scan in report["scan_plan"]] == [
        ("customers", 20),
        ("orders", 300),
    ]
    assert report["usage"]["warehouse_queries"] == 0
    run("--table", "cust*")
    assert "would scan 1 of 2 tables: about 300 rows" in run("--dry-run").stdout


def test_metadata_only_runs_no_query(run):
    report = json.loads(run("--metadata-only", "--json").stdout)
    assert report["usage"]["warehouse_queries"] == 0
    assert [table["scanned"] for table in report["tables"]] == [False, False]


def test_an_unknown_table_gets_a_suggestion(run):
    result = run("--table", "ordrs")
    assert result.exit_code == 2 and "did you mean orders?" in result.stderr


def test_a_limit_keeps_what_is_done_and_a_rerun_goes_on(run):
    Path("dbstar.toml").write_text("[limits]\nqueries = 3\n[profile]\nthreads = 1\n")
    stopped = run("--json")
    report = json.loads(stopped.stdout)
    assert stopped.exit_code == 1 and not report["complete"]
    assert "1 of 2 tables" in report["problems"][0] and "limits.queries" in report["problems"][0]
    assert [table["scanned"] for table in report["tables"]] == [True, False]
    finished = run("--json")
    assert finished.exit_code == 0 and len(json.loads(finished.stdout)["joins"]) == 1


def test_the_page_is_self_contained_and_keeps_data_as_text(shop, run):
    shop.execute("""CREATE TABLE "<b>t</b>" AS SELECT '<script>alert(1)</script>' AS "<i>c", 'Ann'
        AS nickname, 1 AS customer_id FROM range(2)""")
    Path("dbstar.toml").write_text('[access]\npersonal = ["nickname"]\n')
    assert run("--html", "profile.html").exit_code == 0
    page = Path("profile.html").read_text()
    assert "Join diagram" in page and 'class="histogram"' in page and "&lt;script&gt;alert(1)" in page
    for absent in ("<script", "<b>", "<i>", "http:", "https:", "@example.com", "Ann"):
        assert absent not in page


def test_the_page_never_overwrites_a_data_file(shop, run):
    before = shop.path.read_bytes()
    assert run("--html", str(shop.path)).exit_code == 2
    assert run("--html", "no/such/folder.html").exit_code == 2
    assert shop.path.read_bytes() == before


def test_terminal_escapes_in_data_are_shown_and_not_obeyed(shop, run):
    shop.execute("CREATE TABLE notes AS SELECT chr(27) || '[2J[bold]' AS kind")
    text = run("--table", "notes").stdout
    assert "\\x1b[2J[bold]" in text and "\x1b" not in text


def test_an_excluded_column_is_left_out_even_after_it_was_cached(run):
    assert "email" in run("--json").stdout
    Path("dbstar.toml").write_text('[access]\nexclude_columns = ["email"]\n')
    result = run("--json")
    assert result.exit_code == 0 and "email" not in result.stdout and "@example" not in result.stdout
