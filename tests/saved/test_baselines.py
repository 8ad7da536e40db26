"""Faults of loading, on a keyless shop that has weekends, growth and noise."""

import datetime as dt
import random
import re
import shutil
from pathlib import Path

import pytest

from dbstar import Agent
from dbstar.saved.baseline.figures import ROWS, Figures
from dbstar.saved.baseline.usual import look
from dbstar.schedule.runner import Runner
from tests.saved.helpers import blockers, change, later, saved, text_of

SAVED_ON = dt.date(2025, 3, 12)
LAST = "ordered_on = '2025-03-13'"
WEEK = "total amount of paid orders by region in the last 7 days"
TABLES = """CREATE TABLE stores AS
        SELECT i AS store_id, ['North', 'South'][1 + i % 2] AS region FROM range(20) t(i);
    CREATE VIEW coming AS SELECT DATE '2024-11-01' + d::INT AS ordered_on,
        (hash(d, n) % 20)::BIGINT AS store_id,
        CASE WHEN hash(n, d) % 10 = 0 THEN 'cancelled' ELSE 'paid' END AS status,
        (5 + hash(d, n, 1) % 9000 / 100)::DECIMAL(12, 2) AS amount,
        CASE WHEN hash(d, n, 2) % 2 = 0 THEN (1 + hash(d, n, 3) % 900 / 100)::DECIMAL(6, 2) END AS discount
    FROM range(150) a(d), range(400) b(n)
    WHERE n < (150 + d / 3) * IF(isodow(ordered_on) > 5, 0.5, 1) * (0.92 + hash(d) % 17 / 100);
    CREATE TABLE orders AS FROM coming WHERE ordered_on < '2025-03-12';
    COPY (FROM coming) TO 'coming.parquet'; DROP VIEW coming"""


