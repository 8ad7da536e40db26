"""What the Analyzer learns about rows, and the default rows that follow from it."""

# ruff: noqa: E501

import datetime as dt
import random

import duckdb
import pytest

import dbstar
from dbstar_profiling.rows.default import default_rows
from dbstar_profiling.rows.describe import row_remarks

VERSIONS = """(SELECT k, v, DATE '2024-01-01' + (k + v * 100)::INT AS since,
    CASE WHEN v < k % 3 THEN DATE '2024-01-01' + (k + v * 100 + 100)::INT END AS till
    FROM range(1, 31) a(k), range(3) b(v) WHERE v <= k % 3)"""
COPIES = "(SELECT k, c FROM range(1, 31) a(k), range(2) b(c) WHERE c = 0 OR k % 5 = 0)"
PLAIN = "range(1, 31) a(k)"
DAYS = "(SELECT DATE '2024-01-01' + d::INT AS day, d FROM range(30) a(d))"

# Each table, and how many of its rows count by default; None where all do, with no fact found.
TABLES = {
    "snap": (f"k AS plan_id, v AS fee, since::TIMESTAMP AS dbt_valid_from, till::TIMESTAMP AS dbt_valid_to FROM {VERSIONS}", 30),
    "far_end": (f"k AS staff_no, since AS from_date, coalesce(till, '9999-01-01') AS to_date FROM {VERSIONS}", 30),
    "last_day": (f"k AS shop_id, since AS eff_start_dt, coalesce(till - 1, '2099-12-31') AS eff_end_dt FROM {VERSIONS}", 30),
    "as_text": (f"k AS shop_id, since::TEXT AS valid_from, till::TEXT AS valid_to FROM {VERSIONS}", 30),
    "dim_store": (f"k * 10 + v AS store_sk, k AS store_id, if(till IS NULL, 'Y', 'N') AS CurrentFlag FROM {VERSIONS}", 30),
    "prices": (f"k % 5 AS item_id, k // 5 AS shop_id, since AS valid_from, till AS valid_to FROM {VERSIONS}", 30),
    "coupons": (f"k * 10 + v AS coupon_id, k AS shop_id, since AS valid_from, till AS valid_to FROM {VERSIONS}", None),
    "stays": (f"k AS guest_id, since AS start_date, till - 40 AS end_date FROM {VERSIONS}", None),
    "deals": (f"k AS id, if(k = 1, NULL, k % 3 = 0) AS _fivetran_deleted FROM {PLAIN}", 20),
    "notes": (f"k AS id, if(k % 3 = 0, TIMESTAMP '2024-02-01', NULL) AS deleted_at FROM {PLAIN}", 20),
    "leads": (f"k AS id, if(k % 3 = 0, 'Y', 'N') AS del_flg FROM {PLAIN}", 20),
    "deletions": (f"k AS id, DATE '2024-01-01' + k::INT AS deleted_at FROM {PLAIN}", None),
    "commits": (f"k AS id, k AS lines_deleted, k % 2 AS deleted_by FROM {PLAIN}", None),
    "raw_orders": (f"k AS order_id, k * 2 AS total, DATE '2024-01-01' + c::INT AS _loaded_at FROM {COPIES}", 30),
    "tickets": (f"k AS id, if(c = 1, 'D', 'I') AS op, DATE '2024-01-01' + c::INT AS ingested_at FROM {COPIES}", 24),
    "order_lines": (f"k AS order_id, c AS line, 5 AS quantity, DATE '2024-01-01' AS _loaded_at FROM {COPIES}", None),
    "accounts": (f"k AS account_id, day, d * 2 AS balance, day AS _loaded_at FROM {DAYS}, range(3) b(k)", None),
    "traffic": (f"day, d * 3 AS unique_visitors, d * 2 AS new_users, d * 2 AS unique_orders, d AS fee_cents FROM {DAYS}", None),
    "buyers": (f"d AS id, day AS first_ordered_at, d * 7 AS lifetime_spend, d * 3 AS balance FROM {DAYS}", None),
    "ward_census": (f"day AS census_date, k AS ward_id, d * 2 AS beds, d % 4 + k AS admissions FROM {DAYS}, range(3) b(k)", None),
    "inventory": ("d AS product_id, d * 2 AS quantity, day AS date FROM " + DAYS, None),
    "stock_movements": (f"day, k AS item_id, d * 2 AS quantity FROM {DAYS}, range(3) b(k)", None),
    "tills": (f"day AS month_end, d * 2 AS takings FROM {DAYS}", None),
    "odd": (f"k AS id, if(k = 3, 'nan'::DOUBLE, k) AS score, (10 ^ 30)::DECIMAL(38, 0) + k AS wide FROM {PLAIN}", None),
}  # fmt: skip


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    folder, memory = tmp_path_factory.mktemp("rows"), duckdb.connect()
    with duckdb.connect(folder / "rows.duckdb") as stored:
        for name, (rows, _) in TABLES.items():
            for connection in (stored, memory):
                connection.execute(f"CREATE TABLE {name} AS SELECT {rows}")
    with dbstar.Agent(data=[folder / "rows.duckdb"], home=folder / "home") as agent:
        agent.profile()
        # The second time, the facts come from the cache.
        yield agent.profile(), memory, agent
    memory.close()


