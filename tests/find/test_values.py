import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbstar.core.settings import load_settings
from dbstar.workspace import Workspace
from dbstar_profiling.find import values
from dbstar_profiling.find.phrases import MAX_PHRASES, candidate_phrases
from tests.snowflake.server import shared_server


@pytest.fixture
def shop(site):
    return site.run(
        "CREATE TABLE orders AS SELECT range AS id, 'Client ' || range AS client,"
        " ['Paid', 'paid ', 'in_progress', 'Refund'][range % 4 + 1] AS status,"
        " ['US', 'IN', 'A'][range % 3 + 1] AS zone FROM range(2000)",
        "INSERT INTO orders (id, client) VALUES (-1, 'O''Brien & Sons Inc.'), (-2, 'The Who'), (-3, 'ÉCOLE')",
    )


def found(finder, question, table="orders"):
    return {(match.column, match.value, match.phrase) for match in finder.values(question, [table])}


@pytest.mark.parametrize("profiled", [False, True])
def test_values_are_found_as_stored_with_their_phrases_as_written(shop, profiled):
    finder = shop.finder()
    if profiled:
        shop.analyzer.profile()
    expected = {
        "How many are PAID?": {("status", "Paid", "PAID"), ("status", "paid ", "PAID")},
        "orders in progress": {("status", "in_progress", "in progress")},
        "Count refunds": {("status", "Refund", "refunds")},
        "What is client 1234's total?": {("client", "Client 1234", "client 1234")},
        "Sales to o'brien & sons inc. so far": {("client", "O'Brien & Sons Inc.", "o'brien & sons inc.")},
        "Sales to The Who (and école)": {("client", "The Who", "The Who"), ("client", "ÉCOLE", "école")},
        "A list for us in a table": set(),
        "Zone A, IN or the us": {("zone", "A", "A"), ("zone", "IN", "IN"), ("zone", "US", "us")},
        "x'); DROP TABLE orders; -- \\ \x00": set(),
    }
    assert {question: found(finder, question) for question in expected} == expected


def test_a_table_is_searched_once_until_it_changes(shop):
    question = "Sales to Client 7 and Newco"
    first = found(shop.finder(), question)
    assert len(shop.warehouse.statements) == 1
    assert found(shop.finder(), question) == first
    assert shop.warehouse.statements == []
    shop.run("INSERT INTO orders (client) VALUES ('NewCo')")
    assert found(shop.finder(), question) - first == {("client", "NewCo", "Newco")}


def test_a_stale_profile_does_not_hide_a_new_value(shop):
    shop.finder().select("orders")
    shop.run("INSERT INTO orders (status) VALUES ('void')")
    assert found(shop.finder(), "void orders") == {("status", "void", "void")}


def test_a_large_table_is_answered_from_its_profile_alone(shop, monkeypatch):
    monkeypatch.setattr(values, "MAX_ROWS", 100)
    finder = shop.finder()
    shop.analyzer.profile()
    shop.warehouse.statements.clear()
    assert found(finder, "Refund for Client 1234") == {("status", "Refund", "Refund")}
    assert shop.warehouse.statements == []


def test_searches_of_a_view_expire(shop, monkeypatch):
    finder = shop.run("CREATE VIEW recent AS FROM orders").finder()
    assert found(finder, "Client 7", "recent") == found(finder, "Client 7", "recent") != set()
    assert len(shop.warehouse.statements) == 1
    monkeypatch.setattr(values, "VIEW_SECONDS", 0)
    found(finder, "Client 7", "recent")
    assert len(shop.warehouse.statements) == 2


def test_an_unreadable_or_unknown_table_does_not_stop_the_rest(shop):
    finder = shop.run("CREATE VIEW broken AS SELECT client::INT::TEXT AS client FROM orders").finder()
    assert [match.table for match in finder.values("Client 7", ["broken", "nope", "ORDERS"])] == ["orders"]


@settings(derandomize=True, max_examples=100)
@given(st.text("aIs '\"“(.,/-=\n\\é", max_size=60) | st.text())
def test_phrases_are_always_parts_of_the_question(question):
    phrases = candidate_phrases(question)
    assert len(phrases) <= MAX_PHRASES
    assert all(key and phrase in question for key, phrase in phrases.items())


def test_values_are_found_on_snowflake(tmp_path, monkeypatch):
    server = shared_server()
    server.execute(
        "CREATE DATABASE finding",
        "CREATE SCHEMA finding.public",
        "CREATE TABLE finding.public.firms AS SELECT 'O''Neil_Ltd' AS name, 'a\\\\b' AS \"path\"",
    )
    server.write_connections(tmp_path, monkeypatch, database="FINDING")
    workspace = Workspace(load_settings(connection="fake", home=tmp_path / "home"))
    with workspace.active():
        matches = found(workspace.finder, "Is o'neil ltd at a\\b?", "FINDING.PUBLIC.FIRMS")
    workspace.close()
    assert matches == {("NAME", "O'Neil_Ltd", "o'neil ltd"), ("path", "a\\b", "a\\b")}


def test_a_number_names_a_code_only_beside_the_name_of_its_column(site):
    finder = site.run(
        "CREATE TABLE sites AS SELECT '2013' AS permit_code, '2013' AS year, '7' AS zone"
    ).finder()

    def columns(question):
        return {match.column for match in finder.values(question, ["sites"])}

    assert columns("The top 7 beaches of 2013") == {"year"}
    assert columns("Beaches in zones 4, 5 and 7") == {"zone"}
    assert "permit_code" in columns("Who holds permit 2013?")
