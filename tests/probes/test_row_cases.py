import os
import random

import duckdb
import pytest

from dbstar.core.settings import load_settings
from dbstar.probes import run_probes
from dbstar.probes.asked import Asked
from dbstar.workspace import Workspace
from tests.probes.probing import probe
from tests.probes.row_cases import CAUGHT, QUIET, TABLES
from tests.probes.traps import TODAY


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    with duckdb.connect(folder / "client.duckdb") as connection:
        for name, rows in TABLES.items():
            connection.execute(f"CREATE TABLE {name} AS SELECT {rows}")
    workspace = Workspace(load_settings(data=[folder / "client.duckdb"], home=folder / "home"))
    # Holding the database open spares each case a reconnection.
    with workspace.active():
        workspace.analyzer.profile()
        workspace.warehouse.release = lambda: None
    yield workspace
    workspace.close()


@pytest.mark.parametrize("case", CAUGHT, ids=lambda case: case.check)
def test_mistake_is_caught(client, case):
    report = probe(client, case.sql, question=case.question)
    assert not [check for check in report.checks if check.outcome == "not_run"]
    messages = [finding.message for finding in report.blockers if finding.check == case.check]
    assert any(case.words in message for message in messages), report.findings


@pytest.mark.parametrize(("sql", "question"), QUIET, ids=range(len(QUIET)))
def test_sound_query_is_left_alone(client, sql, question):
    report = probe(client, sql, question=question)
    assert report.is_verified, (report.blockers, [c for c in report.checks if c.outcome == "not_run"])


def test_a_waived_check_says_what_was_found(client):
    report = probe(
        client, "SELECT AVG(amount / tax_usd + deal_id / amount), AVG(deal_id / amount) FROM deals"
    )
    report.waive(lambda finding: "Meant so.")
    [check] = [check for check in report.checks if check.name == "average_of_ratios"]
    assert check.outcome == "waived"
    assert "averages ratios without weighting them" in check.detail


def test_the_labels_of_an_unpivot_keep_their_case(tmp_path):
    (tmp_path / "rain.csv").write_text("town,Jun,Jul\nAsh,3,4\nElm,5,6\n")
    workspace = Workspace(load_settings(data=[tmp_path / "rain.csv"], home=tmp_path / "home"))
    sql = (
        "WITH u AS (UNPIVOT (SELECT * FROM rain) ON Jun, Jul INTO NAME mon VALUE mm), "
        "v AS (SELECT mon, mm FROM u) SELECT SUM(mm) FROM v WHERE mon IN ('{}')"
    )
    assert probe(workspace, sql.format("Jun")).is_verified
    assert "it holds 'Jun'" in probe(workspace, sql.format("jun")).findings[0].message
    workspace.close()


def test_a_file_replaced_in_mid_run_voids_its_profile(tmp_path):
    def write(name, rows):
        duckdb.execute(f"COPY (SELECT {rows}) TO '{tmp_path / 'new'}' (FORMAT parquet)")
        os.replace(tmp_path / "new", tmp_path / f"{name}.parquet")

    write("sales", "k AS sale_id, k % 3 AS shop_id, 10 AS amount FROM range(9) a(k)")
    write("shops", "k AS shop_id, 'S' || k AS name FROM range(3) a(k)")
    workspace = Workspace(load_settings(data=sorted(tmp_path.glob("*.parquet")), home=tmp_path / "home"))
    with workspace.active():
        workspace.analyzer.profile()
        query = workspace.guard.check("SELECT SUM(amount) FROM sales JOIN shops USING (shop_id)").query
        write("shops", "k % 3 AS shop_id, 'S' || k AS name FROM range(6) a(k)")
        result = workspace.warehouse.query(query.sql, 10)
        report = run_probes(
            query,
            workspace.warehouse,
            workspace.analyzer,
            metadata=workspace.metadata,
            today=TODAY,
            result=result,
        )
    workspace.close()
    assert result.rows == [(180,)]
    assert "fan_out" in [finding.check for finding in report.blockers]


def test_no_question_stops_a_probe(client):
    """Questions shuffled from the cases' words, and from signs that patterns and numbers trip on."""
    chance = random.Random(12)
    words = [word for case in CAUGHT for word in (case.question or "").split()]
    words += [
        "(",
        "*",
        "\\",
        "$",
        "1,,2",
        "3.",
        "٣",
        "²",
        "'",
        "İ",
        "9" * 400,
        "or more",
        "no more than",
        "\n",
    ]
    for case in chance.sample(CAUGHT, 40):
        question = " ".join(
            [*(case.question or "").split()[:3], *chance.choices(words, k=chance.randint(1, 14))]
        )
        report = probe(client, case.sql, question=question)
        assert not [check for check in report.checks if check.outcome == "not_run"], question


@pytest.mark.parametrize(
    ("question", "bound"),
    [
        ("older than 30", (30, ">")),
        ("no more than $1,500.50", (1500.5, "<=")),
        ("with three orders or more", (3, ">=")),
        ("greater than or equal to 7", (7, ">=")),
        ("before the year 2020", (2020, "<")),
        ("after 2020-03-01", None),
        ("over 5 and under 5", None),
    ],
)
def test_bounds_are_read_only_where_they_are_plain(question, bound):
    assert [(found.number, found.operator) for found in Asked(question).bounds] == ([bound] if bound else [])