def count(memory, table, **options):
    relation = default_rows(table, "duckdb", **options).relation(table.name)
    return memory.execute(f"SELECT COUNT(*) FROM {relation}").fetchone()[0]


@pytest.mark.parametrize("name", TABLES)
def test_default_rows(learnt, name):
    profile, memory, _ = learnt
    table, expected = profile.table(name), TABLES[name][1]
    assert not table.notes
    assert row_remarks(table) == [] if expected is None else count(memory, table) == expected


@pytest.mark.parametrize("name", [name for name, (_, rows) in TABLES.items() if rows])
def test_the_probes_object_to_all_rows_and_not_to_the_default_ones(learnt, name):
    profile, _, agent = learnt
    table = profile.table(name)
    assert not agent.check(f"SELECT COUNT(*) FROM {name}").clean
    for before in [None, *["DATE '2024-06-01'"] * bool(table.history and table.history.valid_to)]:
        result = agent.check(
            f"SELECT COUNT(*) FROM {default_rows(table, 'duckdb', before=before).relation(name)}"
        )
        assert result.clean and not result.findings, (result.findings, result.checks)


def test_a_current_flag_needs_no_mention_in_the_question(learnt):
    sql = "SELECT COUNT(*) FROM dim_store WHERE CurrentFlag = 'Y'"
    assert learnt[2].check(sql, question="How many stores are there?").findings == []


def test_a_total_for_all_dates_is_not_divided_by_one_dates_distinct_count(learnt):
    ratio = {"ratio": [{"sum": "traffic.new_users"}, {"sum": "traffic.unique_visitors"}]}
    answer = learnt[2].ask(spec={"measures": [ratio]})
    assert (answer.status, "dates" in answer.text) == ("unanswerable", True)


def test_history_knows_whose_versions_it_holds(learnt):
    keys = {table.name: table.history.key for table in learnt[0].tables if table.history}
    assert (keys["snap"], keys["dim_store"]) == (["plan_id"], ["store_id"])
    assert keys["prices"] == ["item_id", "shop_id"]


@pytest.mark.parametrize("name", ["snap", "far_end", "last_day", "as_text"])
def test_on_any_day_each_thing_that_has_begun_has_one_version(learnt, name):
    profile, memory, _ = learnt
    for offset in [101, 102, 103, *random.Random(1).sample(range(260), 12)]:
        before = f"DATE '{dt.date(2024, 1, 1) + dt.timedelta(offset)}'"
        assert count(memory, profile.table(name), before=before) == min(max(offset - 1, 0), 30)


def test_figures_that_dont_add_up(learnt):
    found = {
        (table.name, column.name): (column.non_additive.kind, column.non_additive.over)
        for table in learnt[0].tables
        for column in table.columns
        if column.non_additive
    }
    assert found == {
        ("accounts", "balance"): ("balance", "day"),
        ("traffic", "unique_visitors"): ("distinct", "day"),
        ("ward_census", "beds"): ("balance", "census_date"),
        ("buyers", "lifetime_spend"): ("lifetime", None),
    }
    assert learnt[0].table("traffic").column("fee_cents").unit == "cents"


def test_nan_is_noticed_and_a_very_wide_decimal_is_profiled(learnt):
    odd = learnt[0].table("odd")
    assert odd.column("score").has_non_finite
    assert odd.column("wide").distinct_count == 30


def test_remarks_without_figures_hold_no_digit(learnt):
    remarks = [remark for table in learnt[0].tables for remark in row_remarks(table, with_figures=False)]
    assert len(remarks) > 10
    assert not any(character.isdigit() for remark in remarks for character in remark)
