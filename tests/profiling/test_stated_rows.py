"""People confirm or overrule what rows mean, in dbstar.toml and in dbt."""

# ruff: noqa: E501

import json
from pathlib import Path

import duckdb
import pytest

import dbstar
from dbstar.dbt.fanned_out import remember
from tests.probes.row_cases import TABLES

VOIDED = (
    "k AS id, k % 2 = 0 AS voided, k * 3 AS seats, k * 9 AS price, DATE '2024-01-01' + k::INT AS taken_on"
)


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect("client.duckdb") as connection:
        for name in ("plans", "accounts", "raw_payments", "daily_usage", "orders"):
            connection.execute(f"CREATE TABLE {name} AS SELECT {TABLES[name]}")
        connection.execute(f"CREATE TABLE bookings AS SELECT {VOIDED} FROM range(1, 9) a(k)")
        connection.execute(
            "CREATE TABLE renamed AS SELECT account_id, mrr, dbt_valid_from AS a, dbt_valid_to AS b FROM plans"
        )
    opened = []

    def make(toml="", **nodes):
        Path("dbstar.toml").write_text(toml)
        Path("manifest.json").write_text(json.dumps(manifest(nodes)))
        opened.append(dbstar.Agent(data="client.duckdb", manifest="manifest.json" if nodes else None))
        return opened[-1]

    yield make
    for each in opened:
        each.close()


def manifest(nodes):
    def node(name, fields):
        place = {"database": "client", "schema": "main", "relation_name": f"client.main.{name}"}
        return {"resource_type": "model", "name": name, "checksum": {"checksum": "1"}, **place, **fields}

    tests = {key: fields for key, fields in nodes.items() if "test_metadata" in fields}
    models = {f"model.c.{name}": node(name, fields) for name, fields in nodes.items() if name not in tests}
    version = "https://schemas.getdbt.com/dbt/manifest/v12.json"
    return {"metadata": {"dbt_schema_version": version}, "nodes": models | tests, "sources": {}}


def objections(agent, sql):
    return [finding.check for finding in agent.check(sql).findings if finding.blocks]


@pytest.mark.parametrize(
    ("toml", "sql", "found", "stated"),
    [
        ("[rows.plans]\nhistory = false", "SELECT SUM(mrr) FROM plans", ["past_versions"], []),
        ("[rows.accounts]\ndeleted = false", "SELECT COUNT(*) FROM accounts", ["deleted_rows"], []),
        (
            '[rows."raw_*"]\nredelivered = false',
            "SELECT COUNT(*) FROM raw_payments",
            ["redelivered_rows"],
            [],
        ),
        ('[rows.bookings]\ndeleted = "voided"', "SELECT COUNT(*) FROM bookings", [], ["deleted_rows"]),
        ('[rows.renamed]\nvalid_to = "b"', "SELECT SUM(mrr) FROM renamed", [], ["past_versions"]),
        ("[rows.orders]\nredelivered = true", "SELECT COUNT(*) FROM orders", [], ["redelivered_rows"]),
        (
            '[rows.daily_usage]\ncolumns.active_users.kind = "additive"',
            "SELECT SUM(active_users) FROM daily_usage",
            ["sum_of_balances"],
            [],
        ),
        (
            '[rows.bookings]\ncolumns.price.unit = "cents"',
            "SELECT SUM(price) usd FROM bookings",
            [],
            ["scaled_units"],
        ),
    ],
)
def test_the_settings_overrule_what_was_found(agent, toml, sql, found, stated):
    assert objections(agent(), sql) == found
    assert objections(agent(toml), sql) == stated


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("[rows.booking]\ndeleted = false", "did you mean bookings"),
        ('[rows.bookings]\ndeleted = "voidd"', "did you mean voided"),
        ("[rows.bookings]\nhistroy = true", "did you mean rows.bookings.history"),
        ('[rows.bookings]\ncolumns.seats.kind = "stock"', "must be one of additive"),
        ("rows = 3", r"must be a \[rows.TABLE\] section"),
    ],
)
def test_a_faulty_setting_is_named(agent, toml, words):
    with pytest.raises(dbstar.DbstarError, match=words):
        agent(toml).check("SELECT COUNT(*) FROM plans")


def test_dbt_says_what_rows_mean_and_the_settings_have_the_last_word(agent):
    renamed = {"dbt_valid_from": "a", "dbt_valid_to": "b"}
    nodes = {
        "renamed": {
            "resource_type": "snapshot",
            "config": {"unique_key": "account_id", "snapshot_meta_column_names": renamed},
        },
        "bookings": {
            "meta": {"dbstar": {"deleted": "voided"}},
            "columns": {"price": {"description": "In cents."}},
        },
        "daily_usage": {"raw_code": "select count(distinct e.user_id) as new_users from e"},
    }
    profile = agent(**nodes).profile()
    history, bookings = profile.table("renamed").history, profile.table("bookings")
    assert (history.key, history.valid_to, history.evidence) == (
        ["account_id"],
        "b",
        "the dbt snapshot says so",
    )
    assert (bookings.deletion.column, bookings.column("price").unit) == ("voided", "cents")
    assert profile.table("daily_usage").column("new_users").non_additive.kind == "distinct"
    assert agent("[rows.bookings]\ndeleted = false", **nodes).profile().table("bookings").deletion is None


def test_an_answer_from_a_table_whose_tested_key_repeats_is_not_verified(agent):
    test = {
        "resource_type": "test",
        "name": "unique_orders",
        "test_metadata": {"name": "unique"},
        "attached_node": "model.c.orders",
        "column_name": "order_id",
    }
    answer = agent(orders={}, unique=test).ask("What is the total paid of orders?")
    assert answer.status == "unverified"
    assert [finding.check for finding in answer.findings if finding.blocks] == ["broken_key"]


def test_an_audit_is_remembered_until_the_model_changes(agent):
    sql, first = "SELECT SUM(price) FROM bookings", agent(bookings={})
    assert objections(first, sql) == []
    remember(
        Path(".dbstar/cache"), manifest({"bookings": {}}), ["bookings"], {"bookings": "A join repeats rows."}
    )
    assert objections(first, sql) == ["fanned_out_model"]
    assert objections(first, "SELECT MAX(taken_on) FROM bookings") == []
    assert objections(agent(bookings={"checksum": {"checksum": "22"}}), sql) == []


def test_prompts_tell_of_the_facts_without_a_figure_at_the_schema_level(agent):
    prompt = str(agent('share_with_model = "schema"\nmodel = "m"').first_prompt("Total mrr of plans by tier"))
    assert "Holds versions of each account_id" in prompt
    assert "WHERE dbt_valid_to IS NULL" in prompt
    assert "past row" not in prompt