def load(first, last=None):
    change(
        f"INSERT INTO orders FROM 'coming.parquet' WHERE ordered_on BETWEEN '{first}' AND '{last or first}'"
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three questions saved on 12 March, and two more days loaded."""
    folder = tmp_path_factory.mktemp("baselines")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        change(TABLES)
        with Agent("shop.duckdb", home=".dbstar") as agent:
            for name, question in {"week": WEEK, "all": "total amount", "discount": "total discount"}.items():
                saved(agent, name, question, as_of=SAVED_ON, schedule="@daily")
        load("2025-03-12", "2025-03-13")
    return folder


@pytest.fixture
def agent(isolated, folder):
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    with Agent("shop.duckdb") as agent:
        yield agent


def doubts(agent, name, as_of="2025-03-14"):
    answer = agent.run(name, as_of=as_of)
    found = [
        finding.message for finding in answer.findings if finding.blocks and finding.check == "data_drift"
    ]
    assert found or answer.status == "verified", answer.findings
    return " ".join(found)


@pytest.mark.parametrize(
    ("sql", "name", "said"),
    [
        ("INSERT INTO orders FROM orders", "all", "50% of the rows of orders repeat another from 2024-11-01"),
        (f"INSERT INTO orders FROM orders WHERE {LAST}", "all", "repeat another on 2025-03-13"),
        (
            f"DELETE FROM orders WHERE {LAST} AND rowid % 2 = 0",
            "all",
            r"on 2025-03-13, where about \d+ are usual",
        ),
        (
            f"DELETE FROM orders WHERE {LAST} AND rowid % 50 > 0",
            "week",
            r"has \d rows on 2025-03-13.* touches 1\d%",
        ),
        ("DELETE FROM orders WHERE rowid % 10 > 0", "all", "touches 90%"),
        (
            "DELETE FROM orders WHERE ordered_on BETWEEN '2025-01-06' AND '2025-01-08'",
            "all",
            "no rows from 2025-01-06",
        ),
        (
            "DELETE FROM orders WHERE ordered_on > '2025-03-10'",
            "all",
            "no rows from 2025-03-11 to 2025-03-13",
        ),
        ("DELETE FROM stores WHERE store_id = 3", "week", "store_id matches no row of stores"),
        (f"UPDATE orders SET amount = amount * 100 WHERE {LAST}", "all", "Its unit may have changed"),
        (f"UPDATE orders SET amount = amount * 100 WHERE {LAST} AND rowid % 8 = 0", "all", "orders.amount"),
        (
            f"UPDATE orders SET amount = 99999 WHERE {LAST} AND rowid % 100 = 0",
            "all",
            r"averages [\d,.]+ on 2025-03-13.* which hold \d\d% of their amount",
        ),
        (
            "UPDATE orders SET amount = amount * 1.2 WHERE ordered_on BETWEEN '2025-01-06' AND '2025-01-08'",
            "all",
            r"from 2025-01-06 to 2025-01-08, where it came to .* touches 0\.\d%",
        ),
        (f"UPDATE orders SET amount = 0 WHERE {LAST}", "all", "is 0 in 100% of rows on 2025-03-13"),
        (
            f"UPDATE orders SET status = 'settled' WHERE status = 'paid' AND {LAST}",
            "week",
            "New in .*'settled'",
        ),
        (f"UPDATE orders SET discount = NULL WHERE {LAST}", "discount", "NULL in 100% of rows on 2025-03-13"),
        (
            "UPDATE orders SET amount = amount * 1.1 WHERE ordered_on < '2025-01-01'",
            "all",
            "where it came to",
        ),
    ],
)
def test_a_fault_is_named_dated_and_sized(agent, sql, name, said):
    change(sql)
    assert re.search(said, doubts(agent, name))


def test_a_fault_outside_the_answer_is_no_doubt(agent):
    change(
        f"UPDATE orders SET discount = NULL WHERE {LAST}; DELETE FROM orders WHERE ordered_on < '2025-01-01'"
    )
    assert doubts(agent, "week") == ""


def test_a_stray_correction_of_a_settled_day_is_no_doubt(agent):
    change("UPDATE orders SET amount = amount * 2 WHERE ordered_on = '2025-01-06' AND rowid % 20 = 0")
    assert doubts(agent, "all") == ""


def test_healthy_days_pass_and_then_count_as_settled(agent):
    load("2025-03-14", "2025-03-29")
    assert doubts(agent, "all", "2025-03-30") == ""
    change(f"UPDATE orders SET amount = amount / 1.4 WHERE {LAST}")
    assert "on 2025-03-13, where it came to" in doubts(agent, "all", "2025-03-30")


def test_a_mended_load_is_verified_again(agent):
    change(f"UPDATE orders SET amount = amount * 100 WHERE {LAST}")
    assert doubts(agent, "all") and doubts(agent, "all")
    change(f"UPDATE orders SET amount = amount / 100 WHERE {LAST}")
    assert doubts(agent, "all") == ""


def test_an_accepted_change_may_go_on_and_a_new_one_is_still_seen(agent):
    change(f"UPDATE orders SET amount = amount * 5 WHERE {LAST}")
    assert doubts(agent, "all")
    assert agent.accept("all", "Prices went up.").status == "verified"
    load("2025-03-14", "2025-03-18")
    change("UPDATE orders SET amount = amount * 5 WHERE ordered_on > '2025-03-13'")
    assert doubts(agent, "all", "2025-03-19") == ""
    change("UPDATE orders SET amount = amount * 100 WHERE ordered_on = '2025-03-18'")
    assert "2025-03-18" in doubts(agent, "all", "2025-03-19")


def test_what_is_always_amiss_in_the_newest_days_is_normal(agent):
    young = "UPDATE orders SET status = IF(ordered_on >= '{}', 'pending', 'paid') WHERE status <> 'cancelled'"
    change(young.format("2025-03-12"))
    saved(agent, "paid", "total amount of paid orders", as_of="2025-03-14")
    load("2025-03-14", "2025-03-18")
    change(young.format("2025-03-17"))
    assert doubts(agent, "paid", "2025-03-19") == ""


def test_a_table_that_keeps_a_fixed_span_has_lost_nothing(agent):
    change("DELETE FROM orders WHERE ordered_on < '2024-11-03'")
    assert doubts(agent, "all") == ""


def test_another_machine_gains_the_baseline_but_not_from_a_double_load(agent):
    shutil.rmtree(".dbstar")
    change("INSERT INTO orders FROM orders")
    with Agent("shop.duckdb") as other:
        assert "there twice" in doubts(other, "all") and "there twice" in doubts(other, "all")
        change("CREATE OR REPLACE TABLE orders AS SELECT DISTINCT * FROM orders")
        assert doubts(other, "all") == ""
        change("DELETE FROM orders WHERE ordered_on = '2025-01-06'")
        assert "no rows on 2025-01-06" in doubts(other, "all")
    assert not re.search(
        r"\d{3},?\d{3}|North", text_of("week").partition("baseline:")[2].partition("since")[2]
    )


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT 1", "^$"),
        ("UPDATE orders SET amount = amount * 100 WHERE ordered_on = '2025-03-18'", "unit may have changed"),
        ("DELETE FROM orders WHERE ordered_on = '2025-03-18' AND rowid % 2 = 0", "rows on 2025-03-18"),
        ("DELETE FROM orders WHERE ordered_on BETWEEN '2025-03-14' AND '2025-03-16'", "no rows from"),
    ],
)
def test_a_feed_that_runs_far_behind_is_judged_as_it_arrives(agent, sql, said):
    saved(agent, "late", "average amount", as_of="2026-09-01")
    load("2025-03-14", "2025-03-18")
    change(sql)
    assert re.search(said, doubts(agent, "late", "2026-09-02"))


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ("status, amount", "^$"),
        ("status, 0", "is 0 in"),
        ("replace(status, 'paid', 'settled'), amount", "'settled'"),
    ],
)
def test_a_load_into_a_table_with_no_date_is_judged_by_itself(agent, columns, said):
    def append(day, columns="status, amount"):
        change(f"INSERT INTO orders SELECT {columns} FROM 'coming.parquet' WHERE ordered_on = '{day}'")

    change("CREATE OR REPLACE TABLE orders AS SELECT status, amount FROM orders")
    saved(agent, "undated", "total amount of paid orders")
    append("2025-03-14")
    assert doubts(agent, "undated", None) == ""
    append("2025-03-17", columns)
    assert re.search(said, doubts(agent, "undated", None))


def test_a_line_takes_its_orders_date(isolated):
    change(
        "CREATE TABLE orders AS SELECT i AS order_id, DATE '2025-01-01' + (i // 20)::INT AS order_date"
        " FROM range(1400) t(i); CREATE TABLE order_lines AS SELECT i AS line_id, i // 2 AS order_id,"
        " 10 + i % 7 AS amount FROM range(2800) t(i)"
    )
    with Agent("shop.duckdb") as agent:
        saved(agent, "month", "total amount in the last 30 days", as_of=SAVED_ON)
        change("UPDATE order_lines SET amount = amount * 100 WHERE order_id >= 1380")
        assert "on 2025-03-11" in doubts(agent, "month", SAVED_ON)


def test_due_questions_share_their_queries_and_a_large_table_is_read_lately(agent, monkeypatch):
    Path("dbstar.toml").write_text('data = ["shop.duckdb"]\n[profile]\nfull_scan_rows = 1000\n')
    change(f"UPDATE orders SET amount = amount * 100 WHERE {LAST}")
    with Agent() as large:
        warehouse, sent = large._workspace.warehouse, []
        query = warehouse.query
        monkeypatch.setattr(warehouse, "query", lambda sql, most: sent.append(sql) or query(sql, most))
        answers = list(Runner(large._workspace, dt.date(2025, 3, 14)).run_due(later()))
    by_day = [sql for sql in sent if "AS on_day" in sql and 'FROM "orders"' in sql]
    assert len(by_day) == 2 and all(">= CAST('2025-01-03' AS DATE)" in sql for sql in by_day)
    assert [each.saved_name for each in answers if "data_drift" in blockers(each)] == ["all", "week"]


@pytest.mark.parametrize("seed", range(4))
def test_counts_allow_for_weekdays_growth_and_noise(seed):
    chance = random.Random(seed)
    rows = {
        day: round(chance.gauss(1, 0.06) * 200 * 1.003 ** (day - 1000) * (0.2 if day % 7 < 2 else 1))
        for day in range(1000, 1200)
    }
    assert not any(look(Figures(series={ROWS: rows}), ROWS, [day], set()).is_odd for day in range(1100, 1200))
    halved = (
        Figures(series={ROWS: rows | {day: rows[day] // 2}}) for day in range(1190, 1200) if day % 7 > 1
    )
    days = [day for day in range(1190, 1200) if day % 7 > 1]
    assert all(look(figures, ROWS, [day], set()).is_odd for figures, day in zip(halved, days, strict=True))
